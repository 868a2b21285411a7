"""The types of the arrays, tables, estimators and scorers that pass through featbench.

Users bring objects from many libraries, which we neither import nor subclass, so those are
protocols. The arguments and results that differ from one library to the next are left open.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # numbers, times or text, as a column of a table may hold
Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]


class Frame(Protocol):
    """A pandas or polars DataFrame."""

    @property
    def columns(self) -> Any: ...
    @property
    def dtypes(self) -> Any: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    def __getitem__(self, key: Any, /) -> Any: ...
    def __len__(self) -> int: ...


class Series(Protocol):
    """A pandas or polars Series."""

    @property
    def dtype(self) -> Any: ...
    def to_numpy(self) -> Array: ...
    def __len__(self) -> int: ...


class Pandas(Protocol):
    """A pandas DataFrame or Series, with all of pandas' methods left open."""

    @property
    def iloc(self) -> object: ...
    def __getattr__(self, name: str, /) -> Any: ...
    def __getitem__(self, key: object, /) -> Any: ...
    def __setitem__(self, key: object, value: object, /) -> None: ...
    def __len__(self) -> int: ...


class SparseMatrix(Protocol):
    """A SciPy sparse matrix or array."""

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def format(self) -> str: ...
    @property
    def dtype(self) -> np.dtype[np.generic]: ...
    def tocsr(self) -> Any: ...
    def toarray(self) -> Array: ...
    def __matmul__(self, other: Array, /) -> Array: ...
    def __getitem__(self, key: Any, /) -> Any: ...


Columns: TypeAlias = Array | Frame  # inputs whose columns can be named and combined
Inputs: TypeAlias = Array | Frame | SparseMatrix | list[str]  # whatever a model takes as X
Vector: TypeAlias = Array | Series | Sequence[object]  # one value for each row


class Estimator(Protocol):
    """A model with scikit-learn's interface. Each of its other methods is checked for first."""

    def fit(self, X: Any, y: Any, /, **options: Any) -> object: ...
    def __getattr__(self, name: str, /) -> Any: ...


class Fittable(Protocol):
    """The least that a user's model must offer. It also needs `predict` or `transform`."""

    def fit(self, X: Any, y: Any, /) -> object: ...


EstimatorLike: TypeAlias = Fittable | Callable[..., Fittable]  # a model, or what makes one


class Splitter(Protocol):
    """A scikit-learn splitter, such as `TimeSeriesSplit()`."""

    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[tuple[Integers, Integers]]: ...


# A number of folds, "shuffle", a splitter, or pairs of training and test row numbers.
CrossValidation: TypeAlias = int | str | Splitter | Iterable[tuple[Integers, Integers]]

# A scorer's name, an import path, a scorer, or a function of the truth and the predictions.
Scorer: TypeAlias = str | Callable[..., float]
# One metric or several. A mapping gives a metric with its limits, as the settings do.
Scoring: TypeAlias = Scorer | Mapping[str, object] | Sequence[Scorer | Mapping[str, object]]
