"""One measurement: its score, seeds and conditions, and what counts as a model's failure."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor, StackingRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import featbench
from featbench.core.case import REPEAT, RESEED, Case
from featbench.core.measure import attempt
from featbench.core.model import Model
from featbench.core.parameters import parameters
from featbench.core.split import Split
from featbench.data.checks import checked_table
from featbench.data.conditions import CONDITIONS, GATE_CONDITIONS
from featbench.data.formulas import Formula
from featbench.data.samples import SAMPLES
from featbench.generators import FEATURES, Feature, uniform
from featbench.models import own
from featbench.models.paper import PAPER_MODELS
from featbench.models.presets import PRESETS


class Predicts:
    """A model that learns nothing, predicts with a given function, and keeps the rows it saw."""

    def __init__(self, function):
        self.function = function

    def fit(self, X, y):
        self.X = X
        return "not self"  # featbench must not rely on what fit returns

    def predict(self, X):
        self.X_test = X
        return self.function(X)


def case(model, feature="distance", rows=200, seed=0, condition="clean", **more):
    """Make a small case from a `Model`, an estimator or a factory, on a formula or a sample."""
    model = model if isinstance(model, Model) else own.from_objects({"mine": model})[0]
    source = SAMPLES.get(feature) or Formula(feature)
    return Case("gate", feature, source, model, rows, seed, CONDITIONS[condition], 300, **more)


def test_nrmsd_is_rmse_over_the_standard_deviation():
    spy = Predicts(lambda X: X[:, 0] / X[:, 1] + 0.5)
    score = featbench.evaluate(spy, "ratio").nrmsd
    assert score == pytest.approx(0.5 / np.std(spy.X_test[:, 0] / spy.X_test[:, 1]))
    assert len(spy.X) == 10_000
    assert not set(spy.X[:, 0]) & set(spy.X_test[:, 0])


def test_a_column_of_predictions_is_flattened_not_broadcast():
    assert featbench.evaluate(Predicts(lambda X: X[:, :1] / X[:, 1:]), "ratio").nrmsd == 0


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda X: X, "shape"),
        (lambda X: 1.0, "shape"),
        (lambda X: X[1:, 0], "shape"),
        (lambda X: X[:, 0] * np.nan, "NaN"),
        (lambda X: X[:, 0] * 1e300, "overflows"),
    ],
)
def test_bad_predictions_break_the_case(function, cause):
    with pytest.raises(ValueError, match=cause):
        featbench.evaluate(Predicts(function), "ratio")
    assert attempt(case(Predicts(function))).status == "broken"


def test_evaluate_leaves_the_estimator_and_global_streams_alone():
    random.seed(123)
    np.random.seed(123)
    forest, state = RandomForestRegressor(3), random.getstate()
    first, second = (featbench.evaluate(forest, "ratio", rows=100).nrmsd for _ in range(2))
    assert first == second
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")
    assert random.getstate() == state
    assert np.random.random() == np.random.RandomState(123).random()


def test_evaluate_takes_a_users_feature():
    twice = Feature("2x", uniform((0, 1)), lambda x: 2 * x)
    assert featbench.evaluate(LinearRegression(), twice).nrmsd < 1e-9


@pytest.mark.parametrize(
    ("estimator", "feature", "cause"),
    [
        (LinearRegression(), "ration", "no feature named 'ration'; available: counts"),
        (make_pipeline(StandardScaler(), LogisticRegression()), "ratio", "is a classifier"),
        (3, "ratio", "fit and predict"),
        ("ratio", Ridge(), "should be a name or a Feature"),
        (lambda depth: Ridge(), "ratio", "should need no argument"),
    ],
)
def test_bad_requests_name_their_cause(estimator, feature, cause):
    with pytest.raises(featbench.BadInput, match=cause):
        featbench.evaluate(estimator, feature)


def test_svr_is_refused_more_rows_than_it_can_finish():
    with pytest.raises(featbench.BadInput, match="rows for svr is 500,000"):
        case(PRESETS["svr"], rows=500_000).require_feasible()
    with pytest.raises(featbench.BadInput, match="to 50,000"):
        featbench.evaluate(make_pipeline(StandardScaler(), SVR()), "ratio", rows=500_000)


@pytest.mark.parametrize(("name", "fits"), [("svr", 1), ("xgboost", 1), ("forest", 5)])
def test_repeats_keep_the_best_and_spare_deterministic_models(name, fits):
    model, seeds = PAPER_MODELS[name], []

    def build_and_note_seed(seed):
        seeds.append(seed)
        return model.build(seed)

    counted = replace(model, build=build_and_note_seed)
    best = attempt(case(counted, repeats=5))
    assert len(set(seeds)) == len(seeds) == fits
    assert best.nrmsd == min(best.runs or [best.nrmsd])
    assert best.score == attempt(case(model)).nrmsd


@pytest.mark.parametrize("name", sorted(PRESETS.keys() - {"xgboost_categories"}))
def test_each_preset_repeats_and_reports_what_it_ran(name):
    data = (*PRESETS[name].tables, "distance")[0]
    found = attempt(case(PRESETS[name], data, probe=REPEAT))
    assert found.status == "measured", found.message
    assert found.parameters
    assert len(found.versions) > 2
    if PRESETS[name].samples:
        assert attempt(case(PRESETS[name], data, probe=RESEED)).status == "measured"


def test_probes_catch_a_model_that_ignores_its_seed_and_one_that_never_repeats():
    stuck = replace(PRESETS["forest"], build=lambda seed: RandomForestRegressor(3, random_state=1))
    assert attempt(case(stuck, probe=RESEED)).message == "two seeds give the same model"
    wild = Predicts(lambda X: np.random.default_rng().random(len(X)))
    assert attempt(case(wild, probe=REPEAT)).status == "broken"


def test_a_keras_factory_is_seeded_without_taking_a_seed():
    def factory():
        import keras

        network = keras.Sequential([keras.layers.Dense(4, "relu"), keras.layers.Dense(1)])
        network.compile("adam", "mse")
        return network

    assert attempt(case(factory, probe=REPEAT)).status == "measured"


@pytest.mark.parametrize("condition", [name for name in CONDITIONS if name != "clean"])
def test_each_condition_is_seeded_and_changes_the_data(condition):
    first, again = (attempt(case(PRESETS["hist_gbm"], condition=condition)) for _ in range(2))
    assert first.measured
    assert first.data == again.data != attempt(case(PRESETS["linear"])).data


@pytest.mark.parametrize("condition", CONDITIONS)
def test_no_condition_learns_from_test_rows(condition):
    data = Formula("distance").split(case(Ridge()))
    other = replace(data, X_test=data.X_test * 7, y_test=data.y_test * 7)
    one, two = (CONDITIONS[condition].apply(d, np.random.default_rng(0)) for d in (data, other))
    np.testing.assert_array_equal(one.X, two.X)
    np.testing.assert_array_equal(one.y, two.y)


@pytest.mark.parametrize("condition", [c for c in GATE_CONDITIONS if CONDITIONS[c].suits_tables])
def test_a_table_keeps_its_column_names_and_types(condition):
    X = pd.DataFrame(
        {"town": ["a", "b"] * 15, "rooms": range(30), "area": np.arange(30, dtype="f")}
    )
    y = np.arange(30.0)
    changed = CONDITIONS[condition].apply(Split(X, y, X, y), np.random.default_rng(0))
    assert changed.X.dtypes.equals(X.dtypes)
    assert X.area.tolist() == list(range(30))


def test_what_a_model_cannot_take_is_unsupported():
    plain = Predicts(lambda X: X[:, 0])
    assert attempt(case(PRESETS["svr"], condition="missing")).status == "unsupported"
    assert attempt(case(plain, condition="weights")).status == "unsupported"
    assert attempt(case(PRESETS["xgboost_poisson"], "difference")).status == "unsupported"


def test_nan_predictions_on_data_with_gaps_of_its_own_are_broken():
    def gappy(rng, rows):
        return np.column_stack([rng.random(rows), np.full(rows, np.nan)])

    echo = case(Predicts(lambda X: X.sum(axis=1)))
    source = Formula(Feature("x1", gappy, lambda x1, x2: x1))
    assert attempt(replace(echo, source=source)).status == "broken"
    assert attempt(replace(echo, condition=CONDITIONS["missing"])).status == "unsupported"


def test_weights_reach_a_pipelines_last_step():
    seen = []

    class Weighed(Ridge):
        def fit(self, X, y, sample_weight=None):
            seen.append(sample_weight)
            return super().fit(X, y)

    attempt(case(make_pipeline(StandardScaler(), Weighed()), condition="weights"))
    assert set(seen[0]) == {0, 0.01, 0.1, 1, 10}


@pytest.mark.parametrize(
    "model",
    [
        VotingRegressor([("a", Ridge()), ("b", LinearRegression())]),
        GridSearchCV(Ridge(), {"alpha": [1, 2]}),
        TransformedTargetRegressor(Ridge()),
        StackingRegressor([("a", Ridge())]),
    ],
    ids=own.name_of,
)
def test_wrappers_take_weights(model):
    assert attempt(case(model, condition="weights")).status == "measured"


def test_rounding_is_not_a_change():
    def jittery(size):
        return Predicts(lambda X: X[:, 0] * (1 + size * np.random.default_rng().random(len(X))))

    assert attempt(case(jittery(1e-15), probe=REPEAT)).status == "measured"
    assert attempt(case(jittery(1e-3), probe=REPEAT)).status == "broken"
    assert attempt(case(RandomForestRegressor(20, n_jobs=2), probe=REPEAT)).status == "measured"


def test_a_shared_estimator_gets_each_fits_seed():
    shared = RandomForestRegressor(3)
    assert attempt(case(lambda: shared, probe=RESEED)).status == "measured"
    assert shared.random_state is None


def test_a_users_keras_policy_holds():
    import keras

    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    try:
        featbench.evaluate(Ridge(), "ratio", rows=50)
        assert keras.mixed_precision.global_policy().name == "mixed_bfloat16"
    finally:
        keras.mixed_precision.set_global_policy("float32")


def test_missing_text_is_the_same_data_however_pandas_spells_it():
    def digest(gap, expected=""):
        X = pd.DataFrame({"town": pd.Series(["a", gap], dtype=object)})
        return Split(X, np.arange(2), X, np.arange(2)).digest(expected)

    assert digest(None) == digest(np.nan) == digest(pd.NA) != digest("b")


def test_only_parameters_known_to_be_safe_are_shown():
    model = Predicts(np.mean)
    model.url, model.openai_key = "postgres://me:hunter2@db/x", "hunter2"
    model.headers, model.depth = {"X-Custom": "hunter2"}, 3
    shown = parameters(model, 0)
    assert "hunter2" not in str(shown)
    assert (shown["depth"], shown["function"]) == ("3", "mean")
    assert parameters(Ridge(solver="svd"), 0)["solver"] == "svd"


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (np.ones(30), "constant"),
        (np.r_[np.nan, np.arange(29)], "missing or infinite in 1 rows"),
        (np.arange(29), "shape"),
    ],
)
def test_a_table_with_an_unusable_target_is_refused(y, cause):
    with pytest.raises(featbench.BadInput, match=cause):
        checked_table("homes", FEATURES["ratio"].sample(30)[0], y)
