"""What `record` and `check` make of real fits, through the Python API."""

import shutil

import numpy as np
import pytest

SMALL = {"k": "distance and clean", "rows": 200, "jobs": 0}


def line(wrong=lambda seed: 1):
    class Line:
        def __init__(self, seed):
            self.seed = seed

        def fit(self, X, y):
            self.mean_ = np.random.default_rng(self.seed).choice(y, len(y)).mean()

        def predict(self, X):
            return np.full(len(X), self.mean_ * wrong(self.seed))

    return {"line": Line}


def install(project, name, version, source="", distribution=None):
    info = f"site-packages/{distribution or name}-{version}.dist-info"
    project.write(f"site-packages/{name}.py", source)
    project.write(f"{info}/METADATA", f"Name: {distribution or name}\nVersion: {version}\n")
    project.write(f"{info}/RECORD", f"{name}.py,,\n")


def test_a_model_that_is_wrong_on_some_seeds_fails_though_its_first_is_right(project):
    project.record(models=line(), **SMALL).assert_ok()
    project.check(models=line(), **SMALL).assert_ok()
    verdicts = project.check(models=line(lambda seed: 1000 ** (seed > 3)), **SMALL)
    assert (verdicts.exit, verdicts["distance-line-clean"].verdict) == (1, "worse")
    with pytest.raises(AssertionError, match="line on distance: worse"):
        verdicts.assert_ok()


def test_a_new_model_is_checked_on_every_seed(project):
    project.record(models=line(), **SMALL)
    models = line() | {"added": line(lambda seed: 1 / (seed != 5))["line"]}
    assert project.check(models=models, **SMALL)["distance-added-clean"].verdict == "broken"


