"""Where the benchmarks and their bands are, in a clone and in an installed wheel alike."""

from importlib import resources
from pathlib import Path

from ..store import settings

BENCHMARKS = Path(str(resources.files("featbench.benchmarks")))
EXPECTATIONS = BENCHMARKS.parent / "expectations.toml"


def own_expectations(folder: Path) -> Path:
    """Return where a project keeps the bands of its own models, unless --expectations names one."""
    return settings.root_of(folder) / "featbench-expectations.toml"
