"""Makes sure that this repository's tests and benchmarks run this repository's code."""

from pathlib import Path

import pytest

import featbench

if not Path(featbench.__file__).resolve().is_relative_to(Path(__file__).resolve().parent / "src"):
    raise pytest.UsageError(
        f"featbench is imported from {featbench.__file__}, not this clone: run pip install -e ."
    )
