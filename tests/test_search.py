import csv
import pickle
import re
import runpy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from featbench import FeatureSearch
from featbench.models.general import GENERAL, general
from featbench.search.formulas.notation import formula
from featbench.search.formulas.parsing import parse
from featbench.search.model_kind import model_kind

HOSTILE = '=cmd|\'<b>"""\n[x]'


def shops(rows=1_500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "sales": rng.uniform(1, 9, rows),
            HOSTILE: rng.uniform(1, 9, rows),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows)),
            "town": rng.choice(["a", "b", "c"], rows),
            "day": np.datetime64("2024-01-01") + rng.integers(365, size=rows),
        }
    )
    y = X.sales / X[HOSTILE] + (X.town == "a") * X.sales / 2 + 2 * (X.day.dt.day_of_week > 4)
    return X, y + rng.normal(0, 0.3, rows)


@pytest.fixture(scope="module")
def search():
    return FeatureSearch(general("linear", False), random_state=0, each=True).fit(*shops())


@parametrize_with_checks([FeatureSearch(Ridge(), random_state=0)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_finds_ratios_categories_and_dates_and_its_gain_holds_on_new_rows(search):
    assert f"sales / `{HOSTILE}`" in search.formulas_
    assert all(any(word in formula for formula in search.formulas_) for word in ("town", "weekday"))
    (X, y), (new, new_y) = shops(), shops(seed=1)
    errors = [
        np.std(general("linear", False).fit(widen(X), y).predict(widen(new)) - new_y)
        for widen in (lambda X: X, search.transform)
    ]
    assert search.gain_.low < errors[1] / errors[0] - 1 < search.gain_.high < -0.5
    assert "the latest by day" in " ".join(search.summary().split())


def test_a_row_is_the_same_alone_pickled_in_polars_and_in_exported_code(search, tmp_path):
    X = shops(30, seed=2)[0]
    X.loc[:3, HOSTILE], X.loc[2:5, "town"], X.loc[3:6, "sales"] = (
        0,
        "unseen",
        [np.nan, 0, 1e30, np.inf],
    )
    wide = search.transform(X)
    new = list(wide.columns[5:])
    assert list(wide.columns) == list(search.get_feature_names_out())
    pd.testing.assert_frame_equal(wide[X.columns], X)
    assert np.abs(wide[new].to_numpy()).max() < 1e4
    alone = pd.concat(pickle.loads(pickle.dumps(search)).transform(X[n : n + 1]) for n in range(30))
    (tmp_path / "features.py").write_text(search.to_python(), encoding="utf-8")
    assert not re.search(r"import featbench|Floats|def column\(", search.to_python())
    exported = runpy.run_path(tmp_path / "features.py")["add_features"]
    in_polars = pl.DataFrame({n: X[n].tolist() for n in X})
    for other in (
        alone,
        exported(X),
        exported(X.astype({"day": str})),
        search.transform(in_polars),
        exported(in_polars),
    ):
        np.testing.assert_array_equal(other[new].to_numpy(), wide[new].to_numpy())


@pytest.mark.parametrize("name", GENERAL)
def test_probing_tells_each_models_kind(name):
    expected = "linear" if name == "linear" else "smooth" if GENERAL[name][3] else "trees"
    X, y = shops(300)
    for classes in (False, True):
        assert model_kind(general(name, classes).fit(X, y > 3 if classes else y), X) == expected


@pytest.mark.parametrize(
    "model", [Ridge(), RandomForestRegressor(10), KNeighborsRegressor()], ids=str
)
def test_pure_noise_has_nothing_worth_building(model):
    tables = np.random.default_rng(0).normal(size=(20, 400, 6))
    found = [FeatureSearch(model, random_state=0).fit(t[:, 1:], t[:, 0]).formulas_ for t in tables]
    assert sum(map(bool, found)) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_trees_get_the_small_difference_of_two_large_columns(seed):
    rng = np.random.default_rng(seed)
    cost, margin = rng.uniform(0, 100, 1_200), rng.normal(size=1_200)
    X = pd.DataFrame({"cost": cost, "price": cost + margin, "other": rng.random(1_200)})
    y = margin + rng.normal(0, 0.1, 1_200)
    forest = RandomForestRegressor(10, random_state=seed)
    search = FeatureSearch(forest, random_state=seed).fit(X[:800], y[:800])
    without, with_formulas = (
        np.std(forest.fit(table[:800], y[:800]).predict(table[800:]) - y[800:])
        for table in (X, search.transform(X))
    )
    assert with_formulas < without / 2


@pytest.mark.parametrize("seed", range(3))
def test_a_target_mean_is_built_for_a_key_that_matters_and_not_for_noise(seed):
    """If a row's own target were in its group's mean, the raffle would explain 4% of the noise."""
    rng = np.random.default_rng(seed)
    shop, raffle = rng.integers(40, size=12_000), rng.integers(360, size=12_000)
    X = pd.DataFrame({"shop": shop, "raffle": raffle, "other": rng.random(12_000)})
    y = rng.normal(size=40)[shop] + rng.normal(size=12_000)
    formulas = FeatureSearch(Ridge(), random_state=seed).fit(X, y).formulas_
    assert "mean(target by shop)" in formulas
    assert not any("mean(target by raffle)" in formula for formula in formulas)


def test_formulas_whose_gain_is_not_sure_are_not_kept():
    """One held-out row in 200 follows the formula, which makes a large gain but no sure one."""
    X = np.random.default_rng(0).uniform(1, 2, (800, 2))
    X[600] = 2
    split = [(np.arange(600), np.arange(600, 800))]
    X[601:] = 1.5
    y = 60 * (X[:, 0] - 1.5) * (X[:, 1] - 1.5) + np.random.default_rng(1).normal(0, 0.3, 800)
    search = FeatureSearch(Ridge(), cv=split, random_state=0).fit(X, y)
    claimed = re.search(r"changed RMSE by (\S+)%", " ".join(search.summary().split()))
    assert (search.formulas_, float(claimed[1]) < -10) == ([], True)
    assert search.summary().startswith("Not proven")
    assert search.unproven_[0] in search.summary()


def test_copies_of_noise_have_nothing_worth_building():
    tables = np.random.default_rng(0).normal(size=(20, 200, 5)).repeat(5, axis=1)
    search = FeatureSearch(KNeighborsRegressor(15), random_state=0)
    assert sum(bool(search.fit(t[:, 1:], t[:, 0]).formulas_) for t in tables) <= 1
    assert search.leaks_ == []


def test_random_walks_have_nothing_worth_building():
    walks, days = np.random.default_rng(0).normal(size=(20, 600, 5)).cumsum(axis=1), np.arange(600)
    tables = [pd.DataFrame(w[:, 1:], columns=list("abcd")).assign(day=days) for w in walks]
    search = FeatureSearch(Ridge(), time="day", random_state=0)
    assert (
        sum(bool(search.fit(X, w[:, 0]).formulas_) for X, w in zip(tables, walks, strict=True)) <= 1
    )


def test_exported_code_takes_arrays_and_numbered_columns_and_r2_can_gain(tmp_path):
    X = np.random.default_rng(0).random((500, 3))
    for table in (X, pd.DataFrame(X)):
        search = FeatureSearch(Ridge(1e-3), scoring="r2").fit(
            table, 30 * X[:, 0] + 4 * X[:, 1] * X[:, 2]
        )
        (tmp_path / "features.py").write_text(search.to_python())
        wide = runpy.run_path(tmp_path / "features.py")["add_features"](table)
        assert wide.shape[1] > 3
        np.testing.assert_array_equal(wide, search.transform(table))


def test_rows_that_prove_play_no_part_in_choosing():
    X = np.random.default_rng(0).uniform(1, 2, (800, 3))
    y, split = X[:, 0] * X[:, 1] ** 3, [(np.arange(600), np.arange(600, 800))]
    found = [
        FeatureSearch(Ridge(), cv=split, random_state=0).fit(X, target).formulas_
        for target in (
            y,
            np.r_[y[:600], y[600:] + X[600:, 2] ** 2 / 20],
            np.r_[y[:600], Ridge().fit(X, y).predict(X[600:])],
        )
    ]
    assert found[0] == found[1] != found[2] == []


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ({}, np.arange(900) // 9),
        ({"cv": TimeSeriesSplit(3)}, None),
        ({"scoring": "roc_auc_ovr"}, None),
    ],
)
def test_classifiers_work_in_a_pipeline(options, groups):
    X = np.random.default_rng(0).normal(size=(900, 4))
    y = np.array(["low", "middle", "high"])[np.digitize(X[:, 0] * X[:, 1], [-0.2, 0.2])]
    search = FeatureSearch(LogisticRegression(), random_state=0, **options)
    pipeline = make_pipeline(search, LogisticRegression(max_iter=999)).set_output(
        transform="pandas"
    )
    assert pipeline.fit(X, y, featuresearch__groups=groups).score(X, y) > 0.9
    assert list(pipeline[0].transform(X).columns[:5]) == [
        "x1",
        "x2",
        "x3",
        "x4",
        search.formulas_[0],
    ]


def test_a_leak_and_a_pipeline_that_drops_new_columns_are_pointed_out():
    X, y = shops()
    X = X[["sales", HOSTILE]]
    with pytest.warns(UserWarning, match="refund gives the target away"):
        assert FeatureSearch(Ridge()).fit(X.assign(refund=np.exp(y / 9)), y).leaks_ == ["refund"]
    blind = make_pipeline(FunctionTransformer(lambda table: table.iloc[:, :2]), Ridge())
    with pytest.warns(UserWarning, match="ignores new columns"):
        assert FeatureSearch(blind).fit(X, y).formulas_ == []


def test_a_pipeline_that_picks_columns_by_name_is_searched_and_told_how_to_take_them():
    X, y = shops()
    columns = ("passthrough", ["sales", HOSTILE]), (OneHotEncoder(), ["town"])
    by_name = make_pipeline(make_column_transformer(*columns), Ridge())
    with pytest.warns(UserWarning, match="picks its columns by name"):
        search = FeatureSearch(by_name, random_state=0).fit(X, y)
    wide = search.transform(X)
    assert (
        search.estimator_.fit(wide, y).score(wide, y) > 0.95 > 0.7 > by_name.fit(X, y).score(X, y)
    )


def test_an_arrays_columns_have_one_naming_even_if_a_pipeline_gives_others():
    X = np.random.default_rng(0).uniform(1, 9, size=(500, 3))
    search = FeatureSearch(Ridge(), max_features=1, random_state=0).fit(X, X[:, 0] / X[:, 1])
    assert list(search.get_feature_names_out(["a", "b", "c"])) == ["a", "b", "c", "a / b"]
    wide = search.set_output(transform="pandas").transform(X)
    np.testing.assert_allclose(wide[search.formulas_[0]], wide.x1 / wide.x2)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_units_do_not_matter(unit):
    X = np.random.default_rng(0).uniform(-1, 1, size=(600, 3))
    search = FeatureSearch(general("linear", False), max_features=1, random_state=0)
    assert search.fit(X * unit, X[:, 0] * X[:, 1]).formulas_ in (["x1 * x2"], ["x2 * x1"])


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("model", ["linear", "xgboost"])
def test_an_empty_column_and_names_of_two_levels_are_searched(model):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, size=(900, 3)), columns=list("abc"))
    y, odd = np.sin(X.a - X.b), X.assign(empty=np.nan, blank=None)
    for table in (odd, X.set_axis(pd.MultiIndex.from_product([["m"], list("abc")]), axis=1)):
        search = FeatureSearch(general(model, False), random_state=0).fit(table, y)
        assert search.transform(table).shape[1] > table.shape[1]


