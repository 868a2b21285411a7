"""Charts as SVG. Lightness, shape and labels carry the meaning, never hue alone."""

import io
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from ..judge.paired import Estimate
from ..judge.study import LEARNT
from ..store.bands import PAPER_CAP
from ..store.results import Result
from .document import Figure, printable
from .scores import Grid, typical_score
from .wording import number

OKABE_ITO = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00"]
MARKERS = "os^Dv<>P"
MOST_ROWS, MOST_COLUMNS = 48, 16
FLOOR = 1e-4  # the low end of every log scale
STYLE = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "svg.fonttype": "none",
    "svg.hashsalt": "featbench",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
}


@contextmanager
def _chart(description: str, width: float, height: float) -> Iterator[tuple[Axes, Figure]]:
    """Axes to draw on, and the Figure that holds the drawing once the block ends."""
    finished = Figure(description, "", round(width * 96))
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        canvas = matplotlib.figure.Figure((width, height), layout="constrained")
        yield canvas.add_subplot(), finished
        svg = io.StringIO()
        canvas.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    finished.svg = svg.getvalue()


def _label(name: str) -> str:
    name = printable(name)
    return name if len(name) <= 38 else f"{name[:37]}…"


def _log_axis(axis: matplotlib.axis.Axis) -> None:
    axis.set_major_locator(LogLocator(numticks=6))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def heat_map(
    grid: Grid,
    unit: str = "NRMSD",
    value: Callable[[list[Result]], float | None] = typical_score,
) -> Figure:
    """A grid too large to read is cut to its highest rows, and says so."""
    models = grid.models[:MOST_COLUMNS]
    values = {cell: value(results) for cell, results in grid.cells.items()}
    highest = sorted(grid.rows, key=lambda row: -max(values.get((row, m)) or 0 for m in models))
    rows = sorted(highest[:MOST_ROWS])
    shown = np.array([[values.get((row, model)) for model in models] for row in rows], float)
    top = PAPER_CAP if unit == "NRMSD" else max([1.0, *filter(None, values.values())])
    scale = LogNorm(FLOOR if unit == "NRMSD" else top / 1_000, top, clip=True)
    slanted = max(map(len, models)) > 7
    margin = 0.07 * max(len(_label(row)) for row in rows) + 0.3
    width = max(margin + 0.6 * len(models), 3.2)
    height = 0.24 * len(rows) + 1.1 + slanted * 0.05 * max(len(_label(m)) for m in models)
    with _chart(f"Heat map of {unit} by feature and model", width + slanted * 0.6, height) as chart:
        axes, figure = chart
        mesh = axes.pcolormesh(
            np.maximum(shown, 1e-12), norm=scale, cmap="YlGnBu", edgecolor="white", lw=0.5
        )
        for (i, row), (j, model) in itertools.product(enumerate(rows), enumerate(models)):
            if results := grid.cells.get((row, model)):
                amount = values[row, model]
                text = {"unsupported": "n/a"}.get(results[0].status, results[0].status)
                if amount is not None:
                    text = f"{amount:.2g}" + " !" * any(r.status == "failed" for r in results)
                dark = amount is not None and scale(max(amount, 1e-12)) > 0.58
                colour = "white" if dark else "black"
                style = {"size": 8, "color": colour, "in_layout": False}
                axes.text(j + 0.5, i + 0.55, text, ha="center", va="center", **style)  # type: ignore[arg-type]
        axes.set_yticks(np.arange(len(rows)) + 0.5, map(_label, rows))
        axes.set_xticks(
            np.arange(len(models)) + 0.5,
            map(_label, models),
            rotation=40 * slanted,
            ha="left" if slanted else "center",
        )
        axes.invert_yaxis()
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        bar = axes.figure.colorbar(
            mesh,
            location="bottom",
            anchor=(0, 1),
            pad=0.1 / height,
            fraction=0.14 / height,
            aspect=25,
        )
        _log_axis(bar.ax.xaxis)
        cut = len(rows) < len(grid.rows) or len(models) < len(grid.models)
        bar.set_label(f"{unit}, log scale" + cut * "\n(highest rows, first models)")
    return figure


