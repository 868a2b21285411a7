"""Everything that decides one measurement."""

from dataclasses import dataclass
from typing import Any

from ..errors import require_between
from ..models.model import MAX_ROWS, Model
from ..store.results import Key, Result, Status
from .sources import Source, columns_of

MIN_ROWS = 20
MAX_SEED = 2**31 - 1
MAX_REPEATS = 100


@dataclass(frozen=True, eq=False)
class Case:
    suite: str
    feature: str
    source: Source
    model: Model
    rows: int
    seed: int
    condition: str = "clean"
    test_rows: int = 5_000
    validation_rows: int = 0  # held out besides the test rows, to fit blends on
    repeats: int = 1
    probe: str = ""  # "repeat" or "reseed": fit again and compare the predictions

    def require_feasible(self, max_rows: int = MAX_ROWS) -> None:
        what = f"the number of rows for {self.model.name}"
        require_between(what, self.rows, MIN_ROWS, min(max_rows, self.model.max_rows))
        require_between("the seed", self.seed, 0, MAX_SEED)
        require_between("the number of repeats", self.repeats, 1, MAX_REPEATS)

    @property
    def key(self) -> Key:
        return Key(self.suite, self.feature, self.model.name, self.condition, self.rows, self.probe)

    @property
    def model_seeds(self) -> list[int]:
        """One seed for each fit. They all see the same data."""
        if self.probe:
            return [self.seed, self.seed + (self.probe == "reseed")]
        fits = 1 if self.model.deterministic else self.repeats
        return [self.seed + 1_000_003 * repeat for repeat in range(fits)]

    @property
    def protocol(self) -> str:
        """What a band must have been made for."""
        sizes = f"{self.rows} training rows, {self.test_rows} test rows"
        return f"{sizes}, recipe {self.model.revision}"

    @property
    def cost(self) -> float:
        return self.model.seconds(columns_of(self.feature)) * self.rows * len(self.model_seeds)

    @property
    def imports(self) -> list[str]:
        """The user's import paths that this case needs."""
        return [path for path in (self.model.source, self.source.path) if path]

    def result(self, status: Status, **fields: Any) -> Result:
        blank: dict[str, Any] = {"nrmsd": None, "fit_seconds": 0.0}
        return Result(**self.key._asdict(), seed=self.seed, status=status, **blank | fields)
