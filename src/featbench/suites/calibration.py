"""The grid on many seeds, turned into bands."""

from ..errors import BadInput
from ..generators import FEATURES
from ..judge import band_rule
from ..judge.comparison import Exit
from ..models.paper import PAPER_MODELS
from ..paths import EXPECTATIONS
from ..report import scores
from ..report.document import Block, Table, Text
from ..report.wording import counted
from ..store import bands, baseline, files
from ..store.results import Key, by_case
from .banded import paper_cases
from .request import Request
from .suite import Suite

FIRST_SEED = 1_000  # far from the seeds that people pick to check the bands
SEEDS = 12
MIN_SEEDS = 8


class Calibration(Suite):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.path = request.expectations or EXPECTATIONS
        if "site-packages" in self.path.parts and not request.expectations:
            raise BadInput(
                f"copy {self.path} into your project and name it with --featbench-expectations; "
                "the installed bands are not changed"
            )
        self.scores_path = self.path.with_suffix(".scores.json")
        self.expectations = bands.read(self.path, FEATURES, PAPER_MODELS)
        files.require_writable([self.path, self.scores_path], [request.json, request.markdown])
        if self.scores_path.exists():
            baseline.read(self.scores_path, "paper")
        seeds = request.seed_range(FIRST_SEED, SEEDS)
        if len(seeds) < MIN_SEEDS:
            raise BadInput(f"calibration needs at least {MIN_SEEDS} seeds, not {len(seeds)}")
        self.protocols = {case.model.name: case.protocol for case in paper_cases()}
        for case in paper_cases():
            self.add(case, seeds)

    def select(self, keys: list[Key]) -> None:
        super().select(keys)
        cells = {(key.feature, key.model) for key in keys}
        for model in {key.model for key in keys}:
            left = {cell for cell in self.expectations.bands if cell[1] == model} - cells
            if left and self.expectations.protocols.get(model) != self.protocols[model]:
                raise BadInput(
                    f"{self.path}: protocol.{model}: it changed, so select every feature"
                )

    def finish(self) -> tuple[list[Block], Exit]:
        found = [result for result in self.results() if result.status != "skipped"]
        if not found or not all(result.measured for result in found):
            refusal = Text("Some cases have no score, so no band was changed.")
            return [refusal, *scores.unmeasured(self.results())], Exit.NOT_MEASURED
        stored = baseline.update(self.scores_path, found)
        papers = {cell: band.paper for cell, band in self.expectations.bands.items()}
        derived = band_rule.derive(
            {key[1:3]: [r.score for r in results] for key, results in by_case(stored).items()},
            papers,
        )
        fresh = {cell: derived[cell] for cell in sorted({result.key[1:3] for result in found})}
        bands.update(self.path, fresh, {model: self.protocols[model] for _, model in fresh})
        rows = [
            [*cell, str(self.expectations.bands.get(cell, "")), str(band)]
            for cell, band in fresh.items()
        ]
        written = Text(f"Wrote {counted(len(fresh), 'band')} to {self.request.shown(self.path)}.")
        return [Table(["feature", "model", "was", "is"], rows), written], Exit.OK
