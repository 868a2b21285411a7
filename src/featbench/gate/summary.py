"""A comparison's report. For each model: its verdict, metrics, where, why and the next step."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..comparison.decide import Verdict
from ..core.errors import Exit
from ..report.blocks import Tone
from ..report.document import Block, Bullets, Code, Heading, Table, Text
from ..report.wording import HUGE, at_most, counted, duration, listed, number, percent
from .causes import Causes
from .changes import REGRESSIONS, UNDECIDED, Change
from .judging import Comparison
from .model_tables import (
    CHANGE,
    MOST_CASES,
    change_in_words,
    effect_of,
    main_figures,
    metrics_table,
    used_width,
    where_table,
)
from .next_steps import next_step
from .plan import Plan
from .timing import TIMED, Timing
from .verdicts import POOLED

MOST_SECTIONS, MOST_CAUSES, MOST_ROWS = 20, 6, 25
QUIET = (Verdict.IDENTICAL, Verdict.NOISE, Verdict.NEW)  # these need no cause
PASSES_WITH_DOUBT = (Verdict.NOISE, Verdict.TOLERATED)
TONE_OF_EXIT: dict[Exit, Tone] = {Exit.OK: "good", Exit.REGRESSION: "bad"}
NO_CAUSE = (
    "No package, file or parameter on record has changed. Look for the cause in your code, "
    "environment variables, outside data or the machine."
)

Group = list[Change]  # the cases of one model that are reported together, and share one verdict


def summary(comparison: Comparison, plan: Plan | None = None) -> list[Block]:
    """Return the whole report. The plan's baseline, if there is one, is named in the next steps."""
    title = f"{_outcome(comparison)}: {tally(comparison)}"
    blocks: list[Block] = [Heading(title, tone=TONE_OF_EXIT.get(comparison.exit, "doubt"))]
    if not comparison.complete and comparison.exit is not Exit.REGRESSION:
        blocks.append(Text("No score was compared, or a run stopped early, so this cannot pass."))

    groups = _groups(comparison)
    notable = [group for group in groups if _is_notable(group, comparison)][:MOST_SECTIONS]
    for group in notable:
        blocks += _section(group, comparison)
        blocks += next_step(group, comparison, plan)
    for timing in comparison.too_slow:
        blocks += _too_slow(timing, comparison, plan)

    others = [group for group in groups if group not in notable]
    rest = _other_models(others)
    rest += _other_cases(comparison, groups, notable)
    rest += _other_causes(comparison, notable)
    if new := [change for group in others for change in group if change.verdict is Verdict.NEW]:
        rest += next_step(new, comparison, plan)
    rest += _times(comparison)
    return [*blocks, *([Heading("The rest", 3)] if notable and rest else []), *rest]


def tally(comparison: Comparison) -> str:
    """Count the verdicts, as in "1 worse, 2 identical"."""
    counts = Counter(change.verdict for change in comparison.changes)
    parts = [f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict]]
    if slow := dict.fromkeys(timing.model for timing in comparison.too_slow):
        parts.insert(0, f"{listed(slow, 3)} too slow")
    return ", ".join(parts) or "no cases"


def overview(comparison: Comparison) -> list[Block]:
    """Return a table with one row for each model that has something to show."""
    return _other_models(_groups(comparison))


def case_line(change: Change) -> str:
    """Describe one case in a line, for a test's failure or while a check is still running."""
    parts = [f"{change.key.id}: {change.verdict}"]
    if change.after is not None:
        scores = dict.fromkeys(number(s) for s in (change.before, change.after) if s is not None)
        parts.append(f"{change.metric} {' → '.join(scores)}")
    if change.moved:
        parts.append(change_in_words(effect_of([change]), change.maximise))
    line = ", ".join(filter(None, parts))
    return f"{line}: {change.detail.splitlines()[0]}" if change.detail else line


def _outcome(comparison: Comparison) -> str:
    if comparison.exit is Exit.OK:
        return "No regression"
    if comparison.exit is Exit.REGRESSION:
        failed = comparison.having(*REGRESSIONS) or comparison.too_slow
        return "Regression" if failed else "Not exact"
    return "Inconclusive" if comparison.having(Verdict.INCONCLUSIVE) else "Could not measure"


def _groups(comparison: Comparison) -> list[Group]:
    """Group the cases that have a model's worst verdict. Each case on a whole table is alone."""
    groups = defaultdict(list)
    for change in comparison.changes:
        if change.split or change.verdict is not Verdict.IDENTICAL:
            groups[change.key if change.split else change.model].append(change)
    return [[c for c in group if c.verdict is group[0].verdict] for group in groups.values()]


def _is_notable(group: Group, comparison: Comparison) -> bool:
    first = group[0]
    has_news = bool(first.split and (first.moved or first.notes))
    return has_news or first.verdict not in QUIET or comparison.fails(first)


def _name(group: Group) -> str:
    features = dict.fromkeys(change.key.feature for change in group)
    conditions = dict.fromkeys(change.key.probe or change.key.condition for change in group)
    text = f"{group[0].model} on {listed(features, 3)}"
    if list(conditions) != ["clean"]:
        text += f" × {listed(conditions, 3)}"
    return f"{text} ({len(group)} cases)" if len(group) > 1 else text


