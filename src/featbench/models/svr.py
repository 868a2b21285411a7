"""The paper's SVR: scaled inputs, and the best of nine (C, γ) pairs."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR

from ..core.types import Floats

GRID = {"C": [0.001, 1, 100], "gamma": [0.1, 1, 10]}
SEARCH_ROWS = 1_000
VALIDATION_ROWS = 2_000
SEARCH_TOL = 0.01
TOL_PER_ERROR = 0.25


class TunedSVR:
    """Chooses C and γ on a slice of the training rows, then fits the winner on all of them."""

    def fit(self, X: Floats, y: Floats) -> None:
        self.scaler_ = MinMaxScaler()
        X = self.scaler_.fit_transform(X)
        training_end = min(SEARCH_ROWS, 2 * len(X) // 3)
        validation_end = min(training_end + VALIDATION_ROWS, len(X))
        split = np.arange(training_end), np.arange(training_end, validation_end)
        search = GridSearchCV(
            SVR(tol=SEARCH_TOL),
            GRID,
            scoring="neg_root_mean_squared_error",
            cv=[split],
            refit=False,
            error_score="raise",
        ).fit(X, y)
        # tol is in the target's units. Solving far below the model's own error only costs time.
        rmse = -search.best_score_
        tol = max(SVR().tol, rmse * TOL_PER_ERROR)
        self.svr_ = SVR(**search.best_params_, tol=tol).fit(X, y)
        self.featbench_chosen_ = search.best_params_  # reported among the fitted parameters

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.svr_.predict(self.scaler_.transform(X)))
