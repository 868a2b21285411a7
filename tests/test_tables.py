"""The gate on the models and tables that people have: classes, files, splits, saved models."""

from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import featbench

RNG = np.random.default_rng(0)
ROWS = 3_000
X = pd.DataFrame({"size": RNG.normal(size=ROWS), "north": RNG.uniform(30, 40, ROWS)})
Y = 2 * X["size"] + RNG.normal(size=ROWS)
LABELS = pd.Series(np.where(Y > 1, "stays", np.where(Y > -1, "wavers", "leaves")))


def compare(old, new, X=X, y=Y, **options):
    return featbench.compare(old, new, X, y, jobs=0, **options)


def after(change, model):
    return make_pipeline(FunctionTransformer(change), model)


@pytest.mark.parametrize(
    ("model", "y", "scoring", "theirs"),
    [
        (Ridge(), Y, None, "neg_root_mean_squared_error"),
        (Ridge(), Y, metrics.mean_absolute_error, "neg_mean_absolute_error"),
        (LogisticRegression(), LABELS, None, "neg_log_loss"),
        (LogisticRegression(), LABELS == "stays", "roc_auc", "roc_auc"),
        (LogisticRegression(), LABELS, "f1_macro", "f1_macro"),
    ],
)
def test_scores_are_scikit_learns_and_a_worse_model_fails(model, y, scoring, theirs):
    blurred = after(lambda X: X.assign(size=(X["size"] / 2).round()), model)
    (change,) = compare(model, blurred, y=y, scoring=scoring, cv=KFold())
    expected = abs(cross_val_score(model, X, y, scoring=theirs, cv=KFold()).mean())
    assert (change.verdict, change.before) == ("worse", pytest.approx(expected, 2e-3))


def test_probabilities_that_are_not_probabilities_are_broken():
    class Inflated(LogisticRegression):
        def predict_proba(self, X):
            return 600 * super().predict_proba(X)

    assert compare(LogisticRegression(), Inflated(), y=LABELS)[0].verdict == "broken"


def test_wrong_labels_beside_right_probabilities_are_worse():
    class Stuck(LogisticRegression):
        def predict(self, X):
            return np.full(len(X), "stays")

    assert compare(LogisticRegression(), Stuck(), y=LABELS)[0].verdict == "worse"


def test_numbered_classes_in_another_order_are_refused():
    inverted, labels = LogisticRegression().fit(X, Y < 0), np.where(Y < 0, "low", "tall")
    with pytest.raises(featbench.BadInput, match="numbers its classes"):
        compare(inverted, inverted, y=labels)


def test_a_transformer_is_judged_on_whether_its_output_changed():
    flipped = make_pipeline(PCA(), FunctionTransformer(lambda X: X * [1, -1]))
    assert compare(PCA(), PCA())[0].verdict == "identical"
    assert (compare(PCA(), flipped)[0].verdict, compare(PCA(), flipped).exit) == ("changed", 0)
    assert compare(PCA(), flipped, exact=True).exit == 1
    assert compare(PCA(), FunctionTransformer(lambda X: X * np.nan))[0].verdict == "broken"


@pytest.mark.parametrize(
    ("inputs", "first"),
    [
        (pl.DataFrame(X.to_dict("list")), FunctionTransformer()),
        (csr_array(X.to_numpy()), FunctionTransformer()),
        ([f"size{round(size) + 9}" for size in X["size"]], TfidfVectorizer()),
    ],
    ids=["polars", "sparse", "texts"],
)
def test_other_kinds_of_input(inputs, first):
    old, new = (make_pipeline(first, Ridge(alpha)) for alpha in (1, 1e4))
    assert compare(old, new, inputs)[0].verdict == "worse"


def test_a_new_fixed_seed_passes():
    forests = [RandomForestRegressor(5, max_depth=4, random_state=seed) for seed in range(2)]
    assert compare(*forests)[0].verdict == "changed within noise"


def test_no_output_replaces_a_table_the_settings_or_a_users_file(project):
    project.settings('tables.sales = { file = "sales.txt", target = "y" }')
    names = "sales.txt", "pyproject.toml", "acme.py", "params.json"
    before = [
        project.text(n) if n in names[1:3] else project.write(n, "{}") and "{}" for n in names
    ]
    for name in names:
        for option in ("markdown", "html", "json"):
            with pytest.raises(featbench.BadInput, match="choose another output file"):
                project.record(**{option: name})
    assert [*map(project.text, names)] == before


def test_dates_are_never_shuffled_unasked_and_a_time_leak_is_worse():
    days = np.arange(ROWS)
    table = X.assign(day=np.datetime64("2020-01-01") + days)
    y = Y + 3 * np.sin(days / 80)
    forest = RandomForestRegressor(8, min_samples_leaf=20)
    old = after(lambda X: X[["size"]], forest)
    new = after(lambda X: X[["size"]].assign(day=X.day.astype("int64")), forest)
    with pytest.raises(featbench.BadInput, match="has dates in day"):
        compare(old, new, table, y)
    assert compare(old, new, table, y, cv="shuffle")[0].verdict == "better"
    assert compare(old, new, table, y, cv=TimeSeriesSplit(20))[0].change > 0