def test_an_infinite_cell_and_a_class_that_comes_late_are_named(project):
    X, y = shops(600)
    X = X.drop(columns=HOSTILE).assign(y=np.where(y > 3, "high", "low")).sort_values("day")
    command = "suggest", "t.csv", "--target=y", "--time=day"
    X.assign(sales=X.sales.where(X.index != 7, np.inf)).to_csv(project.path / "t.csv", index=False)
    message = project.featbench(*command, "--model=linear", exits=2)
    assert ("infinite values in sales" in message, "dates" in message) == (True, False)
    X.iloc[-20:, -1] = "middle"
    X.to_csv(project.path / "t.csv", index=False)
    assert "for xgboost" in project.featbench(*command, "--model=xgboost")


@pytest.mark.parametrize(
    ("typed", "simplified"),
    [
        ("a / b * b * a", "a ** 2"),
        ("(a - b) + b - 2 * 1", "a - 2"),
        ("1 / (a + b) / a", "1 / (a + b) / a"),
        ("-(a - b)", "b - a"),
        ("max(3 - a, 0) * `c d`", "max(3 - a; 0) * `c d`"),
    ],
)
def test_formulas_are_simplified(typed, simplified):
    assert (
        formula(parse(typed, pd.DataFrame(np.ones((1, 3)), columns=["a", "b", "c d"])))
        == simplified
    )


