"""From held-out predictions to scores by block of rows, for any metric, weights and slice."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import msgspec
import numpy as np

from ..core.losses import Loss, default_loss
from ..core.metrics import Metric
from ..core.predictions import Predictions, concatenate
from ..core.result import Result, Scores
from ..core.types import Floats, Inputs, Integers, Mask
from .resampling import Resampler, resampler

# With more blocks an interval would narrow by under 7%, at the cost of more calls to a scorer.
BLOCKS = 20
FEWEST_IN_BLOCK = 5  # rows, so that nothing that a baseline stores is about one of them
FEWEST_UNITS = 5  # on fewer groups or moments than this, an interval would say nothing


def scores_by_fit(
    fits: Sequence[Result], score: Callable[[Result], float], maximise: bool
) -> Scores:
    """Collect the score of each fit. That is all there is where no predictions were kept."""
    streams = defaultdict(list)
    for fit in fits:
        streams[fit.stream].append(score(fit))
    by_fit = tuple(map(tuple, streams.values()))
    folds = max(1, fits[0].folds / fits[0].passes)
    return Scores(float(np.mean(by_fit)), maximise, by_fit=by_fit, folds=folds)


def metric_by_fit(fits: Sequence[Result], name: str) -> Scores:
    """Collect each fit's score by the metric of this name."""
    return scores_by_fit(fits, lambda fit: fit.scores[name].value, fits[0].scores[name].maximise)


def scores_of_rows(loss: Loss, predictions: Predictions) -> Scores:
    """Score one set of predictions. Its blocks are stretches of them, in the order given."""
    sampler, rows = resampler(loss, predictions, []), np.arange(len(predictions.truth))
    edges = np.linspace(0, len(rows), min(BLOCKS, len(rows)) + 1).astype(int)
    value = sampler.score(rows)
    shifts = sampler.scores_without(rows, edges) - value
    return Scores(value, rows=len(rows), packed_shifts=shifts.astype("<f4").tobytes())


class _Part:
    """Predictions that are scored together, sorted by their units so that a block is a stretch."""

    def __init__(self, predictions: Predictions, units: Integers, X: Inputs) -> None:
        rows = np.asarray(predictions.rows)
        ranks = units[rows].astype(np.int64) * len(units) + rows
        order = np.argsort(ranks)
        self.predictions, self.X = predictions.take(order), X
        self.rows = np.asarray(self.predictions.rows)
        self.units = units[self.rows]
        self.ranks = ranks[order]  # in the same order as the units, but each row has its own
        self._resamplers: dict[str, Resampler] = {}

    def resampler(self, metric: Metric | Loss) -> Resampler:
        if metric.name not in self._resamplers:
            self._resamplers[metric.name] = resampler(metric, self.predictions, self.X)
        return self._resamplers[metric.name]


