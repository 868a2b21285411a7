"""The kinds of block that make up a document. They hold raw text, which may come from users."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


@dataclass
class Heading:
    """A title. Its level counts as in HTML."""

    text: str
    level: int = 2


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
    instead: Bullets | Table


# For each number of training rows: the lowest, typical and highest score over the seeds.
LearningCurve: TypeAlias = Mapping[int, tuple[float, float, float]]


@dataclass
class Curves:
    """Charts of learning curves, which only HTML shows."""

    charts: Mapping[str, Mapping[str, LearningCurve]]  # by the chart's title, then by model


Block: TypeAlias = Heading | Text | Bullets | Code | Table | Intervals | Curves
