"""Writing features out as a Python module that needs only numpy."""

import ast
import inspect
from collections.abc import Mapping

from ...core import frames
from . import operations
from .operations import OPERATIONS, READERS
from .terms import Term, format_term

# The top of the exported module. Its imports and NUMBERS serve the helpers copied below it.
TEMPLATE = '''"""Features found by featbench. `add_features` takes a frame, an array or a dict."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

NUMBERS = (int, float, np.number, np.bool_, decimal.Decimal)


def add_features(table):
    """The table's own columns, then the new ones."""
    plain_dict = isinstance(table, dict)
    column = table if plain_dict else {{name: table[at] for name, at in labels(table).items()}}
    with np.errstate(all="ignore"):
        new = {{
{lines}
        }}
    return {{**table, **new}} if plain_dict else with_columns(table, new)
'''

# The functions whose source is copied into the module if it uses them.
HELPERS = {
    name: function
    for module in (operations, frames)
    for name, function in vars(module).items()
    if inspect.isfunction(function)
}


def as_python(features: Mapping[str, Term]) -> str:
    """Return the source of a module whose `add_features(table)` adds these named features.

    Names and values from the table appear only as literals, so they cannot inject code.
    """
    indent = " " * 12
    lines = [
        f"{indent}{name!r}: {format_term(term, _format_call_as_code)},"
        for name, term in features.items()
    ]
    sources = [TEMPLATE.format(lines="\n".join(lines))]
    copied: set[str] = set()
    for source in sources:  # The list grows during the loop, since helpers call other helpers.
        for name in _names_in(source):
            if name in HELPERS and name not in copied:
                copied.add(name)
                sources.append(inspect.getsource(HELPERS[name]))
    return "\n\n".join(sources)


def _format_call_as_code(term: Term, args: list[str]) -> str:
    if term.op in READERS:
        return f"{term.op}(column[{args[0]}])"
    name = OPERATIONS[term.op].__name__
    if name not in HELPERS:
        name = f"np.{name}"
    return f"{name}({', '.join(args)})"


def _names_in(source: str) -> list[str]:
    return [node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)]
