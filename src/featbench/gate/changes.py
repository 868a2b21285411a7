"""What the gate says of one case: its verdict, and the findings behind it."""

import math
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ..comparison.decide import Limit, Verdict
from ..comparison.effect import Effect
from ..core.result import Key, Result
from .causes import Causes

REGRESSIONS = (Verdict.BROKEN, Verdict.WORSE)
UNDECIDED = (Verdict.INCONCLUSIVE, Verdict.NOT_MEASURED)


class Kind(Enum):
    """What an effect is measured on. In a run, the effects of one kind share an error rate."""

    METRIC = auto()  # one of the user's metrics, on a table or on a slice that the user named
    DECISIONS = auto()  # a classifier's labels
    SLICE = auto()  # a slice that we found
    CASE = auto()  # a metric over the seeds of one formula or sample
    SEED = auto()  # one of those seeds
    GROUP = auto()  # a model's cases for one feature, or for one condition
    MODEL = auto()  # all of a model's cases


@dataclass(eq=False)
class Finding:
    """One effect, held to its limit. Its verdict waits until all of the run's effects are known."""

    kind: Kind
    metric: str
    effect: Effect
    limit: Limit
    before: float = math.nan
    after: float = math.nan
    rows: str = ""  # the slice, seed or pool; empty for the whole case
    share: float = math.nan  # of the table's rows, if it is a slice
    column: str = ""  # tells apart the columns of the slices that we found
    verdict: Verdict = Verdict.NOISE
    maximise: bool = False  # whether a higher score is the better one
    in_points: bool = False  # whether the effect is a difference, and not a share of the old score
    is_traded: bool = False  # whether it is excused as the price of a sure gain

    @property
    def is_slice(self) -> bool:
        return not math.isnan(self.share)

    def needs_words(self, main: "Finding") -> bool:
        """Tell whether this is bad, and is told neither by the main figures nor by the slices."""
        if self.verdict is not Verdict.WORSE:
            return self.verdict is Verdict.INCONCLUSIVE
        if self.kind is Kind.SEED:
            return main.verdict is not Verdict.WORSE
        return not (self.is_slice and self.metric == main.metric)


class Breach(NamedTuple):
    """A score that is past a bound of the user's."""

    metric: str
    score: float
    bound: str  # such as "min 0.6"


@dataclass(frozen=True)
class Slice:
    """Rows on which a model got worse.

    Attributes
    ----------
    rows : str
        Your name for them, or a description such as "latitude ≥ 39".
    share : float
        Their share of the table's rows.
    change : float
        The harm on them: 0.2 is 20% worse.
    fails : bool
        Whether that alone fails the model.
    metric : str
        The metric that got worse there.
    """

    rows: str
    share: float
    change: float
    fails: bool
    metric: str = ""


@dataclass(frozen=True)
class ColumnDrift:
    """A column that is unlike in the added rows to anything in the table's past.

    Attributes
    ----------
    column : str
        Its name, or "the target" for a target that has none.
    fault : str
        What is unusual, such as "has more gaps".
    change : float or None
        The harm that this does on such rows, if it could be measured: 0.2 is 20% more loss.
    fails : bool
        Whether that alone fails the model.
    """

    column: str
    fault: str
    change: float | None
    fails: bool


@dataclass(eq=False)
class Change:
    """The verdict on one case.

    Attributes
    ----------
    verdict : str
        Such as "worse", "better" or "identical". docs/gate.md lists them.
    detail : str
        Why, where the figures below do not say it.
    metric : str
        The name of the main metric.
    before, after : float or None
        Its score on each side.
    change, low, high : float
        The harm, and its 95% interval: 0.05 is 5% worse, whichever way the metric runs. A pass
        rules out harm above `high`.
    slices : list of Slice
        Where the added loss lies.
    rows_added, rows_dropped : int
        How the table's rows have changed. The figures above are for those that both sides have.
    drift : list of ColumnDrift
        The columns that are unusual in the added rows, with the most harmful first.
    findings : list of Finding
        Every effect that was judged, with its `metric`, `rows`, `before`, `after`, `effect`,
        `limit` and `verdict`. The main metric's comes first.
    causes : Causes
        The `versions`, `files`, `columns` and `parameters` that differ.
    """

    key: Key
    verdict: Verdict
    detail: str = ""
    metric: str = ""
    before: float | None = None
    after: float | None = None
    change: float = math.nan
    low: float = math.nan
    high: float = math.nan
    slices: list[Slice] = field(default_factory=list)
    rows_added: int = 0
    rows_dropped: int = 0
    drift: list[ColumnDrift] = field(default_factory=list)
    data_fails: bool = field(default=False, repr=False)  # whether the added rows fail it
    findings: list[Finding] = field(default_factory=list, repr=False)
    causes: Causes = field(default_factory=Causes, repr=False)
    split: str = field(default="", repr=False)  # how a whole table was divided
    traceback: str = field(default="", repr=False)
    maximise: bool = field(default=False, repr=False)  # whether a higher score is the better one
    # The parts of `detail` that only put its findings in words, which a report has as a table.
    described: list[str] = field(default_factory=list, repr=False)
    breaches: list[Breach] = field(default_factory=list, repr=False)
    moved: bool = field(default=False, repr=False)  # whether its predictions changed
    # The fits to compare, in order of stream and then seed, if their scores are to be judged.
    old_fits: list[Result] = field(default_factory=list, repr=False)
    new_fits: list[Result] = field(default_factory=list, repr=False)
    # How many more effects were looked at, and were too small to be worth an interval.
    passed_over: Counter[Kind] = field(default_factory=Counter, repr=False)
    needs_more_fits: bool = field(default=False, repr=False)

    @property
    def model(self) -> str:
        return self.key.model

    @property
    def notes(self) -> list[str]:
        """The reasons in `detail` that the findings do not give, one by one."""
        parts = self.detail.partition("\n")[0].split("; ")
        return [part for part in parts if part and part not in self.described]

    def note(self, remark: str) -> None:
        """Add to the reason for the verdict."""
        self.detail = "; ".join(filter(None, [self.detail.partition("\n")[0].rstrip("."), remark]))

    def conclude(self, verdict: Verdict, detail: str = "") -> "Change":
        """Set the verdict and its reason, and return this change."""
        self.verdict, self.detail = verdict, detail
        return self
