"""Real processes that crash, hang, are killed, or run on a real Dask cluster."""

import json
import signal
import socket
import time

import psutil
import pytest

ONE_CASE = "-k", "logarithm and clean and not (linear or svr or forest or gbm or xgboost or keras)"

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
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_gone(process):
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
    limits = "--featbench-timeout=5", "--featbench-memory=1", "--featbench-jobs=2"
    output = project.featbench("record", "base.json", *ONE_CASE, *limits)
    cases = {case["model"]: case for case in project.json("base.json")["cases"]}
    assert cases["Line"]["status"] == "measured"
    for model, cause in causes.items():
        assert cause in cases[model]["message"]
    assert 'acme.py", line' in output
    assert len(output) < 20_000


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
    project.featbench(
        "record", "base.json", *ONE_CASE, "--featbench-memory=1.6", "--featbench-jobs=1"
    )
    assert [case["status"] for case in project.json("base.json")["cases"]] == ["measured"] * 8


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_a_signal_leaves_no_worker_and_replaces_no_baseline(project, stop):
    project.add_models(FAULTY, a_line="Line")
    project.featbench("record", "base.json", *ONE_CASE)
    before = (project.path / "base.json").read_bytes()
    project.add_models(FAULTY, a_line="Line", hang="Hang")
    arguments = "record", "base.json", *ONE_CASE, "--json=run.json", "--featbench-jobs=1"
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
            text = eventually(
                lambda: file.exists() and file.read_text().endswith("}") and file.read_text()
            )
            return f"--featbench-scheduler={json.loads(text)['address']}"

        def add_worker(self, path=""):
            address = self.option.partition("=")[2]
            path = f"{project.path / path}:{project.path}"
            worker = project.start(
                "dask", "worker", address, *loopback, "--nthreads=1", PYTHONPATH=path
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


def test_a_cluster_gives_local_scores_survives_a_kill_and_refuses_mixed_versions(project, cluster):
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
        "--featbench-model=line,linear",
        "--featbench-feature=distance",
        "--featbench-seeds=3",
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
    project.featbench(
        "study", "-k", "stddev and line and not maximum", cluster.option, "--featbench-rows=60"
    )

    project.write("other/xgboost-0.1.dist-info/METADATA", "Name: xgboost\nVersion: 0.1\n")
    cluster.add_worker("other")
    assert "Dask workers differ" in project.featbench(
        "check", "local.json", cluster.option, exits=2
    )


def test_an_unreachable_scheduler_is_an_error(project):
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        option = f"--featbench-scheduler=127.0.0.1:{reserved.getsockname()[1]}"
        assert "cannot reach a Dask scheduler" in project.featbench("run", option, exits=2)
