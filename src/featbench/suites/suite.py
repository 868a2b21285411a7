"""What a run was asked to do, and the part that every suite plays in it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from ..errors import BadInput
from ..execution.schedule import Task
from ..judge.comparison import Exit
from ..measure.case import Case
from ..options import JOBS
from ..report.document import Block
from ..store import files
from ..store.results import Key, Result

AXES = ("model", "feature", "condition")

# Options that would otherwise be ignored in silence, and the jobs that they belong to.
GATE = ("baseline", "record", "accept")
APPLIES_TO = {
    "add_model": (*GATE, "study"),
    "add_feature": (*GATE, "study"),
    "add_table": GATE,
    "seeds": (*GATE, "study", "calibrate"),
    "rows": (*GATE, "study"),
    "repeats": ("",),
    "expectations": ("", "calibrate"),
    "max_slowdown": ("baseline",),
    "reason": ("accept",),
}
COMMANDS = {"": "run", "baseline": "check"}


@dataclass(frozen=True)
class Request:
    """The --featbench-* options, and the folder that they were given in."""

    folder: Path
    model: list[str] | None
    feature: list[str] | None
    condition: list[str] | None
    add_model: list[str] | None
    add_feature: list[str] | None
    add_table: list[str] | None
    seed: int | None
    seeds: int | None
    rows: int | None
    repeats: int | None
    expectations: Path | None
    require: bool
    max_slowdown: float | None
    json: Path | None
    markdown: Path | None
    jobs: int | None
    timeout: float | None
    memory: float | None
    scheduler: str | None
    baseline: Path | None
    record: Path | None
    accept: Path | None
    study: bool
    calibrate: bool
    reason: str | None
    named: frozenset[str]  # every name in -k or a selector

    @classmethod
    def of(cls, options: Mapping[str, Any], folder: Path) -> Self:
        given = {field.name: options.get(f"featbench_{field.name}") for field in fields(cls)}
        named = re.findall(r"\w+", options.get("keyword") or "")
        named += [name for axis in AXES for name in given[axis] or ()]
        settings: dict[str, Any] = given | {"folder": folder, "named": frozenset(named)}
        return cls(**settings)

    @property
    def job(self) -> str:
        """Empty for the grid."""
        return next((job for job in JOBS if getattr(self, job)), "")

    def check(self) -> None:
        if len(jobs := [f"--featbench-{job}" for job in JOBS if getattr(self, job)]) > 1:
            raise BadInput(f"choose one of {' and '.join(jobs)}")
        for name, allowed in APPLIES_TO.items():
            if getattr(self, name) is not None and self.job not in allowed:
                commands = ", ".join(COMMANDS.get(job, job) for job in allowed)
                why = "" if self.job else "; the grid's bands hold for its own protocol alone"
                raise BadInput(f"--featbench-{name.replace('_', '-')} is for {commands}{why}")
        if self.accept and not (self.reason or "").strip():
            raise BadInput("accepting a change needs a reason: --reason TEXT")
        outputs = [self.record, self.accept, self.json, self.markdown]
        files.require_writable(outputs, [self.baseline, self.expectations])

    def selects(self, key: Key) -> bool:
        return all(
            getattr(key, axis) in (getattr(self, axis) or [getattr(key, axis)]) for axis in AXES
        )

    def seed_range(self, first: int, count: int) -> list[int]:
        start = first if self.seed is None else self.seed
        return list(range(start, start + (self.seeds or count)))

    def shown(self, path: Path) -> str:
        """A path as the user would type it."""
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)


class Outcome(NamedTuple):
    kind: Literal["pass", "fail", "skip", "xfail"]
    message: str = ""


Wait: TypeAlias = Callable[[Sequence[Task]], None]


class Suite:
    on_request: Sequence[str] = ()  # features that run only when named

    def __init__(self, request: Request) -> None:
        self.request = request
        self.tasks: dict[Key, Task] = {}
        self.selected: list[Key] = []
        self.failures: list[str] = []

    def add(self, case: Case, seeds: Sequence[int]) -> None:
        cases = [replace(case, seed=seed) for seed in seeds]
        self.tasks[case.key] = Task(cases, self.receive, self.needs_more)

    def in_order(self) -> list[tuple[Key, Task]]:
        """Longest first, after one case for each of a user's imports, to find a wrong one soon."""
        longest = sorted(
            self.tasks.items(), key=lambda entry: -entry[1].cases[0].cost if entry[1].cases else 0
        )
        scouts: dict[str, Key] = {}
        for key, task in longest:
            for path in task.cases[0].imports if task.cases else ():
                scouts.setdefault(path, key)
        first = set(scouts.values())
        return sorted(longest, key=lambda entry: entry[0] not in first)

    def select(self, keys: list[Key]) -> None:
        self.selected = keys
        for key in keys:
            for case in self.tasks[key].cases[:1]:
                case.require_feasible()

    def results(self) -> list[Result]:
        return [result for key in self.selected for result in self.tasks[key].results]

    def receive(self, result: Result) -> Result:
        if result.status == "skipped" and self.request.require:
            raise BadInput(f"{result.message} (--featbench-require)")
        return result

    def needs_more(self, first: Result) -> bool:
        return first.measured and not first.probe

    def outcome(self, key: Key, wait: Wait) -> Outcome:
        outcome = self.decide(key, wait)
        if outcome.kind == "fail":
            self.failures.append(outcome.message)
        return outcome

    def decide(self, key: Key, wait: Wait) -> Outcome:
        for result in self.tasks[key].results:
            if result.status == "broken":
                return Outcome("fail", f"{result.message} [{key.id}]\n{result.traceback}")
            if not result.measured:
                return Outcome("skip", result.message)
        return Outcome("pass")

    def derived(self) -> list[Result]:
        """Results that follow from the measured ones."""
        return []

    def finish(self) -> tuple[list[Block], Exit]:
        """Called only after a complete run."""
        return [], Exit.OK
