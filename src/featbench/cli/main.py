"""Argument parsing and exit codes."""

import argparse
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import BadInput
from ..options import SETTINGS, between

# Each option also goes without its prefix, but --model and --feature add rather than select.
ALIASES = {
    name: f"--{name.removeprefix('add-')}" for name in SETTINGS.keys() - {"model", "feature"}
}


class _Forward(argparse.Action):
    """Keeps an option as text, for the pytest run that will parse it."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        name = self.option_strings[-1]
        words = (
            [name] if self.nargs == 0 else [f"{name}={values}"] if "--" in name else [name, values]
        )
        namespace.forwarded = [*namespace.forwarded, *words]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "featbench",
        description="Which formulas can a model learn unaided, and did an upgrade change that?",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, handler: str, help: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
        added.set_defaults(handler=f"{__package__}.{handler}")
        return added

    def training(name: str, help: str, handler: str = "training:train") -> argparse.ArgumentParser:
        added = command(name, handler, help)
        added.epilog = "Other options, such as -x, -v and --pdb, go to pytest."
        added.usage = f"%(prog)s {USAGES.get(name, '')}[options]"
        added.set_defaults(forwarded=[])
        added.add_argument("-k", action=_Forward, metavar="EXPRESSION", help="select cases by id")
        for option, details in SETTINGS.items():
            flags = filter(None, [ALIASES.get(option), f"--featbench-{option}"])
            shape = {"metavar": details["metavar"]} if "metavar" in details else {"nargs": 0}
            added.add_argument(*flags, action=_Forward, help=details["help"], **shape)
        return added

    training("run", "hold the paper's grid to its bands")
    training("calibrate", "derive the grid's bands from several seeds")
    training("record", "store a baseline for the gate").add_argument("file")
    training("check", "rerun a baseline's cases and judge each change").add_argument("file")
    accept = training("accept", "update some cases of a baseline")
    accept.add_argument("file")
    accept.add_argument("--reason", "--featbench-reason", action=_Forward, help="why it is right")
    scan = training("scan", "find the releases at which cases changed", "scan:scan")
    scan.add_argument("package")
    scan.add_argument("releases", nargs="+")
    training("study", "measure what to engineer and what to blend")

    compare = command("compare", "stored:compare", "judge the changes between two results files")
    compare.add_argument("before", type=Path)
    compare.add_argument("after", type=Path)
    compare.add_argument("--markdown", "--featbench-markdown", **SETTINGS["markdown"])
    compare.add_argument("--max-slowdown", "--featbench-max-slowdown", **SETTINGS["max-slowdown"])

    report = command("report", "stored:report", "turn results files into a page")
    report.add_argument("results", nargs="+", type=Path)
    report.add_argument("--html", type=Path, metavar="FILE", help="write a self-contained page")
    report.add_argument("--markdown", type=Path, metavar="FILE", help="write Markdown")
    report.add_argument("--heat-map", type=Path, metavar="FILE", help="write the heat map as SVG")

    command("list", "data:show", "show the features, models and conditions")
    generate = command("generate", "data:generate", "write a data set as CSV")
    generate.add_argument("feature")
    generate.add_argument("--rows", type=int, default=10_000, help="default: 10000")
    generate.add_argument("--seed", type=between(0, 2**32), default=0, help="default: 0")
    generate.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: stdout")
    return parser


USAGES = dict.fromkeys(("record", "check"), "FILE ") | {
    "accept": "FILE --reason TEXT ",
    "scan": "PACKAGE RELEASE RELEASE... ",
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    if "forwarded" in arguments:
        arguments.forwarded = [*arguments.forwarded, *rest]
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        return int(pkgutil.resolve_name(arguments.handler)(arguments))
    except BadInput as error:
        from ..report.document import printable

        print(f"ERROR: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `featbench generate ratio | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
