"""A fitted booster gets the score that its library gives it on its training frame, or a refusal."""

import json
import pickle

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from scipy.sparse import csr_matrix
from scipy.special import expit, softmax
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import featbench

RNG = np.random.default_rng(0)
ROWS = 600
TRAINING = pd.DataFrame(
    {
        "floor area": RNG.normal(size=ROWS),
        "rooms": RNG.integers(0, 3, ROWS),
        "town": pd.Categorical(RNG.choice([*"abcde"], ROWS), [*"cadbe"]),
        "shop": pd.Categorical(RNG.choice([10, 20, 35, None], ROWS), [10, 20, 35]),
        "grade": pd.Categorical(RNG.choice([1, 2, 3], ROWS), [3, 1, 2], ordered=True),
        "age": RNG.normal(size=ROWS),
    }
)
CATEGORIES = ["town", "shop", "grade"]
CODES = TRAINING.assign(**{name: TRAINING[name].cat.codes for name in CATEGORIES})
Y = CODES.to_numpy() @ [3, 1, 2, 2, 2, 0.5]
NUMBERS = TRAINING[["floor area", "rooms", "age"]]
SIGNAL = NUMBERS["floor area"].to_numpy() + RNG.normal(size=ROWS) / 2
TWO, THREE = (SIGNAL > 0).astype(int), np.digitize(SIGNAL, [-0.5, 0.5])
# As a file's reader gives it: no category types, a level gone, other columns, and another order.
KEPT = (TRAINING.town != "a").to_numpy()
AS_READ = TRAINING.astype({"town": object, "shop": float, "grade": int}).assign(note="x")[KEPT]
AS_READ = AS_READ[AS_READ.columns[::-1]]
SAVES_LEVELS = hasattr(xgboost.Booster, "get_categories")
LIGHT = {"verbose": -1, "n_jobs": 1, "min_child_samples": 5}


def rmse(predicted, y=Y):
    return pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)), rel=1e-5)


def scored(model, X, y, **options):
    return featbench.compare(model, model, X, y, jobs=0, **options)[0]


def with_levels_stated(model, X=TRAINING):
    levels = {name: X[name].cat.categories.tolist() for name in X.select_dtypes("category")}
    model.get_booster().set_attr(categories=json.dumps(levels))
    return model


def fit_xgboost(X=TRAINING, y=Y):
    settings = {"tree_method": "hist", "enable_categorical": True, "n_jobs": 1}
    return xgboost.XGBRegressor(n_estimators=15, **settings).fit(X, y)


def fit(library, X=TRAINING, y=Y):
    if library == "lightgbm":
        return lightgbm.LGBMRegressor(n_estimators=15, **LIGHT).fit(X, y)
    model = fit_xgboost(X, y)
    return model if SAVES_LEVELS or not hasattr(X, "iloc") else with_levels_stated(model, X)


def native(model):
    return model.get_booster() if hasattr(model, "get_booster") else model.booster_


def train(objective, y, classes=1, X=NUMBERS):
    """Train a native booster. XGBoost's objectives are the ones with a colon."""
    settings = {"objective": objective} | ({"num_class": classes} if classes > 1 else {})
    group = {"group": [ROWS]} if "rank" in str(objective) else {}
    if ":" in str(objective):
        booster = xgboost.train(settings | {"nthread": 1}, xgboost.DMatrix(X, y, **group), 5)
        return booster, booster.predict(xgboost.DMatrix(X), output_margin=True)
    booster = lightgbm.train(settings | LIGHT, lightgbm.Dataset(X, y, **group), 5)
    return booster, booster.predict(X, raw_score=True)


def logistic(margins, data):
    return expit(margins) - data.get_label(), expit(margins) * expit(-margins)


def auc(y_true, y_score):
    return roc_auc_score(y_true, y_score)


@pytest.fixture(params=["xgboost", "lightgbm"])
def library(request):
    return request.param


@pytest.mark.parametrize("form", ["native", "other native", "booster", "wrapper", "load"])
def test_a_saved_booster_gets_a_files_columns_by_name_and_its_own_levels(project, library, form):
    model = fit(library)
    endings = {"xgboost": (".json", ".ubj"), "lightgbm": (".txt", ".lgb")}[library]
    file = "model" + (endings[form != "native"] if "native" in form else ".pkl")
    if "native" in form:
        native(model).save_model(project.path / file)
    else:
        saved = model if form == "wrapper" else native(model)
        (project.path / file).write_bytes(pickle.dumps(saved))
    AS_READ.assign(y=Y[KEPT]).to_csv(project.path / "homes.csv", index=False)
    load = ', load = "joblib:load"' if form == "load" else ""
    project.settings(f"""
        tables.homes = {{ file = "homes.csv", target = "y" }}
        models.live = {{ saved = "{file}", tables = ["homes"]{load} }}
    """)
    project.record(jobs=0).assert_ok()
    assert project.check(jobs=0)[0].after == rmse(model.predict(TRAINING)[KEPT], Y[KEPT])


