"""The search: which features help a model on one table, and `gain` for features of your own."""
