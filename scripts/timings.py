"""Prints the time and peak memory of each command and public function, at several sizes.

The output is the rows of a Markdown table. It needs featbench[all].
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import psutil

from featbench.core.result import Result
from featbench.store import results

# Programs and parts of programs for `python -c`. The sizes go into their braces.
SAMPLE = """
import time, numpy as np
from featbench.generators import FEATURES
def seconds(work):
    started = time.perf_counter(); work(); return time.perf_counter() - started
ours = numpy = 0
for feature in FEATURES.values():
    ours += seconds(lambda: feature.sample(10**6))
    shape = 10**6, feature.sample(1)[0].shape[1]
    numpy += seconds(lambda: np.random.default_rng(0).uniform(0, 9, shape))
print(f"{ours:.2f} s, against {numpy:.2f} s for numpy's uniform draws of the same shapes")
"""
EVALUATE = """
import featbench; from sklearn.linear_model import Ridge
featbench.evaluate(Ridge(), "ratio", rows={})
"""
GAIN = """
import featbench, numpy as np, pandas as pd; from sklearn.linear_model import Ridge
X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, ({}, 10)), columns=list("abcdefghij"))
featbench.gain(Ridge(), X, X.a / X.b + X.c, dict(r=lambda d: d.a / d.b, p=lambda d: d.d * d.e))
"""


TABLE = """
import featbench, time, numpy as np, pandas as pd; from xgboost import XGBRegressor
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(1, 2, ({}, {}))).add_prefix("x")
y = X.x0 / X.x1 + (X.x2 - X.x3) ** 2 + rng.normal(0, 0.05, len(X))
"""
SAVE = """
import polars as pl; pl.DataFrame({{n: c.to_numpy() for n, c in X.assign(y=y).items()}}).write_{}
"""
SEARCH = "assert featbench.FeatureSearch(XGBRegressor(), random_state=0).fit(X, y).formulas_"
GATE = """
started = time.perf_counter()
cases = featbench.{}("base.json", jobs=1).run.cases
wall, own = time.perf_counter() - started, sum(r.fit_seconds + r.predict_seconds for r in cases)
print(f"{{wall:.1f}} s, of which the model's own {{own:.1f}} s")
"""
SETTINGS = """
tool.featbench.tables.t = { file = "table.parquet", target = "y" }
tool.featbench.models.m = { make = "xgboost:XGBRegressor", tables = ["t"] }
"""


def measure(label: str, *command: str) -> None:
    """Run Python with these arguments, and print its time and its largest process's memory.

    If the program prints its own timing, the last line of that is shown as the time.
    """
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen([sys.executable, *command], stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(member.memory_info().rss for member in family))
            time.sleep(0.01 if time.perf_counter() - started < 1 else 0.05)
        output.seek(0)
        printed = output.read()
    # Random scores may raise a false alarm, for which `compare` exits with 1.
    highest_expected_code = 1 if "compare" in command else 0
    if process.returncode > highest_expected_code:
        sys.exit(printed)
    if "print(" in command[-1]:
        note = printed.splitlines()[-1]
    else:
        note = f"{time.perf_counter() - started:.2f} s"
    print(f"| {label} | {note} | {peak / 2**20:,.0f} MB |", flush=True)


def write_run(path: Path, cases: int, seeds: int) -> str:
    """Write a results file of random scores, and return its path."""
    rows = [
        Result(
            suite="gate",
            feature=f"feature{case // 50}",
            model=f"model{case % 10}",
            condition=f"condition{case // 10 % 5}",
            rows=2_000,
            seed=seed,
            status="measured",
            nrmsd=random.lognormvariate(-3, 0.1),
            fit_seconds=random.random(),
        )
        for case, seed in product(range(cases), range(seeds))
    ]
    results.write(path, results.Run(rows))
    return str(path)


def featbench(label: str, *arguments: str) -> None:
    """Measure one featbench command."""
    measure(label, "-m", "featbench", *arguments)


def time_small_commands(folder: Path) -> None:
    featbench("--help", "--help")
    featbench("list", "list")
    featbench("run --collect-only", "run", "--collect-only")
    featbench("run, one case", "run", "-k", "difference and svr")
    measure("importing its libraries alone", "-c", "import sklearn.svm, sklearn.model_selection")
    measure("a million rows of all 20 features", "-c", SAMPLE)
    featbench("generate, a million rows", "generate", "distance", "--rows=1000000", f"-o{folder}/x")


def time_stored_results(folder: Path) -> None:
    random.seed(0)
    for cases in (500, 5_000):
        first, second = (write_run(folder / name, cases, 8) for name in "ab")
        featbench(f"compare, {cases:,} identical cases", "compare", first, first)
        featbench(f"compare, {cases:,} changed cases", "compare", first, second)
        featbench(f"report, two runs of {cases:,}", "report", first, second, f"--html={folder}/x")


def time_fitting(folder: Path) -> None:
    for rows, seeds in ((2_000, 8), (20_000, 8), (2_000, 80)):
        options = "-k", "linear", f"--rows={rows}", f"--seeds={seeds}"
        path = f"{folder}/{rows}-{seeds}"
        featbench(f"record -k linear, {rows:,} rows, {seeds} seeds", "record", path, *options)
    for rows in (10_000, 1_000_000):
        measure(f"evaluate, ridge, {rows:,} rows", "-c", EVALUATE.format(rows))
    for rows in (20_000, 200_000):
        measure(f"gain, ridge, {rows:,} rows", "-c", GAIN.format(rows))


def time_gate_on_tables() -> None:
    Path("pyproject.toml").write_text(SETTINGS)
    for rows in (100_000, 1_000_000):
        table = TABLE.format(rows, 20)
        subprocess.run(
            [sys.executable, "-c", table + SAVE.format("parquet('table.parquet')")], check=True
        )
        Path("base.json").unlink(missing_ok=True)
        for job in ("record", "check"):
            measure(
                f"{job}, XGBoost, {rows:,} × 20, one worker",
                "-c",
                "import featbench, time" + GATE.format(job),
            )


def time_search() -> None:
    for rows, columns in ((2_000, 10), (1_000_000, 50), (10_000, 1_000)):
        table, size = TABLE.format(rows, columns), f"{rows:,} × {columns:,}"
        measure(f"FeatureSearch, XGBoost, {size}", "-c", table + SEARCH)
        subprocess.run([sys.executable, "-c", table + SAVE.format("csv('table.csv')")], check=True)
        featbench(f"suggest, from CSV, {size}", "suggest", "table.csv", "--target=y")


def main(folder: Path) -> None:
    time_small_commands(folder)
    time_stored_results(folder)
    time_fitting(folder)
    os.chdir(folder)  # the rest write their tables and settings to the working folder
    time_gate_on_tables()
    time_search()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
