"""Where the benchmarks and their bands are, in a clone and in an installed wheel alike."""

from importlib import resources
from pathlib import Path

BENCHMARKS = Path(str(resources.files("featbench.benchmarks")))
EXPECTATIONS = BENCHMARKS.parent / "expectations.toml"