class HeldOut:
    """The held-out predictions of all the fits of one model on one table.

    The table's score is the mean over its folds, as scikit-learn reports it. A slice may have few
    rows in any one fold, so it is scored once for each pass over the table. So is the table, if the
    model arrived fitted.
    """

    def __init__(
        self,
        fits: Sequence[Result],
        metrics: Sequence[Metric],
        X: Inputs,
        units: Integers,
        fitted: bool = False,
    ) -> None:
        """`fits` come in order of stream and then fold, and `units` are those of their folds."""
        self.fits, self.fitted = fits, fitted
        predictions = [fit.held_out for fit in fits if fit.held_out]
        self.classes = predictions[0].classes
        self.metrics: Sequence[Metric | Loss] = metrics or [default_loss(predictions[0])]
        self._streams = len({fit.stream for fit in fits})
        passes = np.array_split(np.arange(len(fits)), self._streams * fits[0].passes)
        self._passes = [
            _Part(concatenate([predictions[fit] for fit in members]), units, X)
            for members in passes
        ]
        self._folds = [_Part(fold, units, X) for fold in predictions]

    def can_resample(self, metric: Metric | Loss) -> bool:
        """Tell whether the predictions alone give the score. A scorer may need the model itself."""
        fold = self._folds[0]
        replayed = fold.resampler(metric).score(np.arange(len(fold.rows)))
        return math.isclose(replayed, self.fits[0].scores[metric.name].value, rel_tol=1e-4)

    def most_slices(self, metric: Metric | Loss) -> int:
        """Return how many slices there is time to try."""
        return self._passes[0].resampler(metric).most_slices // self.fits[0].passes

    def whole(self, metric: Metric | Loss) -> Scores:
        """Score the whole table."""
        by_fit = metric_by_fit(self.fits, metric.name)
        if not self.can_resample(metric):
            return by_fit
        parts = self._passes if self.fitted else self._folds
        chosen = [np.arange(len(part.rows)) for part in parts]
        value = parts[0].resampler(metric).score(chosen[0]) if self.fitted else by_fit.value
        return msgspec.structs.replace(
            by_fit,
            value=value,
            rows=len(self._passes[0].rows),
            packed_shifts=_shifts(metric, parts, chosen, value, len(self._passes[0].rows)),
        )

    def slice(
        self, metric: Metric | Loss, rows: Mask, *, by_block: bool = True, asked_for: bool = True
    ) -> Scores | None:
        """Score these rows of the table, or return None if the metric is undefined on them.

        A slice that was `asked_for` is never sampled. If it is only a few groups, then the question
        is about those very groups, so its rows are the units of chance.
        """
        chosen = [np.flatnonzero(rows[part.rows]) for part in self._passes]
        if not all(count := [len(positions) for positions in chosen]):
            return None
        if not asked_for:
            step = int(count[0] // self._passes[0].resampler(metric).most_rows) + 1
            chosen = [positions[::step] for positions in chosen]
        values = np.array(
            [
                part.resampler(metric).score(at)
                for part, at in zip(self._passes, chosen, strict=True)
            ]
        )
        if np.isnan(mean := float(values.mean())):
            return None
        value = _rounded(mean)
        maximise = self.fits[0].scores[metric.name].maximise
        if not by_block:
            return Scores(value, maximise, count[0])
        by_pass = tuple(tuple(map(_rounded, row)) for row in values.reshape(self._streams, -1))
        by_row = asked_for and len(np.unique(self._passes[0].units[chosen[0]])) < FEWEST_UNITS
        shifts = _shifts(metric, self._passes, chosen, mean, count[0], by_row)
        return Scores(value, maximise, count[0], shifts, by_pass)


def _rounded(score: float) -> float:
    """Keep as many digits as the shifts have, since a baseline stores hundreds of slices."""
    return float(f"{score:.7g}")


def _shifts(
    metric: Metric | Loss,
    parts: Sequence[_Part],
    chosen: Sequence[Integers],
    value: float,
    rows: int,
    by_row: bool = False,
) -> bytes:
    """Return how far the parts' mean score moves from `value` when each block is left out."""
    units = [(p.ranks if by_row else p.units)[at] for p, at in zip(parts, chosen, strict=True)]
    cuts = _block_cuts(units, min(BLOCKS, rows // FEWEST_IN_BLOCK))
    left_out = np.array(
        [
            part.resampler(metric).scores_without(at, np.r_[0, own.searchsorted(cuts), len(own)])
            for part, at, own in zip(parts, chosen, units, strict=True)
        ]
    )
    # A fold drops out of the mean if a block takes all its rows, or all those of one class.
    defined = ~np.isnan(left_out)
    with np.errstate(all="ignore"):
        shifts: Floats = left_out.sum(axis=0, where=defined) / defined.sum(axis=0) - value
        return shifts.astype("<f4").tobytes()


def _block_cuts(units: Iterable[Integers], blocks: int) -> Integers:
    """Return the units at which new blocks start, so that all have about as many rows."""
    ordered = np.sort(np.concatenate(list(units)), kind="stable")
    cuts = np.unique(ordered[np.arange(1, blocks) * len(ordered) // max(blocks, 1)])
    return np.asarray(cuts[cuts > ordered[0]])
