"""What one case gave on one seed. docs/results.md describes each field."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec

Status: TypeAlias = Literal[
    "measured", "passed", "failed", "broken", "unsupported", "skipped", "refused", "unavailable"
]
Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0)]
Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]

WHOLE_TABLE = 0  # as `rows`: every row, in folds, with a fold's number as its seed
OUTPUT = "output"  # a transformer's `metric`: it has no score, only output that may change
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


class Bins(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one column groups a table's rows. The last bin holds the rows that it cannot name."""

    column: str
    counts: tuple[Count, ...]
    cuts: tuple[str, ...] = ()  # between neighbouring bins of numbers or dates
    levels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.counts) != (len(self.levels) or len(self.cuts) + 1) + 1 or not any(self.counts):
            raise ValueError(f"the bins of {self.column} do not go with their counts")

    def without_values(self) -> "Bins":
        below = list(accumulate(self.counts))[: len(self.cuts)]
        cuts = tuple(f"p{100 * rows / sum(self.counts):.0f}" for rows in below)
        return Bins(
            self.column, self.counts, cuts, tuple(f"#{n + 1}" for n in range(len(self.levels)))
        )


class Result(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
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
    mislabelled: float = 0.0
    fit_seconds: Amount
    predict_seconds: Amount = 0.0
    row_seconds: Amount = 0.0
    runs: tuple[Amount, ...] = ()
    band: tuple[Amount, Amount | None] | None = None
    paper: Amount | None = None
    data: str = ""
    predictions: str = ""
    sketch: tuple[float, ...] = ()
    slices: dict[str, bytes] = {}
    message: str = ""
    traceback: str = ""
    accepted: str = ""
    split: str = ""
    folds: Count = 0
    versions: dict[str, str] = {}
    files: dict[str, str] = {}
    parameters: dict[str, str] = {}
    columns: dict[str, str] = {}
    bins: dict[str, Bins] = {}
    errors: Any = None  # one for each held-out row; never written
    tested: Any = None  # which of a table's rows those are; never written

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
        """By bad input or by the surroundings."""
        return self.status in ("refused", "unavailable")

    @property
    def ran(self) -> bool:
        """Whether this says anything about the model."""
        return self.status != "skipped" and not self.prevented

    @property
    def score(self) -> float:
        """What bands and comparisons judge: the first fit's, whatever the repeats."""
        if not self.measured:
            raise ValueError(f"{self.key.id} has no score: {self.message}")
        return self.value if self.metric else self.runs[0] if self.runs else self.nrmsd or 0.0

    def predicts_as(self, other: "Result") -> bool:
        """Whether the two gave the same predictions, but for rounding."""
        if not (self.measured and other.measured and self.metric == other.metric):
            return False
        gap = abs(self.score - other.score)
        if self.predictions == other.predictions:
            return gap < NEGLIGIBLE
        if not len(self.sketch) == len(other.sketch) > 1:  # format 1 keeps no sketch
            return gap <= 1e-12 * abs(self.score)
        rounding = max(self.sketch[0], other.sketch[0])
        pairs = zip(self.sketch[1:], other.sketch[1:], strict=True)
        close = gap <= NEGLIGIBLE + 1e-4 * abs(self.score)
        return close and all(abs(mine - theirs) <= rounding for mine, theirs in pairs)

    def but(self, **changes: Any) -> "Result":
        return msgspec.structs.replace(self, **changes)

    def without_score(self, status: Status, message: str) -> "Result":
        return self.but(status=status, message=message, nrmsd=None, rmse=None, metric="", value=0.0)


def by_case(results: Iterable[Result]) -> dict[Key, list[Result]]:
    """Each case's results in order of stream, then seed."""
    grouped = defaultdict(list)
    for result in sorted(results, key=lambda result: (result.stream, result.seed)):
        grouped[result.key].append(result)
    return dict(grouped)


def package_versions(results: Iterable[Result]) -> dict[str, str]:
    seen = defaultdict(set)
    for result in results:
        for package, release in result.versions.items():
            seen[package].add(release)
    return {package: " and ".join(sorted(seen[package])) for package in sorted(seen)}
