"""The commands and their arguments. Those that the pytest plugin shares are in `options.py`."""

import argparse
from argparse import ArgumentParser
from typing import NamedTuple, NoReturn

from ..core.errors import BadInput
from ..options import SETTINGS, path


class Command(NamedTuple):
    """A subcommand. Its handler is named, not imported, so that --help starts fast."""

    handler: str  # as "module:function", within this package
    purpose: str


# Grouped under the headings of `featbench --help`.
COMMANDS = {
    "Run the paper's suite": {
        "run": Command("grid:run", "hold the paper's grid to its bands"),
        "calibrate": Command("fitting:job", "derive the grid's bands from several seeds"),
        "generate": Command("generate:generate", "write a formula's data set as CSV"),
    },
    "Gate your models": {
        "record": Command("fitting:job", "store a baseline"),
        "check": Command("fitting:job", "judge each change from a baseline or a git revision"),
        "accept": Command("fitting:job", "update some cases of a baseline, with a reason"),
        "scan": Command("fitting:scan", "find the package and release behind a failed check"),
        "compare": Command("stored:compare", "judge two saved models, or two results files"),
    },
    "Find features": {
        "suggest": Command("suggest:suggest", "search a table for the formulas that a model needs"),
        "study": Command(
            "fitting:job", "measure what to engineer and blend, on the paper's formulas"
        ),
    },
    "For any job": {
        "report": Command("stored:report", "turn results files into a page"),
        "list": Command("listing:list_names", "show the features, models and conditions"),
    },
}


class _Parser(ArgumentParser):
    """A parser that raises BadInput instead of exiting, so that all errors are shown alike."""

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see {self.prog} --help")


def overview() -> str:
    """Return the list of commands that `featbench --help` shows."""
    lines = []
    for heading, commands in COMMANDS.items():
        lines.append(f"{heading}:")
        lines += [f"  {name:<11}{command.purpose}" for name, command in commands.items()]
        lines.append("")
    return "\n".join([*lines, "featbench COMMAND --help shows a command's options."])


def build_parser() -> ArgumentParser:
    """Return the parser. Its results hold `command`, and the import path of its `handler`."""
    parser = _Parser(
        prog="featbench",
        usage="featbench COMMAND [options]",
        description=overview(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    subparsers = parser.add_subparsers(
        dest="command", metavar="COMMAND", help=argparse.SUPPRESS, prog="featbench"
    )
    for commands in COMMANDS.values():
        for name, command in commands.items():
            subparser = subparsers.add_parser(name, description=command.purpose, allow_abbrev=False)
            subparser.set_defaults(handler=f"{__package__}.{command.handler}")
            _add_own_arguments(subparser, name)
            _add_fitting_options(subparser, name)
            _add_shared_options(subparser, name)
            subparser.usage = _short_usage(subparser)
    return parser


def _add_own_arguments(parser: ArgumentParser, command: str) -> None:
    add = parser.add_argument
    match command:
        case "run":
            parser.epilog = "Other options, such as -x, -v and --lf, go to pytest."
        case "record" | "accept":
            add("file", metavar="BASELINE", type=path)
        case "check":
            add("file", metavar="BASELINE", type=path, nargs="?")
            add("--against", metavar="REVISION", help="hold the working tree to this git revision")
            add("-x", "--exitfirst", action="store_true", help="stop at the first sure failure")
        case "scan":
            add("operands", metavar="BASELINE | PACKAGE RELEASE RELEASE", nargs="+")
        case "compare":
            add("before", metavar="BEFORE", type=path)
            add("after", metavar="AFTER", type=path)
            add("--table", metavar="NAME", action="append", help="score two saved models on it")
            add("--model", metavar="NAME", help="the model whose metrics and loader they get")
        case "report":
            add("results", metavar="RESULTS", type=path, nargs="+")
            add("--heat-map", metavar="FILE", type=path, help="write the heat map as SVG")
        case "generate":
            add("feature", metavar="FEATURE")
            add("--rows", metavar="N", type=int, default=10_000, help="default: 10000")
            add("--seed", metavar="N", type=int, default=0, help="default: 0")
            add("-o", "--output", metavar="FILE", type=path, help="default: standard output")
        case "suggest":
            _add_suggest_arguments(parser)


def _add_suggest_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", metavar="TABLE", help="a CSV or Parquet file, or a table in the settings")
    add("--seed", metavar="N", type=int, default=0, help="default: 0")
    add("--target", metavar="COLUMN", help="what to predict")
    add(
        "--model",
        metavar="NAME[=MODULE:ATTR]",
        default="boosting",
        help="boosting (the default), xgboost, lightgbm, forest, linear, knn, svr, mlp, or yours",
    )
    add("--classes", action="store_true", help="read a numeric target as classes")
    add("--metric", metavar="NAME", help="a scikit-learn scorer (default: RMSE or log loss)")
    add("--max-features", metavar="N", type=int, default=10, help="default: 10")
    add("--time", metavar="COLUMN", default="", help="hold out the latest rows")
    add("--horizon", metavar="SPAN", help="use the targets that are at least so old, such as 28d")
    add("--series", metavar="COLUMN", action="append", help="names a series (default: found)")
    add("--group", metavar="COLUMN", default="", help="hold out whole groups")
    add("--split", choices=["shuffle"], help="shuffle a table that has dates")
    add("--drop", metavar="COLUMN", action="append", default=[], help="leave it out")
    add("--text", metavar="COLUMN", action="append", default=[], help="read it as text")
    add(
        "-o",
        "--output",
        metavar="FILE",
        type=path,
        help="write the widened table, as CSV or Parquet",
    )
    add("--python", metavar="FILE", type=path, help="write a function that adds the features")


def _add_fitting_options(parser: ArgumentParser, command: str) -> None:
    """Add the options that `run` gets from pytest to the other commands that fit models."""
    add = parser.add_argument
    fits_cases = command in ("calibrate", "study", "record", "check", "accept", "scan")
    if fits_cases:
        add("-k", metavar="EXPRESSION", help="select cases by id, as pytest does")
        add(
            "--pdb", dest="debug", action="store_true", help="open the debugger where a model fails"
        )
    if fits_cases or command in ("suggest", "compare"):
        add("-q", "--quiet", action="store_true", help="show no progress")


def _add_shared_options(parser: ArgumentParser, command: str) -> None:
    for name, option in SETTINGS.items():
        if command in option.commands.split():
            keywords = option.argparse_keywords()
            if command in ("run", "calibrate") and name == "feature":
                # The grid takes no features of the user's own, so do not offer that.
                keywords["metavar"], keywords["help"] = "NAMES", f"select {name}s"
            parser.add_argument(f"--{name}", **keywords)


def _short_usage(parser: ArgumentParser) -> str:
    """Return a usage line that names the positional arguments, but does not list every option."""
    words = ["%(prog)s"]
    for action in parser._actions:
        if action.option_strings:
            continue
        if action.nargs == "?":
            words.append(f"[{action.metavar}]")
        elif action.nargs == "+":
            words.append(f"{action.metavar}...")
        else:
            words.append(str(action.metavar))
    return " ".join([*words, "[options]"])
