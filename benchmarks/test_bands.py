"""Every model on every feature scores within its band in expectations.toml."""

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from featbench import Trial


@pytest.mark.featbench("bands")
def test_band(trial: Trial, benchmark: BenchmarkFixture) -> None:
    trial.check(benchmark)
