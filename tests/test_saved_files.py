"""A saved model's file is replaced: it passes only on rows that neither version has seen."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import featbench

TRAINED = 2_000
SINCE = 'time = "day", since = 2024-04-10'  # the day of the first row that is not trained on


def table(rows=3_000):
    rng = np.random.default_rng(0)
    a, b, error = rng.normal(size=(3, 4_000))
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(a)) // 20, "D")
    return pd.DataFrame({"day": days, "a": a, "b": b, "y": 2 * a + b**2 + error})[:rows]


def save(project, model, name="model.joblib"):
    rows = table(TRAINED)
    without_day = FunctionTransformer(pd.DataFrame.filter, kw_args={"items": ["a", "b"]})
    (project.path / name).parent.mkdir(exist_ok=True)
    joblib.dump(
        make_pipeline(without_day, model).fit(rows.drop(columns="y"), rows.y), project.path / name
    )


def state(project, settings, model=""):
    table().to_csv(project.path / "all.csv", index=False)
    table(TRAINED).to_csv(project.path / "train.csv", index=False)
    table()[TRAINED:].to_csv(project.path / "later.csv", index=False)
    project.settings(f"""
        tables.t = {{ target = "y", {settings} }}
        models.live = {{ saved = "model.joblib", tables = ["t"]{model} }}
    """)
    save(project, Ridge())


@pytest.mark.parametrize(
    "settings",
    [
        f'file = "all.csv", {SINCE}',
        'file = "all.csv", time = "day", since = "2024-04-10"',
        'file = "train.csv", test = "later.csv"',
        'file = "later.csv", held_out = true',
    ],
)
def test_a_retrained_file_is_judged_on_the_rows_that_are_held_out(project, settings):
    state(project, settings)
    project.record(jobs=0).assert_ok()
    later = table()[TRAINED:]
    errors = joblib.load(project.path / "model.joblib").predict(later.drop(columns="y")) - later.y
    save(project, HistGradientBoostingRegressor(max_iter=30))
    verdicts = project.check(jobs=0)
    assert (verdicts.exit, verdicts[0].verdict) == (0, "better")
    assert verdicts[0].before == pytest.approx(np.sqrt(np.mean(errors**2)))
    project.record(jobs=0)
    save(project, DecisionTreeRegressor())
    assert project.check(jobs=0)[0].verdict == "worse"


def test_on_rows_that_it_may_have_seen_a_retrained_file_can_fail_but_not_pass(project):
    state(project, 'file = "train.csv", time = "day"')
    project.record(jobs=0).assert_ok()
    save(project, DecisionTreeRegressor())
    verdicts = project.check(jobs=0)
    assert (verdicts.exit, "held_out = true" in verdicts[0].detail) == (125, True)
    save(project, Ridge(alpha=5_000))
    assert project.check(jobs=0).exit == 1
    save(project, Ridge(max_iter=7))  # another file, with the same predictions
    assert project.check(jobs=0).exit == 0


@pytest.mark.parametrize("settings", [SINCE, 'time = "day"'])
def test_a_saved_model_is_judged_on_added_rows_but_not_by_its_training_error(project, settings):
    state(project, f'file = "all.csv", {settings}')
    save(project, DecisionTreeRegressor(min_samples_leaf=2))
    rows = 3_000 if settings == SINCE else TRAINED
    table(rows).to_csv(project.path / "all.csv", index=False)
    project.record(jobs=0).assert_ok()
    grown = table(rows + 120)
    grown.to_csv(project.path / "all.csv", index=False)
    verdicts = project.check(jobs=0)
    assert (verdicts.exit, verdicts[0].rows_added) == (0, 120)
    for column in ("a", "y"):
        spoilt = grown.assign(
            **{column: grown[column].where(grown.index < rows, grown[column] + 9)}
        )
        spoilt.to_csv(project.path / "all.csv", index=False)
        assert project.check(jobs=0).exit == 1, column


def test_with_few_rows_since_its_date_the_rest_of_the_table_shows_what_is_usual(project):
    state(project, f'file = "all.csv", {SINCE}')
    table(TRAINED + 60).to_csv(project.path / "all.csv", index=False)
    project.record(jobs=0).assert_ok()
    grown = table(TRAINED + 360)
    for factor, code in ((1, 0), (100, 1)):
        a = grown.a.where(grown.index < TRAINED + 60, grown.a * factor)
        grown.assign(a=a).to_csv(project.path / "all.csv", index=False)
        assert project.check(jobs=0).exit == code


def test_compare_judges_two_files_wherever_they_are(project, tmp_path_factory):
    state(project, f'file = "all.csv", {SINCE}', ', metric = "neg_mean_absolute_error"')
    new = tmp_path_factory.mktemp("registry") / "model.joblib"
    save(project, HistGradientBoostingRegressor(max_iter=30), new)
    output = project.featbench("compare", "model.joblib", new, "--table", "t", "--json", "run.json")
    assert "live on t: better" in output
    assert "\nmean_absolute_error " in output
    assert "1 better" in project.featbench("report", "run.json")
    assert "1 worse" in project.featbench("compare", new, "model.joblib", "--table=t", exits=1)
    assert "--table NAME" in project.featbench("compare", "model.joblib", new, exits=2)
    assert "no such file" in project.featbench("compare", "old.joblib", new, "--table=t", exits=2)
    project.settings('tables.t = { file = "all.csv", target = "y" }')
    assert "held_out" in project.featbench("compare", "model.joblib", new, "--table=t", exits=125)


def test_since_is_in_the_zone_of_its_column(project):
    state(project, f'file = "all.csv", {SINCE}')
    zoned = table().assign(day=lambda rows: rows.day.dt.tz_localize("Asia/Tokyo"))
    zoned.to_csv(project.path / "all.csv", index=False)
    assert "on the 1,000 since 2024-04-10" in " ".join(str(project.record(jobs=0)).split())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("since = 2024-04-10", 'time = "COLUMN"'),
        (f"{SINCE}, held_out = true", "only one of test, since and held_out"),
        ('time = "day", since = "last week"', "should be a date like"),
        ('time = "day", since = 2030-01-01', "has 0 rows since 2030-01-01"),
    ],
)
def test_a_since_that_cannot_be_used_gets_a_message(project, settings, message):
    state(project, f'file = "all.csv", {settings}')
    try:
        said = str(project.record(jobs=0))
    except featbench.BadInput as error:
        said = str(error)
    assert message in " ".join(said.split())
    assert not (project.path / "base.json").exists()
