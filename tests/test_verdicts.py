import numpy as np
import pytest
from scipy import stats

from featbench import BadInput
from featbench.judge.comparison import Exit, compare
from featbench.judge.paired import estimate
from featbench.report import changes
from featbench.report.document import as_text


@pytest.fixture
def run(result):
    def make(scores, **fields):
        return [result(score, seed=seed, **fields) for seed, score in enumerate(scores)]

    return make


SCORES = np.array([0.10, 0.12, 0.09, 0.11, 0.13, 0.10, 0.08, 0.12])
WOBBLE = np.array([1.02, 0.97, 1.01, 0.99, 1.03, 0.98, 1.00, 1.01])


def test_the_estimate_is_scipys_paired_t_test():
    ours, theirs = (
        estimate(list(SCORES * WOBBLE - SCORES)),
        stats.ttest_rel(SCORES * WOBBLE, SCORES),
    )
    assert ours.p == pytest.approx(theirs.pvalue)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()))


@pytest.mark.parametrize(
    ("before", "after", "verdict", "status"),
    [
        (SCORES, SCORES[:1], "identical", 0),
        (SCORES, SCORES * WOBBLE, "changed within noise", 0),
        (SCORES, SCORES * WOBBLE * 1.2, "worse", 1),
        (SCORES, SCORES * WOBBLE / 1.2, "better", 0),
        (SCORES * 1e-9, SCORES * 1e-7, "changed within noise", 0),
        (SCORES * 0, SCORES, "worse", 1),
        (SCORES, [*SCORES[:7], None], "broken", 1),
        ([None], SCORES, "fixed", 0),
        (SCORES, [], "not measured", 125),
        (SCORES, SCORES[:1] * 10, "not measured", 125),
        ([], SCORES, "new", 125),
        ([], [None], "broken", 1),
        ([None], [None], "identical", 125),
    ],
)
def test_verdict_and_exit_code(run, before, after, verdict, status):
    comparison = compare(run(before), run(after))
    assert ([change.verdict for change in comparison.changes], comparison.exit) == (
        [verdict],
        status,
    )


def test_losing_support_is_a_regression_and_a_missing_framework_never_passes(run):
    assert compare(run(SCORES), run([None], status="unsupported")).exit is Exit.REGRESSION
    assert compare(run(SCORES), run([None], status="skipped")).exit is Exit.NOT_MEASURED


def test_single_seed_grid_runs_are_judged_by_their_bands(run):
    before = run([0.1], band=(0.05, 0.2), status="passed")
    assert compare(before, run([0.15], band=(0.05, 0.2), status="passed")).exit is Exit.OK
    assert compare(before, run([0.3], band=(0.05, 0.2), status="failed")).exit is Exit.REGRESSION


def test_other_data_is_refused(run):
    with pytest.raises(BadInput, match="other data"):
        compare(run(SCORES, data="a"), run(SCORES, data="b"))


def test_pooling_finds_what_no_single_case_shows_and_noise_rarely_alarms(run):
    rng = np.random.default_rng(0)

    def noisy(shift):
        cases = [{"feature": f"f{i % 4}", "condition": f"c{i // 4}"} for i in range(24)]
        return [r for case in cases for r in run(shift * rng.lognormal(-2, 0.1, 8), **case)]

    assert sum(compare(noisy(1), noisy(1.1)).exit is Exit.REGRESSION for _ in range(30)) >= 27
    assert sum(compare(noisy(1), noisy(1)).exit is Exit.REGRESSION for _ in range(200)) <= 10


def test_time_gates_only_on_request(run):
    before, after = run(SCORES), run(SCORES, fit_seconds=0.3)
    assert compare(before, after).exit is Exit.OK
    slow = compare(before, after, max_slowdown=2)
    assert slow.exit is Exit.REGRESSION
    assert "Regression: linear too slow" in as_text(changes.summary(slow))
    jitter = run(SCORES, fit_seconds=0.001), run(SCORES, fit_seconds=0.003)
    assert compare(*jitter, max_slowdown=2).exit is Exit.OK


def test_only_versions_that_moved_are_named(run):
    def release(feature, version):
        return run(SCORES, feature=feature, versions={"scikit-learn": version})

    before = release("ratio", "1.5") + release("sqrt", "1.6")
    after = release("ratio", "1.6") + release("sqrt", "1.6")
    assert compare(before, after).versions == {"scikit-learn": ("1.5", "1.6")}


def test_the_summary_leads_with_the_cause_and_groups_the_failures(run):
    def release(version, tol, factor):
        setup = {"versions": {"scikit-learn": version}, "parameters": {"tol": tol}}
        return [
            result
            for feature in ("ratio", "sqrt")
            for condition, scores in (("clean", SCORES), ("float32", SCORES * factor))
            for result in run(scores, feature=feature, condition=condition, **setup)
        ]

    comparison = compare(release("1.5.2", "0", 1), release("1.6.0", "1", 5 * WOBBLE))
    text = as_text(changes.summary(comparison, changes.next_commands(comparison, "b.json", [])))
    expected = [
        "Regression: 2 worse, 2 identical",
        "scikit-learn 1.5.2 → 1.6.0",
        "tol: 0 → 1 in linear",
        "worse: all 2 are linear × float32",
        "featbench scan scikit-learn 1.5.2 1.6.0",
        "featbench accept b.json",
    ]
    assert sorted(expected, key=text.index) == expected
