"""A few kinds of block, and their renderings. All escaping of users' text happens here."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias


@dataclass
class Heading:
    text: str
    level: int = 2


@dataclass
class Text:
    text: str


@dataclass
class Bullets:
    items: Sequence[str]


@dataclass
class Code:
    text: str


@dataclass
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded_as: str = ""  # on a page, hide it under this label
    instead: str = ""  # anywhere but on a page, say only this
    shades: Sequence[Sequence[float | None]] = ()  # from 0 to 1: on a page, it is a heat map


class Interval(NamedTuple):
    """Fractions, or NaN for a row with nothing to draw."""

    label: str
    change: float
    low: float
    high: float


@dataclass
class Intervals:
    """A chart on a page, and another block that says the same anywhere else."""

    title: str
    rows: Sequence[Interval]
    instead: Bullets | Table


@dataclass
class Curves:
    """Shown on a page only. By chart, line and x: the lowest, typical and highest y."""

    charts: Mapping[str, Mapping[str, Mapping[int, tuple[float, float, float]]]]


Block: TypeAlias = Heading | Text | Bullets | Code | Table | Intervals | Curves

MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )"
)


def printable(text: str, keep: str = "") -> str:
    """With control characters spelt out, so that text cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def _line(text: str) -> str:
    return printable(" ".join(text.split()))


def _without_charts(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Intervals):
            yield block.instead
        else:
            yield Text(block.instead) if isinstance(block, Table) and block.instead else block


def as_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in _without_charts(blocks):
        match block:
            case Heading(text):
                parts.append(f"{_line(text)}\n{'-' * len(_line(text))}")
            case Text(text):
                parts.append(_wrapped(text, "", ""))
            case Bullets(items):
                parts.append("\n".join(_wrapped(item, "- ", "  ") for item in items))
            case Code(text):
                parts.append(textwrap.indent(printable(text.rstrip(), keep="\n"), "    "))
            case Table(header, rows):
                lines = [[_line(cell) for cell in row] for row in (header, *rows)]
                widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
                padded = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
                parts.append("\n".join(padded))
    return "\n\n".join(filter(None, parts))


def _wrapped(text: str, first: str, rest: str) -> str:
    lines = textwrap.wrap(_line(text), 98, break_long_words=False, break_on_hyphens=False)
    return first + f"\n{rest}".join(lines)


def as_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in _without_charts(blocks):
        match block:
            case Heading(text, level):
                parts.append(f"{'#' * level} {_literal(text)}")
            case Text(text):
                parts.append(_literal(text))
            case Bullets(items):
                parts.append("\n".join(f"- {_literal(item)}" for item in items))
            case Code(text):
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
                parts.append("\n".join([fence, printable(text.rstrip(), keep="\n"), fence]))
            case Table(header, rows):
                lines = [f"| {' | '.join(map(_literal, row))} |" for row in (header, *rows)]
                parts.append("\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]))
    return "\n\n".join(filter(None, parts)) + "\n"


def _literal(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", _line(text))


def as_html(blocks: Iterable[Block], whole_page: bool = True) -> str:
    return rendered("page.jinja" if whole_page else "blocks.jinja", blocks=list(blocks))


def rendered(template: str, **values: Any) -> str:
    import jinja2

    from . import charts

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value, "\n") if type(value) is str else value,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    return templates.get_template(template).render(charts=charts, **values)
