"""`pytest benchmarks/` as users run it."""

import re
from xml.etree import ElementTree

import pytest

from featbench.paper.paths import EXPECTATIONS

CHEAP = "--featbench-feature=sqrt,square", "--featbench-model=xgboost"


@pytest.fixture
def narrow_bands(project):
    """Writes bands.toml, with a band that sqrt-xgboost misses, and gives the option to use it."""
    text = re.sub(r"(\[sqrt.xgboost]\nband = ).*", r"\1[0.5, 0.6]", EXPECTATIONS.read_text())
    return f"--featbench-expectations={project.write('bands.toml', text)}"


def test_a_run_reports_scores_and_true_fit_times(project):
    outputs = "--featbench-json=run.json", "--benchmark-json=bench.json", "--junitxml=junit.xml"
    output = project.grid(*CHEAP, *outputs)
    run = project.json("run.json")
    assert (run["format"], run["complete"]) == (3, True)
    assert "xgboost" in run["environment"]["versions"]
    assert [(c["feature"], c["condition"], c["seed"], c["status"]) for c in run["cases"]] == [
        ("sqrt", "clean", 0, "passed"),
        ("square", "clean", 0, "passed"),
    ]
    times = [case["fit_seconds"] for case in run["cases"]]
    assert [b["stats"]["mean"] for b in project.json("bench.json")["benchmarks"]] == times
    junit = ElementTree.parse(project.path / "junit.xml").findall(".//testcase")
    assert all(float(t.get("time")) >= s - 1e-3 for t, s in zip(junit, times, strict=True))
    assert re.search(r"feature +xgboost\nsqrt +0\.\d+\nsquare +0\.\d+", output)


def test_a_failure_says_how_to_rerun_it_and_lf_reruns_only_it(project, narrow_bands):
    output = project.grid(*CHEAP, narrow_bands, "--featbench-seed=7", exits=1)
    assert "below its band [0.5, 0.6] [sqrt-xgboost-clean]" in output
    assert re.search(r"paper: .*\nseed: +7\nversions: .*xgboost \d", output)
    rerun = re.search(r"rerun: +featbench (.*)", output)[1].split()
    assert "1 failed" in project.featbench(*rerun, exits=1)
    project.grid(*CHEAP, narrow_bands, "--lf", "--featbench-json=run.json", exits=1)
    assert [case["feature"] for case in project.json("run.json")["cases"]] == ["sqrt"]


def test_x_stops_and_marks_the_results_incomplete(project, narrow_bands):
    assert "passed" not in project.grid(*CHEAP, narrow_bands, "-x", "--featbench-json=r", exits=1)
    assert project.json("r")["complete"] is False


def test_scores_do_not_depend_on_workers_order_or_selection(project):
    selection = "--featbench-model=neural,forest", "--featbench-feature=sqrt,square"
    project.grid(*selection, "--featbench-jobs=2", "--featbench-json=pool.json")
    project.grid(*selection, "-n", "2", "--featbench-json=xdist.json")
    project.grid(*selection, "-k", "square", "--featbench-jobs=1", "--featbench-json=one.json")
    assert project.scores("pool.json") == project.scores("xdist.json")
    assert project.scores("one.json").items() < project.scores("pool.json").items()


def test_k_svr_selects_only_svr_work(project):
    ids = re.findall(r"::(.*)", project.grid("-k", "svr", "--collect-only", "-q"))
    assert len(ids) == 21
    assert all("-svr-" in name for name in ids[:20])
    assert ids[20].startswith("test_svr_finds")
    assert "test_svr_finds" not in project.grid("-k", "svr and not sqrt", "--collect-only", "-q")


def shadow(project, source):
    """Return an environment in which importing XGBoost or TensorFlow runs `source` instead."""
    for name in ("xgboost", "tensorflow"):
        project.write(f"shadow/{name}.py", source)
    return {"PYTHONPATH": str(project.path / "shadow")}


def test_svr_imports_neither_tensorflow_nor_xgboost(project):
    project.grid("-k", "svr and difference", **shadow(project, "import os; os._exit(9)"))


def test_a_missing_framework_skips_but_a_run_of_skips_fails(project):
    absent = shadow(project, "raise ModuleNotFoundError('absent', name=__name__)")
    output = project.grid(*CHEAP, exits=1, **absent)
    assert "2 skipped" in output
    assert "pip install xgboost" in output
    some = "-k", "difference and (svr or xgboost)"
    assert "1 passed, 1 skipped" in project.grid(*some, **absent)
    assert "not installed" in project.grid(*some, "--featbench-require", exits=4, **absent)


