"""The paper's benchmark: every model on every formula, each held to a band of expected scores."""
