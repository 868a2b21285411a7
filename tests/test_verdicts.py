"""The gate's statistics, on scores that are made up or drawn from a seeded stream."""

from functools import cache

import numpy as np
import pytest
from gate_errors import BASELINE, replayed

from featbench.core.errors import Exit
from featbench.core.result import Key
from featbench.gate import summary
from featbench.gate.judging import judge
from featbench.report.document import as_text
from featbench.store.results import Criteria

SCORES = np.array([0.10, 0.12, 0.09, 0.11, 0.13, 0.10, 0.08, 0.12])
WOBBLE = np.array([1.02, 0.97, 1.01, 0.99, 1.03, 0.98, 1.00, 1.01])
FAINT = WOBBLE**0.01
WILD = np.array([1.0, 2.5, 0.4, 1.8, 0.6, 3.0, 0.3, 1.0])
ON_ONE, ON_HALF = np.eye(8)[3], np.arange(8) % 2


@pytest.fixture
def run(result):
    def make(scores, **fields):
        return [result(score, seed=seed, **fields) for seed, score in enumerate(scores)]

    return make


@pytest.mark.parametrize(
    ("before", "after", "verdict", "status"),
    [
        (SCORES, SCORES[:1], "identical", 0),
        (SCORES, SCORES * WOBBLE, "changed within noise", 0),
        (SCORES, SCORES * WOBBLE * 1.2, "worse", 1),
        (SCORES, SCORES * WOBBLE / 1.2, "better", 0),
        (SCORES, SCORES * FAINT * 1.005, "worse within tolerance", 0),
        (SCORES, SCORES * FAINT * 1.015, "worse", 1),
        (SCORES, SCORES * 1000**ON_HALF, "worse", 1),
        (SCORES, SCORES * 1000**ON_ONE * WOBBLE / 2, "worse", 1),
        (SCORES, SCORES * 2**ON_ONE, "worse", 1),
        (SCORES, SCORES * 1.15**ON_ONE, "worse", 1),
        (SCORES / SCORES * WOBBLE, 0.7 * 3.5**ON_HALF, "worse", 1),
        (SCORES * WILD, SCORES * WILD[::-1], "changed within noise", 0),
        (SCORES * 1e-9, SCORES * 1e-7, "changed within noise", 0),
        (SCORES * 0, SCORES, "worse", 1),
        (SCORES, [*SCORES[:7], None], "broken", 1),
        ([None], SCORES, "fixed", 0),
        (SCORES, [], "not measured", 125),
        (SCORES, SCORES[:1] * 10, "inconclusive", 125),
        ([], SCORES, "new", 125),
        ([], [None], "broken", 1),
        ([None], [None], "identical", 125),
    ],
)
def test_verdict_and_exit_code(run, before, after, verdict, status):
    comparison = judge(run(before), run(after))
    assert [change.verdict for change in comparison.changes] == [verdict]
    assert comparison.exit == status


def test_the_tolerance_can_be_set_for_a_model_and_exact_allows_nothing(run):
    worse, same = (run(SCORES), run(SCORES * FAINT * 1.03)), (run(SCORES), run(SCORES * WOBBLE))
    assert judge(*worse, Criteria(0.05)).exit is Exit.OK
    assert judge(*worse, Criteria(0.05, {"linear": 0.02})).exit is Exit.REGRESSION
    assert judge(*same, Criteria(exact=True)).exit is Exit.REGRESSION
    assert judge(run(SCORES), run(SCORES), Criteria(exact=True)).exit is Exit.OK


def test_a_score_to_maximise_is_worse_when_it_falls(result):
    def run(values):
        fields = {"metric": "roc_auc", "maximise": True, "status": "measured"}
        return [result(None, seed=n, value=v, **fields) for n, v in enumerate(values)]

    assert judge(run(1 - SCORES), run(0.9 * FAINT - SCORES)).changes[0].verdict == "worse"
    assert judge(run(0.9 * FAINT - SCORES), run(1 - SCORES)).changes[0].verdict == "better"
    assert judge(run(1 - SCORES / 9), run(1 - SCORES / 9 - 0.3 * ON_ONE)).exit is Exit.REGRESSION


def test_a_large_rise_that_is_not_sure_is_no_pass(run):
    swing = np.tile([-1, 1], 4)
    after = (SCORES * WILD * np.exp(0.3 + spread * swing) for spread in (0.2, 0.4))
    verdicts = [judge(run(SCORES * WILD), run(scores)).changes[0].verdict for scores in after]
    assert verdicts == ["worse", "inconclusive"]


def test_a_large_move_does_not_pass_among_many_quiet_cases(run):
    def beside_quiet(scores, wobble):
        return run(scores) + [r for n in range(200) for r in run(SCORES * wobble, model=f"m{n}")]

    rise = np.exp(0.4 + 0.2 * np.tile([-1, 1], 4))
    comparison = judge(beside_quiet(SCORES * WILD, 1), beside_quiet(SCORES * WILD * rise, WOBBLE))
    assert [change.model for change in comparison.having("worse", "inconclusive")] == ["linear"]


def test_losing_support_is_a_regression_and_trouble_around_the_model_is_not(run):
    assert judge(run(SCORES), run([None], status="unsupported")).exit is Exit.REGRESSION
    for status in ("skipped", "unavailable", "refused"):
        assert judge(run(SCORES), run([None], status=status)).exit is Exit.NOT_MEASURED
    assert judge(run(SCORES, data="a"), run(SCORES, data="b")).exit is Exit.NOT_MEASURED


