"""The one engine: its splits, its scores, its intervals and its rule."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import featbench
from featbench.comparison import copies
from featbench.comparison.decide import Limit, decide
from featbench.comparison.effect import Effect, effect_between, effect_over_seeds
from featbench.comparison.resampling import resampler
from featbench.comparison.scores import HeldOut
from featbench.comparison.splits import SplitRule
from featbench.core import losses
from featbench.core.metrics import metrics_of
from featbench.core.predictions import Predictions
from featbench.core.result import Scores
from featbench.data.rows import given_rows


def using(columns, model=None):
    return make_pipeline(FunctionTransformer(lambda X: X[list(columns)]), model or Ridge())


@pytest.fixture
def scores(result):
    def of_errors(errors, units=None):
        """Score one fit whose errors these are."""
        rows = np.arange(len(errors))
        predictions = Predictions(np.zeros(len(rows)), errors, rows=rows)
        fit = result(losses.NRMSD(predictions), folds=1, held_out=predictions)
        return HeldOut([fit], (), None, rows if units is None else units).whole(losses.NRMSD)

    return of_errors


@pytest.mark.parametrize(
    ("effect", "among", "verdict"),
    [
        (Effect(0.03, 0.01, 0.05, 0.002), 1, "worse"),
        (Effect(0.03, 0.01, 0.05, 0.002), 20, "changed within noise"),
        (Effect(0.005, 0.001, 0.009, 0.01), 1, "worse within tolerance"),
        (Effect(-0.03, -0.05, -0.01, 0.002), 1, "better"),
        (Effect(0.03, -0.005, 0.065, 0.04), 1, "changed within noise"),
        (Effect(0.03, -0.03, 0.09, 0.16), 1, "inconclusive"),
        (Effect(0.03, -0.03, 0.09, 0.16), 20, "changed within noise"),
        (Effect(0.005, -0.1, 0.11, 0.46), 1, "changed within noise"),
        (Effect(0.35, -0.06, 0.93, 0.05), 1_000, "inconclusive"),
    ],
)
def test_the_rule(effect, among, verdict):
    assert decide(effect, Limit(0.01, large=0.07), among) == verdict


def test_independent_seeds_get_scipys_t_test():
    harms = np.random.default_rng(0).normal(0.02, 0.05, 8)
    ours, theirs = effect_over_seeds(harms), stats.ttest_1samp(harms, 0)
    assert 2 * ours.p_value == pytest.approx(theirs.pvalue)
    assert np.log1p([ours.low, ours.high]) == pytest.approx(tuple(theirs.confidence_interval()))


@pytest.mark.parametrize("factor", [0.2, 1, 3])
def test_the_interval_holds_the_truth_and_is_no_wider_than_it_need_be(scores, factor):
    rng, effects = np.random.default_rng(0), []
    for _ in range(400):
        shared, old, new = rng.normal(size=(3, 500))
        effects.append(effect_between(scores(shared + old), scores(factor * (shared + new))))
    assert 0.92 <= np.mean([e.low <= factor - 1 <= e.high for e in effects]) <= 0.98


def test_rows_of_one_unit_count_as_one(scores):
    rng, units = np.random.default_rng(0), np.repeat(np.arange(40), 25)
    pairs = (
        [scores(errors[units], units) for errors in rng.normal(size=(2, 40))] for _ in range(400)
    )
    assert np.mean([decide(effect_between(*pair), Limit()) == "worse" for pair in pairs]) <= 0.04


def test_a_gain_that_rests_on_one_row_is_not_sure(scores):
    errors = np.r_[30, np.full(79, 1e-4)]
    effect = effect_between(scores(errors), scores(errors / 30))
    assert (effect.change < -0.9, effect.high > 0) == (True, True)
    assert decide(effect, Limit()) == "changed within noise"


def test_folds_that_disagree_widen_the_interval():
    def side(*by_fold):
        return Scores(np.mean(by_fold), False, 100, np.zeros(20, "<f4").tobytes(), (by_fold,), 5)

    old, steady, lucky = side(1, 1, 1, 1, 1), side(*[1.1] * 5), side(0.8, 1.4, 1.3, 0.9, 1.1)
    assert effect_between(old, steady).low > 0 > effect_between(old, lucky).low


def test_more_passes_over_the_same_rows_are_no_more_evidence():
    def effect(passes):
        new = (1.0, 1.2, 1.1, 0.9, 1.3) * passes
        return effect_between(*(Scores(0, by_fit=(f,), folds=5) for f in ((1.0,) * len(new), new)))

    assert effect(3).low == pytest.approx(effect(1).low, abs=0.02)


@pytest.mark.parametrize("weighted", [False, True])
def test_quick_scores_are_scikit_learns(weighted):
    rng = np.random.default_rng(0)
    y, chance = rng.integers(2, size=300), rng.uniform(0.05, 0.95, 300).round(1).clip(0.1, 0.9)
    weights = rng.random(300) if weighted else None
    predictions = Predictions(
        y, y, weights, classes=np.arange(2), probabilities=np.column_stack([1 - chance, chance])
    )
    for ours, theirs in (
        (metrics_of("roc_auc")[0], metrics.roc_auc_score),
        (losses.LOG_LOSS, metrics.log_loss),
    ):
        scored = resampler(ours, predictions, None)
        rests = np.arange(300), np.arange(100, 300), np.arange(100)
        found = scored.score(rests[0]), *scored.scores_without(rests[0], np.array([0, 100, 300]))
        expected = [
            theirs(y[rows], chance[rows], sample_weight=weights[rows] if weighted else None)
            for rows in rests
        ]
        assert found == pytest.approx(expected)


class LineThrough:
    """Least squares on one column of an array, without scikit-learn's checks of 4,000 inputs."""

    def __init__(self, column):
        self.column = column

    def fit(self, X, y):
        self.line = np.polyfit(X[:, self.column], y, 1)

    def predict(self, X):
        return np.polyval(self.line, X[:, self.column])


