"""`--against` runs the old side on its own data, and tells the code's harm from the data's."""

import subprocess

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import featbench

CODE = """
    import pandas as pd
    from sklearn.linear_model import Ridge

    def model():
        return Ridge({alpha})

    def load():
        return pd.read_csv("data/homes.csv")
"""
FILE, LOADER = 'file = "data/homes.csv"', 'make = "mine:load"'


def homes(rows=2_000):
    a, b, error = np.random.default_rng(0).normal(size=(3, 3_000))
    return pd.DataFrame({"a": a, "b": b, "y": 2 * a + b + error})[:rows]


def scrambled(table, column="b"):
    return table.assign(**{column: np.random.default_rng(1).permutation(table[column])})


class Repository:
    def __init__(self, project):
        self.project, self.path = project, project.path
        self.git("init", "-q")

    def git(self, *arguments):
        author = "-c", "user.name=test", "-c", "user.email=test@example.org"
        subprocess.run(["git", *author, *arguments], cwd=self.path, check=True)

    def state(self, table, source=FILE, alpha=1, name="homes", model='make = "mine:model"'):
        self.project.write("mine.py", CODE.format(alpha=alpha))
        self.project.write(f"data/{name}.csv", table.to_csv(index=False))
        self.project.settings(f"""
            tables.{name} = {{ {source}, target = "y" }}
            models.m = {{ {model}, tables = ["{name}"] }}
        """)
        return self

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "-qm", "A change")

    def save(self, alpha):
        joblib.dump(Ridge(alpha).fit(homes()[["a", "b"]], homes().y), self.path / "m.joblib")

    def check(self):
        return featbench.check(against="HEAD", folder=self.path, jobs=1)


@pytest.fixture
def repository(project):
    return Repository(project)


@pytest.mark.parametrize("source", [FILE, LOADER])
def test_the_old_data_is_restored(repository, source):
    repository.state(homes(), source).commit()
    verdicts = repository.state(homes(2_200), source).check()
    assert (verdicts.exit, verdicts[0].rows_added) == (0, 200)
    verdicts = repository.state(scrambled(homes(2_200)), source).check()
    assert (verdicts.exit, verdicts[0].causes.column_changes) == (1, {"b": "looks scrambled"})


@pytest.mark.parametrize("source", [FILE, LOADER])
def test_where_both_moved_it_says_which_did_the_harm(repository, source):
    repository.state(homes(), source).commit()
    (change,) = repository.state(scrambled(homes(2_200)), source, alpha=1.0).check()
    assert "the data did the harm: on today's data, the code is identical" in change.detail
    (change,) = repository.state(homes(2_200).round(3), source, alpha=900).check()
    assert change.verdict == "worse"
    assert "the code did harm of +" in change.detail


def test_better_data_does_not_hide_worse_code(repository):
    repository.state(scrambled(homes(), "a")).commit()
    assert repository.state(homes(), alpha=900).check()[0].verdict == "worse"


def test_a_table_that_is_renamed_and_loses_a_column_is_worse(repository):
    repository.state(homes()).commit()
    (repository.path / "data/homes.csv").unlink()
    repository.state(homes().drop(columns="b"), 'file = "data/houses.csv"', name="houses")
    (change,) = repository.check()
    assert (change.verdict, change.causes.column_changes) == ("worse", {"b": "is gone"})


def test_a_rewritten_target_is_not_identical(repository):
    repository.state(homes()).commit()
    verdicts = repository.state(homes().assign(y=lambda table: table.y * 100)).check()
    assert (verdicts.exit, "the code is identical" in verdicts[0].detail) == (125, True)


def test_a_table_that_git_does_not_hold_is_shared_to_judge_the_code(repository):
    repository.project.write(".gitignore", "data")
    repository.state(homes()).commit()
    verdicts = repository.state(homes(2_200)).check()
    assert (verdicts.exit, "git does not hold homes.csv" in str(verdicts)) == (0, True)
    assert repository.state(homes(2_200), alpha=900).check().exit == 1


def test_a_saved_model_that_git_does_not_hold_cannot_pass(repository):
    repository.project.write(".gitignore", "*.joblib")
    repository.state(homes(), f"{FILE}, held_out = true", model='saved = "m.joblib"').commit()
    repository.save(alpha=1e6)
    verdicts = repository.check()
    assert (verdicts.exit, "git does not hold its saved file" in verdicts[0].detail) == (125, True)


def test_a_weekly_retrain_is_judged_on_the_rows_since_todays_date(repository):
    def week(rows, alpha):
        source = f'{FILE}, time = "row", since = {rows - 400}, drop = ["row"]'
        repository.state(homes(rows).assign(row=range(rows)), source, model='saved = "m.joblib"')
        repository.save(alpha)
        return repository

    week(2_400, alpha=500).commit()
    assert week(2_800, alpha=1).check()[0].verdict == "better"
    assert week(2_800, alpha=5_000).check()[0].verdict == "worse"