def test_the_command_writes_a_table_a_function_and_a_page(project):
    X, y = shops()
    name = HOSTILE.replace("\n", "")
    X.assign(y=y, zip="00123").rename(columns={HOSTILE: name}).to_csv(
        project.path / "shops.csv", index=False
    )
    command = "suggest", "shops.csv", "--target=y", "--model=linear"
    assert "--time" in project.featbench(*command, exits=2)
    assert "already used" in project.featbench(*command, "-o", "shops.csv", exits=2)
    assert "featbench did not write it" in project.featbench(*command, "--python=acme.py", exits=2)
    outputs = "-o", "wide.csv", "--python=features.py", "--html=page.html"
    assert re.search(r"\nRMSE +\S+ +\S+ +-\d", project.featbench(*command, "--time=day", *outputs))
    assert "<b>" not in project.text("page.html")
    assert next(csv.reader(project.text("wide.csv").splitlines()))[1] == name
    exported = runpy.run_path(project.path / "features.py")["add_features"]
    again, wide = (
        exported(pd.read_csv(project.path / "shops.csv")),
        pd.read_csv(project.path / "wide.csv"),
    )
    assert (wide.shape[1] > 8, ",00123," in project.text("wide.csv")) == (True, True)
    np.testing.assert_allclose(again.iloc[:, 7:], wide.iloc[:, 7:])


def test_a_hundred_classes_take_no_more_fits_than_a_few():
    fits = []

    class Counted(GaussianNB):
        def fit(self, X, y):
            fits.append(len(set(y)))
            return super().fit(X, y)

    rng = np.random.default_rng(0)
    X = rng.uniform(1, 9, (10_000, 8))
    ranks = np.argsort(np.argsort(X[:, 0] / X[:, 1] + rng.normal(0, 0.1, 10_000)))
    for classes in (4, 100):
        assert FeatureSearch(Counted(), random_state=0).fit(X, ranks * classes // 10_000).formulas_
    assert 0 < fits.count(100) <= fits.count(4)
