"""Real processes that crash, hang, are killed, or run on a real Dask cluster."""

import json
import signal
import socket
import time

import psutil
import pytest

from featbench.core.errors import Unavailable
from featbench.core.provenance import installed
from featbench.paper.grid import paper_cases
from featbench.run.cluster import require_clients_stack
from featbench.run.stack import Stack

# Selects one case for each model that a test adds, and none for the presets.
ONE_CASE = "-k", "logarithm and clean and not (linear or svr or forest or gbm or xgboost or keras)"

# Models that each break their worker in another way. `Line` comes from conftest.py.
FAULTY = """
    import ctypes, sys, time

    class Segfault(Line):
        def fit(self, X, y): ctypes.string_at(0)

    class Hang(Line):
        def fit(self, X, y):
            open(f"hanging-{os.getpid()}", "w").close()
            ctypes.PyDLL(None).sleep(200)  # holds the GIL, as native code may

    class Glutton(Line):
        def fit(self, X, y):
            self.held = [np.ones(2**24) for _ in range(12)]
            time.sleep(200)

    class Quits(Line):
        def fit(self, X, y): sys.exit(3)

    class Vanishes(Line):
        def fit(self, X, y): os._exit(0)

    class Flood(Line):
        def fit(self, X, y):
            while True: print("spam" * 999)
"""


def eventually(condition, seconds=60):
    """Poll `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def is_gone(process):
    """Whether a process has ended, even if its parent has not yet collected it."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_each_fault_costs_only_its_own_case(project):
    causes = {
        "Segfault": "SIGSEGV",
        "Hang": "timed out after 5 s",
        "Glutton": "ran out of memory",
        "Quits": "SystemExit: 3",
        "Vanishes": "died with exit code 0",
        "Flood": "flooded its output",
    }
    project.add_models(FAULTY, **{name: name for name in [*causes, "Line"]})
    limits = "--timeout=5", "--memory=1", "--jobs=2"
    output = project.featbench("record", "base.json", *ONE_CASE, *limits, "--json=run", exits=1)
    assert {case["model"] for case in project.json("base.json")["cases"]} == {"Line"}
    cases = {case["model"]: case for case in project.json("run")["cases"]}
    assert cases["Line"]["status"] == "measured"
    for model, cause in causes.items():
        assert cause in cases[model]["message"]
    assert 'acme.py", line' in output
    assert len(output) < 20_000


def test_a_model_that_hangs_is_given_up_after_a_few_cases(project):
    project.add_models(FAULTY, hang="Hang")
    outcome = project.record(models="hang", timeout=0.3, jobs=1)
    messages = [result.message for result in outcome.run.cases]
    assert (outcome.exit, sum("timed out" in message for message in messages)) == (1, 3)
    assert len(messages) > 30


def test_a_models_children_count_towards_memory_and_are_cleaned_up(project):
    source = """
        import subprocess, sys
        HOG = "import os, time; open(f'child-{os.getpid()}', 'w'); x = b'x' * 2**30; time.sleep(99)"
        class Parent(Line):
            def fit(self, X, y): subprocess.run([sys.executable, "-c", HOG])
    """
    project.add_models(source, parent="Parent")
    outcome = project.record(models="parent", k="logarithm and clean", memory=0.8)
    assert "ran out of memory" in outcome.run.cases[0].message
    (child,) = project.path.glob("child-*")
    pid = int(child.name.partition("-")[2])
    eventually(lambda: not psutil.pid_exists(pid) or is_gone(psutil.Process(pid)))


def test_a_model_that_leaks_is_not_blamed_for_earlier_fits(project):
    source = """
        LEAKED = []
        class Leaky(Line):
            def fit(self, X, y):
                LEAKED.append(np.ones(2**25))
                __import__("time").sleep(0.15)
                super().fit(X, y)
    """
    project.add_models(source, leaky="Leaky")
    project.featbench("record", "base.json", *ONE_CASE, "--memory=1.6", "--jobs=1")
    assert [case["status"] for case in project.json("base.json")["cases"]] == ["measured"] * 8


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_a_signal_leaves_no_worker_and_replaces_no_baseline(project, stop):
    project.add_models(FAULTY, a_line="Line")
    project.featbench("record", "base.json", *ONE_CASE)
    before = (project.path / "base.json").read_bytes()
    project.add_models(FAULTY, a_line="Line", hang="Hang")
    arguments = "record", "base.json", *ONE_CASE, "--json=run.json", "--jobs=1"
    with project.start("featbench", *arguments) as run:
        eventually(lambda: list(project.path.glob("hanging-*")))
        workers = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(stop)
        run.communicate(timeout=60)
    assert workers
    eventually(lambda: all(map(is_gone, workers)))
    assert (project.path / "base.json").read_bytes() == before
    assert not list(project.path.glob(".featbench*"))
    if stop != signal.SIGKILL:
        assert run.returncode == 130
        assert project.json("run.json")["complete"] is False
        assert {case["model"] for case in project.json("run.json")["cases"]} == {"a_line"}


