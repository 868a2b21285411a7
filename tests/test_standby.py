"""Workers wait for the next call of `compare`, and never bring it old code or data."""

import psutil
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

import featbench
from featbench.run import standby

X, Y = load_diabetes(return_X_y=True)


@pytest.fixture(autouse=True)
def no_workers_waiting():
    standby.dismiss()
    yield
    standby.dismiss()


def workers():
    children = psutil.Process().children()
    return {child for child in children if "child.py" in " ".join(child.cmdline())}


def test_the_next_call_gets_the_same_workers_and_its_own_data(monkeypatch):
    def scores(y, jobs):
        (change,) = featbench.compare(Ridge(0.1), Ridge(9), X, y, cv=3, jobs=jobs)
        return change.before, change.after

    assert scores(Y, 2) == scores(Y, 0)
    first = workers()
    assert scores(2 * Y, 2) == scores(2 * Y, 0)
    assert (len(first), workers()) == (2, first)
    next(iter(first)).kill()
    psutil.wait_procs(first, timeout=0.5)
    assert scores(Y, 2) == scores(Y, 0)
    earlier = workers()
    monkeypatch.setenv("KNOB", "1")
    scores(Y, 2)
    assert not workers() & earlier
    standby.dismiss()
    assert not workers()


def test_a_worker_that_has_imported_the_users_code_is_not_kept(project, monkeypatch):
    monkeypatch.syspath_prepend(
        project.write("my-packages/acme.py", project.text("acme.py")).parent
    )
    from acme import Line

    assert featbench.compare(Line, Line, X, Y, jobs=1)[0].verdict == "identical"
    assert not workers()
