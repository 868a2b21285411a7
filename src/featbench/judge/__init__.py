"""Pure functions from results to bands, verdicts and advice."""
