"""record, check, accept and compare, as real processes in a user's folder."""

import re
import shlex

import pytest

SMALL = "--model=line", "--feature=distance,logarithm", "--rows=200"


@pytest.fixture
def recorded(project):
    project.add_models("", line="Line")
    assert "Recorded 20 cases" in project.featbench("record", "base.json", *SMALL)
    return project


def test_an_unchanged_stack_is_identical(recorded):
    assert "No regression: 20 identical" in recorded.featbench("check", "base.json", "--json=now")
    assert {case["seed"] for case in recorded.json("now")["cases"]} == set(range(8))
    assert "20 identical" in recorded.featbench("compare", "base.json", "now")
    statuses = {(c["condition"], c["status"]) for c in recorded.json("base.json")["cases"]}
    assert ("missing", "unsupported") in statuses


def test_a_regression_fails_until_it_is_accepted_case_by_case(recorded):
    output = recorded.featbench("check", "base.json", "--markdown=out.md", exits=1, KNOB="0.5")
    assert "shrink: 0.0 → 0.5" in output
    assert "Regression" in (recorded.path / "out.md").read_text(encoding="utf-8")
    before = recorded.json("base.json")["cases"]
    assert "needs a reason" in recorded.featbench("accept", "base.json", exits=2)
    recorded.featbench(
        "accept", "base.json", "-k", "distance", "--reason", "on purpose", KNOB="0.5"
    )
    after = recorded.json("base.json")["cases"]
    assert [c for c in after if "accepted" not in c] == [
        c for c in before if c["feature"] != "distance"
    ]
    assert {c.get("accepted") for c in after if c["feature"] == "distance"} == {"on purpose"}
    recorded.featbench("check", "base.json", "-k", "distance", KNOB="0.5")
    output = recorded.featbench("check", "base.json", "-k", "logarithm", exits=1, KNOB="0.5")
    assert "featbench accept base.json --model=line -k logarithm --reason" in output
    recorded.featbench("record", "base.json", *SMALL, KNOB="0.5")
    reasons = {(c["feature"], c.get("accepted")) for c in recorded.json("base.json")["cases"]}
    assert reasons == {("distance", "on purpose"), ("logarithm", None)}


def test_the_gate_runs_as_ordinary_tests_beside_the_users_own(recorded):
    recorded.write("test_own.py", "def test_own(): assert True")
    assert "21 passed" in recorded.pytest("--featbench-baseline=base.json")
    output = recorded.pytest("--featbench-baseline=base.json", "-n", "2", exits=1, KNOB="0.5")
    assert "test_gate[distance-line-clean]" in output
    for hiding in (["-k", "test_own"], ["-o", "python_functions=test_o"]):
        assert "ran no case" in recorded.pytest(
            "--featbench-baseline=base.json", *hiding, exits=125
        )


def test_pytest_records_and_studies_too(project):
    added = "--model=line=acme:Line"
    mine = [option.replace("--", "--featbench-") for option in (added, *SMALL)]
    assert "Recorded 20 cases" in project.pytest("--featbench-record=base.json", *mine)
    assert "20 identical" in project.featbench("check", "base.json", added)
    assert "Engineer distance" in project.pytest("--featbench-study", *mine)


def test_only_cases_that_are_named_or_the_users_own_are_new(recorded):
    assert "1 new, 1 identical" in recorded.featbench(
        "check", "base.json", "-k", "distance and ties and (line or linear)"
    )
    assert "No regression: 20 identical" in recorded.featbench(
        "check", "base.json", "-k", "not (linear and ties)"
    )
    assert "20 new, 20 identical" in recorded.featbench("check", "base.json", "--model=b=acme:Line")


def test_recording_a_subset_keeps_the_rest(recorded):
    before = recorded.scores("base.json")
    assert "kept 18 other cases" in recorded.featbench("record", "base.json", *SMALL, "-k", "ties")
    assert recorded.scores("base.json") == before


def test_what_was_not_measured_never_passes(recorded):
    recorded.featbench("check", "base.json", "-k", "nothing_matches", exits=125)
    recorded.write("pyproject.toml", "")
    before = (recorded.path / "base.json").read_bytes()
    assert "no model named 'line'" in recorded.featbench("check", "base.json", exits=125)
    recorded.featbench("accept", "base.json", "--reason", "gone", exits=125)
    assert (recorded.path / "base.json").read_bytes() == before


def test_a_bad_baseline_is_named_and_left_untouched(recorded):
    path = recorded.path / "base.json"
    good = path.read_text()
    for text, command, cause in [
        (good[:-200], ["check"], "is cut short"),
        (good[:-200], ["record"], "is cut short"),
        (good.replace('"format": 3', '"format": 4'), ["record"], "newer than 3"),
        (good.replace('"gate"', '"paper"'), ["check"], "holds paper results"),
        (good, ["check", "--seeds=2"], "--seeds is 2, should be from 3"),
        (good, ["check", "--rows=300"], "200 training rows, not 300"),
        (good, ["check", "--seed=3"], "made on seeds 0 to 7"),
        (good, ["check", "--json=base.json"], "already used"),
    ]:
        path.write_text(text)
        assert cause in recorded.featbench(*command, "base.json", exits=2)
        assert path.read_text() == text
    assert "no such file" in recorded.featbench("check", "absent.json", exits=2)


