"""Plays a team's month of pull requests against the gate, and counts the right verdicts.

    python scripts/month/run.py FOLDER [--seed N]

FOLDER holds housing.csv and bikes.csv, two of the public tables in docs/search.md. Each pull
request is checked against a baseline, which is recorded once a week, and against the main branch.
Its true harm comes from truth.py. From 5% it must not pass, and up to 0.5% it must.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pull_requests import WEEKS, PullRequest

HERE = Path(__file__).parent
HARMLESS, HARMFUL = 0.005, 0.05
FIRST_HOMES, HOMES_A_WEEK, TEST_HOMES, FUTURE_HOMES = 6_000, 400, 3_000, 8_000
FUTURE_WEEKS = 12
SETTINGS = """\
[tool.featbench]
tables.homes = { file = "homes.csv", target = "median_house_value" }
tables.launch = { file = "first.csv", target = "median_house_value", test = "test.csv" }
tables.first = { file = "first.csv", target = "median_house_value" }
tables.rides = { make = "acme:rides", target = "bikers", time = "time" }
models.price = { make = "acme:price", tables = ["homes"] }
models.demand = { make = "acme:demand", tables = ["rides"] }
models.live = { saved = "live.joblib", tables = ["launch"] }
models.pilot = { saved = "pilot.joblib", tables = ["first"] }
"""
TRAIN = """
import json, sys, acme, joblib, pandas
table, model = pandas.read_csv(sys.argv[2]), acme.price()
model[-1].set_params(**json.loads(sys.argv[3]))
target = table.pop("median_house_value")
joblib.dump(model.fit(table, target), sys.argv[1] + ".joblib")
"""


@dataclass(frozen=True)
class State:
    """How far the tables have grown, and the release that is installed."""

    homes: int
    today: pd.Timestamp
    xgboost: str = "2.1.4"


class Team:
    """A git repository with two tables, two models to fit and two saved ones."""

    def __init__(self, tables: Path, work: Path, seed: int) -> None:
        self.work, self.folder = work, work / "project"
        self.homes = pd.read_csv(tables / "housing.csv").sample(frac=1, random_state=seed)
        self.rides = rides = pd.read_csv(tables / "bikes.csv")
        new_year = pd.Timestamp("2011-01-01")
        rides["time"] = new_year + pd.to_timedelta((rides.pop("day") - 1) * 24 + rides.hr, "h")
        days = int(np.random.default_rng(seed).integers(150, 240))
        self.main = State(FIRST_HOMES, new_year + pd.Timedelta(days=days))
        self.folder.mkdir()
        shutil.copy(HERE / "acme.py", self.folder)
        (self.folder / "pyproject.toml").write_text(SETTINGS)
        (self.folder / ".gitignore").write_text("__pycache__\nbaseline.json\n")
        self.homes[:FIRST_HOMES].to_csv(self.folder / "first.csv", index=False)
        test = self.homes[-FUTURE_HOMES - TEST_HOMES : -FUTURE_HOMES]
        test.to_csv(self.folder / "test.csv", index=False)
        self.apply(PullRequest("", "", "live", retrain={}))
        self.apply(PullRequest("", "", "pilot", retrain={}))
        self.git("init", "--initial-branch=main")
        self.commit()

    def git(self, *arguments: str) -> None:
        identity = "-c", "user.name=team", "-c", "user.email=team@example.com"
        command = ["git", *identity, *arguments]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def commit(self) -> None:
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=merge")

    def python(self, state: State, *arguments: str) -> subprocess.CompletedProcess:
        """Run Python in the project, with the state's release of XGBoost."""
        release = self.work / f"xgboost-{state.xgboost}"
        if not release.exists():
            install = "-m", "uv", "pip", "install", "--quiet", "--no-deps", f"--target={release}"
            subprocess.run([sys.executable, *install, f"xgboost-cpu=={state.xgboost}"], check=True)
        path = [str(self.folder), str(release), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {"PYTHONPATH": os.pathsep.join(path), "OMP_NUM_THREADS": "1"}
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )

    def apply(self, request: PullRequest) -> State:
        """Make the change in the working tree, and write the rows that its truth is measured on."""
        state = replace(self.main, xgboost=request.xgboost or self.main.xgboost)
        if request.grows and request.model == "price":
            state = replace(state, homes=state.homes + HOMES_A_WEEK)
        elif request.grows:
            state = replace(state, today=state.today + pd.Timedelta(days=7))
        source = (self.folder / "acme.py").read_text()
        for old, new in request.edits.items():
            assert old in source, request.title
            source = source.replace(old, new)
        (self.folder / "acme.py").write_text(source)
        (self.folder / "requirements.txt").write_text(f"xgboost-cpu=={state.xgboost}\n")
        self._write_tables(request, state)
        if request.retrain is not None:
            table = "first.csv" if request.model == "pilot" else "homes.csv"
            parameters = json.dumps(request.retrain)
            self.python(state, "-c", TRAIN, request.model, table, parameters).check_returncode()
        return state

    def _write_tables(self, request: PullRequest, state: State) -> None:
        def with_faults(table, faults):
            return table.assign(**{c: fault(table[c]) for c, fault in faults.items() if c in table})

        def fed(old, *weeks):
            spoilt = [with_faults(week, request.new_rows) for week in weeks]
            return pd.concat([old, *spoilt])

        homes, rides = (with_faults(table, request.all_rows) for table in (self.homes, self.rides))
        known_homes, known_rides = homes[: self.main.homes], rides[rides.time < self.main.today]
        week = (rides.time - self.main.today).dt.days // 7
        weeks = [rides[week == number] for number in range(FUTURE_WEEKS)]
        files = {
            self.folder / "homes.csv": fed(known_homes, homes[self.main.homes : state.homes]),
            self.folder / "rides.csv": fed(known_rides, *weeks[: state.today > self.main.today]),
            # A fault in a week's feed is measured by what it does to all the rows still to come.
            self.work / "homes.csv": known_homes,
            self.work / "homes_fed.csv": fed(homes[:0], homes[-FUTURE_HOMES:]),
            self.work / "homes_clean.csv": self.homes[-FUTURE_HOMES:],
            self.work / "rides.csv": rides,
            self.work / "rides_fed.csv": fed(known_rides, *weeks),
        }
        for path, table in files.items():
            table.to_csv(path, index=False)
        (self.work / "today.txt").write_text(str(self.main.today))

    def true_loss(self, state: State, model: str) -> float:
        done = self.python(state, "-P", str(HERE / "truth.py"), str(self.work), model)
        assert not done.returncode, done.stderr
        return json.loads(done.stdout)[model]

    def featbench(self, state: State, *arguments: str) -> subprocess.CompletedProcess:
        return self.python(state, "-m", "featbench", *arguments, "--quiet")


