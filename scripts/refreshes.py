"""Feeds tables to the gate a week at a time, and counts the refreshes that it stops.

    python scripts/refreshes.py FILE:TARGET:TIME... [--weeks N] [--seed N] [--spoil]

Each refresh is checked against a baseline of the week before, with a model that is drawn at random.
With --spoil, one column of the week is spoilt, and the true harm is measured without the gate.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import featbench

SETTINGS = """\
[tool.featbench]
tables.t = {{ file = "t.csv", target = "{target}", time = "when" }}
models.m = {{ make = "refreshes:{model}", tables = ["t"] }}
"""
SPOILERS: dict[str, Callable[[Any, np.random.Generator], Any]] = {
    "gaps": lambda column, rng: column.where(rng.random(len(column)) < 0.2),
    "scramble": lambda column, rng: rng.permutation(column),
    "stuck": lambda column, rng: column.iloc[0],
    "units or levels": lambda column, rng: (
        column * 10 if column.dtype.kind in "if" else column.astype(str) + "_"
    ),
}


def _behind_columns(model: object, scaled: bool = False) -> Any:
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(), StandardScaler()) if scaled else "passthrough"
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=20)
    columns = make_column_transformer(
        (numbers, make_column_selector("^(?!when$)", dtype_include="number")),
        (levels, make_column_selector("^(?!when$)", dtype_exclude="number")),
    )
    return make_pipeline(columns, model)


def boosting() -> Any:
    from lightgbm import LGBMRegressor

    return _behind_columns(LGBMRegressor(n_estimators=60, verbose=-1, n_jobs=1))


def linear() -> Any:
    from sklearn.linear_model import Ridge

    return _behind_columns(Ridge(), scaled=True)


def in_weeks(path: Path, target: str, time: str) -> Any:
    """Read a table, with its time in days as `when`."""
    table = pd.read_csv(path).dropna(subset=[target])
    times = table[time]
    if times.dtype.kind not in "if":
        times = pd.to_datetime(table.pop(time))
        times = (times - times.min()) / pd.Timedelta(days=1)
    return table.assign(when=times - times.min()).sort_values("when", kind="stable")


def true_harm(model: Any, old: Any, week: Any, spoilt: Any, target: str) -> float:
    model.fit(old.drop(columns=target), old[target])
    errors = [model.predict(rows.drop(columns=target)) - rows[target] for rows in (week, spoilt)]
    return float(np.sqrt((errors[1] ** 2).mean() / (errors[0] ** 2).mean()) - 1)


def refresh(
    table: Any, target: str, week: int, rng: np.random.Generator, spoil: bool
) -> tuple[str, int]:
    """Check one week, and return the band of its true harm and the exit code."""
    make = [boosting, boosting, linear][rng.integers(3)]
    old, new = table[table.when < 7 * week], table[table.when // 7 == week]
    band, what = "ordinary", ""
    if spoil:
        column = str(rng.choice([name for name in table if name not in (target, "when")]))
        fault = str(rng.choice(list(SPOILERS)))
        clean, new = new, new.assign(**{column: SPOILERS[fault](new[column], rng)})
        harm = true_harm(make(), old, clean, new, target)
        band = "20% or more" if harm >= 0.2 else "1% to 20%" if harm > 0.01 else "1% or less"
        what = f"{fault} in {column}, {harm:+.1%}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pyproject.toml").write_text(
            SETTINGS.format(target=target, model=make.__name__)
        )
        old.to_csv(Path(folder, "t.csv"), index=False)
        featbench.record("base.json", folder=folder, jobs=0).assert_ok()
        new.to_csv(Path(folder, "t.csv"), index=False, header=False, mode="a")
        verdicts = featbench.check("base.json", folder=folder, jobs=0)
    print(
        target, week, make.__name__, what, verdicts[0].verdict, verdicts[0].detail, file=sys.stderr
    )
    return band, int(verdicts.exit)


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).partition("\n")[0])
    parser.add_argument("tables", nargs="+", metavar="FILE:TARGET:TIME")
    parser.add_argument("--weeks", type=int, default=30, help="for each table")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--spoil", action="store_true")
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    for named in arguments.tables:
        path, target, time = named.rsplit(":", 2)
        table = in_weeks(Path(path), target, time)
        last = int(table.when.max() // 7)
        weeks = rng.permutation(np.arange(last // 4, last + 1))[: arguments.weeks]
        found = Counter(
            refresh(table, target, week, rng, arguments.spoil) for week in sorted(weeks)
        )
        for band in sorted({band for band, _ in found}):
            total = sum(count for (its, _), count in found.items() if its == band)
            print(
                f"{Path(path).name}, {band}: {total - found[band, 0]} of {total} stopped",
                flush=True,
            )


if __name__ == "__main__":
    main()
