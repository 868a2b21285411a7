import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import featbench
from featbench.core import provenance
from featbench.core.result import Result

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.register_profile("thorough", max_examples=5_000, deadline=None)
settings.load_profile("repeatable")

# A shell's background job ignores SIGINT, and the processes that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# pytest-benchmark switches itself off wherever it sees this, even in a run that a test has started.
os.environ.pop("PYTEST_XDIST_WORKER", None)
# Tests run side by side, so each gets one core: one thread, and one worker unless it asks for more.
os.environ |= {"OMP_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}

# Models that need only numpy, so that their workers start quickly. KNOB changes their behaviour.
ACME = """
import os
import numpy as np

class Line:
    def __init__(self, seed=0):
        self.seed = seed
        self.shrink = float(os.environ.get("KNOB", 0))

    def fit(self, X, y, sample_weight=None):
        rows = np.random.default_rng(self.seed).choice(len(y), len(y))
        self.weights_ = np.linalg.lstsq(self.design(X)[rows], y[rows], rcond=None)[0]

    def design(self, X):
        if np.isnan(X).any():
            raise ValueError("Input contains NaN")
        return np.column_stack([X, np.ones(len(X))])

    def predict(self, X):
        return self.design(X) @ self.weights_ * (1 - self.shrink)
"""


class Project:
    """A user's folder, where commands run as real processes."""

    def __init__(self, path):
        self.path = path
        self.write("acme.py", ACME)

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def add_models(self, source, **models):
        self.write("acme.py", ACME + textwrap.dedent(source))
        lines = [f'"{name}" = "acme:{target}"' for name, target in models.items()]
        self.write("pyproject.toml", "\n".join(["[tool.featbench.models]", *lines]))

    def settings(self, text):
        self.write("pyproject.toml", "[tool.featbench]\n" + textwrap.dedent(text))

    def record(self, **options):
        return featbench.record("base.json", folder=self.path, **options)

    def check(self, **options):
        return featbench.check("base.json", folder=self.path, **options)

    def text(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def start(self, module, *arguments, **environment):
        return subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=self.path,
            env=os.environ | {"COLUMNS": "200", "PYTEST_ADDOPTS": ""} | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        )

    def run(self, module, *arguments, exits, **environment):
        with self.start(module, *arguments, **environment) as process:
            try:
                output = process.communicate(timeout=300)[0]
            finally:
                process.kill()
        assert process.returncode == exits, output
        return output

    def featbench(self, *arguments, exits=0, **environment):
        return self.run("featbench", *arguments, exits=exits, **environment)

    def pytest(self, *arguments, exits=0, **environment):
        return self.run("pytest", *arguments, exits=exits, **environment)

    def grid(self, *arguments, **more):
        benchmarks = Path(__file__).parents[1] / "benchmarks"
        return self.pytest(benchmarks, "-o", f"cache_dir={self.path / 'cache'}", *arguments, **more)

    def json(self, name):
        return json.loads((self.path / name).read_text(encoding="utf-8"))

    def scores(self, name):
        return {
            tuple(case.get(part) for part in ("feature", "model", "condition", "probe", "seed")): (
                case["nrmsd"]
            )
            for case in self.json(name)["cases"]
        }


@pytest.fixture
def project(tmp_path):
    yield Project(tmp_path)
    # With jobs=0 its modules were imported here, and the next project has others of the same names.
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
    provenance._scan_modules.cache_clear()


@pytest.fixture
def result():
    def make(nrmsd=0.1, **fields):
        defaults = {
            "suite": "gate",
            "feature": "ratio",
            "model": "linear",
            "condition": "clean",
            "rows": 2000,
            "seed": 0,
            "status": "broken" if nrmsd is None else "measured",
            "fit_seconds": 0.1,
            "predictions": str(nrmsd),
        }
        return Result(nrmsd=nrmsd, **defaults | fields)

    return make


@pytest.fixture(scope="session")
def loans():
    """A made-up table in which 3% default, nearly all of them with a high balance."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "student": (rng.random(10_000) < 0.3).astype(int),
            "balance": rng.normal(830, 490, 10_000).clip(0),
            "income": rng.uniform(10_000, 60_000, 10_000),
        }
    )
    defaults = 0.0056 * table.balance - 10.8 + rng.logistic(size=10_000) > 0
    return table, np.where(defaults, "Yes", "No")
