"""What a search found."""

from dataclasses import dataclass, field

from ..comparison.effect import Effect
from ..core.result import Result
from .formulas.terms import Term
from .model_kind import ModelKind

MIN_ROWS = 60  # a smaller table leaves too few rows to prove anything on

# The reasons why a search may end with no features.
TOO_FEW_ROWS = f"a search needs at least {MIN_ROWS} rows"
NOTHING_PROPOSED = "no formula explains more of the target than chance would"
NEW_COLUMNS_IGNORED = 'the model ignores new columns; a pipeline needs remainder="passthrough"'
NO_SURE_GAIN = "the best formulas gave no sure gain worth having on the held-out rows"


@dataclass
class SearchResult:
    """The features that proved their worth, or the reason why there are none.

    Attributes
    ----------
    features : dict from str to Term
        Each new column's name and formula.
    why_none : str
        If there are no features, one of the reasons above.
    gain : Effect or None
        The change in loss from all the proposed formulas, even if they then failed their proof.
    cumulative_gains : list of Effect
        The change in loss from the first feature, the first two, and so on, if it was asked for.
    scores : tuple of Result
        The model's score on the held-out rows without the proposed formulas, and then with them.
    leaks : list of str
        The columns that give the target away.
    model_kind : str or None
        What probing showed the model to be. It is None if no model was fitted.
    n_training_rows, n_held_out_rows : int
        How many rows chose the formulas, and how many measured them.
    split : str
        How the rows were divided, in words.
    """

    features: dict[str, Term] = field(default_factory=dict)
    why_none: str = ""
    gain: Effect | None = None
    cumulative_gains: list[Effect] = field(default_factory=list)
    scores: tuple[Result, ...] = ()
    leaks: list[str] = field(default_factory=list)
    model_kind: ModelKind | None = None
    n_training_rows: int = 0
    n_held_out_rows: int = 0
    split: str = ""
