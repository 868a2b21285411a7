"""Which rows got worse: the slices that we find, and those that the user names."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import featbench
from featbench.data.filters import rows_where

RNG = np.random.default_rng(0)
ROWS = 6_000
X = pd.DataFrame({"size": RNG.normal(size=ROWS), "north": RNG.uniform(30, 40, ROWS)})
Y = 2 * X["size"] + RNG.normal(size=ROWS)


def compare(old, new, X=X, y=Y, **options):
    return featbench.compare(old, new, X, y, jobs=0, **options)[0]


class Off(Ridge):
    """Adds the value of an expression, which may hold a condition, to its predictions."""

    def __init__(self, by="0 * size"):
        super().__init__()
        self.by = by

    def fit(self, X, y):
        return super().fit(X[["size"]], y)

    def predict(self, X):
        return super().predict(X[["size"]]) + X.eval(self.by).to_numpy(float)


def logistic(**settings):
    return make_pipeline(StandardScaler(), LogisticRegression(**settings))


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error", "r2"])
def test_a_large_rise_on_a_slice_fails_though_the_total_passes(scoring):
    change = compare(Off(), Off("1.4 * (north >= 39.4)"), tolerance=0.09, scoring=scoring)
    found = change.slices[0]
    assert (change.verdict, change.change < 0.09) == ("worse", True)
    assert (found.rows[:10], found.change > 0.2, found.fails) == ("north ≥ 39", True, True)


def test_a_slice_that_rose_a_little_is_listed_and_passes():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"size": rng.normal(size=60_000), "north": rng.uniform(30, 40, 60_000)})
    y = table["size"] + rng.normal(size=60_000)
    verdicts = featbench.compare(Off(), Off("0.35 * (north >= 39)"), table, y, jobs=0)
    assert (verdicts.exit, verdicts[0].slices[0].rows[:9]) == (0, "north ≥ 3")


@pytest.mark.parametrize(("share", "fails"), [(0.015, False), (0.05, True)])
def test_a_slice_of_ours_must_be_large_enough_to_fail(share, fails):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"size": rng.normal(size=40_000), "shop": "other"})
    table.loc[: share * 40_000, "shop"] = "kiosk"
    y = table["size"] + rng.normal(size=40_000)
    change = compare(Off(), Off("1.0 * (shop == 'kiosk')"), table, y, tolerance=0.05)
    assert [(found.rows, found.fails) for found in change.slices] == [("shop = kiosk", fails)]
    assert (change.verdict == "worse") == fails


def test_a_speck_on_a_slice_that_was_all_but_perfect_passes(loans):
    change = compare(logistic(), logistic(C=0.5), *loans)
    assert (change.verdict != "worse", change.slices) == (True, [])


def test_the_slice_that_is_named_holds_the_added_loss(loans):
    table, y = loans
    blind = make_pipeline(FunctionTransformer(lambda X: X.drop(columns="balance")), logistic())
    change = compare(logistic(), blind, table, y)
    named = table.eval(change.slices[0].rows.replace("≥", ">="))
    old, new = (m.fit(table, y).predict_proba(table)[:, 1] for m in (logistic(), blind))
    added = np.log(np.where(y == "Yes", old / new, (1 - old) / (1 - new)))
    assert (change.verdict, named.mean() < 0.25) == ("worse", True)
    assert added[named].sum() > 0.5 * added.sum()


def test_harm_that_is_spread_evenly_names_no_slice():
    change = compare(Off(), Off("0.7 + 0 * size"))
    assert (change.verdict, change.slices) == ("worse", [])


@pytest.mark.parametrize("slices", [None, {"far": "north >= 39"}])
def test_a_slice_whose_loss_was_zero_stays_readable(slices):
    class Known(Off):
        def predict(self, X):
            return X.eval(self.by).to_numpy(float)

    y = np.where(X.north >= 38, 0, Y - 2 * X["size"])
    verdicts = featbench.compare(Known(), Known("1 * (north >= 39)"), X, y, slices=slices, jobs=0)
    assert (verdicts.exit, 0.5 < verdicts[0].slices[0].change < 2) == (1, True)


def test_harm_on_the_latest_rows_fails():
    late = X.assign(late=np.arange(ROWS) >= 0.924 * ROWS)
    hidden = make_pipeline(
        FunctionTransformer(lambda X: X.assign(late=late.late)), Off("0.7 * late")
    )
    change = compare(Off(), hidden, cv=TimeSeriesSplit())
    assert (change.verdict, change.findings[0].verdict != "worse") == ("worse", True)
    assert change.slices[0].rows.startswith("the latest rows")


def test_a_better_model_may_trade_a_slice_unless_the_user_named_it():
    old, new = Off("0.42 * (north < 39)"), Off("0.85 * (north >= 39)")
    traded = compare(old, new)
    assert (traded.verdict, [found.fails for found in traded.slices]) == ("better", [False])
    for rows in ("north >= 39", X.north >= 39, lambda X: X.north >= 39):
        held = compare(old, new, slices={"far north": rows, "rest": "north < 39"})
        assert (held.verdict, held.slices[0].rows, held.slices[0].fails) == (
            "worse",
            "far north",
            True,
        )
        assert "rest" not in [found.rows for found in held.slices]


def test_a_ruined_slice_is_not_excused_by_a_mild_gain_on_the_rest():
    change = compare(Off("0.5 * (north < 39.4)"), Off("2.0 * (north >= 39.4)"))
    assert (change.verdict, change.findings[0].verdict) == ("worse", "changed within noise")


def test_a_named_slice_is_held_to_the_tolerance():
    new, slices = Off("0.35 * (north >= 36)"), {"far": "north >= 36"}
    assert compare(Off(), new, tolerance=0.04).verdict == "worse within tolerance"
    assert compare(Off(), new, tolerance=0.04, slices=slices).verdict == "worse"
    assert compare(Off(), new, tolerance=0.09, slices=slices).verdict == "worse within tolerance"


def test_two_baselines_are_compared_by_slice_too(project):
    X.assign(y=Y).to_csv(project.path / "sales.csv", index=False)
    project.settings('tables.sales = { file = "sales.csv", target = "y" }')
    for name, model in (("old", Off()), ("new", Off("1.4 * (north >= 39.4)"))):
        featbench.record(name, folder=project.path, models={"m": model}, tables="sales", jobs=0)
    assert "north ≥ p9" in project.featbench("compare", "old", "new", "--tolerance=0.09", exits=1)


PEOPLE = pd.DataFrame(
    {
        "age": [17, 40, np.nan, 70],
        "plan": ["a&b", None, "plus", "basic"],
        "unit price": [1.5, 2, 3, 4],
        "paid": [True, False, True, False],
        "day": pd.to_datetime(["2024-01-01", "2024-02-01", None, "2024-04-01"]),
    }
)


@pytest.mark.parametrize(
    "condition",
    [
        "age > 17",
        "18 <= age < 65",
        "plan == 'a&b'",
        "plan != 'plus'",
        "plan in ['plus', 'basic'] and not paid",
        "plan not in ('plus',)",
        "age < 18 | `unit price` > 3 & ~paid",
        "age / `unit price` > 12",
        "paid == True",
        "day >= '2024-02-01'",
        "age.isna() or plan.isna()",
    ],
)
def test_a_condition_selects_the_rows_that_pandas_would(condition):
    assert (
        rows_where(condition, PEOPLE).tolist() == PEOPLE.eval(condition, engine="python").tolist()
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("nort > 1", "Did you mean 'north'"),
        ("north = 1", "with == to compare"),
        ("north", "cannot read"),
        ("north == '35'", "compares a number with text"),
        ("__import__('os').getcwd()", "cannot read"),
        ("north > 99", "has no rows"),
        ([True, False], "for each of 6,000 rows"),
        (pl.col("north") > 1, "true or false"),
        (np.arange(ROWS), "true or false"),
        ((X.north > 35)[::-1], "another order"),
    ],
)
def test_a_bad_slice_is_named(rows, cause):
    with pytest.raises(featbench.BadInput, match=f"the slice far.*{cause}"):
        compare(Off(), Off(), slices={"far": rows})


def test_a_named_slice_may_be_one_group_but_not_one_row():
    shops = np.arange(ROWS) % 10
    table, new = X.assign(shop=shops), Off("0.5 * (shop == 3)")
    options = {"groups": shops, "tolerance": 0.03}
    assert compare(Off(), new, table, **options).verdict == "changed within noise"
    assert compare(Off(), new, table, slices={"third": "shop == 3"}, **options).verdict == "worse"
    with pytest.raises(featbench.BadInput, match="at least 10 held-out rows"):
        compare(Off(), new, table, slices={"one": np.arange(ROWS) == 7})