class Spy(Ridge):
    seen: ClassVar = []

    def fit(self, X, y):
        self.trained_on_ = X
        return self

    def predict(self, X):
        self.seen.extend([(self.trained_on_, X)] * (len(X) > 1))
        return np.zeros(len(X))


@pytest.mark.parametrize(
    ("split", "holds"),
    [
        ('time = "day"', lambda train, test: train.day.max() < test.day.min()),
        ('group = "shop"', lambda train, test: set(train.shop).isdisjoint(test.shop)),
        ('test = "later.csv"', lambda train, test: len(test) == 50),
        ('split = "shuffle"', lambda train, test: len(train) + len(test) == 300),
    ],
)
def test_each_split_keeps_its_promise(project, split, holds):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"day": np.datetime64("2020-01-01") + rng.integers(99, size=300), "y": Y[:300]}
    )
    table["shop"] = rng.integers(20, size=300)
    table.to_csv(project.path / "sales.csv", index=False)
    table[:50].to_csv(project.path / "later.csv", index=False)
    project.settings(f'tables.sales = {{ file = "sales.csv", target = "y", {split} }}')
    Spy.seen.clear()
    outcome = project.record(models={"spy": Spy()}, tables="sales", jobs=0)
    assert len(Spy.seen) >= 5, outcome
    assert all(holds(*pair) for pair in Spy.seen)
    assert {result.condition for result in outcome.run.cases} == {"clean"}


SAVED = """
    tables.sales = {{ file = "sales.parquet", target = "y" }}
    models.live = {{ saved = "{}", tables = ["sales"] }}
"""


def save(kind, path, y):
    if kind == "model.joblib":
        joblib.dump(LogisticRegression().fit(X, y), path)
    elif kind == "model.json":
        from xgboost import XGBClassifier

        XGBClassifier(n_estimators=9).fit(X, y).save_model(path)
    elif kind == "model.txt":
        from lightgbm import LGBMClassifier

        LGBMClassifier(n_estimators=9, verbose=-1).fit(X, y).booster_.save_model(path)
    else:
        import keras

        network = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, "sigmoid")])
        network.compile(loss="binary_crossentropy")
        network.set_weights([np.array([[4 * np.corrcoef(X["size"], y)[0, 1]], [0]]), np.zeros(1)])
        network.save(path)


@pytest.mark.parametrize("kind", ["model.joblib", "model.json", "model.txt", "model.keras"])
def test_a_saved_model_is_scored_and_never_fitted(project, kind):
    y = (Y > 0).to_numpy(int)
    pl.DataFrame(X.assign(y=y).to_dict("list")).write_parquet(project.path / "sales.parquet")
    project.settings(SAVED.format(kind))
    save(kind, project.path / kind, y)
    project.record(jobs=0).assert_ok()
    assert project.check(jobs=0)[0].verdict == "identical"
    save(kind, project.path / kind, np.random.default_rng(0).permutation(y))
    change = project.check(jobs=0)[0]
    assert (change.verdict, kind in change.causes.files) == ("worse", True)
    if kind == "model.joblib":
        project.write(kind, "not a model")
        assert project.check(jobs=0)[0].verdict == "broken"
        (project.path / "sales.parquet").unlink()
        assert project.check(jobs=0).exit == 125


def test_a_model_that_arrives_fitted_is_never_silently_refitted(project):
    fitted, shuffled = (LinearRegression().fit(X, y) for y in (Y, Y.to_numpy()[::-1]))
    outcome = project.record(models={"live": lambda: fitted}, k="distance and clean", jobs=0)
    assert (outcome.exit, "arrives fitted" in repr(outcome)) == (2, True)
    assert compare(fitted, shuffled)[0].verdict == "worse"


def test_a_baseline_holds_none_of_a_tables_values(project):
    table = X.assign(town=np.where(X.north > 35, "Thurso", "Penzance"), y=Y)
    table.to_csv(project.path / "sales.csv", index=False)
    project.settings('tables.sales = { file = "sales.csv", target = "y" }')
    # In a worker, since a fit in this process would also list all that earlier tests have imported.
    project.record(models={"m": after(lambda X: X[["size"]], Ridge())}, tables="sales", jobs=1)
    assert project.json("base.json")["cases"][0]["table"]["found"]
    assert "Thurso" not in project.text("base.json")
    assert len(project.text("base.json")) < 20_000


CLEAN = "day,size,town,y\n2024-01-31,1.5,Köln,1\n2024-02-13,,Bonn,2\n"


def test_a_wrong_target_lists_the_near_ones(project):
    project.write("sales.csv", CLEAN)
    assert "Did you mean 'size'?" in project.featbench(
        "suggest", "sales.csv", "--target=Sizes", exits=2
    )
