"""The paper's formulas as seeded data sets. Needs only numpy.

>>> X, y = FEATURES["ratio"].sample(1000, seed=0)
>>> X.shape, y.shape
((1000, 2), (1000,))
"""

from . import aggregates, arithmetic, quadratic, ratios
from .feature import Feature, uniform

__all__ = ["FEATURES", "Feature", "uniform"]

FEATURES: dict[str, Feature] = {
    "counts": aggregates.counts,
    "difference": arithmetic.difference,
    "distance": arithmetic.distance,
    "logarithm": arithmetic.logarithm,
    "maximum": aggregates.maximum,
    "polynomial": arithmetic.polynomial,
    "power_ratio": ratios.power_ratio,
    "power_ratio_published": ratios.power_ratio_published,
    "product_ratio": ratios.product_ratio,
    "product_ratio_published": ratios.product_ratio_published,
    "quad_roots": quadratic.quad_roots,
    "quad_roots_published": quadratic.quad_roots_published,
    "ratio": ratios.ratio,
    "ratio_published": ratios.ratio_published,
    "rational_diff": ratios.rational_diff,
    "rational_poly": ratios.rational_poly,
    "sqrt": arithmetic.sqrt,
    "square": arithmetic.square,
    "stddev": aggregates.stddev,
    "summation": aggregates.summation,
}
