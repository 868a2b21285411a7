"""Which formulas help this model on this table. docs/search.md explains the method."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core import frames
from ..core.model import Model
from ..core.result import Result
from ..core.task import is_classifier
from ..data.tables import Rows
from ..report.wording import listed
from ..run.progress import Progress
from .exploring import Exploration
from .formulas.terms import Term, call, reader
from .forward_selection import for_lines
from .holding import Division
from .probing import kind_of, output_of
from .proof import Effect, Trial, named
from .screen import Bench, group_means, limits

FEWEST_ROWS = 60
MOST_ROWS, MOST_CELLS = 30_000, 5_000_000  # to fit on, and as many again to prove on
CHOOSING_ROWS, TRYING_ROWS = 12_000, 4_000
BY_CHANCE = 0.05
GIVES_AWAY = 0.995
STEPS = 4
MOST_FEATURES = 100
IGNORED = 'the model ignores new columns; a pipeline needs remainder="passthrough"'


@dataclass
class Found:
    features: dict[str, Term] = field(default_factory=dict)
    gain: Effect | None = None  # of all that were proposed, even if they then failed their proof
    so_far: list[Effect] = field(default_factory=list)  # of the first one, the first two...
    leaks: list[str] = field(default_factory=list)
    kind: str = ""
    why_none: str = ""
    scores: tuple[Result, ...] = ()  # without, and with
    rows: tuple[int, int] = (0, 0)  # that chose, and that proved
    split: str = ""


def search(
    model: Model,
    rows: Rows,
    division: Division,
    most: int,
    seed: int,
    each: bool = False,
    progress: Progress | None = None,
) -> Found:
    progress, rng = progress or Progress(), np.random.default_rng(seed)
    units, parts = division.units, (division.choosing, division.proving)
    if len(parts[0]) < FEWEST_ROWS // 2 or len(parts[1]) < FEWEST_ROWS // 6:
        return Found(why_none=f"a search needs at least {FEWEST_ROWS} rows")
    size = min(MOST_ROWS, max(TRYING_ROWS, MOST_CELLS // rows.X.shape[1]))
    train, test = (np.sort(rng.permutation(part)[:size]) for part in parts)
    steps, taken = STEPS + most * each, list(frames.labels(rows.X))
    progress.update(0, steps, "fitting the model as it is")
    try:
        trial = Trial(model, rows.select(train, test), units[test], seed)
    except (ValueError, TypeError) as error:
        if texts := [
            n
            for n, at in frames.labels(rows.X).items()
            if not frames.is_numeric(frames.plain(rows.X[at]))
        ]:
            error.add_note(
                f"The model must take the table as it is, "
                f"with the text or dates in {listed(texts)}."
            )
        raise
    found = Found(rows=(len(train), len(test)), split=division.about, scores=(_bare(trial.base),))

    progress.update(1, steps, "trying formulas")
    choosing = rng.permutation(train)[:CHOOSING_ROWS]
    X, y = frames.take(rows.X, choosing), rows.y[choosing]
    with np.errstate(all="ignore"):
        bench = Bench(X, y, is_classifier(trial.fitted), units[choosing])
        found.kind, found.leaks = kind_of(trial.fitted, X), _leaks(bench)
        explored = Exploration(bench, _leftover(trial.fitted, X, bench), rng)
        lines = [] if found.kind == "trees" else for_lines(explored, most)
        trees = [] if found.kind == "linear" else explored.for_trees(most)
        features = named(_bounded(list(dict.fromkeys(lines + trees)), X), taken)
    if found.kind == "smooth" and features:
        progress.update(2, steps, "choosing with the model")
        few = choosing[np.argsort(units[choosing[:TRYING_ROWS]], kind="stable")]
        first, second = np.split(few, [len(few) * 2 // 3])
        features = _by_trial(
            Trial(model, rows.select(first, second), units[second], seed),
            features,
            len(lines),
            most,
        )
    if not features:
        return replace(found, why_none="no formula explains more of the target than chance would")

    progress.update(3, steps, "proving them on other rows")
    result = trial.result(features)
    found.gain, found.scores = trial.effect(result), (*found.scores, _bare(result))
    if result.predicts_as(trial.base):
        return replace(found, why_none=IGNORED)
    if found.kind == "smooth" and found.gain.p <= BY_CHANCE:
        found.gain = trial.over_seeds(features, found.gain)
    if found.gain.p > BY_CHANCE or not trial.worthwhile(found.gain):
        return replace(
            found,
            why_none="the best formulas gave no sure gain worth having on the held-out rows",
        )
    for count in range(1, len(features) + 1) if each else ():
        progress.update(STEPS + count - 1, steps, "measuring each formula")
        first_few = dict(list(features.items())[:count])
        last = count == len(features)
        found.so_far.append(found.gain if last else trial.effect(trial.result(first_few)))
    return replace(found, features=features)


def _bare(result: Result) -> Result:
    return result.but(errors=None, tested=None)


def _leftover(fitted: Any, X: Any, bench: Bench) -> Any:
    """What the model gets wrong even on rows that it has seen."""
    output = output_of(fitted, X)
    if not bench.classes:
        return bench.targets - output
    whole = output.shape[1] == bench.codes.max() + 1
    return bench.targets - output[:, bench.shown] if whole else bench.targets


def _bounded(terms: list[Term], X: Any) -> list[Term]:
    read = reader(X)
    return [call("bounded", t, *(float(x.item()) for x in limits(read(t)[None]))) for t in terms]


def _by_trial(trial: Trial, offered: dict[str, Term], lines: int, most: int) -> dict[str, Term]:
    """A new column also moves a kernel's or a neighbour's distances, so only fits can tell."""
    kept: dict[str, Term] = {}
    best = trial.base
    for name, term in offered.items():
        if len(kept) < most:
            result = trial.result(kept | {name: term})
            if trial.worthwhile(effect := trial.effect(result, best)) and effect.p < 0.25:
                kept, best = kept | {name: term}, result
    together = dict(list(offered.items())[:lines])
    return together if together and trial.effect(trial.result(together), best).change < 0 else kept


def _leaks(bench: Bench) -> list[str]:
    """The columns from which alone the target can be told, on rows that did not teach it."""
    from scipy.stats import rankdata

    target = bench.targets if bench.classes else rankdata(bench.targets, axis=0)
    half, leaks = bench.rows // 2, []
    for term in (
        term for term in (*bench.numbers, *bench.levels) if term.op in ("number", "level", "date")
    ):
        values = bench.known[term]
        if term.op == "level":
            codes = frames.coded(values)[1] + 1
            guess = group_means(codes[:half], target[:half], codes.max() + 1, 1e-9)[codes[half:]]
        else:
            values = np.nan_to_num(values, nan=np.finfo(float).min / 4)
            order = np.argsort(values[:half])
            guess = np.column_stack(
                [np.interp(values[half:], values[order], t[order]) for t in target.T]
            )
        if ((guess - target[half:]) ** 2).mean() < (1 - GIVES_AWAY) * target.var(axis=0).mean():
            leaks.append(term.args[0])
    return leaks
