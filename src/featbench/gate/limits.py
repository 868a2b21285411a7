"""Every number that the gate holds an effect to. docs/gate-method.md has the whole decision."""

from ..comparison.decide import Limit

# An unsure rise on a table passes only if its interval stays within this of the tolerance: 7% in
# all, by default. A table of a few hundred rows cannot rule out less.
MARGIN_ON_TABLES = 0.06
# On a formula, where one fit may vary by 15%, the interval need only stay under a harm of 50%.
LARGE_ON_FORMULAS = 0.5
# A classifier fails if its wrong labels rise by 100%. Finding more of a rare class can cost 50%.
WRONG_LABELS_RISE = 1.0
# It also fails if a class loses half of its recall, taken as no less and no more than these. Merely
# retuning a weak classifier moves the recall of a rare class by up to the first.
RECALL_DROPS = 0.1, 0.2
# Every change trades some rows against others. A slice that nobody named matters from this rise,
# on this share of the rows, which is the narrowest range that a column is cut into.
SLICE_RISE, SLICE_SHARE = 0.1, 0.03
# It is excused by a slice that fell about as sharply, and won back this share of its loss.
WON_BACK = 0.25
# Added rows fail from this harm as a whole, as a slice does, or from the second through a column
# that is unlike anything in its past.
NEW_ROWS, COLUMN = 0.1, 0.05
# Where rows were dropped or corrected, a rise of this size on typical rows is not a pass.
TYPICAL_ROWS = 0.05
# A new or changed column that takes away this share of the error is taken for a leak.
TOO_GOOD = 0.8


def for_table(tolerance: float) -> Limit:
    """Return the limit for what the user asked to have judged: a metric, or a named slice."""
    return Limit(tolerance, large=tolerance + MARGIN_ON_TABLES)


def for_formula(tolerance: float) -> Limit:
    """Return the limit for a case that is run on several seeds, or for a pool of them."""
    return Limit(tolerance, large=max(tolerance, LARGE_ON_FORMULAS))


def for_recall(before: float, tolerance: float) -> Limit:
    """Return the limit on how far a class's recall may fall, in points and not as a share of it."""
    least, most = RECALL_DROPS
    return for_safeguard(min(max(before / 2, least), most), tolerance)


def for_safeguard(harm: float, tolerance: float) -> Limit:
    """Return the limit for what we look at unasked, which fails only when it is sure."""
    return Limit(max(harm, tolerance))
