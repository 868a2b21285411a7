"""A comparison in words: first one line for each model, then the details."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from ..core.errors import Exit
from ..report import wording
from ..report.document import Block, Bullets, Code, Heading, Interval, Intervals, Table, Text
from ..report.wording import counted, listed, number
from .causes import Causes
from .comparison import TIMED, Comparison, Timing
from .evidence import pooled
from .verdicts import REGRESSIONS, Change, Verdict

MOST_ROWS, MOST_LINES = 25, 40
CAUSES_IN_A_LINE, MOST_PARAMETERS = 3, 10
NO_FIGURES: Any = (math.nan,) * 3
QUIET = (Verdict.IDENTICAL, Verdict.NOISE, Verdict.NEW)


def summary(comparison: Comparison, commands: Sequence[str] = (), level: int = 2) -> list[Block]:
    leading = _leading(comparison)
    lines = [_model_line(members, comparison) for members in leading[:MOST_LINES]]
    lines += [_slow_line(timing, comparison) for timing in comparison.too_slow]
    blocks: list[Block] = [Heading(f"{_outcome(comparison)}: {tally(comparison)}", level)]
    blocks.append(_chart(lines, leading[:MOST_LINES]))
    if not comparison.complete and comparison.exit is not Exit.REGRESSION:
        blocks.append(Text("No score was compared, or a run stopped early, so this cannot pass."))
    blocks += _causes(comparison, lines) + _splits(comparison) + _cases(comparison, leading)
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
    if slow := dict.fromkeys(timing.model for timing in comparison.too_slow):
        parts.insert(0, f"{listed(slow, 3)} too slow")
    return ", ".join(parts) or "no cases"


def _outcome(comparison: Comparison) -> str:
    if comparison.exit is Exit.REGRESSION:
        return (
            "Regression" if comparison.having(*REGRESSIONS) or comparison.too_slow else "Not exact"
        )
    if comparison.exit is Exit.OK:
        return "No regression"
    return "Inconclusive" if comparison.having(Verdict.INCONCLUSIVE) else "Could not measure"


def _leading(comparison: Comparison) -> list[list[Change]]:
    """For each line, the cases that share a model's worst verdict. Each table has its own."""
    groups = defaultdict(list)
    for change in comparison.changes:
        if change.split or change.verdict is not Verdict.IDENTICAL:
            groups[change.model, change.key.feature * bool(change.split)].append(change)
    return [[c for c in group if c.verdict is group[0].verdict] for group in groups.values()]


def _figures(members: list[Change]) -> tuple[float, float, float]:
    first = members[0]
    if first.pairs and members[1:] and all(change.pairs for change in members):
        return first.pairs.figures(pooled(members))
    return first.change, first.low, first.high


def _model_line(members: list[Change], comparison: Comparison) -> str:
    first = members[0]
    line = f"{first.model} on {_where(members)}: {_finding(members)}"
    if first.verdict in QUIET and not comparison.fails(first):
        return line
    causes = Causes.joined(change.causes for change in members).lines()
    return f"{line}. Changed: {listed(causes, CAUSES_IN_A_LINE, '; ')}" if causes else line


def _where(members: list[Change]) -> str:
    features = dict.fromkeys(change.key.feature for change in members)
    conditions = dict.fromkeys(change.key.probe or change.key.condition for change in members)
    text = listed(features, 3) + f" × {listed(conditions, 3)}" * (list(conditions) != ["clean"])
    return text + f" ({len(members)} cases)" * (len(members) > 1)


def _finding(members: list[Change]) -> str:
    first, (change, low, high) = members[0], _figures(members)
    parts = [str(first.verdict)]
    if first.after is not None and not members[1:]:
        scores = dict.fromkeys(number(s) for s in (first.before, first.after) if s is not None)
        parts.append(f"{first.metric} {' → '.join(scores)}")
    if first.moved and not math.isnan(change):
        parts.append(f"harm {wording.interval(change, low, high)}")
    text = ", ".join(parts)
    if first.slices:
        text += f". Where: {'; '.join(map(str, first.slices))}"
    # A pool's members say so themselves, which a line for the whole pool need not repeat.
    told = first.detail and not (members[1:] and first.detail.startswith("with the other"))
    return f"{text}: {first.detail.splitlines()[0].rstrip('.')}" if told else text