def beside_paper(model: str, cells: Mapping[str, list[Result]]) -> Figure:
    """One of the paper's four figures, with our score and its band."""
    features = sorted(cells, key=lambda feature: cells[feature][0].paper or 0)[:MOST_ROWS]
    size = 4.9, 0.21 * len(features) + 1.1
    with _chart(f"{model}: our scores, the paper's, and the bands", *size) as (axes, figure):
        firsts, places = [cells[feature][0] for feature in features], range(len(features))
        bands = [first.band or (np.nan, np.nan) for first in firsts]
        lows = np.clip([low for low, _ in bands], FLOOR, PAPER_CAP)
        highs = np.clip([high or PAPER_CAP for _, high in bands], FLOOR, PAPER_CAP)
        ours = np.array([typical_score(cells[feature]) for feature in features], float)
        paper = np.array([first.paper for first in firsts], float)
        axes.hlines(places, lows, highs, "#c4cdd5", lw=7, label="band")
        axes.plot(paper, places, "D", mfc="none", color="#D55E00", ms=6, label="paper")
        axes.plot(np.clip(ours, FLOOR, PAPER_CAP), places, "o", color="#0072B2", ms=4, label="ours")
        axes.set(xscale="log", xlim=(FLOOR * 0.8, 2), ylim=(-0.7, len(features) - 0.3))
        axes.set(title=_label(model), xlabel=f"NRMSD, capped at {PAPER_CAP}")
        axes.set_yticks(places, map(_label, features))
        axes.grid(axis="x", color="#e8ebee")
        axes.set_axisbelow(True)
        _log_axis(axes.xaxis)
        axes.figure.legend(loc="outside lower right", ncols=3)
    return figure


def learning_curves(feature: str, curves: Mapping[str, Mapping[int, float]]) -> Figure:
    with _chart(f"Learning curves for {feature}", 3.3, 3.1) as (axes, figure):
        styles = zip(itertools.cycle(OKABE_ITO), itertools.cycle(MARKERS))
        lines = []
        for curve, (colour, marker) in zip(curves.values(), styles, strict=False):
            scores = np.clip(list(curve.values()), FLOOR, 1e3)
            lines += axes.plot(list(curve), scores, color=colour, marker=marker, ms=4, lw=1.2)
        axes.axhline(LEARNT, color="grey", ls=":", lw=1)
        axes.set(xscale="log", yscale="log", xlabel="training rows", ylabel="NRMSD")
        axes.set_title(_label(feature))
        axes.set_ylim(min(axes.get_ylim()[0], 0.008), max(axes.get_ylim()[1], 1.2))
        _log_axis(axes.yaxis)
        sizes = sorted({rows for curve in curves.values() for rows in curve})
        axes.set_xticks(sizes, map(number, sizes))
        axes.xaxis.set_minor_locator(NullLocator())
        names = [_label(model) for model in curves]
        axes.figure.legend(lines, names, loc="outside lower center", ncols=3, fontsize=8)
    return figure


def blend_effects(effects: Mapping[str, Estimate]) -> Figure:
    names = sorted(effects, key=lambda name: -effects[name].mean)[-MOST_ROWS:]
    logs = np.array([[effects[name].low, effects[name].mean, effects[name].high] for name in names])
    low, mean, high = 100 * np.expm1(np.clip(logs, -9, 1)).T
    size = 4.9, 0.24 * len(names) + 0.8
    with _chart("Change in error for each blend", *size) as (axes, figure):
        places = range(len(names))
        axes.axvline(0, color="grey", lw=1)
        axes.hlines(places, low, high, "#0072B2")
        axes.plot(mean, places, "o", color="#0072B2", ms=5)
        axes.set_yticks(places, map(_label, names))
        axes.set_xlabel("% change in error against the better member")
    return figure
