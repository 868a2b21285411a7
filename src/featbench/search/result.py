"""What a search found."""

from dataclasses import dataclass, field
from enum import Enum

from ..comparison.effect import Effect
from ..core.result import Result
from .formulas.evaluation import Learnt
from .formulas.terms import Term
from .model_kind import ModelKind

MIN_ROWS = 60  # a smaller table leaves too few rows to prove anything on


class Outcome(Enum):
    """How a search ends. Each but the first is a reason why it adds no features."""

    PROVEN = "the features surely gain"
    NOT_PROVEN = "these candidates may gain, but the rows are too few to be sure"
    NO_GAIN = "the best candidates gave no gain worth having on the held-out rows"
    NOTHING_PROPOSED = "no candidate explains more of the target than chance would"
    COLUMNS_IGNORED = 'the model ignores new columns; a pipeline needs remainder="passthrough"'
    TOO_FEW_ROWS = f"a search needs at least {MIN_ROWS} rows"


@dataclass
class SearchResult:
    """The features that proved their worth, or the reason why there are none.

    Attributes
    ----------
    features : dict from str to Term
        Each new column's formula, which is also its name, and its term.
    learnt : Learnt
        What they know of the training rows.
    candidates : list of Term
        What the first fold that chose anything chose, whether or not it was proven.
    gain : Effect or None
        The change in loss from what each fold chose, even if that then failed its proof.
    cumulative_gains : list of Effect
        The change in loss from the first feature, the first two, and so on, if it was asked for.
    trends : list of list of (float, float)
        For each feature, its mean and the target's in each of a few bins.
    counted_class : str or None
        If the target is classes, the one whose share stands for it in `trends`.
    scores : tuple of lists of Result
        The model's score on each fold without features, and then with them.
    leaks : list of str
        The columns that give the target away.
    model_kind : str or None
        What probing showed the model to be. It is None if no model was fitted.
    n_folds, n_held_out_rows : int
        How many times the search was run, and how many rows measured it.
    split : str
        How the rows were divided, in words.
    lacks_horizon : bool
        Whether the rows are in time order, and yet no past target could be used.
    picks_columns : bool
        Whether the model, as it was given, would drop new columns.
    has_many_copies : bool
        Whether most training rows equal an earlier one in every column.
    """

    outcome: Outcome
    features: dict[str, Term] = field(default_factory=dict)
    learnt: Learnt = field(default_factory=Learnt)
    candidates: list[Term] = field(default_factory=list)
    gain: Effect | None = None
    cumulative_gains: list[Effect] = field(default_factory=list)
    trends: list[list[tuple[float, float]]] = field(default_factory=list)
    counted_class: str | None = None
    scores: tuple[list[Result], ...] = ()
    leaks: list[str] = field(default_factory=list)
    model_kind: ModelKind | None = None
    n_folds: int = 0
    n_held_out_rows: int = 0
    split: str = ""
    lacks_horizon: bool = False
    picks_columns: bool = False
    has_many_copies: bool = False
