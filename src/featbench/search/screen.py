"""The cheap tests that rank and thin out thousands of formulas without fitting a model.

A formula is scored by sorting the rows by it, cutting them into equal bins, and asking how much of
a signal's variance the bins' means explain. A signal is the target, or a residual of it.
"""

from collections.abc import Sequence

import numpy as np

from ..core import frames
from ..core.types import Floats, Integers
from .formulas.readers import LEVEL
from .formulas.terms import Term
from .sample import Sample

SCREENING_ROWS = 4_000  # enough to rank formulas; more would only cost time
ROWS_PER_BIN = 40  # enough for a bin's mean to be steady
MIN_BINS, MAX_BINS = 4, 48
TERMS_PER_BATCH = 64  # scored at once, which bounds the memory used

# Rank correlations from which a formula adds nothing to another, or to a column of the table.
DUPLICATE_OF_FORMULA, DUPLICATE_OF_COLUMN = 0.98, 0.999
CORRELATION_ROWS = 1_000  # enough to tell such high correlations

TINY = 1e-300  # added to a divisor that may be zero


def binned_scores(
    sample: Sample, terms: Sequence[Term], signals: Floats, max_rows: int | None = None
) -> Floats:
    """Score how well each term's bins explain each column of `signals`, on the first rows.

    The result has the shape (terms, signals). It is a z-score: an unrelated term scores about 0,
    give or take 1.
    """
    signals = signals[:max_rows]
    n_bins = _bin_count(len(signals))
    bin_size = len(signals) // n_bins
    n_rows = n_bins * bin_size
    signals = signals[:n_rows]
    standardised = (signals - signals.mean(axis=0)) / (signals.std(axis=0) + TINY)
    standardised = standardised.astype(np.float32)

    ones = np.ones(bin_size, np.float32)
    scores = [np.empty((0, signals.shape[1]))]
    for start in range(0, len(terms), TERMS_PER_BATCH):
        batch = terms[start : start + TERMS_PER_BATCH]
        order = sample.float32_matrix(batch, n_rows).argsort(axis=1)
        binned = standardised.take(order, axis=0).reshape(len(batch), n_bins, bin_size, -1)
        bin_sums = ones @ binned  # faster than sum(axis=2)
        r_squared = np.minimum((bin_sums**2).sum(axis=1) / bin_size / n_rows, 0.9999)
        # By chance alone, this likelihood ratio is chi-squared with n_bins - 1 degrees of freedom.
        chi_squared = -n_rows * np.log1p(-r_squared)
        scores.append((chi_squared - n_bins + 1) / np.sqrt(2 * n_bins))
    return np.concatenate(scores)


def binned_fit(sample: Sample, term: Term, signals: Floats) -> Floats:
    """Predict each row's signals by their mean in its bin of the term, or in its level."""
    if term.op == LEVEL:
        codes = frames.coded(sample.cache[term])[1] + 1
    else:
        values = sample.clipped(term)
        bin_size = sample.n_rows // _bin_count(sample.n_rows)
        edges = np.sort(values)[bin_size::bin_size]
        codes = edges.searchsorted(values)
    fitted: Floats = group_means(codes, signals)[codes]
    return fitted


def explained_by_levels(sample: Sample, key: Term, signals: Floats) -> float:
    """Return the variance of the signals that a key's levels explain, less what chance would."""
    _, codes, counts = np.unique(sample.key_digests[key], return_inverse=True, return_counts=True)
    means = group_means(codes, signals, prior_rows=0)
    within = ((signals - means[codes]) ** 2).sum() / max(1, len(codes) - len(counts))
    return float(signals.var(axis=0).sum() - within)


def additive_residuals(sample: Sample, terms: Sequence[Term], signals: Floats) -> Floats:
    """Return what the terms cannot explain one at a time, by two rounds of backfitting."""
    for _ in range(2):
        for term in terms:
            signals = signals - binned_fit(sample, term, signals)
    return signals


def left_by_a_line(columns: Sequence[Floats], signals: Floats) -> Floats:
    """Return what a line through these columns leaves of the signals."""
    design = np.nan_to_num(np.column_stack([np.ones(len(signals)), *columns]))
    return np.asarray(signals - design @ np.linalg.lstsq(design, signals, rcond=None)[0])


def group_means(codes: Integers, values: Floats, prior_rows: float = 1) -> Floats:
    """Return the mean of each column of `values` in each group, with a row for each group.

    Each mean is shrunk as if its group had `prior_rows` more rows at the overall mean.
    """
    sums = np.column_stack([np.bincount(codes, column) for column in values.T])
    counts = np.bincount(codes)
    means: Floats = (sums + prior_rows * values.mean(axis=0)) / (counts + prior_rows)[:, None]
    return means


def drop_near_duplicates(
    sample: Sample,
    terms: Sequence[Term],
    columns: Sequence[Term] = (),
    duplicate: float = DUPLICATE_OF_FORMULA,
) -> list[Term]:
    """Drop each term that orders the rows almost as an earlier one, or one of `columns`, does."""
    from scipy.stats import rankdata

    if not terms:
        return []
    values = sample.float32_matrix([*columns, *terms], CORRELATION_ROWS)
    ranks = rankdata(values, axis=1).astype(np.float32)
    # A constant term has no correlation, and counts as a duplicate of everything.
    correlations = np.nan_to_num(np.abs(np.atleast_2d(np.corrcoef(ranks))), nan=1)
    with_columns = correlations[len(columns) :, : len(columns)]
    with_terms = correlations[len(columns) :, len(columns) :]
    kept: list[int] = []
    for index in range(len(terms)):
        if (
            with_terms[index, kept].max(initial=0) < duplicate
            and with_columns[index].max(initial=0) < DUPLICATE_OF_COLUMN
        ):
            kept.append(index)
    return [terms[index] for index in kept]


def _bin_count(n_rows: int) -> int:
    return int(np.clip(n_rows // ROWS_PER_BIN, MIN_BINS, MAX_BINS))
