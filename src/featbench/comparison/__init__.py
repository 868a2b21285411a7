"""Is model B better than model A? The gate, `gain` and the search all ask it here.

`splits` divides the rows, `scores` scores the held-out predictions by block of rows, `effect` turns
two such scores into a change with its interval, and `decide` holds that to a limit.
docs/gate-method.md explains the method and measures it.
"""