def test_equally_good_models_are_rarely_called_worse():
    """One uses a and the other b. Fifteen folds of 300 rows are not fifteen pieces of evidence."""
    verdicts = []
    for seed in range(100):
        a, b, noise = np.random.default_rng(seed).normal(size=(3, 300))
        table = np.column_stack([a, b])
        verdicts += featbench.compare(LineThrough(0), LineThrough(1), table, a + b + noise, jobs=0)
    assert sum(change.verdict == "worse" for change in verdicts) <= 5


def test_compare_and_gain_give_one_answer():
    answers = set()
    for seed, slope in enumerate(np.linspace(0, 0.4, 12)):
        a, b, noise = np.random.default_rng(seed).normal(size=(3, 400))
        table, y = pd.DataFrame({"a": a, "b": b}), a + slope * a * b + noise
        wider = make_pipeline(FunctionTransformer(lambda X: X.assign(ab=X.a * X.b)), Ridge())
        (change,) = featbench.compare(Ridge(), wider, table, y, jobs=0)
        row = featbench.gain(Ridge(), table, y, ["a * b"], jobs=0).rows[0]
        assert (row.change, row.low, row.high) == pytest.approx(
            (change.change, change.low, change.high)
        )
        answers.add((change.verdict == "better", row.verdict == "build it"))
    assert answers == {(True, True), (False, False)}


@pytest.mark.parametrize("cv", [None, 5])
def test_no_job_shuffles_dates_unasked(cv):
    days = np.arange(600)
    table = pd.DataFrame({"date": np.datetime64("2020-01-01") + days, "noise": np.sin(days**2)})
    walk = np.random.default_rng(0).normal(size=600).cumsum()
    model = make_pipeline(
        FunctionTransformer(lambda X: X.drop(columns="date")), DecisionTreeRegressor(max_depth=5)
    )
    with pytest.raises(featbench.BadInput, match="has dates in date"):
        featbench.compare(model, model, table, walk, cv=cv)
    with pytest.raises(featbench.BadInput, match="has dates in date"):
        featbench.gain(model, table, walk, {"day": lambda X: X.date.astype("int64")}, cv=cv)
    rule = featbench.FeatureSearch(model, cv=cv)._split_rule(table, None, 0)
    train, test = given_rows("search", table, walk, rule).splitter().holdouts.parts[0]
    assert train.max() < test.min()


def test_a_model_cannot_win_by_remembering_copies_of_a_row():
    noise = np.repeat(np.random.default_rng(0).normal(size=(200, 4)), 5, axis=0)
    (change,) = featbench.compare(
        Ridge(), RandomForestRegressor(10), noise[:, 1:], noise[:, 0], jobs=0
    )
    assert change.change > 0
    train, test = given_rows("", noise, noise[:, 0], SplitRule()).splitter().holdouts.parts[0]
    assert set(train // 5).isdisjoint(test // 5)


def test_rows_that_match_by_chance_are_not_copies():
    answers = np.random.default_rng(0).integers(2, size=(500, 4))
    assert (copies.originals(answers[:, 1:], answers[:, 0]) == np.arange(500)).all()
    assert featbench.compare(
        LogisticRegression(), LogisticRegression(), answers, answers[:, 0], jobs=0
    )


def test_losing_a_column_cannot_change_a_baselines_folds(project):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300).round(2)})
    table["y"] = (2 * table.a + rng.normal(size=300)).round()
    pd.concat([table, table[:20]]).to_csv(project.path / "t.csv", index=False)
    for drop, step in (("", project.record), ('"a"', project.check)):
        project.settings(f'tables.t = {{ file = "t.csv", target = "y", drop = [{drop}] }}')
        outcome = step(models={"m": Ridge()}, tables="t", jobs=0)
        assert "keep copies of a row together" in " ".join(repr(outcome).split())
    assert outcome[0].verdict == "worse"


def test_huge_errors_on_a_few_rows_are_sure(scores):
    errors = np.random.default_rng(0).normal(size=2_000)
    effect = effect_between(scores(errors), scores(np.r_[1e4, 1e4, errors[2:]]))
    assert decide(effect, Limit(0.01, 0.07)) == "worse"


@pytest.mark.parametrize("jobs", [0, 1])
def test_both_models_get_the_same_folds_from_a_cv_that_cannot_repeat_itself(jobs):
    X = np.random.default_rng(0).normal(size=(200, 2))
    for cv in (KFold(shuffle=True), ShuffleSplit(4), KFold().split(X)):
        verdicts = featbench.compare(Ridge(), Ridge(1e3), X, X.sum(axis=1), cv=cv, jobs=jobs)
        assert verdicts[0].verdict == "worse"
