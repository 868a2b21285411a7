"""Holding each case's score to its band, which is the range in which that score is expected."""

import math
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

from ..core.case import Case
from ..core.errors import BadInput
from ..core.result import Key, Result
from ..core.scope import Scope
from ..report.outcome import Ruling
from ..report.scores import versions_line
from ..store.bands import Band
from .entrants import Entrants


@dataclass(eq=False)
class BandCheck:
    """A set of cases with their bands: either the paper's grid, or one of a user's own tests."""

    cases: dict[Key, Case]
    # A function, since only the selected cases need a band. An added model may have none.
    band_of: Callable[[Case], Band | None]
    rerun_command: list[str]  # with selectors added, this runs one case again
    scope: Scope  # which selects among the cases
    entrants: Entrants = field(default_factory=Entrants)

    def judge(self, result: Result) -> Result:
        """Return the result with its band and, if it has a score, marked as passed or failed."""
        if result.status == "refused":
            raise BadInput(result.message)
        if (band := self.band_of(self.cases[result.key])) is None:
            return result
        high = None if band.high == math.inf else band.high  # JSON has no infinity
        result = result.but(band=(band.low, high), paper=band.paper)
        if not result.measured:
            return result
        return result.but(status="passed" if result.score in band else "failed")

    def ruling(self, result: Result) -> Ruling:
        """Decide what becomes of a judged result's test. A failure says how to run it again."""
        if result.status == "passed":
            return Ruling("pass", result.message)
        if result.status in ("skipped", "unsupported"):
            return Ruling("skip", result.message)
        key, band = result.key, self.band_of(self.cases[result.key])
        if not result.measured:
            problem = f"{result.message} [{key.id}]\n{result.traceback}".rstrip()
        elif band is None:
            return Ruling("skip", "measured, but there is no band to hold it to")
        else:
            side = "above" if result.score > band.high else "below"
            problem = f"NRMSD is {result.score:.4g}, {side} its band {band} [{key.id}]"
        model = self.scope.model_option(key.model)
        selectors = "--featbench-feature", key.feature, "--featbench-model", model
        words = [*self.rerun_command, *selectors, "--featbench-seed", str(result.seed)]
        if key.model in self.entrants.models and key.model.isidentifier():
            words += ["-k", key.id]  # or the paper's models would run beside it
        lines = [
            problem,
            f"paper:    {result.paper or 'no score for this cell'}",
            f"seed:     {result.seed}",
            f"versions: {versions_line([result]) or 'unknown'}",
            f"rerun:    {shlex.join(words)}",
        ]
        return Ruling("fail", "\n".join(lines))
