"""A comparison, told cause first."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..judge.comparison import Comparison, Exit
from ..judge.paired import log_ratio
from ..judge.verdicts import REGRESSIONS, Change, Verdict, pooled_effect
from . import wording
from .document import Block, Bullets, Code, Heading, Table, Text
from .wording import counted, listed, number

MOST_ROWS = 25
MOST_PARAMETERS = 10


def summary(comparison: Comparison, commands: Sequence[str] = (), level: int = 2) -> list[Block]:
    blocks: list[Block] = [Heading(f"{_outcome(comparison)}: {tally(comparison)}", level)]
    blocks.append(Bullets(causes(comparison)))
    if groups := grouped(comparison):
        blocks.append(Bullets(groups))
    blocks += _cases(comparison)
    traces = {c.detail: c.traceback for c in comparison.having(Verdict.BROKEN) if c.traceback}
    blocks += [Code(trace) for trace in list(traces.values())[:3]]
    if known := [c for c in comparison.having(Verdict.IDENTICAL, Verdict.NOISE) if c.detail]:
        ids = listed((change.key.id for change in known), 5)
        blocks.append(Text(f"Broken, but with no score before either, so no regression: {ids}."))
    blocks += _times(comparison)
    return [*blocks, Text("Next:"), Code("\n".join(commands))] if commands else blocks


def tally(comparison: Comparison) -> str:
    counts = Counter(change.verdict for change in comparison.changes)
    parts = [f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict]]
    if comparison.too_slow:
        parts.insert(0, f"{listed(comparison.too_slow, 3)} too slow")
    return ", ".join(parts) or "no cases"


def _outcome(comparison: Comparison) -> str:
    return {
        Exit.OK: "No regression",
        Exit.REGRESSION: "Regression",
        Exit.NOT_MEASURED: "Could not measure",
    }[comparison.exit]


def causes(comparison: Comparison) -> list[str]:
    lines = [f"{name} {old} → {new}" for name, (old, new) in comparison.versions.items()]
    moved = {c.key.model for c in comparison.changes if c.verdict is not Verdict.IDENTICAL}
    # Parameters of the models that moved come first.
    parameters = sorted(comparison.parameters.items(), key=lambda item: moved.isdisjoint(item[1]))
    for (name, old, new), models in parameters[:MOST_PARAMETERS]:
        lines.append(f"{name}: {old} → {new} in {listed(models, 3)}")
    if len(parameters) > MOST_PARAMETERS:
        lines.append(f"and {counted(len(parameters) - MOST_PARAMETERS, 'more parameter')}")
    return lines or ["No version or parameter changed."]


def grouped(comparison: Comparison) -> list[str]:
    """For each verdict that matters, what its cases have in common, model by model."""
    lines = []
    for verdict in (*REGRESSIONS, Verdict.NOT_MEASURED, Verdict.BETTER, Verdict.FIXED):
        changes = comparison.having(verdict)
        by_model = defaultdict(list)
        for change in changes:
            by_model[change.key.model].append(change)
        for members in list(by_model.values())[:MOST_ROWS]:
            count = f"{len(members)} {'is' if len(members) == 1 else 'are'}"
            whole = "all " if len(members) == len(changes) > 1 else ""
            lines.append(f"{verdict}: {whole}{count} {_in_common(members)}")
    return lines


def _in_common(members: list[Change]) -> str:
    keys = [change.key for change in members]
    features = dict.fromkeys(key.feature for key in keys)
    conditions = dict.fromkeys(f"{key.condition} {key.probe}".strip() for key in keys)
    shared = [
        keys[0].model,
        *(next(iter(axis)) for axis in (features, conditions) if len(axis) == 1),
    ]
    text = " × ".join(shared)
    if len(shared) == 1:
        text += f", on {listed(features, 4)} × {listed(conditions, 4)}"
    if all(change.log_ratios for change in members):
        return f"{text}: NRMSD {wording.effect(pooled_effect(members))}"
    details = {change.detail.split("\n")[0] for change in members}
    return f"{text}: {min(details)}" if len(details) == 1 and min(details) else text


def _cases(comparison: Comparison) -> list[Block]:
    shown = comparison.having(*REGRESSIONS, Verdict.BETTER, Verdict.FIXED)
    shown += comparison.having(Verdict.NOT_MEASURED)[:5]
    shown += comparison.having(Verdict.NOISE)[: 3 if shown else 10]
    if not shown:
        return []
    rows = [case_row(change) for change in shown[:MOST_ROWS]]
    blocks: list[Block] = [Table(CASE_HEADER, rows)]
    if left := len(comparison.changes) - len(comparison.having(Verdict.IDENTICAL)) - len(rows):
        hint = "featbench report lists them all, given both runs' files (--json writes a check's)"
        blocks.append(Text(f"And {counted(left, 'more case')}; {hint}."))
    return blocks


CASE_HEADER = ["case", "verdict", "before", "after", "change (95% interval)", "note"]


def case_row(change: Change) -> list[str]:
    size = wording.effect(change.effect)
    if not change.effect and change.before is not None and change.after is not None:
        size = wording.factor(log_ratio(change.before, change.after))
    scores = number(change.before), number(change.after)
    return [change.key.id, change.verdict, *scores, size, change.detail.split("\n")[0][:120]]


def _times(comparison: Comparison) -> list[Block]:
    rows = [
        [
            model,
            *(f"{old:.2f} → {new:.2f}" for old, new in (seconds.fit, seconds.predict)),
            f"×{seconds.slowdown:.2f}" + (" too slow" if model in comparison.too_slow else ""),
        ]
        for model, seconds in comparison.seconds.items()
    ]
    return (
        [Table(["model", "fit seconds", "predict seconds", "time"], rows, "Times")] if rows else []
    )


def next_commands(comparison: Comparison, baseline: str, options: Sequence[str]) -> list[str]:
    """How to look closer, find the release, and accept the change."""
    names = [change.key.model for change in comparison.having(*REGRESSIONS)] + comparison.too_slow
    harmless = comparison.having(Verdict.BETTER, Verdict.FIXED, Verdict.NEW)
    names = names or [change.key.model for change in harmless]
    if not names:
        return []
    models = ["--featbench-model", ",".join(dict.fromkeys(names))]
    commands = [["accept", baseline, *models, *options, "--reason", "why this is right"]]
    if comparison.having(*REGRESSIONS):
        scans = [
            ["scan", name, *releases, *models, *options]
            for name, releases in comparison.versions.items()
            if name not in ("python", "numpy", "scipy") and " " not in "".join(releases)
        ]
        commands = [["check", baseline, *models, *options], *scans[:2], *commands]
    return [shlex.join(["featbench", *command]) for command in commands]
