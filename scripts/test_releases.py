"""Reported changes in real releases get their right verdicts. Run it with `tox -e replay`."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from featbench.gate.judging import judge
from featbench.store import results

OWN = """
import numpy as np, pandas as pd
from sklearn import compose, decomposition, ensemble, linear_model, preprocessing
from sklearn.pipeline import make_pipeline

def table():
    rng = np.random.RandomState(0)
    X = pd.DataFrame(rng.normal(size=(3000, 8)) * np.arange(8, 0, -1)).add_prefix("x")
    X["shop"] = rng.randint(30, size=3000)
    return X, (X.x0 / 4 + np.sin(X.shop) + rng.logistic(size=3000) > 0).astype(int)

def shops(remainder):
    one_hot = preprocessing.OneHotEncoder(), ["shop"]
    return compose.make_column_transformer(one_hot, remainder=remainder)

def trees(): return ensemble.ExtraTreesClassifier(30, max_depth=6)
def passing(): return make_pipeline(shops("passthrough"), linear_model.LogisticRegression())
def unpenalised(): return make_pipeline(shops("drop"), linear_model.LogisticRegression(C=1e4))
def pca(): return decomposition.PCA(6, svd_solver="full")
def voting(): return ensemble.VotingRegressor([("a", linear_model.Ridge())])
def boosted(): return __import__("xgboost").XGBClassifier(n_estimators=12, max_depth=3)
"""
SETTINGS = """
[tool.featbench]
tables.own = "own:table"
models.mine = {{ {}, tables = ["{}"] }}
"""
SKLEARN, XGBOOST, CPU = "scikit-learn=={}", "xgboost=={} setuptools==75.8.0", "xgboost-cpu=={}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs Python with some releases ahead of the installed ones."""

    @functools.cache
    def place(pin):
        folder = tmp_path_factory.mktemp("release") / "site-packages"
        install = "pip", "install", "-q", "--no-deps", f"--python={sys.executable}"
        subprocess.run([find_uv_bin(), *install, f"--target={folder}", pin], check=True)
        return str(folder)

    def python(pins, *arguments):
        path = os.pathsep.join(map(place, pins.split()))
        return subprocess.run(
            [sys.executable, *arguments], env=os.environ | {"PYTHONPATH": path}
        ).returncode

    return python


def checked(run, pins, old, new, case, *options):
    """The case's change, and the exit code, when all of its model's cases are checked."""
    model = case.split("-")[1]
    assert run(pins.format(old), "-m", "featbench", "record", "base.json", f"--model={model}") == 0
    code = run(
        pins.format(new), "-m", "featbench", "check", "base.json", "--json=now.json", *options
    )
    now = results.read(Path("now.json"))
    changes = judge(now.before, now.cases, now.criteria).changes
    return next(change for change in changes if change.key.id == case), code


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("pins", "old", "new", "case", "verdict"),
    [
        (XGBOOST, "1.7.6", "2.0.3", "logarithm-xgboost-clean", "worse"),
        (CPU, "2.1.4", "3.0.0", "product_ratio_published-xgboost_squaredlog-clean", "worse"),
        (CPU, "3.0.0", "3.0.5", "product_ratio_published-xgboost_squaredlog-clean", "better"),
        (XGBOOST, "2.0.3", "2.1.1", "distance-xgboost_bynode-clean-reseed", "broken"),
        (SKLEARN, "1.5.2", "1.6.0", "summation-linear-float32", "worse"),
        (SKLEARN, "1.4.2", "1.4.0", "distance-forest-missing", "worse"),
        (
            f"{SKLEARN} xgboost-cpu==2.1.3",
            "1.5.2",
            "1.6.0",
            "binary-xgboost_search-clean",
            "broken",
        ),
        (SKLEARN, "1.2.2", "1.3.0", "multiclass-neighbours-clean", "broken"),
        ("scipy=={} scikit-learn==1.3.0", "1.10.1", "1.11.0", "sparse-lasso-clean", "broken"),
        (CPU, "3.0.5", "3.2.0", "categories-xgboost_categories-clean", "broken"),
    ],
)
def test_a_preset_catches_it(run, pins, old, new, case, verdict):
    change, code = checked(run, pins, old, new, case)
    assert (change.verdict, (old, new) in change.causes.versions.values()) == (verdict, True)
    assert code == 1 or verdict == "better"


@pytest.mark.parametrize(
    ("pins", "old", "new", "factory", "saved", "options", "verdicts", "code"),
    [
        (SKLEARN, "1.3.2", "1.4.0", "trees", True, [], ["broken"], 1),
        (SKLEARN, "1.6.1", "1.7.2", "passing", True, [], ["broken"], 1),
        (f"{XGBOOST} pandas==1.5.3", "1.4.2", "1.5.0", "boosted", True, [], ["broken"], 1),
        (XGBOOST, "1.7.6", "2.1.1", "boosted", False, ["--max-slowdown=1.5"], None, 1),
        (SKLEARN, "1.4.1.post1", "1.5.0", "pca", False, [], ["changed"], 0),
        (SKLEARN, "1.4.1.post1", "1.5.0", "pca", False, ["--exact"], ["changed"], 1),
        (
            SKLEARN,
            "1.3.2",
            "1.4.0",
            "unpenalised",
            False,
            [],
            ["changed within noise", "worse within tolerance", "better"],
            0,
        ),
        (SKLEARN, "1.4.0", "1.7.2", "voting", False, [], ["identical"], 0),
    ],
)
def test_a_users_model_gets_its_verdict(
    run, tmp_path, capfd, pins, old, new, factory, saved, options, verdicts, code
):
    table, condition = ("distance", "weights") if factory == "voting" else ("own", "clean")
    (tmp_path / "own.py").write_text(OWN)
    entry = 'saved = "model.joblib"' if saved else f'make = "own:{factory}"'
    (tmp_path / "pyproject.toml").write_text(SETTINGS.format(entry, table))
    if saved:
        script = (
            f"import joblib, own; joblib.dump(own.{factory}().fit(*own.table()), 'model.joblib')"
        )
        assert run(pins.format(old), "-c", script) == 0
    change, exited = checked(run, pins, old, new, f"{table}-mine-{condition}", *options)
    assert exited == code
    assert change.verdict in verdicts if verdicts else "too slow, one row" in capfd.readouterr().out


def test_scan_bisects_to_the_first_bad_release(run, capfd):
    assert run("", "-m", "featbench", "record", "base.json", "--model=linear") == 0
    assert run("scikit-learn==1.7.2 scipy==1.13.1", "-m", "featbench", "scan", "base.json") == 1
    assert "scikit-learn 1.6.0 is the first bad release" in capfd.readouterr().out