@pytest.fixture
def cluster(project):
    """Starts `dask scheduler` and `dask worker` processes, all on loopback."""
    loopback = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
    file = project.path / "scheduler.json"
    processes = [
        project.start("dask", "scheduler", *loopback, "--port=0", "--scheduler-file", file)
    ]

    class Cluster:
        @property
        def option(self):
            """The --scheduler option, once the scheduler has written its address."""
            text = eventually(
                lambda: file.exists() and file.read_text().endswith("}") and file.read_text()
            )
            return f"--scheduler={json.loads(text)['address']}"

        def add_worker(self):
            """Start a Dask worker, and return its process once it has joined."""
            address = self.option.partition("=")[2]
            worker = project.start(
                "dask", "worker", address, *loopback, "--nthreads=1", PYTHONPATH=str(project.path)
            )
            processes.append(worker)
            assert any("Registered to" in line for line in worker.stdout)
            return psutil.Process(worker.pid)

    yield Cluster()
    for process in processes:
        with process:
            if process.poll() is None:
                kill_tree(psutil.Process(process.pid))


def kill_tree(process):
    for member in [process, *process.children(recursive=True)]:
        if not is_gone(member):
            member.kill()


def test_a_cluster_gives_local_scores_survives_a_kill_and_tests_the_clients_code(project, cluster):
    source = """
        import time
        class Gated(Line):
            def fit(self, X, y):
                open(f"fitting-{os.getpid()}", "w").close()
                while os.path.exists("hold"): time.sleep(0.05)
                super().fit(X, y)
    """
    project.add_models(source, line="Gated")
    selection = (
        "--model=line,linear",
        "--feature=distance",
        "--seeds=3",
    )
    project.featbench("record", "local.json", *selection)
    doomed, _ = cluster.add_worker(), cluster.add_worker()

    hold = project.write("hold", "")
    with project.start("featbench", "record", "remote.json", *selection, cluster.option) as run:
        eventually(
            lambda: any((project.path / f"fitting-{p.pid}").exists() for p in doomed.children(True))
        )
        kill_tree(doomed)
        hold.unlink()
        output = run.communicate(timeout=120)[0]
    assert run.returncode == 0, output
    assert project.scores("remote.json") == project.scores("local.json")

    project.featbench("run", "-k", "difference and svr", cluster.option)
    project.featbench("study", "-k", "stddev and line and not maximum", cluster.option, "--rows=60")

    # Now only the client has the change, as if the workers were on other machines.
    project.write("client/pyproject.toml", 'tool.featbench.models.line = "stale:Line"')
    project.write("client/stale.py", project.text("acme.py"))
    client = type(project)(project.path / "client")
    client.featbench("record", "base.json", "--model=line", "-k", "distance and clean")
    client.write("stale.py", project.text("acme.py").replace("(1 - self.shrink)", "90"))
    assert "stale.py" in client.featbench("check", "base.json", cluster.option, exits=1)


def test_a_worker_with_other_versions_or_code_than_the_clients_is_refused(tmp_path, result):
    stack = Stack(first=(tmp_path,))
    (tmp_path / "acme.py").write_text("today's")
    for theirs, cause in [
        ({"versions": {"scikit-learn": "0.1"}}, "has scikit-learn 0.1, but this client has"),
        ({"files": {"acme.py": "older"}}, "another acme.py"),
    ]:
        with pytest.raises(Unavailable, match=cause):
            require_clients_stack(paper_cases()[0], result(**theirs), installed(), stack)


def test_an_unreachable_scheduler_is_an_error(project):
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        option = f"--scheduler=127.0.0.1:{reserved.getsockname()[1]}"
        assert "cannot reach a Dask scheduler" in project.featbench("run", option, exits=125)
