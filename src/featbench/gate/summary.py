"""A comparison in words: first one line for each model, then the details."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat

from ..comparison.decide import Verdict
from ..comparison.effect import Effect
from ..core.errors import Exit
from ..report.document import Block, Bullets, Code, Heading, Interval, Intervals, Table, Text
from ..report.wording import HUGE, counted, duration, interval, listed, number, percent
from .causes import Causes
from .changes import REGRESSIONS, Change, Slice
from .judging import Comparison
from .seed_findings import pooled_effect
from .timing import TIMED, Timing
from .verdicts import POOLED

MOST_ROWS, MOST_LINES = 25, 40
CAUSES_IN_A_LINE, MOST_PARAMETERS = 3, 10
NO_EFFECT = Effect(math.nan, math.nan, math.nan, math.nan)
QUIET = (Verdict.IDENTICAL, Verdict.NOISE, Verdict.NEW)  # these need no cause
PASSES_WITH_DOUBT = (Verdict.NOISE, Verdict.TOLERATED)
CASE_HEADER = ["case", "verdict", "before", "after", "harm (95% interval)", "note"]

Line = list[Change]  # the cases that share one line, and one verdict


def summary(comparison: Comparison, commands: Sequence[str] = ()) -> list[Block]:
    """Return the whole report, which ends with the commands to run next."""
    lines = _lines(comparison)
    chart = model_chart(comparison)
    blocks: list[Block] = [Heading(f"{_outcome(comparison)}: {tally(comparison)}"), chart]
    if not comparison.complete and comparison.exit is not Exit.REGRESSION:
        blocks.append(Text("No score was compared, or a run stopped early, so this cannot pass."))
    blocks += _causes(comparison, "\n".join(row.label for row in chart.rows))
    splits = dict.fromkeys(f"{c.key.feature}: {c.split}." for c in comparison.changes if c.split)
    blocks += [Text(" ".join(splits)), *_other_cases(comparison, lines)]
    traces = {c.detail: c.traceback for c in comparison.having(Verdict.BROKEN) if c.traceback}
    blocks += [Code(trace) for trace in list(traces.values())[:3]]
    unchanged = comparison.having(Verdict.IDENTICAL, Verdict.NOISE)
    if known := [change.key.id for change in unchanged if change.detail.startswith("no score")]:
        blocks.append(
            Text(f"Broken, but with no score before either, so no regression: {listed(known, 5)}.")
        )
    blocks += _times(comparison)
    return [*blocks, Text("Next:"), Code("\n".join(commands))] if commands else blocks


def tally(comparison: Comparison) -> str:
    """Count the verdicts, as in "1 worse, 2 identical"."""
    counts = Counter(change.verdict for change in comparison.changes)
    parts = [f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict]]
    if slow := dict.fromkeys(timing.model for timing in comparison.too_slow):
        parts.insert(0, f"{listed(slow, 3)} too slow")
    return ", ".join(parts) or "no cases"


def model_chart(comparison: Comparison) -> Intervals:
    """Return a line for each model, which a page draws with its interval."""
    lines = _lines(comparison)[:MOST_LINES]
    effects = [_effect(line) for line in lines]
    texts = [_model_line(*pair, comparison) for pair in zip(lines, effects, strict=True)]
    texts += [_slow_line(timing, comparison) for timing in comparison.too_slow]
    rows = [
        Interval(text, effect.change, effect.low, effect.high)
        for text, effect in zip(texts, chain(effects, repeat(NO_EFFECT)), strict=False)
    ]
    return Intervals("harm, with its 95% interval", rows, Bullets(texts))


def case_line(change: Change) -> str:
    """Describe one case, for a test's failure or while a check is still running."""
    return f"{change.key.id}: {_verdict_in_words([change], _effect([change]))}"


def _outcome(comparison: Comparison) -> str:
    if comparison.exit is Exit.OK:
        return "No regression"
    if comparison.exit is Exit.REGRESSION:
        failed = comparison.having(*REGRESSIONS) or comparison.too_slow
        return "Regression" if failed else "Not exact"
    return "Inconclusive" if comparison.having(Verdict.INCONCLUSIVE) else "Could not measure"


def _lines(comparison: Comparison) -> list[Line]:
    """Group the cases that have a model's worst verdict. Each of its tables has its own line."""
    groups = defaultdict(list)
    for change in comparison.changes:
        if change.split or change.verdict is not Verdict.IDENTICAL:
            groups[change.model, change.key.feature if change.split else ""].append(change)
    return [[c for c in group if c.verdict is group[0].verdict] for group in groups.values()]


def _effect(line: Line) -> Effect:
    first = line[0]
    if len(line) > 1 and not first.split and all(change.new_fits for change in line):
        return pooled_effect(line)
    return Effect(first.change, first.low, first.high, math.nan)