@pytest.mark.parametrize(
    "table",
    [
        AS_READ.astype({"town": "string", "shop": "Int64"}),
        AS_READ.astype(dict.fromkeys(CATEGORIES, "category")),
        AS_READ.astype({"grade": str, "rooms": "category"}),
        pl.DataFrame(AS_READ.to_dict("list")),
        pl.DataFrame(AS_READ.to_dict("list")).cast({"town": pl.Categorical}),
        AS_READ[TRAINING.columns].to_numpy(),
    ],
    ids=["nullable", "own categories", "other types", "polars", "polars categories", "array"],
)
def test_the_form_of_the_table_does_not_matter(library, table):
    model = fit(library)
    assert scored(model, table, Y[KEPT]).after == rmse(model.predict(TRAINING)[KEPT], Y[KEPT])


def test_a_level_that_training_never_met_is_missing(library):
    model, table = fit(library), TRAINING.astype({"town": object})
    table.loc[:3, "town"] = "aa"  # so few that some batches lack it
    as_missing = TRAINING.assign(town=TRAINING.town.where(table.town != "aa"))
    assert scored(model, table, Y).after == rmse(model.predict(as_missing))


def test_levels_of_text_are_found_in_a_column_that_was_read_as_numbers(library):
    zips = TRAINING.assign(town=TRAINING.town.cat.rename_categories(["01", "7", "03", "12", "9"]))
    model = fit(library, zips)
    assert scored(model, zips.astype({"town": int}), Y).after == rmse(model.predict(zips))
    clashing = zips.assign(town=zips.town.cat.rename_categories({"7": "1"}))
    with pytest.raises(featbench.BadInput, match="spells its levels"):
        scored(fit(library, clashing), clashing.astype({"town": int}), Y)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TRAINING.drop(columns="age"), "trained on 'age', which the table lacks"),
        (TRAINING.assign(town=CODES.town), "'town' spells its levels|does not say which"),
        (TRAINING.assign(age="secret"), "'age' holds text|does not say which"),
        (CODES.to_numpy(), "levels or their codes|does not say which"),
        (CODES.to_numpy()[:, 1:], "takes 6 columns and the table has 5"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(library, table, cause):
    with pytest.raises(featbench.BadInput, match=cause) as refusal:
        scored(fit(library), table, Y)
    assert "secret" not in str(refusal.value)


def test_a_booster_without_names_goes_by_position(library):
    model = fit(library, NUMBERS.to_numpy())
    right = rmse(model.predict(NUMBERS.to_numpy()))
    assert scored(native(model), NUMBERS, Y).after == right
    with pytest.raises(featbench.BadInput, match="no names to match them by"):
        scored(model, NUMBERS.assign(extra=1), Y)
    sparse = csr_matrix(NUMBERS.to_numpy())
    assert scored(native(model), sparse, Y).after == rmse(model.predict(sparse))


def test_xgboost_is_refused_where_it_did_not_save_the_levels():
    booster = fit_xgboost().get_booster()
    content = json.loads(booster.save_raw("json"))
    content["learner"]["gradient_booster"]["model"].pop("cats", None)  # as before 3.1
    old = xgboost.XGBRegressor()
    old._Booster = xgboost.Booster(model_file=bytearray(json.dumps(content).encode()))
    for table in AS_READ, AS_READ.astype(dict.fromkeys(CATEGORIES, "category")):
        with pytest.raises(featbench.BadInput, match=r'set_attr\(categories=json.dumps\(\{"town"'):
            scored(old.get_booster(), table, Y[KEPT])
    right = booster.predict(xgboost.DMatrix(TRAINING, enable_categorical=True))[KEPT]
    stated = with_levels_stated(old).get_booster()
    assert scored(stated, AS_READ, Y[KEPT]).after == rmse(right, Y[KEPT])


def test_xgboost_trained_on_an_array_of_codes_needs_no_levels():
    codes = CODES.to_numpy().clip(0)
    matrix = xgboost.DMatrix(codes, Y, feature_types=[*"qqcccq"], enable_categorical=True)
    booster = xgboost.train({"tree_method": "hist", "nthread": 1}, matrix, 5)
    assert scored(booster, codes, Y).after == rmse(booster.predict(matrix))


def test_levels_beyond_ascii_are_right_or_refused(library):
    names = ["Bonn", "Köln", "Genève", "Ulm", "Zürich"]
    towns = TRAINING.assign(town=TRAINING.town.cat.rename_categories(names))
    model, kept = fit(library, towns), (towns.town != "Köln").to_numpy()
    right = rmse(model.predict(towns)[kept], Y[kept])
    assert scored(model, towns.astype({"town": object})[kept], Y[kept]).after == right

    names = ["東京", "大阪", "京都", "札幌", "福岡"]
    towns = TRAINING.assign(town=TRAINING.town.cat.rename_categories(names))
    model = fit(library, towns)
    assert scored(model, towns, Y).after == rmse(model.predict(towns))
    try:
        score = scored(model, towns.astype({"town": object})[kept], Y[kept]).after
    except featbench.BadInput as refusal:
        score = str(refusal)
    assert score == rmse(model.predict(towns)[kept], Y[kept]) or "not ASCII" in score


def test_lightgbm_tells_integers_declared_categorical_from_pandas_categories():
    model = lightgbm.LGBMRegressor(n_estimators=15, **LIGHT)
    model.fit(TRAINING, Y, categorical_feature=["rooms", "town"])
    assert scored(model, AS_READ, Y[KEPT]).after == rmse(model.predict(TRAINING)[KEPT], Y[KEPT])


def test_lightgbm_is_refused_where_either_column_may_be_the_category():
    rooms = pd.Categorical(CODES.rooms, [2, 1, 0], ordered=True)
    table = pd.DataFrame({"rooms": rooms, "grade": CODES.grade})
    model = fit("lightgbm", table)
    with pytest.raises(featbench.BadInput, match="does not say which"):
        scored(model, table.astype(int), Y)
    assert scored(model, table, Y).after == rmse(model.predict(table))


class Doubled(lightgbm.LGBMRegressor):
    def predict(self, X):
        return 2 * super().predict(X.astype(float))


@pytest.mark.parametrize(
    "hold",
    [
        make_pipeline,
        lambda model: make_pipeline(FunctionTransformer(np.abs), model),
        lambda model: GridSearchCV(model, {"num_leaves": [4]}, cv=2),
        TransformedTargetRegressor,
        lambda model: Doubled(**model.get_params()),
    ],
)
def test_a_model_that_holds_a_booster_gets_its_columns_by_name(hold):
    model = hold(lightgbm.LGBMRegressor(n_estimators=5, **LIGHT)).fit(NUMBERS, Y)
    swapped = NUMBERS[NUMBERS.columns[::-1]]
    assert scored(model, swapped, Y, cv="prefit").after == rmse(model.predict(NUMBERS))


@pytest.mark.parametrize("dtype", [TRAINING.town.dtype, "category"])
def test_a_pipelines_codes_never_depend_on_the_batch(dtype):
    table = TRAINING[["floor area", "town"]].astype({"town": object})
    step = FunctionTransformer(lambda X: X.astype({"town": dtype}))
    model = make_pipeline(step, fit_xgboost()).fit(table, Y)
    if isinstance(dtype, str) and not SAVES_LEVELS:
        with pytest.raises(featbench.BadInput, match="by the rows in hand"):
            scored(model, table[KEPT], Y[KEPT])
    else:
        assert scored(model, table[KEPT], Y[KEPT]).after == rmse(
            model.predict(table)[KEPT], Y[KEPT]
        )


def test_a_wrappers_own_settings_are_used_and_named_as_causes():
    gaps = NUMBERS.assign(rooms=NUMBERS.rooms.replace(2, -1))
    old, new = (
        xgboost.XGBRegressor(n_estimators=count, missing=-1, n_jobs=1).fit(gaps, Y)
        for count in (9, 2)
    )
    (change,) = featbench.compare(old, new, gaps, Y, jobs=0)
    assert change.before == rmse(old.predict(gaps))
    assert change.causes.parameters["n_estimators"] == ("9", "2")


@pytest.mark.parametrize(
    ("objective", "y"),
    [
        *((name, TWO) for name in ("binary:logistic", "binary:logitraw", "reg:logistic")),
        *((name, TWO) for name in ("binary", "cross_entropy", "cross_entropy_lambda")),
        *((name, THREE) for name in ("multi:softprob", "multi:softmax")),
        *((name, THREE) for name in ("multiclass", "multiclassova")),
    ],
)
def test_each_objective_with_probabilities_gets_its_log_loss(objective, y):
    booster, margins = train(objective, y, 3 if y is THREE else 1)
    right = expit(margins) if y is TWO or "ova" in objective else softmax(margins, axis=1)
    right = right if y is TWO else right / right.sum(axis=1, keepdims=True)
    change = scored(booster, NUMBERS, np.array([*"abc"])[y])
    assert change.after == pytest.approx(log_loss(y, right), rel=1e-5)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (xgboost.XGBClassifier(objective="binary:logitraw", n_estimators=9, n_jobs=1), TWO),
        (lightgbm.LGBMClassifier(objective="multiclassova", n_estimators=9, **LIGHT), THREE),
        (lightgbm.LGBMClassifier(objective="xentlambda", n_estimators=9, **LIGHT), TWO),
    ],
)
def test_a_classifier_whose_predict_proba_misleads_is_read_by_its_objective(model, y):
    first, second = np.split(np.arange(ROWS), 2)
    model.fit(NUMBERS.iloc[first], y[first])
    raw = "output_margin" if hasattr(model, "get_booster") else "raw_score"
    each = expit(model.predict(NUMBERS.iloc[second], **{raw: True}))
    right = log_loss(y[second], each if y is TWO else each / each.sum(axis=1, keepdims=True))
    as_it_is = scored(model, NUMBERS.iloc[second], y[second])
    fitted_again = scored(model, NUMBERS, y + 1, cv=[(first, second)] * 2)
    assert (as_it_is.after, fitted_again.after) == pytest.approx((right, right), rel=1e-5)


