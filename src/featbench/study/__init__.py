"""The study: what to engineer, scale and blend, measured on the formulas of the paper."""
