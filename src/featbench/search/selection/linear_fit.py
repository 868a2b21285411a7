"""A linear fit that can tell what one more feature would gain, without being refitted."""

import math
import warnings

import numpy as np

from ...core.types import Floats
from ..sample import Sample
from ..screen import TINY

MIN_NEW_VARIANCE = 1e-4  # a formula with a smaller share outside the fit's span is collinear
MIN_EIGENVALUE = 1e-9  # relative to the largest; smaller ones come from collinear features
MIN_ROW_WEIGHT = 0.01  # so that a row that is classified with certainty still counts
MIN_LEAVE_ONE_OUT_DIVISOR = 0.05  # so that one row of high leverage cannot decide the error


class LinearFit:
    """A least-squares fit of a sample's targets on `features`, of the shape (features, rows).

    For classes it is the weighted least-squares problem that approximates a logistic regression
    near its solution. A new feature can help only by its part that is orthogonal to the features
    so far, so its gain follows from a projection.

    Attributes
    ----------
    coefficients : array of shape (1 + features, outputs)
        The intercept, then the slope of each standardised feature.
    residuals : array of shape (rows, outputs)
        What the fit leaves unexplained, weighted by row.
    """

    def __init__(self, sample: Sample, features: Floats) -> None:
        design = np.column_stack([np.ones(sample.n_rows), standardise(features).T])
        targets = sample.targets
        self._root_weights: Floats = np.ones(sample.n_rows)
        if sample.is_classification:
            probabilities = _logistic_probabilities(sample, design)
            variances = (probabilities * (1 - probabilities)).mean(axis=1)  # one for all classes
            self._root_weights = np.sqrt(variances + MIN_ROW_WEIGHT)
            targets = (targets - probabilities) / self._root_weights[:, None]
        design = design * self._root_weights[:, None]

        eigenvalues, eigenvectors = np.linalg.eigh(design.T @ design)
        kept = eigenvalues > MIN_EIGENVALUE * eigenvalues[-1]
        self._whitening = eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])
        self._basis = design @ self._whitening  # orthonormal, with the same span as the design
        self.coefficients = self._whitening @ (self._basis.T @ targets)
        self.residuals = targets - design @ self.coefficients

    def approximate_gains(self, formulas: Floats) -> Floats:
        """Return the training error that each formula would remove, fast enough for thousands.

        `formulas` holds standardised values on the sample's first rows, with a row for each.
        """
        n_rows, n_outputs = formulas.shape[1], self.residuals.shape[1]
        root_weights = self._root_weights[:n_rows]
        # On only some of the rows, the basis and the residuals must be made orthogonal again.
        basis, _ = np.linalg.qr(self._basis[:n_rows])
        residuals = self.residuals[:n_rows] - basis @ (basis.T @ self.residuals[:n_rows])

        directions = np.hstack([residuals, basis]) * root_weights[:, None]
        products = formulas @ directions.astype(np.float32)
        along_residuals = (products[:, :n_outputs] ** 2).sum(axis=1)
        along_basis = (products[:, n_outputs:] ** 2).sum(axis=1)
        if np.ptp(root_weights):
            weights = (root_weights**2).astype(np.float32)
            squared_norms = np.einsum("ij,ij,j->i", formulas, formulas, weights)
        else:  # unweighted and standardised
            squared_norms = np.full(len(formulas), n_rows)
        new_norms = squared_norms - along_basis
        is_new = new_norms > MIN_NEW_VARIANCE * squared_norms
        return np.where(is_new, along_residuals / new_norms, 0)

    def leave_one_out_gains(
        self, formulas: Floats, n_tried: int, max_slopes: Floats | None = None
    ) -> Floats:
        """Return the share of the leave-one-out error that each formula would remove.

        A formula gets 0 if the best of `n_tried` useless ones might do as well. It also gets 0 if
        it would make any of the first features steeper than its row of `max_slopes` allows.
        """
        weighted = standardise(formulas) * self._root_weights
        coordinates = weighted @ self._basis
        new_parts = weighted - coordinates @ self._basis.T
        new_norms = (new_parts**2).sum(axis=1)[:, None] + TINY
        covariances = new_parts @ self.residuals
        slopes = covariances / new_norms  # by formula and output

        # A row's leave-one-out residual is its residual divided by one minus its leverage.
        divisors = 1 - (self._basis**2).sum(axis=1)
        left_out = self.residuals / np.maximum(divisors, MIN_LEAVE_ONE_OUT_DIVISOR)[:, None]
        error_before = (left_out**2).sum()
        new_residuals = self.residuals - new_parts[:, :, None] * slopes[:, None, :]
        new_divisors = np.maximum(divisors - new_parts**2 / new_norms, MIN_LEAVE_ONE_OUT_DIVISOR)
        errors_after = ((new_residuals**2).sum(axis=2) / new_divisors**2).sum(axis=1)

        # These z-scores allow for unequal noise. The largest square of n by chance is near 2 log n.
        squared_z = covariances**2 / (new_parts**2 @ self.residuals**2 + TINY)
        accepted = squared_z.max(axis=1) > 2 * math.log(n_tried)
        if max_slopes is not None:
            limited = slice(1, len(max_slopes) + 1)
            overlaps = (coordinates @ self._whitening.T)[:, limited, None]
            new_slopes = self.coefficients[None, limited] - overlaps * slopes[:, None]
            accepted &= (np.abs(new_slopes) <= max_slopes).all(axis=(1, 2))
        return np.where(accepted, 1 - errors_after / error_before, 0)


def standardise(values: Floats) -> Floats:
    """Give each row of the matrix a mean of 0 and a variance of 1. A constant row becomes zeros."""
    centred = values - values.mean(axis=1, keepdims=True)
    scaled: Floats = centred / np.sqrt(np.mean(centred**2, axis=1, keepdims=True))
    return np.nan_to_num(scaled, copy=False, posinf=0, neginf=0)


def _logistic_probabilities(sample: Sample, design: Floats) -> Floats:
    """Fit a logistic regression roughly, and return its probabilities of the target classes."""
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):  # it need not converge
        model = LogisticRegression(max_iter=60, tol=1e-3).fit(design, sample.class_codes)
    probabilities: Floats = model.predict_proba(design)[:, sample.target_classes]
    return probabilities
