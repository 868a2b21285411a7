"""Times the gate beside the plain script that it replaces. Use an idle machine.

    python scripts/gate_speed.py TABLE.csv TARGET

The table should hold numbers only, and at least 14,000 rows.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

EXAMPLE = Path(__file__).parents[1] / "example"
REPEATS = 3

TWO_MODELS = """
import sys, time, pandas as pd
from lightgbm import LGBMRegressor
from sklearn.model_selection import KFold, cross_val_score
X = pd.read_csv(sys.argv[1]); y = X.pop(sys.argv[2])
old, new = (LGBMRegressor(num_leaves=leaves, n_jobs=1, verbose=-1) for leaves in (31, 40))
folds = KFold(5, shuffle=True, random_state=0)
for call in range(2):
    started = time.perf_counter()
    {}
    print(time.perf_counter() - started)
"""
COMPARE = "import featbench; featbench.compare(old, new, X, y)"
CROSS_VALIDATE_BOTH = "[cross_val_score(m, X, y, cv=folds, n_jobs=2) for m in (old, new)]"
PLAIN_CHURN = """
import pandas as pd, acme
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
X = pd.read_csv("customers.csv")
print(cross_val_score(acme.churn(), X, X.churned, cv=TimeSeriesSplit(5), scoring="roc_auc"))
"""
TREES = """
from lightgbm import LGBMRegressor
def make(bins={}): return LGBMRegressor(n_estimators={}, max_bin=bins, n_jobs=1, verbose=-1)
"""
TREES_SETTINGS = """
tool.featbench.tables.t = {{ file = "t.csv", target = "{}" }}
tool.featbench.models.m = {{ make = "trees:make", tables = ["t"] }}
"""
PLAIN_TREES = """
import sys, pandas as pd, trees
from sklearn.model_selection import KFold, cross_val_score
X = pd.read_csv("t.csv"); y = X.pop(sys.argv[1])
for bins in (255, 250):
    print(cross_val_score(trees.make(bins), X, y, cv=KFold(5, shuffle=True), n_jobs=2))
"""

Row = tuple[str, float, float]  # the work, featbench's seconds, and the plain script's


def python(folder: Path, *arguments: str, exits: int = 0) -> str:
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode != exits:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout


def seconds(folder: Path, *arguments: str, exits: int = 0) -> float:
    """Return the median time of a Python process, start-up included."""
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        python(folder, *arguments, exits=exits)
        times.append(time.perf_counter() - started)
    return median(times)


def two_models(folder: Path, table: Path, target: str) -> Iterator[Row]:
    """Time a first and a second call, in a process that has read the table already."""

    def both_calls(statement: str) -> list[float]:
        program = TWO_MODELS.format(statement)
        runs = [python(folder, "-c", program, str(table), target).split() for _ in range(REPEATS)]
        return [median(map(float, call)) for call in zip(*runs, strict=True)]

    labels = "compare of two LightGBM models", "the same again"
    yield from zip(labels, both_calls(COMPARE), both_calls(CROSS_VALIDATE_BOTH), strict=True)


def lost_column(folder: Path) -> Iterator[Row]:
    """Time checks of the example's classifier, once it has lost a column."""
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    python(folder, "prepare.py")
    python(folder, "-m", "featbench", "record", "base.json")
    author = "-c", "user.name=speed", "-c", "user.email=speed@example.com"
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    code = folder / "acme.py"
    code.write_text(code.read_text().replace(', "tickets"', ""))
    plain, check = seconds(folder, "-c", PLAIN_CHURN), ("-m", "featbench", "check", "--model=churn")
    yield "check of churn", seconds(folder, *check, "base.json", exits=1), plain
    yield "the same with --against", seconds(folder, *check, "--against=HEAD", exits=1), 2 * plain


def harmless_change(folder: Path, table: Path, target: str, trees: int) -> Row:
    """Time a check against a baseline, beside a script that must fit both versions."""
    import pandas as pd

    pd.read_csv(table).sample(14_000, random_state=0).to_csv(folder / "t.csv", index=False)
    (folder / "pyproject.toml").write_text(TREES_SETTINGS.format(target))
    (folder / "trees.py").write_text(TREES.format(255, trees))
    python(folder, "-m", "featbench", "record", "base.json")
    (folder / "trees.py").write_text(TREES.format("255 - 5", trees))
    ours = seconds(folder, "-m", "featbench", "check", "base.json")
    return f"check of {trees:,} trees", ours, seconds(folder, "-c", PLAIN_TREES, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=lambda name: Path(name).resolve())
    parser.add_argument("target")
    arguments = parser.parse_args()
    table, target = arguments.table, arguments.target

    def show(work: str, ours: float, plain: float) -> None:
        print(f"| {work} | {ours:.1f} s | {plain:.1f} s | {ours / plain:.2f} |", flush=True)

    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        for row in (*two_models(Path(first), table, target), *lost_column(Path(first))):
            show(*row)
        for trees in (500, 2_000):
            show(*harmless_change(Path(second), table, target, trees))


if __name__ == "__main__":
    main()