def test_a_moved_package_or_file_is_named_and_every_seed_is_judged(project, monkeypatch):
    source = """
        import helper, _prepare
        class Helped(Line):
            def fit(self, X, y):
                assert str(self.seed) not in open("conf/rare.txt").read()
                super().fit(X, y)
            def predict(self, X): return super().predict(X) * helper.factor(self.seed) * _prepare.BY
    """
    project.add_models(source, line="Helped")
    project.write("_prepare.py", "BY = 1")
    project.write("conf/rare.txt", "")
    install(project, "helper", "1.0", "def factor(seed): return 1")
    (project.path / "site-packages/empty-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(project.path / "site-packages")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    project.record(models="line", k="logarithm and clean").assert_ok()

    project.write("_prepare.py", "BY = 2")
    assert project.check()[0].causes.lines() == ["_prepare.py has changed"]
    project.write("_prepare.py", "BY = 1")
    project.write("conf/rare.txt", "5")
    assert [project.check()[0].verdict, *project.check()[0].causes.files] == [
        "broken",
        "conf/rare.txt",
    ]
    project.write("conf/rare.txt", "")
    shutil.rmtree(project.path / "site-packages/helper-1.0.dist-info")
    install(project, "helper", "2.0", "def factor(seed): return 1 + seed")
    change = project.check()[0]
    assert (change.verdict, change.causes.versions) == ("worse", {"helper": ("1.0", "2.0")})

    install(project, "helper", "3.0", "def factor(seed): return 1", "helper_cpu")
    verdicts = project.check()
    assert verdicts.exit == 125
    assert "helper 2.0 and helper-cpu 3.0 both provide" in verdicts[0].detail


def test_only_the_users_own_files_are_on_record(project):
    project.add_models("from sklearn.linear_model import Ridge", ridge="Ridge")
    outcome = project.record(models="ridge", k="logarithm and clean", seeds=3)
    assert {name for result in outcome.run.cases for name in result.files} == {"acme.py"}


def test_a_model_that_never_fits_fails_the_record_and_costs_only_its_own_cases(project):
    models = line(lambda seed: 1 / 0) | {"good": line()["line"]}
    outcome = project.record(models=models, **SMALL)
    assert (outcome.exit, "ZeroDivisionError" in repr(outcome)) == (1, True)
    assert {case["model"] for case in project.json("base.json")["cases"]} == {"good"}


def test_trouble_in_the_surroundings_is_not_a_regression(project):
    source = """
        class Needy(Line):
            def fit(self, X, y):
                if os.path.exists("full"): raise OSError(28, "No space left on device")
                super().fit(X, y)
    """
    project.add_models(source, line="Needy")
    project.record(models="line", k="logarithm and clean")
    full = project.write("full", "")
    assert project.check().exit == 125
    full.unlink()
    project.add_models(source.replace("Needy", "Renamed"), line="Needy")
    verdicts = project.check()
    assert (verdicts.exit, "there is no 'Needy' in acme" in verdicts[0].detail) == (125, True)


def test_replacing_a_score_shows_before_and_after(project):
    project.record(models=line(), **SMALL)
    for options, factor in (({}, 2), ({"reason": "on purpose"}, 3)):
        outcome = project.record(models=line(lambda seed, by=factor: by), **SMALL, **options)
        (table,) = (block for block in outcome.blocks if hasattr(block, "header"))
        before, after = (float(cell.split()[1]) for cell in table.rows[0][1:3])
        assert after > 1.5 * before


def test_no_secret_and_no_cell_reaches_a_file(project):
    people = (f"user{n}@example.org,Zebediah{n},{n}.0625,{n % 7}" for n in range(7100, 7200))
    project.write("people.csv", "\n".join(["email,name,size,y", *people]))
    source = """
        from sklearn.linear_model import Ridge
        class Chatty(Line):
            def __init__(self): self.url = "postgres://me:hunter2@db/x"
            def fit(self, X, y):
                raise ValueError(f"{self.url} rejects {X.iloc[0].tolist()} a_{X.name.iloc[0]}x")
        def load(): raise ValueError(f"bad row for {'zebediah'.title()}")
    """
    project.add_models(source)
    project.settings("""
        tables.people = { file = "people.csv", target = "y" }
        models.ridge = { make = "acme:Ridge", tables = ["people"] }
        tables.loaded = "acme:load"
        models.chatty = { make = "acme:Chatty", tables = ["people", "loaded"] }
    """)
    outcome = project.record(json="run.json", markdown="sum.md")
    written = project.text("run.json") + project.text("sum.md") + repr(outcome)
    assert (outcome.exit, "could not convert string to float" in written) == (1, True)
    assert not [word for word in ("hunter2", "example.org", "Zebediah", ".0625") if word in written]


def test_an_unknown_option_is_named(project):
    with pytest.raises(TypeError, match="tolerence"):
        project.check(tolerence=0.1)


@pytest.mark.parametrize(
    "switch",
    ['os.environ.get("SWITCH")', 'os.path.exists("../switch")', 'os.listdir("switches")'],
)
def test_a_users_model_is_identical_only_if_every_fold_is(project, monkeypatch, switch):
    """None of these leaves a trace on record, and each spares the first fold."""
    source = f"""
        def homes(): return np.arange(400.0)[:, None], np.arange(400.0) ** 1.2
        class Later(Line):
            def predict(self, X): return super().predict(X) * (2 if self.seed and {switch} else 1)
    """
    inner = type(project)(project.path / "inner")
    inner.add_models(source)
    inner.settings('tables.t = "acme:homes"\nmodels.m = { make = "acme:Later", tables = ["t"] }')
    (inner.path / "switches").mkdir()
    inner.record().assert_ok()
    assert inner.check()[0].verdict == "identical"
    monkeypatch.setenv("SWITCH", "1")
    project.write("switch", "")
    inner.write("switches/new", "")
    assert inner.check()[0].verdict == "worse"


def test_only_a_preset_is_identical_after_one_fit(project):
    project.record(models=line(), **SMALL)
    project.record(models="linear", **SMALL)
    verdicts = project.check(models="linear", **SMALL)
    assert (verdicts.ok, {result.seed for result in verdicts.run.cases}) == (True, {0})
    verdicts = project.check(models=line(), **SMALL)
    assert (verdicts.ok, {result.seed for result in verdicts.run.cases}) == (True, set(range(8)))
