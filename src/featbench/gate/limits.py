"""Every number that the gate holds an effect to. docs/gate-method.md has the whole decision."""

from ..comparison.decide import Limit

# A table of a few hundred rows cannot rule out less than this beyond the tolerance, so a lower
# figure would leave harmless changes to such tables inconclusive.
MUST_RULE_OUT = 0.06
# Half as bad again. A formula is too noisy to rule out less, and so is one seed of it.
MUCH_WORSE = 0.5
# Twice as many. Finding more of a rare class can cost half as many wrong labels again.
WRONG_LABELS_RISE = 1.0
# In points. Retuning a weak classifier moves the recall of a rare class by up to 15.
RECALL_DROP = 0.2
# Every change trades some rows against others. A slice that nobody named matters from this rise,
# on this share of the rows, which is the narrowest range that a column is cut into.
SLICE_RISE, SLICE_SHARE = 0.1, 0.03


def for_table(tolerance: float) -> Limit:
    """Return the limit for what the user asked to have judged: a metric, or a named slice."""
    return Limit(tolerance, large=tolerance + MUST_RULE_OUT)


def for_formula(tolerance: float) -> Limit:
    """Return the limit for a case that is run on several seeds, or for a pool of them."""
    return Limit(tolerance, large=max(tolerance, MUCH_WORSE))


def for_safeguard(harm: float, tolerance: float) -> Limit:
    """Return the limit for what we look at unasked, which fails only when it is sure."""
    return Limit(max(harm, tolerance))
