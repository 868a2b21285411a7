"""Every case behind the advice can be measured. Runs with --featbench-study."""

import pytest

from featbench import Trial


@pytest.mark.featbench("study")
def test_study(trial: Trial) -> None:
    trial.check()
