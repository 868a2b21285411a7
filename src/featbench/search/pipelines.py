"""Letting new columns through a pipeline that picks its columns by name or by position."""

from collections.abc import Sequence

from ..core import frames
from ..core.types import Columns, Estimator, Fittable

STEP_NAME = "featbench"


def column_picker(estimator: Fittable) -> Estimator | None:
    """Return the estimator's first `ColumnTransformer`, if it would drop any column that is new."""
    from sklearn.compose import ColumnTransformer

    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    picker = next((part for part in parts if isinstance(part, ColumnTransformer)), None)
    if picker is None or picker.remainder != "drop":
        return None
    is_open = (callable(picked) or isinstance(picked, slice) for *_, picked in picker.transformers)
    return None if any(is_open) else picker


def taking_columns(estimator: Fittable, new: Sequence[str] | Sequence[int]) -> Fittable:
    """Change an unfitted estimator so that it also takes these columns, scaled, if it would not."""
    from sklearn.preprocessing import StandardScaler

    if new and (picker := column_picker(estimator)):
        picker.set_params(transformers=[*picker.transformers, (STEP_NAME, StandardScaler(), new)])
    return estimator


def new_labels(X: Columns, names: Sequence[str]) -> Sequence[str] | Sequence[int]:
    """Return what picks the columns that are added to X: their names, or else their positions."""
    is_named = frames.is_frame(X) and all(isinstance(label, str) for label in X.columns)
    return list(names) if is_named else [X.shape[1] + at for at in range(len(names))]
