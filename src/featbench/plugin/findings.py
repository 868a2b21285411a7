"""The scores that are passed to a finding: a test of one of the paper's conclusions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..store.bands import Cell
from .marks import Trial


@dataclass(eq=False)
class FindingScores:
    """The grid's scores for some models and features, read as `scores[model][feature]`.

    They come from the trials of the grid's own tests, so a finding needs no fits of its own.
    """

    models: Sequence[str]
    features: Sequence[str]
    trials: dict[Cell, Trial] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "scores"

    def bind(self, selected: Mapping[Cell, Trial]) -> bool:
        """Take the trials that the finding needs, and return whether they were all selected."""
        needed = [(feature, model) for feature in self.features for model in self.models]
        self.trials = {cell: selected[cell] for cell in needed if cell in selected}
        return len(self.trials) == len(needed)

    def __getitem__(self, model: str) -> dict[str, float]:
        return {feature: self.trials[feature, model].score() for feature in self.features}