def test_margins_give_labels_and_an_order_but_no_probabilities():
    hinge, margins = train("binary:hinge", TWO)
    assert scored(hinge, NUMBERS, TWO).after == pytest.approx(np.mean((margins > 0) != TWO))
    assert scored(hinge, NUMBERS, TWO, scoring="roc_auc").after == pytest.approx(auc(TWO, margins))

    def objective(y, margins):
        return expit(margins) - y, expit(margins) * expit(-margins)

    own = lightgbm.LGBMClassifier(objective=objective, n_estimators=5, **LIGHT).fit(NUMBERS, TWO)
    wrong = (own.predict(NUMBERS, raw_score=True) > 0) != TWO
    assert scored(own, NUMBERS, TWO).after == pytest.approx(wrong.mean())


@pytest.mark.parametrize("objective", ["reg:logistic", "cross_entropy", "cross_entropy_lambda"])
def test_a_target_of_fractions_is_a_regression(objective):
    booster, margins = train(objective, expit(SIGNAL))
    assert scored(booster, NUMBERS, expit(SIGNAL)).after == rmse(expit(margins), expit(SIGNAL))


@pytest.mark.parametrize("objective", ["count:poisson", "reg:tweedie", "poisson", "tweedie"])
def test_a_regression_is_scored_on_the_targets_scale(objective):
    booster, margins = train(objective, THREE)
    assert scored(booster, NUMBERS, THREE).after == rmse(np.exp(margins), THREE)


