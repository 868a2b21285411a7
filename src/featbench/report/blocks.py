"""The kinds of block that make up a document. They hold raw text, which may come from users."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Tone: TypeAlias = Literal["", "good", "doubt", "bad"]  # only a page shows it, as a colour


@dataclass
class Heading:
    """A title. Its level counts as in HTML."""

    text: str
    level: int = 2
    tone: Tone = ""


@dataclass
class Text:
    """A paragraph."""

    text: str


@dataclass
class Bullets:
    """An unnumbered list."""

    items: Sequence[str]


@dataclass
class Code:
    """Text that keeps its lines and spaces, such as a traceback."""

    text: str


@dataclass
class Table:
    """Rows of text under a header. In HTML, it can be folded away or shaded as a heat map."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded_as: str = ""  # if set, HTML hides the table under this label
    instead: str = ""  # if set, text and Markdown show this in place of the table
    shades: Sequence[Sequence[float | None]] = ()  # from 0 to 1, for all but the first column
    compact: bool = False  # whether its cells are short enough to stay in columns on a phone
    tones: Sequence[Tone] = ()  # by row


class Interval(NamedTuple):
    """One row of a chart: a relative change and its interval, or NaNs if there is only a label."""

    label: str
    change: float
    low: float
    high: float


@dataclass
class Intervals:
    """A chart of changes with their intervals. Text and Markdown show `instead` in its place."""

    title: str
    rows: Sequence[Interval]
    instead: Table


# For each number of training rows: the lowest, typical and highest score over the seeds.
LearningCurve: TypeAlias = Mapping[int, tuple[float, float, float]]


@dataclass
class Curves:
    """Charts of learning curves, which only HTML shows."""

    charts: Mapping[str, Mapping[str, LearningCurve]]  # by the chart's title, then by model


class Card(NamedTuple):
    """A title over a line of code and a remark, with a small plot if it has points."""

    title: str
    code: str
    remark: str = ""
    points: Sequence[tuple[float, float]] = ()  # in order of x
    caption: str = ""


@dataclass
class Cards:
    """A numbered list of cards. Text and Markdown draw each plot as a row of bars."""

    items: Sequence[Card]


Block: TypeAlias = Heading | Text | Bullets | Code | Table | Intervals | Curves | Cards
