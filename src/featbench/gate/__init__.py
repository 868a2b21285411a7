"""The second job: tell whether a change made a model worse, where, and why."""