@pytest.mark.parametrize("objective", ["rank:pairwise", "lambdarank", logistic, "own in XGBoost"])
def test_scores_on_no_known_scale_need_a_metric(objective):
    if objective == "own in XGBoost":
        booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(NUMBERS, TWO), 5, obj=logistic)
        margins = booster.predict(xgboost.DMatrix(NUMBERS))
    else:
        booster, margins = train(objective, TWO)
    with pytest.raises(featbench.BadInput, match="not known to be on the target's scale"):
        scored(booster, NUMBERS, TWO)
    assert scored(booster, NUMBERS, TWO, scoring=auc).after == pytest.approx(auc(TWO, margins))


@pytest.mark.parametrize("objective", ["multi:softprob", "multi:softmax", "multiclass"])
@pytest.mark.parametrize("first_code", [0, 1])
def test_labels_from_1_suit_a_booster_that_never_predicts_code_0(objective, first_code):
    labels = np.where(np.arange(ROWS) % 100 == 0, 1, TWO + 2)
    signal = pd.DataFrame({"sign": TWO})
    booster, margins = train(objective, labels - 1 + first_code, 3 + first_code, signal)
    predicted = margins.argmax(axis=1) + 1 - first_code
    assert 1 not in predicted
    change = scored(booster, signal, labels, scoring="accuracy")
    assert change.after == pytest.approx(np.mean(predicted == labels))


def test_classes_that_cannot_be_matched_are_refused():
    booster, _ = train("multiclass", THREE, 3)
    with pytest.raises(featbench.BadInput, match="has 3 classes, and the table's target has 2"):
        scored(booster, NUMBERS[THREE < 2], THREE[THREE < 2] + 1)
    with pytest.raises(featbench.BadInput, match="numbers its classes"):
        scored(booster, NUMBERS, 3 - THREE)


def test_a_scorer_can_ask_a_native_classifier_about_other_rows():
    def when_empty(model, X, y):
        return model.predict_proba(X * 0)[0, 1]

    booster, _ = train("binary", TWO)
    right = booster.predict(NUMBERS * 0)[0]
    assert scored(booster, NUMBERS, TWO, scoring=when_empty).after == pytest.approx(right)
