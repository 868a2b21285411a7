"""The colours and coordinates with which the templates draw their charts.

They are worked out here because a plotting library would raise the lowest numpy that we accept.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .blocks import Interval, LearningCurve, Table
from .wording import number, percent

# Okabe and Ito's palette, which colour-blind readers can tell apart.
LINE_COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00"]
LINE_DASHES = ["none", "6 2", "2 2", "8 2 2 2", "4 4"]
YELLOW_TO_BLUE = [(255, 255, 217), (199, 233, 180), (65, 182, 196), (34, 94, 168), (8, 29, 88)]
WHITE_TEXT_SHADE = 0.64  # on a darker cell, white text is easier to read than black
PANEL_COLUMNS = 5  # as many as a phone can show
LARGEST_CHANGE = 2.0  # an interval chart ends at three times the error
SMALLEST_REACH = 0.005  # an interval chart extends at least this far on each side of zero
# The plotting area inside the 320 by 220 box that blocks.jinja gives to learning curves.
LEFT, RIGHT, TOP, BOTTOM = 46, 300, 8, 184
# The same inside the 280 by 110 box of a card's plot.
PLOT_LEFT, PLOT_RIGHT, PLOT_TOP, PLOT_BOTTOM = 66, 272, 8, 86


def cell_colours(shade: float | None) -> tuple[str, str]:
    """Return the background and text colours of a heat map's cell, for a shade from 0 to 1."""
    if shade is None:
        return "#f6f8fa", "#000"
    stops = np.linspace(0, 1, len(YELLOW_TO_BLUE))
    channels = zip(*YELLOW_TO_BLUE, strict=True)
    rgb = bytes(round(np.interp(shade, stops, channel)) for channel in channels)
    return f"#{rgb.hex()}", "#fff" if shade > WHITE_TEXT_SHADE else "#000"


class Panel(NamedTuple):
    """A few columns of a heat map. Each row is a name, and the text and shade of its cells."""

    columns: Sequence[str]
    rows: list[tuple[str, list[tuple[str, float | None]]]]


def panels(table: Table) -> Iterator[Panel]:
    """Cut a heat map into panels that fit on a phone, leaving out each panel's empty rows."""
    columns = table.header[1:]
    for start in range(0, len(columns), PANEL_COLUMNS):
        part = slice(start, start + PANEL_COLUMNS)
        rows = [
            (name, list(zip(texts[part], shades[part], strict=True)))
            for (name, *texts), shades in zip(table.rows, table.shades, strict=True)
            if any(texts[part])
        ]
        yield Panel(columns[part], rows)


class Bar(NamedTuple):
    """Where a change and the ends of its interval lie, as percentages of the chart's width."""

    change: float
    low: float
    high: float


class IntervalChart(NamedTuple):
    """The layout of an interval chart."""

    bars: list[Bar | None]  # None for a row with nothing to draw
    zero: float  # where no change lies, as a percentage of the width
    left_label: str
    right_label: str


def interval_chart(rows: Sequence[Interval]) -> IntervalChart:
    """Place one or more intervals on a single axis, which always includes zero."""
    changes = np.clip([(row.change, row.low, row.high) for row in rows], -1, LARGEST_CHANGE)
    left = np.nanmin([*changes.ravel(), -SMALLEST_REACH])
    right = np.nanmax([*changes.ravel(), SMALLEST_REACH])
    positions = (100 * (changes - left) / (right - left)).round(2)
    bars = [None if np.isnan(row).any() else Bar(*row.tolist()) for row in positions]
    zero = round(-100 * left / (right - left), 2)
    return IntervalChart(bars, zero, percent(left), percent(right))


class CurveChart(NamedTuple):
    """The layout of a chart of learning curves. A tick is a coordinate with its label."""

    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[tuple[str, str]]  # as SVG points: each typical curve, and the band around it


def curve_chart(curves: Mapping[str, LearningCurve]) -> CurveChart:
    """Place learning curves on logarithmic axes. The scores' axis spans whole powers of ten."""
    sizes = sorted({rows for curve in curves.values() for rows in curve})
    all_scores = [scores for curve in curves.values() for scores in curve.values()]
    log_scores = np.log10(np.clip(all_scores, 1e-4, 1e3))
    lowest_power = min(math.floor(log_scores.min()), -1)
    highest_power = max(math.ceil(log_scores.max()), 0)

    def x_of(rows: int) -> float:
        x = np.interp(math.log(rows), np.log([sizes[0], sizes[-1]]), [LEFT, RIGHT])
        return round(float(x), 1)

    def y_of(score: float) -> float:
        y = np.interp(math.log10(score or 1e-9), [lowest_power, highest_power], [BOTTOM, TOP])
        return round(float(y), 1)

    lines = []
    for curve in curves.values():
        lower, middle, upper = [], [], []
        for rows, (low, typical, high) in curve.items():
            lower.append(f"{x_of(rows)},{y_of(low)}")
            middle.append(f"{x_of(rows)},{y_of(typical)}")
            upper.append(f"{x_of(rows)},{y_of(high)}")
        lines.append((" ".join(middle), " ".join([*lower, *reversed(upper)])))
    tick_scores = [10.0**power for power in range(lowest_power, highest_power + 1)]
    return CurveChart(
        x_ticks=[(x_of(rows), number(rows)) for rows in sizes],
        y_ticks=[(y_of(score), f"{score:g}") for score in tick_scores],
        lines=lines,
    )


def plot_points(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Place a card's points in its plotting area, which they fill in both directions."""
    xs, ys = np.transpose(points)
    across = np.interp(xs, [xs.min(), xs.max()], [PLOT_LEFT, PLOT_RIGHT])
    down = np.interp(ys, [ys.min(), ys.max()], [PLOT_BOTTOM, PLOT_TOP])
    return [(round(x, 1), round(y, 1)) for x, y in np.column_stack([across, down]).tolist()]


def line_style(index: int) -> tuple[str, str]:
    """Return a line's colour and dashes. Both vary, so that hue alone never tells lines apart."""
    return LINE_COLOURS[index % len(LINE_COLOURS)], LINE_DASHES[index % len(LINE_DASHES)]
