"""The upgrade gate: recording a baseline, checking against it, and accepting changes."""

import shlex
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from pathlib import Path

from ..errors import BadInput
from ..execution.schedule import Task
from ..generators import FEATURES
from ..judge.comparison import Comparison, Exit, compare
from ..judge.verdicts import (
    REGRESSIONS,
    Change,
    Verdict,
    require_same_data,
    same_predictions,
    triage,
)
from ..measure.case import Case
from ..measure.conditions import GATE_CONDITIONS
from ..measure.sources import Formula, Source
from ..models.presets import PRESETS
from ..report import changes, scores
from ..report.document import Block, Bullets, Text
from ..report.wording import counted, listed
from ..store import baseline
from ..store.results import Key, Result, by_case
from .additions import Additions
from .request import Request
from .suite import Outcome, Suite, Wait

# One smooth input, a heavy-tailed ratio, an interaction, and a linear sum of many.
DEFAULT_FEATURES = ("logarithm", "product_ratio_published", "distance", "summation")
PROBED_FEATURE = "distance"  # column sampling needs several columns to show
ROWS = 2_000
TEST_ROWS = 2_000
SEEDS = 8


class Gate(Suite):
    on_request = tuple(FEATURES)

    def __init__(self, request: Request, path: Path, must_exist: bool) -> None:
        super().__init__(request)
        self.path, self.additions = path, Additions(request, PRESETS)
        stored = baseline.read(path, "gate", request.rows) if must_exist or path.exists() else []
        self.stored = by_case(result for result in stored if result.status != "skipped")
        self.rows = stored[0].rows if stored else request.rows or ROWS
        self.seeds = self._seeds(stored)
        self.models = PRESETS | self.additions.models
        self.sources: dict[str, Source] = {name: Formula(name) for name in FEATURES}
        self.sources |= self.additions.features | self.additions.tables

    def _seeds(self, stored: list[Result]) -> list[int]:
        recorded = sorted({result.seed for result in stored})
        if len(recorded) < 2:  # probes and broken cases keep only their first seed
            return self.request.seed_range(min(recorded, default=0), SEEDS)
        asked = self.request.seed_range(recorded[0], len(recorded))
        if asked != recorded and (self.request.seed is not None or self.request.seeds):
            raise BadInput(
                f"{self.path}: was made on seeds {recorded[0]} to {recorded[-1]}, "
                f"not {asked[0]} to {asked[-1]}"
            )
        return recorded

    def offered(self) -> Iterator[Key]:
        """The cases that this project defines today."""
        own = [*self.additions.tables, *self.additions.features]
        named = [name for name in self.request.feature or () if name in self.sources]
        for model in self.models.values():
            features = dict.fromkeys(
                self.additions.only.get(model.name) or [*DEFAULT_FEATURES, *own, *named]
            )
            for feature, condition in product(features, GATE_CONDITIONS):
                if self.additions.suits(model.name, feature, condition):
                    yield Key("gate", feature, model.name, condition, self.rows)
            probed = PROBED_FEATURE
            if model.source:
                probed = [*self.additions.only.get(model.name, self.additions.tables), probed][0]
            for probe in ("repeat", "reseed")[: 1 + (model.samples is not False)]:
                yield Key("gate", probed, model.name, "clean", self.rows, probe)

    def include(self, key: Key) -> None:
        if self.lacking(key):
            self.tasks[key] = Task([])
            return
        source, model = self.sources[key.feature], self.models[key.model]
        case = Case(
            "gate",
            key.feature,
            source,
            model,
            self.rows,
            0,
            key.condition,
            TEST_ROWS,
            probe=key.probe,
        )
        self.add(case, self.seeds)

    def include_stored_and_new(self) -> None:
        """Built-in cases that the baseline left out stay out, unless the selection names them."""
        known = {name for key in self.stored for name in key[1:4]}
        own = self.additions
        added = {*own.models, *own.features, *own.tables, *self.request.named} - known
        new = [k for k in self.offered() if added & set(k[1:4]) and known | added >= set(k[1:4])]
        for key in dict.fromkeys([*self.stored, *new]):
            self.include(key)

    def counterpart(self, result: Result) -> Result | None:
        return next((r for r in self.stored.get(result.key, ()) if r.seed == result.seed), None)

    def lacking(self, key: Key) -> str:
        """A baseline is data: it names a user's code, but never makes us import it."""
        if key.model not in self.models:
            return f"no model named {key.model!r}: add it with --model or [tool.featbench]"
        if key.feature not in self.sources:
            return (
                f"no data named {key.feature!r}: add it with --table, --feature or [tool.featbench]"
            )
        return "" if key.condition in GATE_CONDITIONS else f"no condition named {key.condition!r}"


