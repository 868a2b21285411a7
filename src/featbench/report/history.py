"""When each case changed, over a series of releases."""

from collections.abc import Mapping, Sequence

from ..judge.comparison import Comparison
from ..judge.verdicts import REGRESSIONS, Change, Verdict
from ..store.results import Key
from . import changes
from .document import Block, Bullets, Heading, Table
from .wording import number

IMPROVEMENTS = (Verdict.BETTER, Verdict.FIXED)


def summary(
    package: str, steps: Sequence[tuple[str, Comparison]], unusable: Mapping[str, str]
) -> list[Block]:
    blocks: list[Block] = []
    for step, comparison in steps:
        blocks.append(Heading(f"{package} {step}: {changes.tally(comparison)}"))
        blocks += [Bullets(changes.causes(comparison)), Bullets(changes.grouped(comparison))]
    stories: dict[Key, list[Change | None]] = {}
    for place, (_, comparison) in enumerate(steps):
        for change in comparison.having(*REGRESSIONS, *IMPROVEMENTS):
            stories.setdefault(change.key, [None] * len(steps))[place] = change
    if stories:
        rows = [
            [key.id, *map(_cell, story), _ending(story)] for key, story in sorted(stories.items())
        ]
        header = ["case", *(step for step, _ in steps), "note"]
        blocks += [Heading("When each case changed"), Table(header, rows)]
    if unusable:
        notes = [f"{package} {release} {reason}" for release, reason in unusable.items()]
        blocks += [Heading("Left out"), Bullets(notes)]
    return blocks


def _cell(change: Change | None) -> str:
    if change is None:
        return ""
    scores = f" {number(change.before)} → {number(change.after)}"
    return change.verdict + scores * (change.after is not None)


def _ending(story: Sequence[Change | None]) -> str:
    first, *later = [change for change in story if change]
    if not later or (first.verdict in REGRESSIONS) == (later[-1].verdict in REGRESSIONS):
        return ""
    start, end = first.before, later[-1].after
    back = start is None or end is None or abs(end - start) <= 0.05 * start
    return "later undone" if back else "later reversed, to another level"
