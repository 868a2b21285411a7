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

import datetime
import decimal
from functools import reduce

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
        for name in _global_names(source):
            if name in HELPERS and name not in copied:
                copied.add(name)
                sources.append(_without_annotations(inspect.getsource(HELPERS[name])))
    return "\n\n".join(sources)


def _format_call_as_code(term: Term, args: list[str]) -> str:
    """Write one column or function of a formula as Python, given its arguments as Python."""
    if term.op in READERS:
        return f"{term.op}(column[{args[0]}])"
    name = OPERATIONS[term.op].__name__
    if name not in HELPERS:
        name = f"np.{name}"
    return f"{name}({', '.join(args)})"


def _global_names(source: str) -> list[str]:
    """List the names that some code uses and does not itself assign or take as an argument."""
    nodes = list(ast.walk(ast.parse(source)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return [name.id for name in names if name.id not in local]


def _without_annotations(source: str) -> str:
    """Rewrite a function without its types, whose names the exported module does not have."""

    class Remover(ast.NodeTransformer):
        def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
            node.returns = None
            return self.generic_visit(node)

        def visit_arg(self, node: ast.arg) -> ast.AST:
            return ast.arg(node.arg)

        def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
            return node.value and ast.Assign([node.target], node.value, lineno=node.lineno)

    return ast.unparse(Remover().visit(ast.parse(source))) + "\n"
