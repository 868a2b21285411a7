"""Features that are quotients.

The ranges in the paper's text do not always give the figures in its tables. A feature whose name
ends in `_published` has the ranges that do.
"""

from dataclasses import replace

from .feature import Feature, uniform

ratio = Feature("x1 / x2", uniform((0, 1), (0.1, 1)), lambda x1, x2: x1 / x2)
ratio_published = replace(ratio, inputs=uniform((0, 1), (0.01, 1)), tail="heavy")

power_ratio = Feature(
    "x1 / x2^2", uniform((0, 1), (0.1, 1)), lambda x1, x2: x1 / x2**2, tail="heavy"
)
power_ratio_published = replace(power_ratio, inputs=uniform((25, 200), (1.5, 2)), tail="light")

product_ratio = Feature(
    "x1 * x2 / x3^2",
    uniform((0, 1), (0, 1), (0.1, 1)),
    lambda x1, x2, x3: x1 * x2 / x3**2,
    tail="heavy",
)
product_ratio_published = replace(product_ratio, inputs=uniform(*[(1, 10)] * 3))

rational_diff = Feature(
    "(x1 - x2) / (x3 - x4)",
    uniform(*[(1, 10)] * 4),
    lambda x1, x2, x3, x4: (x1 - x2) / (x3 - x4),
    tail="unbounded",
)
rational_poly = Feature("1 / (5x + 8x^2)", uniform((1, 10)), lambda x: 1 / (5 * x + 8 * x**2))
