"""A result names the files and packages that its own model and table used, and all of those."""

import importlib

import pytest

MEAN = """
    class Mean:
        def fit(self, X, y): self.mean_ = y.mean()
        def predict(self, X): return X[:, 0] * 0 + self.mean_
"""
MODELS = """
    import importlib
    import json
    from functools import cache

    import numpy as np
    import settings
    from acme import Line

    COLUMNS = ["a", "b"]

    def read(name):
        with open(name) as file:
            return json.load(file)

    def first():
        import only_first, both, by_name
        read("first.json"), read("both.json"), COLUMNS
        return Line()

    class Second(Line):
        def fit(self, X, y):
            from parts import second
            import both
            importlib.import_module("by_name")
            read("second.json"), read("both.json")
            super().fit(X, y)

    def rows():
        X = np.random.default_rng(0).normal(size=(60, 2))
        return X, X.sum(axis=1)

    def homes():
        import loading
        read("homes.json")
        return rows()
"""
# Each way of keeping a value, by which only the first model to ask opens the file.
KEEPERS = {
    "decorated": """
        import functools
        @functools.cache
        def get():
            import lazy_decorated
            return open("decorated.json").read()
    """,
    "by_global": """
        value = None
        def get():
            global value
            value = value or open("by_global.json").read()
    """,
    "by_mapping": """
        import store
        def get():
            if "key" not in store.KEPT:
                store.KEPT["key"] = open("by_mapping.json").read()
    """,
    "by_object": """
        import functools
        class Settings:
            @functools.cached_property
            def text(self):
                return open("by_object.json").read()
        SETTINGS = Settings()
        def get():
            return SETTINGS.text
    """,
    "by_parser": """
        import configparser
        PARSER = configparser.ConfigParser()
        def get():
            PARSER.sections() or PARSER.read("by_parser.json")
    """,
    "by_library": """
        import reader
        def get():
            reader.read("by_library.json")
    """,
    "by_class": """
        class Settings:
            text = ""
        def get():
            Settings.text = Settings.text or open("by_class.json").read()
    """,
}


def used(project, *options):
    """Record, and return the files and packages of each model on each table."""
    project.featbench(
        "record", "base.json", *options, PYTHONPATH=str(project.path / "site-packages")
    )
    run, found = project.json("base.json"), {}
    for case in run["cases"]:
        setup = run["setups"][case["setup"]]
        names = {*setup["files"], *setup["versions"]} - {"python", "numpy"}
        assert found.setdefault((case["model"], case["feature"]), names) == names
    return found


def install(project, name, source=""):
    project.write(f"site-packages/{name}.py", source)
    project.write(f"site-packages/{name}-1.dist-info/METADATA", f"Name: {name}")
    project.write(f"site-packages/{name}-1.dist-info/RECORD", f"{name}.py,,")


@pytest.mark.parametrize(("jobs", "step"), [(0, 1), (1, 1), (1, -1), (2, 1)])
def test_each_model_is_charged_with_its_own_files_and_packages(project, jobs, step):
    project.write("models.py", MODELS)
    project.write("settings.py", "open('settings.json').close()")
    project.write("parts/__init__.py", "")
    project.write("parts/second.py", "from . import inner")
    project.write("parts/inner.py", "import indirect")
    project.write("scoring.py", "def error(y_true, y_pred): return abs(y_true - y_pred).mean()")
    for name in ("first", "second", "both", "homes", "settings"):
        project.write(f"{name}.json", "1")
    for name in ("only_first", "by_name", "loading", "indirect", "beneath"):
        install(project, name)
    install(project, "both", "import beneath")
    models = [
        'models.first = { make = "models:first", tables = ["homes", "plain"] }',
        'models.second = { make = "models:Second", tables = ["homes"], metric = "scoring:error" }',
    ]
    tables = ['tables.homes = "models:homes"', 'tables.plain = "models:rows"']
    project.settings("\n".join([*tables[::step], *models[::step]]))

    shared = {"models.py", "acme.py", "settings.py", "settings.json", "both.json"}
    shared |= {"both", "beneath", "by-name"}
    first, homes = shared | {"first.json", "only-first"}, {"homes.json", "loading"}
    second = {"parts/__init__.py", "parts/second.py", "parts/inner.py", "indirect", "second.json"}
    assert used(project, f"--jobs={jobs}") == {
        ("first", "plain"): first,
        ("first", "homes"): first | homes,
        ("second", "homes"): shared | second | homes | {"scoring.py"},
    }


@pytest.mark.parametrize("jobs", [0, 1])
def test_what_a_cache_holds_is_charged_to_every_model_that_may_use_it(project, jobs):
    for name, source in KEEPERS.items():
        project.write(f"{name}.py", source)
        project.write(f"{name}.json", "[section]")
    install(project, "reader", "import functools\nread = functools.cache(lambda n: open(n).read())")
    project.write("store.py", "KEPT = {}")
    install(project, "lazy_decorated")
    source = f"""
        def cached():
            for name in {[*KEEPERS]}:
                __import__(name).get()
            return Line()
    """
    project.add_models(source, one="cached", two="cached", other="Line")
    found = used(project, f"--jobs={jobs}", "--model=one,two,other", "-k", "logarithm and clean")
    kept = {f"{name}.{kind}" for name in KEEPERS for kind in ("py", "json")}
    kept |= {"acme.py", "store.py", "lazy-decorated", "reader"}
    assert found == {
        ("one", "logarithm"): kept,
        ("two", "logarithm"): kept,
        ("other", "logarithm"): {"acme.py"},
    }


def test_a_model_given_as_an_object_is_charged_with_its_own_module(project, monkeypatch):
    monkeypatch.syspath_prepend(project.path)
    models = {}
    for name in ("given_left", "given_right"):
        project.write(f"{name}.py", MEAN)
        models[name] = importlib.import_module(name).Mean()
    outcome = project.record(models=models, k="logarithm and clean", jobs=1)
    assert {(result.model, *result.files) for result in outcome.run.cases} == {
        (name, f"{name}.py") for name in models
    }
