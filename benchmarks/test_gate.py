"""No model is worse than its baseline. Runs with --featbench-baseline, -record or -accept."""

import pytest

from featbench import Trial


@pytest.mark.featbench("gate")
def test_gate(trial: Trial) -> None:
    trial.check()
