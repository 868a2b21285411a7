"""Argument parsing and exit codes."""

import argparse
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from ..core.errors import BadInput, Exit
from ..options import FITTING, SETTINGS, path

# By job, each command's handler and purpose.
COMMANDS = {
    "Run the paper's suite": {
        "run": ("fitting:run", "hold the paper's grid to its bands"),
        "calibrate": ("fitting:job", "derive the grid's bands from several seeds"),
        "generate": ("data:generate", "write a formula's data set as CSV"),
    },
    "Gate your models": {
        "record": ("fitting:job", "store a baseline"),
        "check": ("fitting:job", "judge each change from a baseline or a git revision"),
        "accept": ("fitting:job", "update some cases of a baseline, with a reason"),
        "scan": ("fitting:scan", "find the package and release behind a failed check"),
        "compare": ("stored:compare", "judge the changes between two results files"),
    },
    "Find features": {
        "suggest": ("suggest:suggest", "search a table for the formulas that a model needs"),
        "study": ("fitting:job", "measure what to engineer and blend, on the paper's formulas"),
    },
    "For any job": {
        "report": ("stored:report", "turn results files into a page"),
        "list": ("data:show", "show the features, models and conditions"),
    },
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see {self.prog} --help")


def _overview() -> str:
    groups = (
        "\n".join([f"{job}:", *(f"  {name:<11}{about}" for name, (_, about) in commands.items())])
        for job, commands in COMMANDS.items()
    )
    return "\n\n".join([*groups, "featbench COMMAND --help shows a command's options."])


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        "featbench",
        "featbench COMMAND [options]",
        _overview(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    subparsers = parser.add_subparsers(
        dest="command", metavar="COMMAND", help=argparse.SUPPRESS, prog="featbench"
    )
    commands = {}
    for name, (handler, about) in (item for group in COMMANDS.values() for item in group.items()):
        commands[name] = subparsers.add_parser(name, description=about, allow_abbrev=False)
        commands[name].set_defaults(handler=f"{__package__}.{handler}")
    _add_arguments(**commands)
    for name, command in commands.items():
        words = [
            {"?": "[{}]", "+": "{}..."}.get(str(a.nargs), "{}").format(a.metavar)
            for a in command._actions
            if not a.option_strings
        ]
        command.usage = " ".join(["%(prog)s", *words, "[options]"])
        _add_shared(name, command)
    return parser


def _add_arguments(**commands: argparse.ArgumentParser) -> None:
    def add(names: str, *flags: str, **details: Any) -> None:
        for name in names.split():
            commands[name].add_argument(*flags, **details)

    add("record accept", "file", metavar="BASELINE", type=path)
    add("check", "file", metavar="BASELINE", type=path, nargs="?")
    add("check", "--against", metavar="REVISION", help="hold the working tree to this git revision")
    add("check", "-x", "--exitfirst", action="store_true", help="stop at the first sure failure")
    add("scan", "subject", metavar="BASELINE | PACKAGE RELEASE RELEASE", nargs="+")
    add("compare", "before", metavar="BEFORE", type=path)
    add("compare", "after", metavar="AFTER", type=path)
    add("report", "results", metavar="RESULTS", type=path, nargs="+")
    add("report", "--heat-map", metavar="FILE", type=path, help="write the heat map as SVG")
    add("generate", "feature", metavar="FEATURE")
    add("generate", "--rows", metavar="N", type=int, default=10_000, help="default: 10000")
    add("generate suggest", "--seed", metavar="N", type=int, default=0, help="default: 0")
    add("generate", "-o", "--output", metavar="FILE", type=path, help="default: standard output")
    add(
        "suggest",
        "table",
        metavar="TABLE",
        help="a CSV or Parquet file, or a table in the settings",
    )
    add("suggest", "--target", metavar="COLUMN", help="what to predict")
    add(
        "suggest",
        "--model",
        metavar="NAME[=MODULE:ATTR]",
        default="boosting",
        help="boosting (the default), xgboost, lightgbm, forest, linear, knn, svr, mlp, or yours",
    )
    add("suggest", "--classes", action="store_true", help="read a numeric target as classes")
    add(
        "suggest",
        "--metric",
        metavar="NAME",
        help="a scikit-learn scorer (default: RMSE or log loss)",
    )
    add("suggest", "--max-features", metavar="N", type=int, default=10, help="default: 10")
    add("suggest", "--time", metavar="COLUMN", default="", help="hold out the latest rows")
    add("suggest", "--group", metavar="COLUMN", default="", help="hold out whole groups")
    add("suggest", "--split", choices=["shuffle"], help="shuffle a table that has dates")
    add("suggest", "--drop", metavar="COLUMN", action="append", default=[], help="leave it out")
    add("suggest", "--text", metavar="COLUMN", action="append", default=[], help="read it as text")
    add(
        "suggest",
        "-o",
        "--output",
        metavar="FILE",
        type=path,
        help="write the widened table, as CSV or Parquet",
    )
    add(
        "suggest",
        "--python",
        metavar="FILE",
        type=path,
        help="write a function that adds the features",
    )
    commands["run"].epilog = "Other options, such as -x, -v and --lf, go to pytest."
    others = FITTING.removeprefix("run ")
    add(others, "-k", metavar="EXPRESSION", help="select cases by id, as pytest does")
    add(
        others,
        "--pdb",
        dest="debug",
        action="store_true",
        help="open the debugger where a model fails",
    )
    add(f"{others} suggest", "-q", "--quiet", action="store_true", help="show no progress")


def _add_shared(command: str, parser: argparse.ArgumentParser) -> None:
    for name, option in SETTINGS.items():
        if command in option.commands.split():
            shown = option.details
            if command in ("run", "calibrate") and option.repeats:
                shown |= {"metavar": "NAMES", "help": f"select {name}s"}
            parser.add_argument(f"--{name}", **shown)


def _dispatch(argv: Sequence[str] | None) -> int:
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    if not arguments.command:
        raise BadInput(f"a command is needed\n\n{_overview()}")
    if rest and arguments.command != "run":
        raise BadInput(
            f"{arguments.command} does not take {rest[0]}; see featbench {arguments.command} --help"
        )
    arguments.rest = rest
    return int(pkgutil.resolve_name(arguments.handler)(arguments))


def main(argv: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        return _dispatch(argv)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `featbench generate ratio | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except BadInput as error:
        return _failed(str(error), error.exit)
    except OSError as error:
        return _failed(f"the system refused: {error}", Exit.NOT_MEASURED)
    except MemoryError:
        return _failed("memory ran out; use fewer rows, or a larger machine", Exit.NOT_MEASURED)
    except Exception:  # Python's own exit code, 1, would read as a regression
        sys.excepthook(*sys.exc_info())
        return Exit.NOT_MEASURED


def _failed(message: str, code: Exit) -> int:
    from ..report.document import printable

    print("ERROR:", printable(message, keep="\n"), file=sys.stderr)
    return code
