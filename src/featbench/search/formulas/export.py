"""Features as a Python module that needs only numpy."""

import ast
import inspect
from collections.abc import Mapping
from typing import Any

from ...core import frames
from . import operations
from .operations import READERS
from .terms import OPERATIONS, Term, written

OPENING = '''"""Features found by featbench. `add_features` takes a frame, an array or a dict."""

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
HELPERS: dict[str, Any] = {name: f for name, f in vars(operations).items() if inspect.isfunction(f)}
HELPERS |= {name: f for name, f in vars(frames).items() if inspect.isfunction(f)}


def _as_code(term: Term, args: list[str]) -> str:
    if term.op in READERS:
        return f"{term.op}(column[{args[0]}])"
    function = OPERATIONS[term.op]
    return f"{'np.' * (function.__name__ not in HELPERS)}{function.__name__}({', '.join(args)})"


def as_python(features: Mapping[str, Term]) -> str:
    """Names from the table appear only as string literals."""
    lines = [f"{' ' * 12}{name!r}: {written(term, _as_code)}," for name, term in features.items()]
    parts, copied = [OPENING.format(lines="\n".join(lines))], set()
    for part in parts:  # it grows, as helpers call others
        for name in {
            node.id: None for node in ast.walk(ast.parse(part)) if isinstance(node, ast.Name)
        }:
            if name in HELPERS and name not in copied:
                copied.add(name)
                parts.append(inspect.getsource(HELPERS[name]))
    return "\n\n".join(parts)
