"""Where the templates draw things. A plotting library would set a floor under users' numpy."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .wording import number, percent

OKABE_ITO = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00"]
DASHES = ["none", "6 2", "2 2", "8 2 2 2", "4 4"]
YELLOW_TO_BLUE = [(255, 255, 217), (199, 233, 180), (65, 182, 196), (34, 94, 168), (8, 29, 88)]
PANEL_COLUMNS = 5  # as many as a phone can show
WIDEST = 2.0  # an interval chart ends at three times the error


def colours(shade: float | None) -> tuple[str, str]:
    """A cell's, and its text's."""
    if shade is None:
        return "#f6f8fa", "#000"
    stops = np.linspace(0, 1, len(YELLOW_TO_BLUE))
    channels = (round(np.interp(shade, stops, c)) for c in zip(*YELLOW_TO_BLUE, strict=True))
    return "#" + bytes(channels).hex(), "#fff" if shade > 0.64 else "#000"


def panels(table: Any) -> Iterator[tuple[list[str], list[tuple[str, list[Any]]]]]:
    """A heat map cut into narrow ones: each one's columns, and its rows that are not empty."""
    for start in range(0, len(table.header) - 1, PANEL_COLUMNS):
        part = slice(start, start + PANEL_COLUMNS)
        rows = [
            (row[0], list(zip(row[1:][part], shades[part], strict=True)))
            for row, shades in zip(table.rows, table.shades, strict=True)
            if any(row[1:][part])
        ]
        yield table.header[1:][part], rows


def intervals(rows: Sequence[Any]) -> dict[str, Any]:
    """Places from 0 to 100, on one axis that holds zero."""
    ends = np.clip([row[1:] for row in rows] or [[math.nan] * 3], -1, WIDEST)
    left, right = np.nanmin([*ends.ravel(), -0.005]), np.nanmax([*ends.ravel(), 0.005])
    places = (100 * (ends - left) / (right - left)).round(2)
    return {
        "bars": [None if np.isnan(place).any() else place.tolist() for place in places],
        "zero": round(-100 * left / (right - left), 2),
        "ends": (percent(left), percent(right)),
    }


def curves(lines: Mapping[str, Mapping[int, tuple[float, float, float]]]) -> dict[str, Any]:
    """On two log axes, in a box of 320 by 220."""
    sizes = sorted({x for line in lines.values() for x in line})
    logs = np.log10(np.clip([y for line in lines.values() for y in line.values()], 1e-4, 1e3))
    bottom, top = min(math.floor(logs.min()), -1), max(math.ceil(logs.max()), 0)

    def across(x: float) -> float:
        return round(float(np.interp(math.log(x), np.log([sizes[0], sizes[-1]]), [46, 300])), 1)

    def up(y: float) -> float:
        return round(float(np.interp(math.log10(y or 1e-9), [bottom, top], [184, 8])), 1)

    def points(line: Mapping[int, Sequence[float]], which: int) -> list[str]:
        return [f"{across(x)},{up(y[which])}" for x, y in line.items()]

    return {
        "xs": [(across(size), number(size)) for size in sizes],
        "ys": [(up(10.0**power), f"{10.0**power:g}") for power in range(bottom, top + 1)],
        "lines": [
            (" ".join(points(line, 1)), " ".join(points(line, 0) + points(line, 2)[::-1]))
            for line in lines.values()
        ],
    }


def style(place: int) -> tuple[str, str]:
    """A line's colour and dashes, so that hue alone never carries the meaning."""
    return OKABE_ITO[place % len(OKABE_ITO)], DASHES[place % len(DASHES)]
