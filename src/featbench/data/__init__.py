"""Where rows come from: formulas, samples and tables, with their folds and conditions."""
