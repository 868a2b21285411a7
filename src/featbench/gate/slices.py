"""The slices that we find ourselves: which are tried, and which hold the added loss."""

from collections.abc import Mapping
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from ..core import migrations
from ..core.bins import BinRange, Bins
from ..core.losses import NRMSD
from ..core.result import Scores, TableScores
from . import limits

# Only this many of the slices that hold most loss get an interval, and as many of those that could
# fail their model.
SHORTLIST = 6
STANDS_OUT = 1.5  # a slice that rose less than this many times as much as the table says nothing


class Rise(NamedTuple):
    """How the loss moved on one slice.

    If a slice of 5% of the rows holds all of the table's added loss, then `added` is that loss and
    `excess` is 95% of it.
    """

    key: str
    column: str
    rows: str  # in words
    share: float
    before: Scores
    after: Scores
    scale: float  # the slice's old loss, or the table's if that is larger
    table_harm: float  # the table's own harm on that scale, or 0 if it got better
    added: float  # what it added to the table's loss; negative if it took some away
    excess: float  # how much of that is beyond its rows' share of all that the table added

    @property
    def harm(self) -> float:
        """The change in the slice's score as a share of `scale`, where positive is worse."""
        rise = (self.after.value - self.before.value) / self.scale
        return -rise if self.after.maximise else rise


def candidates(
    bins: Mapping[str, Bins], most: int | None = None
) -> dict[str, tuple[str, BinRange]]:
    """Return each slice's bins and range by its key, taking one from each column in turn."""
    by_column = [[(digest, rows) for rows in bins[digest].slices()] for digest in bins]
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_column)))
    return {rows.key(digest): (digest, rows) for digest, rows in islice(in_turn, most)}


def rises(
    old: TableScores, new: TableScores, metric: str, whole: tuple[float, float]
) -> list[Rise]:
    """Measure each slice that both sides have. `whole` is the table's score before and after."""
    total_rows = next(iter(new.whole.values())).rows
    # The losses of rows add up in the square of an RMSE, and not in the RMSE itself.
    power = 2 if metric == NRMSD.name or metric.startswith("root_mean") else 1
    found = []
    for key, (digest, rows) in candidates(new.bins).items():
        if key not in old.found or key not in new.found:
            continue
        after, sign = new.found[key], -1 if new.found[key].maximise else 1
        before = migrations.as_mean_loss(old.found[key], after.rows, power)
        share = after.rows / max(total_rows, 1)
        # Against its own loss alone, a slice that was all but perfect would seem ruined by a speck.
        scale = max(abs(before.value), abs(whole[0])) or abs(after.value) or 1
        added = sign * (after.value**power - before.value**power)
        added_to_table = max(0, sign * (whole[1] ** power - whole[0] ** power))
        table_harm = max(0, sign * (whole[1] - whole[0]) / scale)
        name, excess = new.bins[digest].describe(rows), share * (added - added_to_table)
        found.append(
            Rise(key, digest, name, share, before, after, scale, table_harm, share * added, excess)
        )
    return found


def shortlist(found: list[Rise]) -> list[Rise]:
    """Keep the slices that hold most of the added loss for their size, in that order."""
    standing_out = (rise for rise in found if rise.harm > STANDS_OUT * rise.table_harm)
    ranked = sorted(standing_out, key=lambda rise: -rise.excess)
    severe = [rise for rise in ranked if rise.harm > limits.SLICE_RISE and matters(rise, found)]
    kept = {rise.key for rise in ranked[:SHORTLIST] + severe[:SHORTLIST]}
    return [rise for rise in ranked if rise.key in kept]


def matters(rise: Rise, found: list[Rise]) -> bool:
    """Tell whether a slice can fail its model: it is large enough, and its loss is not just moved.

    Two models that are equally good in different ways each win on some rows. So a slice is excused
    by another that fell about as sharply, and won back part of the loss.
    """

    def offsets(other: Rise) -> bool:
        # A fall to 1/2 offsets a rise to 4 times: on a log scale, it need be only half as large.
        is_as_sharp = max(0, 1 + other.harm) ** 2 * (1 + rise.harm) <= 1
        wins_back = -other.added >= limits.WON_BACK * rise.added
        return other.harm < -limits.SLICE_RISE and is_as_sharp and wins_back

    return rise.share >= limits.SLICE_SHARE and not any(map(offsets, found))
