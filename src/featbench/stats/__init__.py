"""The paired comparison that the gate, `gain` and the search share."""
