"""The options that the plugin and the command share. Imports nothing heavy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


def path(text: str) -> Path:
    return Path(text).expanduser().absolute()  # a test may change the working folder


class Option(NamedTuple):
    commands: str  # those that it applies to
    help: str
    metavar: str = ""  # none for a flag
    kind: Callable[[str], Any] = str
    repeats: bool = False

    @property
    def details(self) -> dict[str, Any]:
        if not self.metavar:
            return {"action": "store_true", "default": None, "help": self.help}
        action = "append" if self.repeats else "store"
        return {"action": action, "metavar": self.metavar, "type": self.kind, "help": self.help}


GATE = "record check accept scan"
FITTING = f"run calibrate study {GATE}"
OWN = "NAME[=MODULE:ATTR]"

SETTINGS = {
    "model": Option(FITTING, "select models (comma-separated), or add your own", OWN, repeats=True),
    "feature": Option(FITTING, "select features, or add your own", OWN, repeats=True),
    "table": Option(GATE, "select tables, or add a function that returns X, y", OWN, repeats=True),
    "condition": Option(FITTING, "select conditions", "NAMES", repeats=True),
    "seed": Option(FITTING, "the seed, or the first of several", "N", int),
    "seeds": Option(f"calibrate study {GATE}", "how many seeds", "N", int),
    "rows": Option(f"study {GATE}", "training rows to draw or sample (default: 2000)", "N", int),
    "repeats": Option("run", "report the best of N fits", "N", int),
    "expectations": Option("run calibrate", "the grid's bands", "FILE", path),
    "reason": Option("accept", "why the change is right", "TEXT"),
    "tolerance": Option(
        "check scan compare", "harm that passes (default: 0.01, or 1 in 100)", "X", float
    ),
    "exact": Option("check scan compare", "fail on any change of predictions beyond rounding"),
    "max-slowdown": Option(
        "check scan compare", "fail if a model takes X times as long", "X", float
    ),
    "json": Option("run calibrate study record check accept", "write the results", "FILE", path),
    "markdown": Option(
        f"{FITTING} compare report suggest", "write the summary as Markdown", "FILE", path
    ),
    "html": Option(f"{FITTING} compare report suggest", "write it as a page", "FILE", path),
    "require": Option(FITTING, "fail, not skip, where a framework is missing"),
    "jobs": Option(FITTING, "worker processes; 0 fits in place (default: cores)", "N", int),
    "timeout": Option(
        FITTING, "limit for one fit (default: 300, or 3600 on a table)", "SECONDS", float
    ),
    "memory": Option(FITTING, "limit for all workers together", "GB", float),
    "scheduler": Option(
        "run calibrate study record check accept", "fit on this Dask scheduler", "ADDRESS"
    ),
}

# Under pytest, each replaces the grid with the cases of its command.
JOBS = {
    "baseline": Option("check", "check the gate's cases against this baseline", "FILE", path),
    "record": Option("record", "record the gate's cases as a baseline", "FILE", path),
    "accept": Option("accept", "update the selected cases of this baseline", "FILE", path),
    "study": Option("study", "measure gain, data needed, extrapolation, scaling and blends"),
    "calibrate": Option("calibrate", "derive the grid's bands from several seeds"),
}