def test_no_other_output_takes_a_baselines_place(recorded):
    before = (recorded.path / "base.json").read_text()
    recorded.write("new.json", before)
    for command in ("report new.json --html", "check new.json --json", "generate ratio -o"):
        output = recorded.featbench(*command.split(), "base.json", exits=2)
        assert "holds featbench results" in output
    assert (recorded.path / "base.json").read_text() == before


RARE_ROW = """
    def homes():
        X = np.arange(400.0)[:, None]
        return X, X[:, 0] ** float(os.environ.get("POWER", 2))

    class Picky(Line):
        def predict(self, X):
            assert not (os.environ.get("PICKY") and self.seed == 5), "a rare row"
            return super().predict(X)
"""


def test_pytests_variables_have_no_say(recorded):
    for options in ("--co", "-k nothing", "--cov"):
        recorded.featbench("check", "base.json", "-x", exits=1, KNOB="0.5", PYTEST_ADDOPTS=options)


def test_a_refusal_is_the_summary_and_a_jobs_summary_is_added_to(recorded):
    recorded.featbench("check", "base.json", "--markdown=sum.md")
    recorded.featbench("check", "base.json", "--markdown=sum.md", "--rows=30", exits=2)
    assert recorded.text("sum.md").startswith("## Could not run")
    steps = recorded.write("steps.md", "earlier\n")
    recorded.featbench("check", "base.json", f"--markdown={steps}", GITHUB_STEP_SUMMARY=str(steps))
    assert recorded.text("steps.md").startswith("earlier\n## No regression")


def test_a_table_is_checked_past_its_first_seed_and_can_be_renewed(project):
    project.add_models(RARE_ROW, line="Picky")
    table = "--table=homes=acme:homes"
    project.featbench("record", "base.json", table, "--model=line", "--table=homes", "--rows=200")
    assert "a rare row" in project.featbench("check", "base.json", table, exits=1, PICKY="1")
    output = project.featbench("check", "base.json", table, exits=125, POWER="3")
    keys = project.scores("base.json").keys()
    output = project.featbench(
        *shlex.split(re.search("featbench (accept .*)", output)[1]), POWER="3"
    )
    assert re.search(r"homes-line-clean +NRMSD 0.2\d+ +NRMSD 0.[34]\d+ +\+", output)
    assert project.scores("base.json").keys() == keys
    project.featbench("check", "base.json", table, POWER="3")


def test_the_first_sure_failure_can_stop_the_run(recorded):
    output = recorded.featbench("check", "base.json", "-x", "--json=now", exits=1, KNOB="0.9")
    assert "Regression: 1 worse" in output
    assert len(recorded.json("now")["cases"]) == 8


def test_generate_takes_a_users_feature(project):
    source = (
        "from featbench.generators import *\ntwo = Feature('2x', uniform((3, 3)), lambda x: 2 * x)"
    )
    project.write("mine.py", source)
    project.write("pyproject.toml", "tool.featbench.features.two = 'mine:two'")
    assert project.featbench("generate", "two", "--rows=1") == "x1,y\n3.0,6.0\n"


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--model=mine=acme:Nothing", "there is no 'Nothing' in acme"),
        ("--model=mine=nowhere.models:make", "there is no module 'nowhere'"),
        ("--model=mine=sklearn.svm:SVC", "a classifier needs a table"),
        ("--model=forest=acme:Line", "already taken"),
        ("--table=flat=acme:flat", "the target is constant"),
    ],
)
def test_a_bad_addition_is_bad_usage(project, option, cause):
    project.add_models("def flat(): return np.eye(30), np.ones(30)")
    assert cause in project.featbench(
        "record", "base.json", option, "-k", "mine or (flat and linear)", exits=2
    )
    assert not (project.path / "base.json").exists()


def test_a_case_that_raises_is_recorded_as_broken_with_the_users_traceback(project):
    source = """
        class Fussy(Line):
            def fit(self, X, y):
                assert X.dtype == float or self.shrink, "doubles only"
                self.shrink = 0
                super().fit(X, y)
    """
    project.add_models(source, line="Fussy")
    output = project.featbench("record", "base.json", *SMALL)
    assert 'assert X.dtype == float or self.shrink, "doubles only"' in output
    assert str(project.path) not in (project.path / "base.json").read_text()
    assert "no score before either" in project.featbench("check", "base.json")
    assert "2 fixed" in project.featbench("check", "base.json", KNOB="1")
    project.featbench("record", "base.json", *SMALL, KNOB="1")
    assert re.search(
        r"float32 +NRMSD \S+ +broken", project.featbench("record", "base.json", *SMALL)
    )
    project.featbench("record", "other.json", *SMALL, "-k", "float32", exits=1)


def test_a_table_reaches_a_pipeline_with_its_names_and_types(project):
    project.write(
        "shop.py",
        """
        import numpy as np, pandas as pd
        from sklearn.compose import make_column_transformer
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder

        def homes():
            area = np.arange(90.0)
            return pd.DataFrame({"town": list("abc") * 30, "area": area}), pd.Series(area**2)

        def price():
            columns = (OneHotEncoder(), ["town"]), ("passthrough", ["area"])
            return make_pipeline(make_column_transformer(*columns), Ridge())
        """,
    )
    project.write(
        "pyproject.toml",
        """
        [tool.featbench]
        models."größe" = "shop:price"
        tables.homes = "shop:homes"
        only."größe" = ["homes"]
        """,
    )
    project.featbench("record", "base.json", "-k", "größe")
    cases = project.json("base.json")["cases"]
    assert {case["feature"] for case in cases} == {"homes"}
    assert [case["status"] for case in cases] == ["measured"] * 15