class Record(Gate):
    """With a reason, it accepts: the baseline must exist, and every selected case must run."""

    def __init__(self, request: Request, path: Path) -> None:
        super().__init__(request, path, must_exist=bool(request.accept))
        if request.accept:
            self.include_stored_and_new()
        else:
            for key in self.offered():
                self.include(key)

    def decide(self, key: Key, wait: Wait) -> Outcome:
        if cause := self.lacking(key):
            return Outcome("fail", cause)
        outcome = super().decide(key, wait)
        return (
            Outcome("xfail", outcome.message.split("\n")[0]) if outcome.kind == "fail" else outcome
        )

    def finish(self) -> tuple[list[Block], Exit]:
        found, name = self.results(), self.request.shown(self.path)
        ran = [r.but(accepted=self._reason(r)) for r in found if r.status != "skipped"]
        listing = scores.unmeasured([r for r in found if r.status != "unsupported"], tracebacks=3)
        keys = {result.key for result in ran}
        absent = [key for key in self.selected if key in self.stored and key not in keys]
        if self.request.accept and (absent or not ran):
            causes = Bullets(sorted(set(filter(None, map(self.lacking, absent)))))
            refusal = Text(f"Some selected cases did not run, so {name} was left as it was.")
            return [refusal, causes, *listing], Exit.NOT_MEASURED
        if not self.request.accept and not any(result.measured for result in ran):
            return [
                Text(f"Nothing was measured, so {name} was not written."),
                *listing,
            ], Exit.NOT_MEASURED
        kept = {result.key for result in baseline.update(self.path, ran)} - keys
        unsupported = {result.key for result in ran if result.status == "unsupported"}
        done = (
            f"{'Accepted' if self.request.accept else 'Recorded'} {counted(len(keys), 'case')} in "
            f"{name} on {len(self.seeds)} seeds ({len(unsupported)} unsupported)"
            + (f"; kept {counted(len(kept), 'other case')}." if kept else ".")
        )
        if lost := {r.key.id for r in ran if not r.measured and self._had_a_score(r)}:
            done += f" These had a score and now have none: {listed(sorted(lost), 5)}."
        return [Text(done), Text(scores.versions_line(ran)), *listing], Exit.OK

    def _reason(self, result: Result) -> str:
        """An earlier reason stays for as long as the result that it explains."""
        old = self.counterpart(result)
        unchanged = old and (old.status, old.predictions) == (result.status, result.predictions)
        return self.request.reason or (old.accepted if old and unchanged else "")

    def _had_a_score(self, result: Result) -> bool:
        old = self.counterpart(result)
        return old is not None and old.measured


class Check(Gate):
    def __init__(self, request: Request, path: Path) -> None:
        super().__init__(request, path, must_exist=True)
        self.include_stored_and_new()

    def receive(self, result: Result) -> Result:
        if old := self.counterpart(result):
            try:
                require_same_data(old, result)
            except BadInput as error:
                name = self.request.shown(self.path)
                options = [f"--featbench-feature={result.feature}", *self.additions.options]
                renew = shlex.join(["featbench", "accept", name, *options, "--reason", "new data"])
                raise BadInput(f"{name}: {error}. If that is intended, run: {renew}") from None
        return super().receive(result)

    def needs_more(self, first: Result) -> bool:
        old = self.counterpart(first)
        if old is None or not super().needs_more(first):
            return False
        # Each seed samples other rows of a table, and a rare one may be what breaks a model.
        sampled = first.feature in self.additions.tables and first.condition == "clean"
        return sampled or old.parameters != first.parameters or not same_predictions(old, first)

    @cached_property
    def comparison(self) -> Comparison:
        before = [result for key in self.selected for result in self.stored.get(key, ())]
        comparison = compare(before, self.results(), self.request.max_slowdown)
        for change in comparison.changes:
            change.detail = self.lacking(change.key) or change.detail
        return comparison

    @cached_property
    def _changes(self) -> dict[Key, Change]:
        return {change.key: change for change in self.comparison.changes}

    def decide(self, key: Key, wait: Wait) -> Outcome:
        found = self.tasks[key].results
        if key not in self.stored and found[0].status == "skipped":
            return Outcome("skip", found[0].message)
        change = triage(key, self.stored.get(key, []), found)
        if change.log_ratios:  # its verdict depends on the other cases
            wait([self.tasks[other] for other in self.selected])
            change = self._changes[key]
        if change.verdict not in (*REGRESSIONS, Verdict.NOT_MEASURED):
            return Outcome("pass")
        _, verdict, before, after, size, _ = changes.case_row(change)
        detail = self.lacking(key) or change.detail
        if change.verdict is Verdict.WORSE:
            detail = f"NRMSD is {after}, was {before}: {size} {detail}"
        return Outcome("fail", f"{verdict}: {detail.strip()} [{key.id}]\n{change.traceback}")

    def finish(self) -> tuple[list[Block], Exit]:
        name = self.request.shown(self.path)
        options = [*self.request.narrowing, *self.additions.options]
        blocks = changes.summary(
            self.comparison, changes.next_commands(self.comparison, name, options)
        )
        return blocks, self.comparison.exit
