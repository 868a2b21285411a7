"""Everything that decides one measurement."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from numpy.random import Generator

from .errors import require_between
from .model import MAX_ROWS, Model
from .result import WHOLE_TABLE, Key, Result, Status
from .split import Split
from .types import Array, Inputs

MIN_ROWS = 20
MAX_SEED = 2**31 - 1
MAX_REPEATS = 100

SHARED: dict[str, object] = {}  # by token, what the runner gave this process once for many cases


class Source:
    """Where a case's rows come from."""

    @property
    def own(self) -> bool:
        """Whether the user's code or files make it."""
        return False

    @property
    def width(self) -> int:
        """Roughly how many columns it has, for scheduling."""
        return 10

    @property
    def files(self) -> list[Path]:
        """The files that it reads."""
        return []

    def split(self, case: "Case") -> Split:
        """Return the rows for one fit of this case."""
        raise NotImplementedError

    def private(self) -> tuple[Inputs, Array] | tuple[()] | None:
        """Return the user's inputs and targets, so that messages can be kept from quoting them.

        The tuple is empty if they cannot be loaded, and None means that nothing here is private.
        """
        return None


@dataclass(frozen=True)
class Condition:
    """A small, seeded change to the data."""

    name: str
    about: str
    apply: Callable[[Split, Generator], Split]
    suits_tables: bool = True  # a table keeps its own columns and types
    makes_gaps: bool = False


CLEAN = Condition("clean", "The data as drawn.", lambda data, rng: data)


@dataclass(frozen=True)
class Probe:
    """A second fit on the same rows, whose predictions should or should not repeat the first's."""

    name: str
    seed_step: int
    complaint: str

    def judge(self, model: Model, first: Result, second: Result) -> Result:
        """Return the first fit's result, without its score if the second fit shows a fault."""
        if first.predicts_as(second) != bool(self.seed_step):
            return first
        excused = self.seed_step and not model.samples  # a user's model need not use its seed
        return first.without_score("unsupported" if excused else "broken", self.complaint)


REPEAT = Probe("repeat", 0, "one seed gives two different models")
RESEED = Probe("reseed", 1, "two seeds give the same model")


@dataclass(frozen=True, eq=False)
class Case:
    """One model on one source of rows, under one condition and one seed."""

    suite: str
    feature: str
    source: Source
    model: Model
    rows: int = WHOLE_TABLE
    seed: int = 0
    condition: Condition = CLEAN
    test_rows: int = 5_000
    validation_rows: int = 0  # held out besides the test rows, to fit blends on
    repeats: int = 1
    probe: Probe | None = None
    stream: int = 0  # above 0: the same data with other random draws, to measure their effect
    time_one_row: bool = False
    moves_fixed_seeds: bool = False  # or one lucky random_state would favour a model in every fold
    recorded: Result | None = None  # a result to be compared with, whose rows this fit must use

    def require_feasible(self, max_rows: int = MAX_ROWS) -> None:
        """Refuse sizes that are past the limits, before any work is done."""
        if self.rows != WHOLE_TABLE:
            what = f"the number of rows for {self.model.name}"
            require_between(what, self.rows, MIN_ROWS, min(max_rows, self.model.max_rows))
        require_between("the seed", self.seed, 0, MAX_SEED)
        require_between("the number of repeats", self.repeats, 1, MAX_REPEATS)

    @property
    def key(self) -> Key:
        probe = self.probe.name if self.probe else ""
        return Key(self.suite, self.feature, self.model.name, self.condition.name, self.rows, probe)

    @property
    def own(self) -> bool:
        """Whether any of the user's code or files take part."""
        return self.source.own or not self.model.framework

    @property
    def model_seeds(self) -> list[int]:
        """One seed for each fit. They all see the same data."""
        first = self.seed + 10_000_019 * self.stream
        if self.probe:
            return [first, first + self.probe.seed_step]
        fits = 1 if self.model.deterministic else self.repeats
        return [first + 1_000_003 * repeat for repeat in range(fits)]

    @property
    def cost(self) -> float:
        """Roughly how long it takes, in no unit, for scheduling and for showing progress."""
        rows = max(self.rows or MAX_ROWS, self.model.cheapest_rows)
        return self.model.seconds(self.source.width) * rows * len(self.model_seeds)

    def result(self, status: Status, **fields: object) -> Result:
        """Return a result for this case, with these further fields."""
        blank = Result(
            **self.key._asdict(),
            seed=self.seed,
            stream=self.stream,
            status="skipped",
            nrmsd=None,
            fit_seconds=0.0,
        )
        return blank.but(status=status, **fields)
