"""Selections of cases, and what each makes of its results. They know nothing of pytest."""