def _model_line(line: Line, effect: Effect, comparison: Comparison) -> str:
    first = line[0]
    text = f"{first.model} on {_cases_in_words(line)}: {_verdict_in_words(line, effect)}"
    if first.verdict in QUIET and not comparison.fails(first):
        return text
    return _with_causes(text, line)


def _with_causes(text: str, changes: Sequence[Change]) -> str:
    causes = Causes.joined(change.causes for change in changes).lines()
    return f"{text}. Changed: {listed(causes, CAUSES_IN_A_LINE, '; ')}" if causes else text


def _cases_in_words(line: Line) -> str:
    features = dict.fromkeys(change.key.feature for change in line)
    conditions = dict.fromkeys(change.key.probe or change.key.condition for change in line)
    text = listed(features, 3)
    if list(conditions) != ["clean"]:
        text += f" × {listed(conditions, 3)}"
    return f"{text} ({len(line)} cases)" if len(line) > 1 else text


def _verdict_in_words(line: Line, effect: Effect) -> str:
    first, is_pool = line[0], len(line) > 1
    text = str(first.verdict)
    if first.after is not None and not is_pool:
        scores = dict.fromkeys(number(s) for s in (first.before, first.after) if s is not None)
        text += f", {first.metric} {' → '.join(scores)}"
    if first.moved and not math.isnan(effect.change):
        text += f", harm {interval(effect.change, effect.low, effect.high)}"
    if first.verdict in PASSES_WITH_DOUBT and 0 < effect.high < HUGE:
        text += f", which rules out harm over {math.ceil(effect.high * 1_000) / 1_000:.1%}"
    # A pool's members say that they were pooled, which a line for the whole pool need not repeat.
    if first.detail and not (is_pool and first.detail.startswith(POOLED)):
        text += f": {first.detail.splitlines()[0].rstrip('.')}"
    return f"{text}. Where: {_slices_in_words(first.slices)}" if first.slices else text


def _slices_in_words(slices: Sequence[Slice]) -> str:
    return "; ".join(f"{s.rows} ({s.share:.1%} of rows): {percent(s.change)}" for s in slices)


def _slow_line(timing: Timing, comparison: Comparison) -> str:
    changes = [change for change in comparison.changes if change.model == timing.model]
    return _with_causes(f"{timing.model}: too slow, {timing.what} {_timing(timing)}", changes)


def _causes(comparison: Comparison, said: str) -> list[Block]:
    """List whatever moved and has not been named in what was `said` already."""
    causes = Causes.joined(change.causes for change in comparison.changes)
    if not causes and any(c.moved for c in comparison.having(Verdict.WORSE, Verdict.INCONCLUSIVE)):
        advice = (
            "Look for the cause in your code, environment variables, outside data or the machine"
        )
        return [Text(f"No package, file or parameter on record has changed. {advice}.")]
    parameters = [line for line in Causes(parameters=causes.parameters).lines() if line not in said]
    rest = [line for line in replace(causes, parameters={}).lines() if line not in said]
    if parameters:
        rest.append(listed(parameters, MOST_PARAMETERS, "; "))
    opening = Text("Also changed:" if "Changed: " in said else "Changed:")
    return [opening, Bullets(rest)] if rest else []


def _other_cases(comparison: Comparison, lines: list[Line]) -> list[Block]:
    """Tabulate the cases that have no line to themselves. A page folds the dull ones away."""
    alone = {line[0] for line in lines[:MOST_LINES] if len(line) == 1}
    others = [
        c for c in comparison.changes if c not in alone and c.verdict is not Verdict.IDENTICAL
    ]
    surplus = [c for c in others if c.verdict is Verdict.NOT_MEASURED][5:]
    notable = [c for c in others if (c.verdict not in QUIET or c.slices) and c not in surplus]
    largest_noise = [c for c in others if c.verdict is Verdict.NOISE and not c.slices][:3]
    shown = (notable + largest_noise)[:MOST_ROWS]
    blocks: list[Block] = [Table(CASE_HEADER, [_case_row(c) for c in shown])] if shown else []
    if rest := [change for change in others if change not in set(shown)]:
        label = counted(len(rest), "more case")
        hint = f"And {label}, which a page from --html lists."
        blocks.append(Table(CASE_HEADER, [_case_row(c) for c in rest], label, instead=hint))
    return blocks


def _case_row(change: Change) -> list[str]:
    harm = "" if math.isnan(change.change) else interval(change.change, change.low, change.high)
    note = _slices_in_words(change.slices) or change.detail.split("\n")[0][:120]
    return [change.key.id, change.verdict, number(change.before), number(change.after), harm, note]


def _timing(timing: Timing) -> str:
    before, after = duration(timing.before), duration(timing.after)
    return f"{before} → {after} (×{timing.after / timing.before:.2f})"


def _times(comparison: Comparison) -> list[Block]:
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for timing in comparison.times:
        cells[timing.model][timing.what] = _timing(timing)
    rows = [[model, *(times.get(what, "") for what in TIMED)] for model, times in cells.items()]
    return [Table(["model", *TIMED], rows, "Times")] if rows else []
