"""Selection for a model that is neither trees nor linear, by refitting the model itself.

A new column changes the distances that a kernel or nearest neighbours rely on, so it can harm
however informative it is. Only a fit can tell.
"""

from ..formulas.terms import Term
from ..proof import HoldoutTest

ERROR_RATE = 0.25  # lenient, since the chosen features must still be proved on other rows


def select_by_refitting(
    trial: HoldoutTest, offered: dict[str, Term], n_linear: int, max_features: int
) -> dict[str, Term]:
    """Try the offered features in turn, and keep each one that improves the model.

    The first `n_linear` came from forward selection, and may help only as a set. That set is
    returned instead if it does better.
    """
    kept: dict[str, Term] = {}
    best = trial.base
    for name, term in offered.items():
        if len(kept) >= max_features:
            break
        result = trial.result(kept | {name: term})
        effect = trial.effect(result, best)
        if trial.is_gain(effect, ERROR_RATE):
            kept[name] = term
            best = result
    linear_set = dict(list(offered.items())[:n_linear])
    if linear_set and trial.effect(trial.result(linear_set), best).change < 0:
        return linear_set
    return kept
