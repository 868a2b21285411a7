"""Settings for running this repository's own tests and benchmarks."""

from pathlib import Path

import pytest
from hypothesis import settings

import featbench

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.register_profile("thorough", max_examples=5_000, deadline=None)
settings.load_profile("repeatable")

if not Path(featbench.__file__).resolve().is_relative_to(Path(__file__).resolve().parent / "src"):
    raise pytest.UsageError(
        f"featbench is imported from {featbench.__file__}, not this clone: run pip install -e ."
    )
