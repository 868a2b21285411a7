"""Choosing a few features from the pool of formulas, in the way that suits the kind of model."""
