"""The search recovers each of the paper's formulas, planted in a noisy target among other columns.

Recovered means that on fresh rows it gives at least half of the gain of the true formula. These
run only when asked for: `pytest benchmarks/ -k planted`.
"""

import numpy as np
import pytest

from featbench.core.types import Inputs
from featbench.generators import FEATURES

ROWS = 4_000
# A formula that also has a `_published` version is planted only in that one.
PLANTED = [name for name in FEATURES if f"{name}_published" not in FEATURES]
WORTH_FINDING = 0.05  # a true formula that gains less than this need not be found
TOLERATED_HARM = 0.02  # but what is found instead may raise the error by only this much
OUT_OF_REACH = [("quad_roots_published", "boosting")]


@pytest.mark.featbench("on request")
@pytest.mark.parametrize("kind", ["boosting", "linear"])
@pytest.mark.parametrize("feature", PLANTED)
def test_planted(feature: str, kind: str, request: pytest.FixtureRequest) -> None:
    from featbench import FeatureSearch
    from featbench.core.split import Split
    from featbench.data.conditions import diluted, supplied
    from featbench.models.general import general

    def error(X: Inputs, X_test: Inputs) -> float:
        model = general(kind, False)
        model.fit(X, data.y)
        return float(np.std(model.predict(X_test) - data.y_test))

    if (feature, kind) in OUT_OF_REACH:
        request.applymarker(pytest.mark.xfail(reason="no general rule reaches it", strict=True))
    drawn = Split(*FEATURES[feature].sample(ROWS, 0), *FEATURES[feature].sample(ROWS, 1))
    data, best = (change.apply(drawn, np.random.default_rng(2)) for change in (diluted, supplied))
    unaided, ideal = error(data.X, data.X_test), error(best.X, best.X_test)
    X, X_test = np.asarray(data.X), np.asarray(data.X_test)
    search = FeatureSearch(general(kind, False), random_state=0).fit(X, data.y)
    found = error(search.transform(X), search.transform(X_test))
    if ideal < (1 - WORTH_FINDING) * unaided:
        needed = (unaided + ideal) / 2
    else:
        needed = (1 + TOLERATED_HARM) * unaided
    print(
        f"{unaided:.3f} unaided, {ideal:.3f} with the formula, {found:.3f} with {search.formulas_}"
    )
    assert found <= needed
