"""Features that are differences, distances and smooth functions of one input."""

import numpy as np

from .feature import Feature, uniform

difference = Feature("x1 - x2", uniform((0, 1), (0, 1)), lambda x1, x2: x1 - x2)
distance = Feature(
    "sqrt((x1 - x2)^2 + (x3 - x4)^2)",
    uniform(*[(0, 10)] * 4),
    lambda x1, x2, x3, x4: np.sqrt((x1 - x2) ** 2 + (x3 - x4) ** 2),
)
logarithm = Feature("ln(x)", uniform((1, 100)), lambda x: np.log(x))
polynomial = Feature("1 + 5x + 8x^2", uniform((0, 2)), lambda x: 1 + 5 * x + 8 * x**2)
sqrt = Feature("sqrt(x)", uniform((1, 100)), lambda x: np.sqrt(x))
square = Feature("x^2", uniform((1, 10)), lambda x: x**2)
