"""The entry point of the featbench command, which turns every way of ending into an exit code."""

import os
import pkgutil
import signal
import sys
from collections.abc import Sequence

from ..core.errors import BadInput, Exit
from .parser import build_parser, overview


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit code."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        return _dispatch(argv)
    except KeyboardInterrupt:
        return 130  # what a shell reports for SIGINT
    except BrokenPipeError:  # as in `featbench generate ratio | head`
        # Python flushes standard output as it exits, which would raise the same error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # what a shell reports for SIGPIPE
    except BadInput as error:
        return _print_error(str(error), error.exit)
    except OSError as error:
        return _print_error(f"the system refused: {error}", Exit.NOT_MEASURED)
    except MemoryError:
        return _print_error(
            "memory ran out; use fewer rows, or a larger machine", Exit.NOT_MEASURED
        )
    except Exception:  # Python's own exit code, 1, would read as a regression
        sys.excepthook(*sys.exc_info())
        return Exit.NOT_MEASURED


def _dispatch(argv: Sequence[str] | None) -> int:
    """Parse the arguments, and then import and call the command's handler."""
    arguments, unknown = build_parser().parse_known_args(argv)
    command = arguments.command
    if not command:
        raise BadInput(f"a command is needed\n\n{overview()}")
    if unknown and command != "run":
        raise BadInput(f"{command} does not take {unknown[0]}; see featbench {command} --help")
    arguments.for_pytest = unknown
    handler = pkgutil.resolve_name(arguments.handler)
    return int(handler(arguments))


def _print_error(message: str, code: Exit) -> int:
    from ..report.document import printable

    print("ERROR:", printable(message, keep="\n"), file=sys.stderr)
    return code
