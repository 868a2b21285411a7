"""What one case gave on one seed. docs/results.md describes each field."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple, TypeAlias

import msgspec
import numpy as np

from .bins import Bins
from .losses import NRMSD
from .predictions import Predictions
from .table_record import Count, NewRows, RowChange, TableRecord
from .types import Floats

Status: TypeAlias = Literal[
    "measured", "passed", "failed", "broken", "unsupported", "skipped", "refused", "unavailable"
]
Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0)]

WHOLE_TABLE = 0  # as `rows`: every row, in folds, with a fold's number as its seed
OUTPUT = "output"  # a transformer's `metric`: it has no score, only output that may change
UNKNOWN_FILE = "unknown"  # as `saved`: the old file is gone, so today's stood in for it
NEGLIGIBLE = 1e-6  # NRMSD differences below this never count


class Key(NamedTuple):
    """What identifies a case across seeds, runs and files."""

    suite: str
    feature: str
    model: str
    condition: str
    rows: int
    probe: str = ""

    @property
    def id(self) -> str:
        parts = self.feature, self.model, self.condition, self.probe
        size = f"-{self.rows}" if self.suite == "study" else ""
        return "-".join(filter(None, parts)) + size


class Score(NamedTuple):
    """One fit's score by one metric."""

    value: float
    maximise: bool = False