def _section(group: Group, comparison: Comparison) -> list[Block]:
    first = group[0]
    tone: Tone = "doubt" if first.verdict in UNDECIDED else "good"
    heading = Heading(
        f"{_name(group)}: {first.verdict}", 3, "bad" if comparison.fails(first) else tone
    )
    blocks: list[Block] = [heading, *metrics_table(group), *where_table(group)]
    high = effect_of(group).high
    if comparison.fails(first) and first.verdict not in REGRESSIONS:
        blocks.append(Text("It fails because its predictions changed, and the check is exact."))
    elif first.verdict in PASSES_WITH_DOUBT and 0 < high < HUGE:
        blocks.append(Text(f"This rules out harm over {math.ceil(high * 1_000) / 1_000:.1%}."))
    if first.split and first.metric:
        blocks.append(Text(f"Measured on {first.split}."))
    blocks += _why(group)
    return [*blocks, Code(first.traceback)] if first.traceback else blocks


def _why(group: Group) -> list[Block]:
    """Give the reasons for a verdict, and then what has changed, with the likeliest cause first."""
    first = group[0]
    notes = dict.fromkeys(note for change in group for note in change.notes)
    if len(group) > 1:  # whose table has only the main metric
        notes |= dict.fromkeys(f"{c.key.id}: {text}" for c in group for text in c.described)
    # A pool's members say that they were pooled, which the whole pool need not repeat.
    reasons = [note for note in notes if not (len(group) > 1 and note.startswith(POOLED))]
    causes = _cause_lines(group)
    if not causes and first.moved and first.verdict in (Verdict.WORSE, Verdict.INCONCLUSIVE):
        causes = [NO_CAUSE]
    return _list_under("Why:", [*at_most(reasons, MOST_CAUSES), *causes])


def _list_under(opening: str, lines: Sequence[str]) -> list[Block]:
    return [Text(opening), Bullets(lines)] if lines else []


def _cause_lines(changes: Sequence[Change]) -> list[str]:
    return Causes.joined(change.causes for change in changes).lines(MOST_CAUSES)


def _too_slow(timing: Timing, comparison: Comparison, plan: Plan | None) -> list[Block]:
    changes = [change for change in comparison.changes if change.model == timing.model]
    limit = percent((comparison.criteria.max_slowdown or 1) - 1)
    row = [timing.what, duration(timing.before), duration(timing.after), _slowdown(timing), limit]
    return [
        Heading(f"{timing.model}: too slow", 3, "bad"),
        Table(["time", "before", "after", "change", "limit"], [row], compact=True),
        *_list_under("Why:", _cause_lines(changes)),
        *next_step(changes, comparison, plan),
    ]


def _other_models(groups: list[Group]) -> list[Block]:
    rows = [[_name(group), group[0].verdict, *main_figures(group)] for group in groups]
    return _long_table(["model", "verdict", "metric", "before", "after", CHANGE], rows, "model")


def _other_cases(comparison: Comparison, groups: list[Group], notable: list[Group]) -> list[Block]:
    """Tabulate the cases that have no row of their own so far. Only a page lists the dull ones."""
    shown = {group[0] for group in groups if len(group) == 1 and not group[0].notes}
    shown |= {group[0] for group in notable if len(group) == 1}
    shown |= {change for group in notable for change in group[:MOST_CASES] if change.metric}
    others = [
        c for c in comparison.changes if c not in shown and c.verdict is not Verdict.IDENTICAL
    ]
    rows = [
        [c.key.id, c.verdict, *main_figures([c])[1:], c.detail.partition("\n")[0][:120]]
        for c in others
    ]
    n_telling = sum(change.verdict not in QUIET for change in others)
    header = ["case", "verdict", "before", "after", CHANGE, "note"]
    blocks = _long_table(header, rows, "case", min(n_telling, MOST_ROWS))
    unchanged = comparison.having(Verdict.IDENTICAL, Verdict.NOISE)
    if known := [change.key.id for change in unchanged if change.detail.startswith("no score")]:
        blocks.append(
            Text(f"Broken, but with no score before either, so no regression: {listed(known, 5)}.")
        )
    return blocks


def _long_table(
    header: list[str], rows: list[list[str]], noun: str, n_shown: int = MOST_ROWS
) -> list[Block]:
    """Show the first rows, and fold the others away. Empty last columns are left out."""
    width = used_width(rows)
    header, rows = header[:width], [row[:width] for row in rows]
    blocks: list[Block] = [Table(header, rows[:n_shown])] if rows[:n_shown] else []
    if rest := rows[n_shown:]:
        label = counted(len(rest), f"more {noun}")
        blocks.append(Table(header, rest, label, f"And {label}, which a page from --html lists."))
    return blocks


def _other_causes(comparison: Comparison, notable: list[Group]) -> list[Block]:
    """List whatever has changed for the models that have no section, and was not named in one."""
    told = {change for group in notable for change in group}
    said = {line for group in notable for line in _cause_lines(group)}
    by_model = defaultdict(list)
    for change in comparison.changes:
        if change not in told:
            by_model[change.model].append(change)
    unsaid = (
        line for cases in by_model.values() for line in _cause_lines(cases) if line not in said
    )
    lines = at_most(list(dict.fromkeys(unsaid)), MOST_ROWS)
    return _list_under("Also changed:" if said else "Changed:", lines)


def _slowdown(timing: Timing) -> str:
    return percent(timing.after / timing.before - 1)


def _times(comparison: Comparison) -> list[Block]:
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for timing in comparison.times:
        cells[timing.model][timing.what] = f"{duration(timing.before)} → {duration(timing.after)}"
    rows = [[model, *(times.get(what, "") for what in TIMED)] for model, times in cells.items()]
    return [Table(["time", *TIMED], rows, "Times")] if rows else []