def test_a_broken_framework_fails(project):
    assert "2 failed" in project.grid(*CHEAP, exits=1, **shadow(project, "import its_dependency"))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--featbench-model=sv", "no model named 'sv'; available: forest, gbm, hist_gbm, keras,"),
        ("--featbench-feature=ration", "no feature named 'ration'; available: counts,"),
        ("--featbench-rows=500", "bands hold for its own protocol alone"),
        ("--featbench-expectations=acme.py", "acme.py: is not valid TOML"),
        ("--featbench-json=no/such/folder.json", "cannot write"),
        ("--featbench-repeats=999", "should be from 1 to 100"),
    ],
)
def test_bad_usage_is_refused_before_training(project, option, message):
    output = project.grid(option, exits=4)
    assert message in output
    assert "Traceback" not in output


def test_bad_usage_is_a_plain_message_under_xdist(project):
    output = project.grid("-n", "2", "--featbench-model=sv", exits=2)
    assert "no model named 'sv'" in output
    assert "INTERNALERROR" not in output


def test_bands_are_needed_only_for_the_selected_cells(project):
    protocol = EXPECTATIONS.read_text().partition("\n[counts")[0]
    project.write("one.toml", protocol + "\n[sqrt.xgboost]\nband = [0.001, 0.1]\n")
    bands = "--featbench-expectations=one.toml"
    assert "1 passed" in project.grid("-k", "sqrt and xgboost", bands)
    assert "square.xgboost: the band is missing" in project.grid(*CHEAP, bands, exits=4)


def test_other_tests_keep_their_environment_under_xdist(project):
    other = """
    def test_other():
        import os
        assert "CUDA_VISIBLE_DEVICES" not in os.environ
        assert os.environ["OMP_NUM_THREADS"] == "3"
    """
    project.write("test_mine.py", OWN_TESTS + other)
    selection = "-k", "(twice and line) or other"
    assert "2 passed" in project.pytest("-n", "1", *selection, OMP_NUM_THREADS="3")


def test_an_unrelated_run_is_untouched(project):
    project.write(
        "test_plain.py",
        """
        import sys
        def test_light():
            assert "numpy" not in sys.modules
            assert len([name for name in sys.modules if name.startswith("featbench")]) <= 4
        """,
    )
    output = project.pytest("-q", "-W", "error")
    assert "featbench" not in output


OWN_TESTS = """
    import featbench
    from featbench.generators import Feature, uniform
    from acme import Line

    class Raises:
        def fit(self, X, y):
            local_clue = 41
            raise RuntimeError("no good")
        def predict(self, X): ...

    @featbench.parametrize(
        {"line": Line(), "raises": Raises},
        bands={"twice": (0, 1e-6), "square": {"line": (0, 0.01), "raises": (0, 1)}},
        features={"twice": Feature("2x", uniform((0, 1)), lambda x: 2 * x)},
    )
    def test_mine(trial):
        assert trial.check().nrmsd < 1e-6
"""


def test_users_parametrise_their_own_estimators(project):
    project.write("test_mine.py", OWN_TESTS)
    output = project.pytest("--import-mode=importlib", exits=1)
    assert "3 failed, 1 passed" in output
    assert "above its band [0, 0.01] [square-line-clean]" in output
    assert 'raise RuntimeError("no good")' in output


def test_a_test_that_forgets_to_check_is_checked_anyway(project):
    project.write("test_mine.py", OWN_TESTS.replace("assert trial.check().nrmsd < 1e-6", "pass"))
    assert "3 failed, 1 passed" in project.pytest(exits=1)


def test_pdb_opens_inside_the_failing_model(project):
    project.write("test_mine.py", OWN_TESTS)
    with project.start("pytest", "--pdb", "-k", "twice and raises") as run:
        assert "42" in run.communicate("p local_clue + 1\nq\n", timeout=120)[0].split()


def test_calibration_touches_only_what_ran(project, narrow_bands):
    before = (project.path / "bands.toml").read_text()
    calibrate = "calibrate", "--expectations=bands.toml"
    assert "at least 8 seeds" in project.featbench(*calibrate, "--seeds=7", exits=2)
    project.featbench(*calibrate, "-k", "sqrt and xgboost")
    after = (project.path / "bands.toml").read_text()
    assert [line for line in before.splitlines() if line not in after] == ["band = [0.5, 0.6]"]
    assert len(project.json("bands.scores.json")["cases"]) >= 8
    project.grid(*CHEAP, narrow_bands)
