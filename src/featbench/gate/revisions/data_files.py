"""Telling a revision's data from its code, so that the old code can be run on today's data."""

import filecmp
import shutil
from pathlib import Path

from . import checkout

DATA_ENDINGS = (
    *(".csv", ".csv.gz", ".tsv", ".jsonl", ".parquet", ".pq", ".feather", ".arrow"),
    *(".xlsx", ".npy", ".npz", ".sqlite", ".duckdb", ".db"),
)


def is_data(name: str) -> bool:
    """Tell by its name whether a file that a loader reads is data, and not code or settings."""
    return name.lower().endswith(DATA_ENDINGS)


def changed(top: Path, tree: Path) -> list[str]:
    """Name the data files in git that the revision in `tree` lacks, or has with other content."""
    names = (name for name in checkout.tracked_files(top) if is_data(name))
    return [
        name
        for name in names
        if (top / name).is_file()
        and not ((tree / name).is_file() and filecmp.cmp(top / name, tree / name, shallow=False))
    ]


def bring_up_to_date(names: list[str], top: Path, tree: Path) -> None:
    """Give the revision today's version of these files."""
    for name in names:
        if (copy := tree / name).parent.resolve().is_relative_to(tree):  # not through a link
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy(top / name, copy)