class Scores(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """A model's score on some rows, with what it takes to tell how much of that is luck.

    Every figure is over several rows, so a baseline can store it. A *stream* is one more fit of
    every fold with other random draws; stream 0 is the ordinary one.
    """

    value: float  # the mean over all streams
    maximise: bool = False
    rows: Count = 0  # how many were scored
    packed_shifts: bytes = b""  # `shifts`, as 32-bit floats
    by_fit: tuple[tuple[float, ...], ...] = ()  # by stream, and then by fit
    # How many of those fits it takes to score each row once: 5 for five folds, however often they
    # are repeated, and 1 if every fit is scored on all the rows.
    folds: Annotated[float, msgspec.Meta(ge=1)] = 1

    def __post_init__(self) -> None:
        if len(self.packed_shifts) % 4 or len({len(fits) for fits in self.by_fit}) > 1:
            raise ValueError("the scores by block or by fit are cut short")

    @property
    def first_stream(self) -> float:
        """The score of stream 0 alone. It is the one to show, as scikit-learn reproduces it."""
        return float(np.mean(self.by_fit[0])) if len(self.by_fit) > 1 else self.value

    @property
    def shifts(self) -> Floats:
        """How far the score moves when each block of rows is left out, or NaN if it is lost."""
        return np.frombuffer(self.packed_shifts, "<f4").astype(float)


class TableScores(msgspec.Struct, frozen=True, omit_defaults=True):
    """The scores of all the folds of one case together."""

    whole: dict[str, Scores] = {}  # by metric
    named: dict[str, dict[str, Scores | None]] = {}  # by the user's slice, and then by metric
    classes: dict[str, Scores] = {}  # the share of wrong labels, by the class's position
    found: dict[str, Scores] = {}  # by the key of a slice of ours, in the first metric
    bins: dict[str, Bins] = {}  # by a digest of how they group the rows
    class_names: dict[str, str] = {}  # by position

    def without_values(self) -> "TableScores":
        """Leave out whatever quotes the table."""
        bins = {digest: self.bins[digest].without_values() for digest in self.bins}
        return msgspec.structs.replace(self, bins=bins, class_names={})


class Result(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One fit of one case: its score or why it has none, and what it was made with."""

    suite: str
    feature: str
    model: str
    condition: str
    rows: Count
    probe: str = ""
    seed: Count
    stream: Count = 0
    status: Status
    nrmsd: Amount | None
    rmse: Amount | None = None
    metric: str = ""
    value: float = 0.0
    maximise: bool = False
    other_scores: dict[str, Score] = {}
    reads_labels: bool = False  # whether the main metric depends on what `predict` returns
    mislabelled: float = 0.0  # the mean recall that `predict` loses against the likeliest classes
    losses: tuple[Amount, Amount] | None = None  # on a table: the default loss, whole and trimmed
    fit_seconds: Amount
    predict_seconds: Amount = 0.0
    row_seconds: Amount = 0.0
    runs: tuple[Amount, ...] = ()
    band: tuple[Amount, Amount | None] | None = None
    paper: Amount | None = None
    data: str = ""
    predictions: str = ""
    sketch: tuple[float, ...] = ()
    table: TableScores | None = None  # on the first fold of a whole table
    message: str = ""
    traceback: str = ""
    accepted: str = ""
    split: str = ""
    folds: Count = 0
    passes: Annotated[int, msgspec.Meta(ge=1)] = 1
    copies: bytes = b""
    versions: dict[str, str] = {}
    files: dict[str, str] = {}
    parameters: dict[str, str] = {}
    columns: dict[str, str] = {}
    saved: str = ""  # a digest of the file of a model that arrived fitted
    unseen: bool = False  # whether such a model was scored on rows that it never trained on
    # These are on the first fold of a table that the settings name.
    table_record: TableRecord | None = None
    importance: dict[str, float] = {}  # by column
    row_change: RowChange | None = None  # since the result that this one is held to
    leaks: tuple[str, ...] = ()  # among the columns that have changed since then
    new_rows: NewRows | None = None
    # These two hold something for each held-out row, so they are never written.
    errors: Floats | None = None  # in a study, for its blends
    held_out: Predictions | None = None  # on a table, for its scores by block and slice

    def __post_init__(self) -> None:
        if self.measured != (self.nrmsd is not None or bool(self.metric)):
            raise ValueError(f"status {self.status!r} does not go with nrmsd {self.nrmsd}")

    @property
    def key(self) -> Key:
        return Key(self.suite, self.feature, self.model, self.condition, self.rows, self.probe)

    @property
    def measured(self) -> bool:
        return self.status in ("measured", "passed", "failed")

    @property
    def prevented(self) -> bool:
        """Whether bad input or the surroundings kept the model from running."""
        return self.status in ("refused", "unavailable")

    @property
    def ran(self) -> bool:
        """Whether this says anything about the model."""
        return self.status != "skipped" and not self.prevented

    @property
    def score(self) -> float:
        """The score that bands and comparisons judge: the first fit's, whatever the repeats."""
        if not self.measured:
            raise ValueError(f"{self.key.id} has no score: {self.message}")
        return self.value if self.metric else self.runs[0] if self.runs else self.nrmsd or 0.0

    @property
    def main_metric(self) -> str:
        """The name of the metric that `score` is in."""
        return self.metric or NRMSD.name

    @property
    def scores(self) -> dict[str, Score]:
        """Every score by its metric's name, with the main one first."""
        return {self.main_metric: Score(self.score, self.maximise), **self.other_scores}

    def predicts_as(self, other: "Result") -> bool:
        """Whether the two gave the same predictions, but for rounding."""
        if not (self.measured and other.measured and self.metric == other.metric):
            return False
        # A metric may read more than the predictions on record, such as a decision function.
        mine, theirs = self.scores, other.scores
        pairs = [(mine[name].value, theirs[name].value) for name in mine if name in theirs]

        def scores_agree(relative: float, absolute: float = NEGLIGIBLE) -> bool:
            return all(abs(one - two) <= absolute + relative * abs(one) for one, two in pairs)

        if self.predictions == other.predictions:
            return scores_agree(0)
        if not len(self.sketch) == len(other.sketch) > 1:  # so only the scores can tell
            return scores_agree(1e-12, absolute=0)
        rounding = max(self.sketch[0], other.sketch[0])
        gaps = np.abs(np.subtract(self.sketch[1:], other.sketch[1:]))
        return scores_agree(1e-4) and bool((gaps <= rounding).all())

    def but(self, **changes: object) -> "Result":
        """Return a copy with these fields changed."""
        return msgspec.structs.replace(self, **changes)

    def without_rows(self) -> "Result":
        """Let go of what is held for each row, which is large and must not be stored."""
        return self.but(errors=None, held_out=None)

    def without_score(self, status: Status, message: str) -> "Result":
        return self.but(status=status, message=message, nrmsd=None, rmse=None, metric="", value=0.0)


def by_case(results: Iterable[Result]) -> dict[Key, list[Result]]:
    """Group results by case, each in order of stream and then seed."""
    grouped = defaultdict(list)
    for result in sorted(results, key=lambda result: (result.stream, result.seed)):
        grouped[result.key].append(result)
    return dict(grouped)


def package_versions(results: Iterable[Result]) -> dict[str, str]:
    """Return the version of each package that any of the fits imported."""
    seen = defaultdict(set)
    for result in results:
        for package, release in result.versions.items():
            seen[package].add(release)
    return {package: " and ".join(sorted(seen[package])) for package in sorted(seen)}
