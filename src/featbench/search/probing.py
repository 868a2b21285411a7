"""What kind a fitted model is, told from how its predictions move. Its class plays no part."""

from typing import Any, Literal

import numpy as np

from ..core import frames

Kind = Literal["trees", "linear", "smooth"]
PROBED_ROWS, PROBED_COLUMNS = 24, 24


def output_of(model: Any, X: Any) -> Any:
    """By row and class, or one column."""
    raw = model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)
    return np.asarray(raw).reshape(frames.row_count(X), -1)


def kind_of(model: Any, X: Any) -> Kind:
    """Trees are flat beyond the training range, and a linear model is straight within it."""
    labels = frames.labels(X)
    columns = {name: frames.plain(X[label]) for name, label in labels.items()}
    varied = {
        n: v
        for n, v in columns.items()
        if v.dtype.kind == "f" and len(np.unique(v[v == v][:200])) > 2
    }
    names = list(varied)[:PROBED_COLUMNS]
    if not names:
        return "smooth"
    # Each of a few rows five times over: three steps through the range, then two beyond it.
    probe = frames.take(X, np.tile(np.arange(PROBED_ROWS), 5))
    moved = {}
    for place, name in enumerate(names):
        low, high = np.nanmin(varied[name]), np.nanmax(varied[name])
        steps = low + (high - low) * np.array([0.1, 0.3, 0.5, 1.01, 30])
        own = np.arange(PROBED_ROWS) % len(names) == place
        moved[name] = np.where(own, steps[:, None], varied[name][:PROBED_ROWS]).ravel()
    try:
        probe = frames.with_values(probe, moved)
        raw = (
            model.decision_function(probe)
            if hasattr(model, "decision_function")
            else output_of(model, probe)
        )
        first, middle, last, edge, far = np.asarray(raw, float).reshape(5, PROBED_ROWS, -1)
    except Exception:  # such as a model that insists on whole numbers
        return "smooth"
    scale = np.abs(last - first).max()
    if np.mean(np.abs(far - edge).max(axis=1) <= 1e-6 * scale) > 0.7:  # but for splits on gaps
        return "trees"
    return "linear" if np.abs(first + last - 2 * middle).max() <= 1e-3 * scale else "smooth"
