"""A user's own estimators and bands, as they were given to `featbench.parametrize`."""

from collections.abc import Mapping, Sequence

from ..core.case import Case
from ..core.errors import BadInput, require_known
from ..core.scope import Scope
from ..core.types import EstimatorLike
from ..data.formulas import Formula
from ..generators import FEATURES, Feature
from ..models import own
from ..store.bands import Band
from .band_check import BandCheck


def own_band_check(
    scope: Scope,
    repeats: int,
    test_id: str,
    estimators: EstimatorLike | Sequence[EstimatorLike] | Mapping[str, EstimatorLike],
    bands: Mapping[str, tuple[float, float] | Mapping[str, tuple[float, float]]],
    features: Mapping[str, Feature],
    rows: int,
) -> BandCheck:
    """Check the arguments of `parametrize`, and make a case for each estimator and feature."""
    models = {model.name: model for model in own.from_objects(estimators)}
    if not bands:
        raise BadInput(f"{test_id}: bands is empty, so nothing would be checked")
    require_known("feature", bands, [*FEATURES, *features])
    band_by_case: dict[Case, Band] = {}
    for feature, stated in bands.items():
        by_model = stated if isinstance(stated, Mapping) else dict.fromkeys(models, stated)
        require_known("model", by_model, models)
        source = Formula(features.get(feature, feature))
        for name, model in models.items():
            case = Case(test_id, feature, source, model, rows, scope.seed or 0, repeats=repeats)
            try:
                low, high = by_model[name]
                band_by_case[case] = Band(float(low), float(high))
            except (LookupError, TypeError, ValueError):
                given = by_model.get(name, "missing")
                raise BadInput(
                    f"{test_id}: the band for {name} on {feature} is {given}, "
                    "should be (low, high) with 0 <= low < high, and able to fail"
                ) from None
    cases = {case.key: case for case in band_by_case}
    return BandCheck(cases, lambda case: band_by_case[case], ["pytest", test_id], scope)
