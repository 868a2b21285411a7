"""Models that arrive fitted, which are loaded and scored but never trained.

Loading a pickle runs code, so only the project's settings can name such a file.
"""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import cast

from ..core.errors import BadInput, Unavailable
from ..core.imports import resolve
from ..core.model import Model
from ..core.provenance import file_digest
from ..core.types import Estimator
from .boosters.adapters import adapted


def _load_pickle(file: Path) -> object:
    import joblib

    return joblib.load(file)


def _load_xgboost(file: Path) -> object:
    import xgboost

    return xgboost.Booster(model_file=str(file))


def _load_lightgbm(file: Path) -> object:
    import lightgbm

    return lightgbm.Booster(model_file=str(file))


def _load_keras(file: Path) -> object:
    import keras

    return keras.models.load_model(file)


LOADERS = {
    **dict.fromkeys((".joblib", ".pkl", ".pickle", ".sav", ".gz"), _load_pickle),
    **dict.fromkeys((".json", ".ubj", ".xgb", ".bst"), _load_xgboost),
    **dict.fromkeys((".txt", ".lgb"), _load_lightgbm),
    **dict.fromkeys((".keras", ".h5"), _load_keras),
}


def from_file(name: str, file: Path, loader: str) -> Model:
    """Make a model from a saved file, which is loaded only when it is needed.

    `loader` is the import path of a function that takes the file's path. If it is empty, the
    file's suffix decides how to load it.
    """
    if not loader and file.suffix.lower() not in LOADERS:
        raise BadInput(
            f"model {name}: {file.name} should end in one of {', '.join(LOADERS)}, or name its "
            'loader with load = "module:function"'
        )

    def build(seed: int) -> Estimator:
        if not file.exists():
            raise Unavailable(f"model {name}: there is no file {file.name}; check `saved`")
        return _load(file, loader, file_digest(file) if file.is_file() else "")

    return Model(name, build, fitted=True, path=loader, file=file)


def from_object(name: str, estimator: object) -> Model:
    """Make a model from an estimator that is already fitted."""
    return Model(name, lambda seed: _scorable(estimator), fitted=True)


@lru_cache(maxsize=2)
def _load(file: Path, loader: str, digest: str) -> Estimator:
    """Load a model. `digest` is there to make the cache miss once the file changes."""
    if loader:
        load = cast(Callable[[str], object], resolve(loader))
        return _scorable(load(str(file)))
    return _scorable(LOADERS[file.suffix.lower()](file))


def _scorable(model: object) -> Estimator:
    """Have a booster take a table as it was trained, and refuse an object that cannot predict."""
    if not (hasattr(model, "predict") or hasattr(model, "transform")):
        raise TypeError(f"the file holds a {type(model).__name__}, which cannot predict")
    return adapted(cast(Estimator, model))  # it may lack `fit`, which is never called
