"""The features that a user offers to `featbench.gain`: formulas, functions and transformers."""
