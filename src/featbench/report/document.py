"""A few kinds of block, and their renderings. All escaping of users' text happens here."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias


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


@dataclass
class Figure:
    description: str
    svg: str
    width: int  # in CSS pixels


@dataclass
class Figures:
    """Shown on a page only; a table nearby holds the same numbers."""

    figures: Sequence[Figure]


Block: TypeAlias = Heading | Text | Bullets | Code | Table | Figures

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


def as_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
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
    for block in blocks:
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
    import base64

    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    name = "page.jinja" if whole_page else "blocks.jinja"
    return templates.get_template(name).render(blocks=list(blocks))
