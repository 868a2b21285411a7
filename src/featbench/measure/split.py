"""Training and held-out rows, as arrays or DataFrames."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import BadInput


@dataclass(frozen=True)
class Split:
    X: Any
    y: Any
    X_test: Any
    y_test: Any
    weights: Any = None
    spread: float | None = None  # divides the RMSE, where the test targets' own spread will not do
    formula: Callable[..., Any] | None = None

    def with_inputs(self, change: Callable[[Any], Any]) -> "Split":
        """Change the floating-point inputs. A DataFrame keeps its names, types and the rest."""
        return replace(self, X=_changed(self.X, change), X_test=_changed(self.X_test, change))

    def with_targets(self, change: Callable[[Any], Any]) -> "Split":
        return replace(self, y=change(self.y), y_test=change(self.y_test))

    def digest(self) -> str:
        """Taken in single precision, as the last bit of a logarithm differs between processors."""
        parts = [self.X, self.y, self.X_test, self.y_test, self.weights]
        return digest(b"".join(_as_bytes(part) for part in parts if part is not None))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def is_frame(X: Any) -> bool:
    return hasattr(X, "iloc")


def is_numeric(X: Any) -> bool:
    return all(dtype.kind in "biuf" for dtype in (X.dtypes if is_frame(X) else [X.dtype]))


def take(X: Any, rows: Any) -> Any:
    return X.iloc[rows] if is_frame(X) else X[rows]


def floats(X: Any) -> Any:
    """The floating-point columns, as an array."""
    if is_frame(X):
        return X.select_dtypes("floating").to_numpy(float, na_value=np.nan)
    return X if X.dtype.kind == "f" else np.empty((len(X), 0))


def _changed(X: Any, change: Callable[[Any], Any]) -> Any:
    if not floats(X).size:
        raise Unsupported("the table has no floating-point column to change")
    if not is_frame(X):
        return change(X)
    changed, types = X.copy(), X.select_dtypes("floating").dtypes
    changed[list(types.index)] = change(floats(X))
    return changed.astype(types.to_dict())


def _as_bytes(values: Any) -> bytes:
    if is_frame(values):
        columns = (_as_bytes(values[name].to_numpy()) for name in values)
        return repr(list(values)).encode() + b"".join(columns)
    if values.dtype.kind in "biuf":
        with np.errstate(over="ignore"):
            return bytes(values.astype("<f4").tobytes())
    if values.dtype.kind in "mM":  # pandas versions differ in their default unit
        return bytes(values.astype(f"<{values.dtype.kind}8[us]").tobytes())
    return "\0".join(map(str, values.ravel())).encode(errors="replace")


class Unsupported(Exception):
    """This model or data set cannot take this condition."""


def checked_table(label: str, X: Any, y: Any) -> tuple[Any, Any]:
    """A user's table with its target as floats, or the reason why it cannot be scored."""
    if hasattr(X, "toarray"):
        raise BadInput(f"{label}: X is sparse, should be a dense array or a DataFrame")
    X = X if is_frame(X) else np.asarray(X)
    if X.ndim != 2 or not X.shape[1]:
        raise BadInput(f"{label}: X has shape {X.shape}, should be (rows, columns)")
    if is_frame(X) and X.columns.has_duplicates:
        raise BadInput(f"{label}: two columns have the same name")
    if is_frame(X) and is_frame(y) and len(X) == len(y) and _is_reordering(X.index, y.index):
        raise BadInput(f"{label}: X and y have the same index in different orders")
    target = np.asarray(y)
    if target.shape not in ((len(X),), (len(X), 1)):
        raise BadInput(f"{label}: y has shape {target.shape}, should be ({len(X)},)")
    if target.dtype.kind not in "biuf":
        raise BadInput(f"{label}: the target is not numeric: its type is {target.dtype}")
    target = target.astype(float).ravel()
    if len(X) < 20:
        raise BadInput(f"{label}: has {len(X)} rows, should have at least 20")
    if missing := np.count_nonzero(~np.isfinite(target)):
        raise BadInput(f"{label}: the target is missing or infinite in {missing:,} rows")
    if np.ptp(target) == 0:
        raise BadInput(f"{label}: the target is constant, so NRMSD is undefined")
    return X, target


def _is_reordering(first: Any, second: Any) -> bool:
    return not first.equals(second) and first.sort_values().equals(second.sort_values())
