"""Rendering a document, which is a list of blocks, as plain text, Markdown or HTML.

All escaping of users' text happens here. The blocks are exported too, so one import serves to
write a document and to render it.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator

from . import wording
from .blocks import (
    Block,
    Bullets,
    Card,
    Cards,
    Code,
    Curves,
    Heading,
    Interval,
    Intervals,
    Table,
    Text,
)

__all__ = [
    "Block",
    "Bullets",
    "Card",
    "Cards",
    "Code",
    "Curves",
    "Heading",
    "Interval",
    "Intervals",
    "Table",
    "Text",
    "as_html",
    "as_markdown",
    "as_text",
    "printable",
    "render_template",
]

TEXT_WIDTH = 98
MARKDOWN_SYNTAX = re.compile(
    r"""
    [\\`*\[\]<>|~&$\#@]           # characters that are special anywhere
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore, unless it is inside a word
    | :(?=//) | (?<=www)\.        # what would turn an address into a link
    | ^[-+=] | (?<=^\d)[.)](?=\ ) # what would start a list or underline a heading
    """,
    re.VERBOSE,
)


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, except those in `keep`, so text cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _with_stand_ins(blocks: Iterable[Block]) -> Iterator[Block]:
    """Replace the blocks that are meant for HTML by their plain stand-ins."""
    for block in blocks:
        if isinstance(block, Intervals):
            yield block.instead
        elif isinstance(block, Table) and block.instead:
            yield Text(block.instead)
        else:
            yield block


def as_text(blocks: Iterable[Block]) -> str:
    """Render blocks for a terminal."""
    parts = []
    for block in _with_stand_ins(blocks):
        match block:
            case Heading(text, level):
                title, rule = _one_line(text), "=" if level <= 2 else "-"
                parts.append(f"{title}\n{rule * len(title)}")
            case Cards(cards):
                for number, card in enumerate(cards, 1):
                    indent = " " * len(f"{number}. ")
                    lines = [_wrapped(card.title, f"{number}. ", indent)]
                    lines.append(indent + printable(card.code))
                    lines += [_wrapped(line, indent, indent) for line in _remarks(card)]
                    parts.append("\n".join(lines))
            case Text(text):
                parts.append(_wrapped(text, "", ""))
            case Bullets(items):
                parts.append("\n".join(_wrapped(item, "- ", "  ") for item in items))
            case Code(text):
                parts.append(textwrap.indent(printable(text.rstrip(), keep="\n"), "    "))
            case Table(header, rows):
                cells = [[_one_line(cell) for cell in row] for row in (header, *rows)]
                widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
                padded = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
                parts.append("\n".join(padded))
    return "\n\n".join(filter(None, parts))


def _remarks(card: Card) -> list[str]:
    """Return a card's remark, and its plot as a line of text."""
    plot = f"{wording.bars([y for _, y in card.points])} {card.caption}" if card.points else ""
    return [line for line in (card.remark, plot) if line]


def _wrapped(text: str, first_indent: str, indent: str) -> str:
    lines = textwrap.wrap(
        _one_line(text), TEXT_WIDTH, break_long_words=False, break_on_hyphens=False
    )
    return first_indent + f"\n{indent}".join(lines)


def as_markdown(blocks: Iterable[Block]) -> str:
    """Render blocks as GitHub's Markdown."""
    parts = []
    for block in _with_stand_ins(blocks):
        match block:
            case Heading(text, level):
                parts.append(f"{'#' * level} {_escape_markdown(text)}")
            case Text(text):
                parts.append(_escape_markdown(text))
            case Bullets(items):
                parts.append("\n".join(f"- {_escape_markdown(item)}" for item in items))
            case Cards(cards):
                for number, card in enumerate(cards, 1):
                    code = f"{_fence(card.code, 1)} {printable(card.code)} {_fence(card.code, 1)}"
                    lines = [f"{number}. {_escape_markdown(card.title)}", code]
                    lines += map(_escape_markdown, _remarks(card))
                    parts.append("\\\n    ".join(lines))  # a backslash breaks the line
            case Code(text):
                fence = _fence(text, 3)
                parts.append("\n".join([fence, printable(text.rstrip(), keep="\n"), fence]))
            case Table(header, rows):
                lines = [f"| {' | '.join(map(_escape_markdown, row))} |" for row in (header, *rows)]
                parts.append("\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]))
    return "\n\n".join(filter(None, parts)) + "\n"


def _fence(code: str, shortest: int) -> str:
    """Return more backticks than any run of them in the code, which therefore cannot end it."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", code))])


def _escape_markdown(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", _one_line(text))


def as_html(blocks: Iterable[Block], whole_page: bool = True) -> str:
    """Render blocks as a page that needs no other file, or as a fragment for a notebook."""
    return render_template("page.jinja" if whole_page else "blocks.jinja", blocks=list(blocks))


def render_template(template: str, **values: object) -> str:
    """Fill in one of this package's Jinja templates, escaping every value."""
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
    templates.filters["number"] = wording.number
    return templates.get_template(template).render(charts=charts, **values)
