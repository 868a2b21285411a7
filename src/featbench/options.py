"""The --featbench-* options, shared by the plugin and the command line. Imports nothing heavy."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any


def between(low: float, high: float, kind: Callable[[str], float] = int) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"is {text}, should be from {low:,} to {high:,}")
        return value

    return number


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()  # a test may change the working folder


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _option(metavar: str, kind: Callable[[str], Any], help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "type": kind, "help": help, **more}


def _selector(help: str) -> dict[str, Any]:
    return _option("NAMES", _names, f"only these {help}, comma-separated", action="extend")


def _addition(help: str) -> dict[str, Any]:
    return _option("NAME=MODULE:ATTR", str, f"add {help}", action="append")


def _flag(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


SETTINGS = {
    "model": _selector("models"),
    "feature": _selector("features or tables"),
    "condition": _selector("conditions"),
    "add-model": _addition("your own estimator, class or factory"),
    "add-feature": _addition("your own Feature"),
    "add-table": _addition("your own function that returns X, y"),
    "seed": _option("N", between(0, 2_000_000_000), "the seed, or the first of several"),
    "seeds": _option("N", between(3, 1_000), "how many seeds to record, study or calibrate on"),
    "rows": _option("N", between(20, 10_000_000), "training rows for the gate or a study"),
    "repeats": _option("N", between(1, 100), "report the grid's best of N fits"),
    "expectations": _option("FILE", _path, "the grid's bands"),
    "require": _flag("fail, not skip, where a framework is missing"),
    "max-slowdown": _option("X", between(1, 1_000, float), "fail if a model takes X times as long"),
    "json": _option("FILE", _path, "write the results"),
    "markdown": _option("FILE", _path, "write the summary as Markdown"),
    "jobs": _option(
        "N", between(0, 512), "worker processes; 0 fits inside pytest (default: cores)"
    ),
    "timeout": _option("SECONDS", between(0.1, 604_800, float), "limit for one fit (default: 300)"),
    "memory": _option("GB", between(0.1, 100_000, float), "limit for all workers together"),
    "scheduler": _option("ADDRESS", str, "send the cases to this Dask scheduler"),
}

# Each replaces the grid with another selection of cases.
JOBS = {
    "baseline": _option("FILE", _path, "check the gate's cases against this baseline"),
    "record": _option("FILE", _path, "record the gate's cases as a baseline"),
    "accept": _option("FILE", _path, "update the selected cases of this baseline"),
    "study": _flag("measure gain, data needed, extrapolation, artefacts and blends"),
    "calibrate": _flag("derive the grid's bands from several seeds"),
}

OPTIONS = SETTINGS | JOBS | {"reason": _option("TEXT", str, "why the change is accepted")}
