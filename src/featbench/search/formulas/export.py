"""Writing features out as a Python module that needs only numpy."""

import ast
import base64
import inspect
import io
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType, ModuleType

import numpy as np

from ...core.frames import labels, with_columns
from .evaluation import Learnt
from .identities import identify
from .notation import format_term
from .operation import Function, Tables
from .readers import READERS, TARGET
from .terms import PRODUCT, SUM, Term
from .words import in_words

OPENING = "Features found by featbench"
HOLDS_NOTHING = "It holds no training rows."
HOLDS_SUMMARIES = """\
What it has learnt, {where}, holds no row as such. But it has a digest of each training
row, and statistics of the target for levels and words, of which some may have had only one row."""
HOLDS_ROWS = """\
What it has learnt, {where}, HOLDS TRAINING ROWS. Keep it as you keep the table."""

# The top of the exported module. NUMBERS serves the helpers that are copied below it.
TEMPLATE = '''"""{opening}. `add_features` takes a frame, an array or a dict.

{holds}
"""

{imports}

import numpy as np

NUMBERS = (int, float, np.number, np.bool_, decimal.Decimal)
{constants}

def add_features(table, target=None):
    """Return the table with the new columns. Only later rows see any `target` that is given."""
    table = np.array(table) if isinstance(table, list) else table
    plain_dict = isinstance(table, dict)
    column = table if plain_dict else {{name: table[at] for name, at in labels(table).items()}}
    with np.errstate(all="ignore"):
{identify}        new = {{
{lines}
        }}
    return {{**table, **new}} if plain_dict else with_columns(table, new)
'''
LOADING = """\
# Each table is a dict of arrays, and an array that several of them share is stored once.
with np.load({source}) as arrays:
    arrays = dict(arrays)
LEARNT = [{{name: arrays[stored] for name, stored in table.items()}} for table in [
{tables}
]]
"""


class Export:
    """The source of a module that adds these named features, and the arrays that it needs.

    Names and values from the table appear only as literals, so they cannot inject code.
    """

    def __init__(self, features: Mapping[str, Term], learnt: Learnt) -> None:
        self.features, self.learnt = features, learnt
        self._parts = [
            part for term in (*features.values(), *learnt.columns) for part in term.walk()
        ]
        self._arrays: dict[tuple[object, ...], tuple[str, np.ndarray]] = {}
        every = [learnt.training_rows, *learnt.tables.values()] if learnt.tables else []
        self._stored_names = [self._store(tables) for tables in every]

    def arrays(self) -> bytes:
        """Return the learnt arrays as an .npz file, or nothing if there are none."""
        if not self._arrays:
            return b""
        np.savez_compressed(file := io.BytesIO(), **dict(self._arrays.values()))  # type: ignore[arg-type]
        return file.getvalue()

    def source(self, arrays_file: str = "") -> str:
        """Return the module. It reads its arrays from this file beside it, or ends with them."""
        helpers = _Helpers(self._parts)
        imports = {"import decimal", *helpers.imports}
        ending = []
        if self._arrays and arrays_file:
            imports.add("import pathlib")
            ending = [self._loading(f"pathlib.Path(__file__).with_name({arrays_file!r})")]
        elif self._arrays:
            imports |= {"import base64", "import io"}
            packed = f'PACKED = """\n{base64.encodebytes(self.arrays()).decode()}"""\n'
            ending = [packed, self._loading("io.BytesIO(base64.b64decode(PACKED))")]
        holds_rows = any(part.op.holds_rows for part in self._parts)
        holds = HOLDS_ROWS if holds_rows else HOLDS_SUMMARIES if self._arrays else HOLDS_NOTHING
        top = TEMPLATE.format(
            opening=OPENING,
            holds=holds.format(where="in the .npz file beside it" if arrays_file else "at its end"),
            imports="\n".join(sorted(imports, key=lambda line: (line[0] == "f", line))),
            constants="".join(f"{line}\n" for line in helpers.constants),
            identify=textwrap.indent(self._identifying(), " " * 8),
            lines=textwrap.indent("\n".join(self._lines()), " " * 12),
        )
        return "\n\n".join([top, *helpers.sources, *ending])

    def _store(self, tables: Tables) -> dict[str, str]:
        return {
            name: self._arrays.setdefault(
                (array.dtype.str, array.shape, array.tobytes()), (f"a{len(self._arrays)}", array)
            )[0]
            for name, array in tables.items()
        }

    def _loading(self, source: str) -> str:
        tables = "\n".join(f"    {names!r}," for names in self._stored_names)
        return LOADING.format(source=source, tables=tables)

    def _identifying(self) -> str:
        if not self._arrays:
            return ""
        columns = "".join(f"    {self._code(term)},\n" for term in self.learnt.columns)
        return (
            "# A training row is known by all its values, and is never shown its own target.\n"
            f"rows = identify(\n    LEARNT[0],\n{columns})\n"
        )

    def _lines(self) -> Iterator[str]:
        for name, term in self.features.items():
            meaning = "".join(c if c.isprintable() else " " for c in in_words(term))
            yield from textwrap.wrap(meaning, 86, initial_indent="# ", subsequent_indent="# ")
            yield f"{name!r}:\n    {self._code(term)},"

    def _code(self, term: Term) -> str:
        def format_call(term: Term, args: list[str]) -> str:
            op, name = term.op, term.op.compute.__name__
            if op in READERS:
                args = [f"column[{args[0]}]"]
            elif op == TARGET:
                args = ["target", "len(rows)", *args]
            elif op.learn:
                number = 1 + list(self.learnt.tables).index(term)
                args = [f"LEARNT[{number}]", "rows", *args[op.summarises :]]
            return f"{'np.' if isinstance(op.compute, np.ufunc) else ''}{name}({', '.join(args)})"

        return format_term(term, format_call)


class _Helpers:
    """The source of the functions that some terms need, with the imports and constants of those."""

    def __init__(self, parts: Iterable[Term]) -> None:
        self.sources: list[str] = []
        self.imports: set[str] = set()
        self.constants: list[str] = []
        operations = dict.fromkeys(part.op for part in parts if part.op not in (SUM, PRODUCT))
        self._stand_ins = dict(pair for op in operations for pair in op.stand_ins)
        self._seen: dict[str, object] = {"np": np}
        needed: list[Function] = [op.compute for op in operations]
        if any(op.learn for op in operations):
            needed.append(identify)
        for function in (*needed, labels, with_columns):
            if not isinstance(function, np.ufunc):
                self._add(function.__name__, function)

    def _add(self, name: str, value: object) -> None:
        if name in self._seen or name == "NUMBERS":
            assert self._seen.get(name, value) == value, f"two families each define {name}"
            return
        self._seen[name] = value
        if isinstance(value, ModuleType):
            self.imports.add(f"import {name}")
        elif isinstance(value, FunctionType) and value.__module__.startswith("featbench"):
            self._copy(name, self._stand_ins.get(value, value))
        elif callable(value):
            self.imports.add(f"from {value.__module__.lstrip('_')} import {name}")
        else:
            self.constants.append(f"{name} = {value!r}")

    def _copy(self, name: str, function: Function) -> None:
        source = _without_annotations(inspect.getsource(function))
        self.sources.append(source.replace(f"def {function.__name__}(", f"def {name}(", 1))
        for used in _global_names(source):
            if used in function.__globals__:
                self._add(used, function.__globals__[used])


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