def case_line(change: Change) -> str:
    """For a test's failure, or while a check is still running."""
    if change.verdict is Verdict.NOISE and change.change > 1:  # far worse, and not yet settled
        return f"{change.key.id}: worse, harm {wording.percent(change.change)}"
    return f"{change.key.id}: {_finding([change])}"


def _slow_line(timing: Timing, comparison: Comparison) -> str:
    causes = Causes.joined(c.causes for c in comparison.changes if c.model == timing.model).lines()
    line = f"{timing.model}: too slow, {timing.what} {_timing(timing)}"
    return f"{line}. Changed: {listed(causes, CAUSES_IN_A_LINE, '; ')}" if causes else line


def _chart(lines: list[str], leading: list[list[Change]]) -> Intervals:
    figures = [_figures(members) if members[0].pairs else NO_FIGURES for members in leading]
    rows = [
        Interval(line, *drawn) for line, drawn in zip_longest(lines, figures, fillvalue=NO_FIGURES)
    ]
    return Intervals("harm, with its 95% interval", rows, Bullets(lines))


def _causes(comparison: Comparison, lines: list[str]) -> list[Block]:
    """Whatever moved and has not been named yet."""
    causes = Causes.joined(change.causes for change in comparison.changes)
    told, every = "\n".join(lines), causes.lines()
    cut = len(every) - len(causes.parameters)
    rest, parameters = ([c for c in part if c not in told] for part in (every[:cut], every[cut:]))
    rest += [listed(parameters, MOST_PARAMETERS, "; ")] * bool(parameters)
    blocks: list[Block] = []
    if rest:
        blocks += [Text("Also changed:" if "Changed: " in told else "Changed:"), Bullets(rest)]
    if not causes.known:
        blocks.append(
            Text(
                "The baseline does not say which of your files it used, so they may have "
                "changed. Recording it again adds that."
            )
        )
    elif not causes and comparison.having(*REGRESSIONS, Verdict.INCONCLUSIVE):
        blocks.append(
            Text(
                "The packages, files and parameters on record are the same. "
                "Look for the cause in environment variables, outside data or the machine."
            )
        )
    return blocks


def _splits(comparison: Comparison) -> list[Block]:
    splits = dict.fromkeys(f"{c.key.feature}: {c.split}." for c in comparison.changes if c.split)
    return [Text(" ".join(splits))]


def _cases(comparison: Comparison, leading: list[list[Change]]) -> list[Block]:
    """The cases that have no line to themselves."""
    told = {members[0] for members in leading[:MOST_LINES] if not members[1:]}
    others = [c for c in comparison.changes if c not in told and c.verdict is not Verdict.IDENTICAL]
    absent = [c for c in others if c.verdict is Verdict.NOT_MEASURED][5:]
    notable = [c for c in others if (c.verdict not in QUIET or c.slices) and c not in absent]
    shown = (notable + [c for c in others if c.verdict is Verdict.NOISE][:3])[:MOST_ROWS]
    blocks: list[Block] = [Table(CASE_HEADER, [_case_row(c) for c in shown])] * bool(shown)
    if rest := [change for change in others if change not in set(shown)]:
        label = f"{counted(len(rest), 'more case')}"
        hint = f"And {label}, which a page from --html lists."
        blocks.append(Table(CASE_HEADER, [_case_row(c) for c in rest], label, instead=hint))
    return blocks


CASE_HEADER = ["case", "verdict", "before", "after", "harm (95% interval)", "note"]


def _case_row(change: Change) -> list[str]:
    size = (
        ""
        if math.isnan(change.change)
        else wording.interval(change.change, change.low, change.high)
    )
    note = "; ".join(map(str, change.slices)) or change.detail.split("\n")[0][:120]
    return [change.key.id, change.verdict, number(change.before), number(change.after), size, note]


def _timing(timing: Timing) -> str:
    before, after = map(wording.duration, (timing.before, timing.after))
    return f"{before} → {after} (×{timing.after / timing.before:.2f})"


def _times(comparison: Comparison) -> list[Block]:
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for timing in comparison.times:
        cells[timing.model][timing.what] = _timing(timing)
    rows = [[model, *(times.get(what, "") for what in TIMED)] for model, times in cells.items()]
    return [Table(["model", *TIMED], rows, "Times")] if rows else []