def grade(request: PullRequest, harm: float, done: subprocess.CompletedProcess) -> str:
    """Hold one check's exit code and summary to the truth."""
    # These have no honest score to fail on, so refusing to pass them is the right answer.
    unprovable = request.leaks or request.model == "pilot"
    if request.leaks or harm >= HARMFUL:
        if done.returncode == 0:
            return "false pass"
        if done.returncode == 1:
            lines = " ".join(done.stdout.split())
            return "right" if request.cause in lines else "right, without its cause"
        return "right" if unprovable else "no verdict"
    if done.returncode not in (0, 1):
        return "no verdict"
    return "false alarm" if done.returncode and harm <= HARMLESS else "right"


def play(team: Team, verbose: bool) -> dict[str, Counter]:
    checks = {"baseline": ["baseline.json"], "against": ["--against", "main"]}
    tallies = {name: Counter() for name in checks}
    for week in WEEKS:
        team.featbench(team.main, "record", "baseline.json")  # a model that it misses will show
        for request in week:
            before = team.true_loss(team.apply(PullRequest("", "", "")), request.model)
            state = team.apply(request)
            harm = team.true_loss(state, request.model) / before - 1
            line = f"{request.kind:9}{request.model:7}{request.title:33}{harm:+9.1%}"
            for name, arguments in checks.items():
                done = team.featbench(state, "check", *arguments, "--model", request.model)
                tallies[name][result := grade(request, harm, done)] += 1
                line += f"  {name} {done.returncode:3} {result:12}"
                if verbose:
                    print(done.stdout, done.stderr, file=sys.stderr, flush=True)
            print(line, flush=True)
            if request.merged:
                team.main = state
                team.commit()
            team.git("checkout", ".")
    return tallies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="show each check's summary")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        team = Team(arguments.folder.resolve(), Path(work), arguments.seed)
        for name, tally in play(team, arguments.verbose).items():
            print(f"{name}: " + ", ".join(f"{count} {what}" for what, count in tally.most_common()))


if __name__ == "__main__":
    main()
