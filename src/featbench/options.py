"""The options that the command and the pytest plugin share.

The command offers each as --NAME, and the plugin as --featbench-NAME. Every pytest run imports this
module, so it must import nothing heavy.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypedDict


def path(text: str) -> Path:
    """Read a path argument. It is made absolute, since a test may change the working folder."""
    return Path(text).expanduser().absolute()


class ArgparseKeywords(TypedDict, total=False):
    """The keywords for argparse's `add_argument`, which pytest's `addoption` takes too."""

    action: str
    default: None
    help: str
    metavar: str
    type: Callable[[str], object]


class Option(NamedTuple):
    """One command-line option. Its value is None unless it was given, even if it is a flag."""

    commands: str  # the commands that take it, separated by spaces
    help: str
    metavar: str = ""  # empty for a flag
    parse: Callable[[str], object] = str
    repeatable: bool = False

    @property
    def is_flag(self) -> bool:
        return not self.metavar

    def argparse_keywords(self) -> ArgparseKeywords:
        if self.is_flag:
            return {"action": "store_true", "default": None, "help": self.help}
        action = "append" if self.repeatable else "store"
        return {"action": action, "metavar": self.metavar, "type": self.parse, "help": self.help}


GATE = "record check accept scan"  # the gate's commands that fit cases
FITTING = f"run calibrate study {GATE}"  # all the commands that fit cases
NAME_OR_OWN = "NAME[=MODULE:ATTR]"  # a name selects, and a name with an import path adds

SETTINGS = {
    "model": Option(
        FITTING, "select models (comma-separated), or add your own", NAME_OR_OWN, repeatable=True
    ),
    "feature": Option(FITTING, "select features, or add your own", NAME_OR_OWN, repeatable=True),
    "table": Option(
        GATE, "select tables, or add a function that returns X, y", NAME_OR_OWN, repeatable=True
    ),
    "condition": Option(FITTING, "select conditions", "NAMES", repeatable=True),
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
    "json": Option(
        "run calibrate study record check accept compare", "write the results", "FILE", path
    ),
    "markdown": Option(
        f"{FITTING} compare report suggest", "write the summary as Markdown", "FILE", path
    ),
    "html": Option(f"{FITTING} compare report suggest", "write it as a page", "FILE", path),
    "require": Option(FITTING, "fail, not skip, where a framework is missing"),
    "jobs": Option(
        f"{FITTING} compare", "worker processes; 0 fits in place (default: cores)", "N", int
    ),
    "timeout": Option(
        f"{FITTING} compare",
        "limit for one fit (default: 300, or 3600 on a table)",
        "SECONDS",
        float,
    ),
    "memory": Option(f"{FITTING} compare", "limit for all workers together", "GB", float),
    "scheduler": Option(
        "run calibrate study record check accept", "fit on this Dask scheduler", "ADDRESS"
    ),
}

# The plugin alone has these. Each makes pytest run one command's cases instead of the paper's grid.
JOBS = {
    "baseline": Option("check", "check the gate's cases against this baseline", "FILE", path),
    "record": Option("record", "record the gate's cases as a baseline", "FILE", path),
    "accept": Option("accept", "update the selected cases of this baseline", "FILE", path),
    "study": Option("study", "measure gain, data needed, extrapolation, scaling and blends"),
    "calibrate": Option("calibrate", "derive the grid's bands from several seeds"),
}
