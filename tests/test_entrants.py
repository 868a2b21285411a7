"""Models that join the paper's grid, and their bands."""

import re
import shlex

import pytest

from featbench import jobs
from featbench.core.errors import BadInput
from featbench.core.scope import Scope
from featbench.models.paper import PAPER_MODELS
from featbench.paper import band_rule, calibration, grid
from featbench.paper.paths import EXPECTATIONS
from featbench.request import Request

OWN_BANDS = "featbench-expectations.toml"


def selected(project, **options):
    check = grid.band_check(Scope.of(folder=project.path, **options), None, 1)
    return {key.model for key in check.cases if check.scope.selects(key)}


def test_a_model_joins_the_papers_only_when_it_is_named_or_has_bands(project):
    project.add_models("", line="Line")
    assert selected(project) == {*PAPER_MODELS}
    assert selected(project, models="line") == {*PAPER_MODELS, "line"}
    assert selected(project, models="svr,lightgbm") == {"svr", "lightgbm"}
    assert selected(project, models=["svr", "linear=acme:Line"]) == {"svr", "linear"}
    assert "hist_gbm" in selected(project, k="hist_gbm and not linear")
    project.write(OWN_BANDS, 'format = 1\n[protocol]\nline = "p"\ngone = "p"\n')
    assert selected(project) == {*PAPER_MODELS, "line"}
    assert selected(project, models="svr") == {"svr"}


def test_it_is_shown_without_bands_and_held_to_them_once_it_is_calibrated(project):
    line, features = "--featbench-model=line=acme:Line", "--featbench-feature=sqrt,difference"
    output = project.grid(line, "--featbench-model=xgboost", features, "--featbench-json=run.json")
    assert "2 passed, 2 skipped" in output
    assert re.search(r"feature +xgboost +line\n", output)
    cases = project.json("run.json")["cases"]
    assert {(case["model"], case["status"]) for case in cases} == {
        ("xgboost", "passed"),
        ("line", "measured"),
    }
    assert len({(case["feature"], case["data"]) for case in cases}) == 2  # the same rows

    shipped = EXPECTATIONS.read_text()
    calibrate = shlex.split(re.search(r"featbench (calibrate .*)", output)[1])
    assert "Wrote 2 bands" in project.featbench(*calibrate, "--feature=sqrt,difference")
    assert "[sqrt.line]" in project.text(OWN_BANDS)
    assert EXPECTATIONS.read_text() == shipped
    assert "2 passed" in project.grid(line, features, "-k", "line")
    output = project.grid(line, features, "-k", "line", exits=1, KNOB="0.1")
    assert "2 failed" in output
    assert "--featbench-model line=acme:Line" in output


def test_calibration_takes_every_model_that_is_named_or_added(project):
    request = Request("calibrate", folder=project.path, model=["line=acme:Line", "linear"])
    keys = request.scope.selected(jobs.job_for(request).keys)
    assert {key.model for key in keys} == {"line", "linear"}


def test_the_band_of_an_exact_model_holds_any_rounding_error():
    exact = [1e-16 * (1 + seed) for seed in range(8)]
    bands = band_rule.derive({("sqrt", "m"): exact, ("rational_diff", "m"): exact}, {})
    for band in bands.values():
        assert (0 in band, 1e-7 in band, 1e-4 in band) == (True, True, False)


def test_what_cannot_join_is_refused(project):
    project.settings('models.live = { saved = "live.joblib", tables = ["ratio"] }')
    for models, message in (("live", "is a saved model"), ("svr=acme:Line", "one of the paper's")):
        with pytest.raises(BadInput, match=message):
            selected(project, models=models)
    with pytest.raises(BadInput, match="different files"):
        calibration.paths(Scope.of(folder=project.path, models="svr,linear"), None)
    tree = "--featbench-model=tree=sklearn.tree:DecisionTreeClassifier"
    assert "tree is not a regressor" in project.grid(tree, "-k", "tree and sqrt", exits=4)
