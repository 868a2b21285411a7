"""Every model on every feature scores within its band in expectations.toml."""

from typing import Any

import pytest

from featbench import Trial


@pytest.mark.featbench("bands")
def test_band(trial: Trial, benchmark: Any) -> None:
    trial.check(benchmark)
