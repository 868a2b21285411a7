"""The paper's SVR: scaled inputs, and the best of nine (C, γ) pairs."""

from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR

GRID = {"C": [0.001, 1, 100], "gamma": [0.1, 1, 10]}
SEARCH_ROWS = 1_000
VALIDATION_ROWS = 2_000
SEARCH_TOL = 0.01
TOL_PER_ERROR = 0.25


class TunedSVR:
    """Chooses C and γ on a slice of the training rows, then fits the winner on all of them."""

    def fit(self, X: Any, y: Any) -> None:
        self.scaler_ = MinMaxScaler()
        X = self.scaler_.fit_transform(X)
        cut = min(SEARCH_ROWS, 2 * len(X) // 3)
        split = np.arange(cut), np.arange(cut, min(cut + VALIDATION_ROWS, len(X)))
        search = GridSearchCV(
            SVR(tol=SEARCH_TOL),
            GRID,
            scoring="neg_root_mean_squared_error",
            cv=[split],
            refit=False,
            error_score="raise",
        ).fit(X, y)
        # tol is in the target's units. Solving far below the model's own error only costs time.
        tol = max(SVR().tol, -search.best_score_ * TOL_PER_ERROR)
        self.svr_ = SVR(**search.best_params_, tol=tol).fit(X, y)
        self.featbench_chosen_ = search.best_params_

    def predict(self, X: Any) -> Any:
        return self.svr_.predict(self.scaler_.transform(X))