@pytest.mark.parametrize(
    ("parameters", "verdict"),
    [({"share": "1"}, "identical"), ({"share": "0.5", "new": "1"}, "broken")],
)
def test_only_a_chosen_setting_excuses_a_model_from_using_its_seed(run, parameters, verdict):
    before = run([0.1], probe="reseed", parameters={"share": "0.5"})
    after = run([None], probe="reseed", status="unsupported", parameters=parameters)
    assert judge(before, after).changes[0].verdict == verdict


def test_single_seed_grid_runs_are_judged_by_their_bands(run):
    before = run([0.1], band=(0.05, 0.2), status="passed")
    inside = judge(before, run([0.15], band=(0.05, 0.2), status="passed"))
    assert (inside.exit, inside.changes[0].verdict) == (Exit.OK, "changed")
    assert judge(before, run([0.3], band=(0.05, 0.2), status="failed")).exit is Exit.REGRESSION


def keys(models, features=4, conditions=("clean", "noise")):
    return [
        Key("gate", f"f{f}", f"m{m}", c, 2000)
        for m in range(models)
        for f in range(features)
        for c in conditions
    ]


def simulated(rng, cases, harm=lambda key: 1, noise=lambda key: 0.1):
    """A whole check, where the data moves a seed's score and so does each random stream."""
    of_data = cache(lambda key, seed: rng.lognormal(-2, 0.15))

    def score(key, seed, stream):
        return (
            of_data(key, seed)
            * rng.lognormal(0, noise(key))
            * (1 if stream == BASELINE else harm(key))
        )

    return replayed(cases, score)


@pytest.mark.parametrize(("models", "runs"), [(1, 500), (5, 400)])
def test_other_random_streams_rarely_alarm(models, runs):
    rng = np.random.default_rng(0)
    assert sum(simulated(rng, keys(models)).exit != 0 for _ in range(runs)) <= 0.05 * runs


@pytest.mark.parametrize(
    ("cases", "runs"), [(keys(1)[:1], 200), (keys(50), 25)], ids=["alone", "beside 399"]
)
def test_one_case_half_as_bad_again_is_caught(cases, runs):
    rng, first = np.random.default_rng(0), cases[0]
    outcomes = (
        simulated(
            rng, cases, lambda key: 1 + (key == first) / 2, lambda key: 0.1 if key == first else 0.2
        )
        for _ in range(runs)
    )
    caught = sum(first in [change.key for change in each.having("worse")] for each in outcomes)
    assert caught >= 0.99 * runs


def test_a_models_cases_are_pooled_even_beside_an_erratic_one(run):
    rng = np.random.default_rng(0)

    def noisy(shift):
        spreads = [8, *[0.1] * 23]
        cases = [{"feature": f"f{i % 4}", "condition": f"c{i // 4}"} for i in range(24)]
        return [
            r
            for case, s in zip(cases, spreads, strict=True)
            for r in run(shift * rng.lognormal(0, s, 8), **case)
        ]

    assert sum(judge(noisy(1), noisy(1.1)).exit is Exit.REGRESSION for _ in range(30)) >= 27


def test_one_condition_is_pooled_apart_from_the_rest(run):
    rng = np.random.default_rng(0)

    def noisy(shift):
        cases = [{"feature": f"f{i % 12}", "condition": f"c{i // 12}"} for i in range(144)]
        return [
            r
            for c in cases
            for r in run(rng.lognormal(0, 0.1, 8) * shift ** (c["condition"] == "c0"), **c)
        ]

    worse = judge(noisy(1), noisy(1.2)).having("worse")
    assert len(worse) > 9
    assert {change.key.condition for change in worse} == {"c0"}


@pytest.mark.parametrize("what", ["fit_seconds", "predict_seconds", "row_seconds"])
def test_each_time_is_judged_apart_and_only_on_request(run, what):
    times = {"fit_seconds": 9, "predict_seconds": 0.1, "row_seconds": 0.0001}
    before, after = run(SCORES, **times), run(SCORES, **times | {what: 3.6 * times[what]})
    assert judge(before, after).exit is Exit.OK
    slow = judge(before, after, Criteria(max_slowdown=2))
    assert slow.exit is Exit.REGRESSION
    assert [timing.after / timing.before for timing in slow.too_slow] == [pytest.approx(3.6)]
    jitter = run(SCORES, **{what: 1e-6}), run(SCORES, **{what: 3e-6})
    assert judge(*jitter, Criteria(max_slowdown=2)).exit is Exit.OK


def test_the_summary_gives_a_models_verdict_metric_cases_and_causes(run):
    def release(version, tol, factor):
        setup = {"versions": {"scikit-learn": version}, "parameters": {"tol": tol}, "sketch": (0,)}
        return [
            result
            for feature in ("ratio", "sqrt")
            for condition, scores in (("clean", SCORES), ("float32", SCORES * factor))
            for result in run(scores, feature=feature, condition=condition, **setup)
        ]

    comparison = judge(release("1.5.2", "0", 1), release("1.6.0", "1", 5 * WOBBLE))
    parts = [" ".join(p.split()) for p in as_text(summary.summary(comparison)).split("\n\n")]
    heading, verdict, metrics, where, _, causes = parts[:6]
    assert heading.startswith("Regression: 2 worse, 2 identical")
    assert verdict.startswith("linear on ratio, sqrt × float32 (2 cases): worse")
    assert "NRMSD 0.105 0.526 +401% (" in metrics
    assert "sqrt-linear-float32 0.105 0.526 +401% (" in where
    assert causes == "- scikit-learn 1.5.2 → 1.6.0 - tol: 0 → 1"
