"""Models that arrive fitted. They are loaded and scored, and only the settings name their files."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core import frames
from ..core.errors import BadInput, Unavailable
from ..core.imports import resolve
from ..core.model import Model
from ..core.provenance import file_digest


def _pickled(file: Path) -> Any:
    import joblib

    return joblib.load(file)


def _xgboost(file: Path) -> Any:
    import xgboost

    return xgboost.Booster(model_file=str(file))


def _lightgbm(file: Path) -> Any:
    import lightgbm

    return lightgbm.Booster(model_file=str(file))


def _keras(file: Path) -> Any:
    import keras

    return keras.models.load_model(file)


LOADERS = {
    **dict.fromkeys((".joblib", ".pkl", ".pickle", ".sav", ".gz"), _pickled),
    **dict.fromkeys((".json", ".ubj", ".xgb", ".bst"), _xgboost),
    **dict.fromkeys((".txt", ".lgb"), _lightgbm),
    **dict.fromkeys((".keras", ".h5"), _keras),
}


def from_file(name: str, file: Path, loader: str, **more: Any) -> Model:
    if not loader and file.suffix.lower() not in LOADERS:
        raise BadInput(
            f"model {name}: {file.name} should end in one of {', '.join(LOADERS)}, or name its "
            'loader with load = "module:function"'
        )

    def build(seed: int) -> Any:
        if not file.exists():
            raise Unavailable(f"model {name}: there is no file {file.name}; check `saved`")
        return _loaded(file, loader, file_digest(file) if file.is_file() else "")

    return Model(name, build, fitted=True, path=loader, file=file, **more)


def from_object(name: str, estimator: Any, **more: Any) -> Model:
    return Model(name, lambda seed: _scorable(estimator), fitted=True, **more)


@lru_cache(maxsize=2)
def _loaded(file: Path, loader: str, digest: str) -> Any:
    return _scorable(resolve(loader)(str(file)) if loader else LOADERS[file.suffix.lower()](file))


def _scorable(model: Any) -> Any:
    if type(model).__name__ == "Booster":
        native = _Booster(model)
        return (
            _BoosterOfClasses(model) if native.objective.startswith(("binary", "multi")) else native
        )
    if not (hasattr(model, "predict") or hasattr(model, "transform")):
        raise TypeError(f"the file holds a {type(model).__name__}, which cannot predict")
    return model


class _Booster:
    """XGBoost's and LightGBM's own model objects, which take no frames and name no classes."""

    def __init__(self, booster: Any) -> None:
        self._booster, self._of_xgboost = booster, hasattr(booster, "save_config")
        if self._of_xgboost:
            self.objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
        else:
            self.objective = booster.dump_model(num_iteration=1).get("objective", "")

    def predict(self, X: Any) -> Any:
        if frames.is_pandas(X):
            X = X.astype({name: "category" for name in X if X[name].dtype.kind == "O"})
        if self._of_xgboost:
            import xgboost

            X = xgboost.DMatrix(X, enable_categorical=True)
            stop = self._booster.attr("best_iteration")  # as its scikit-learn wrapper would
            return self._booster.predict(X, iteration_range=(0, int(stop or -1) + 1))
        return self._booster.predict(X)


class _BoosterOfClasses(_Booster):
    def predict_proba(self, X: Any) -> Any:
        output = super().predict(X)
        if self.objective == "multi:softmax":
            raise BadInput("multi:softmax gives no probabilities; save the model as multi:softprob")
        return np.column_stack([1 - output, output]) if output.ndim == 1 else output

    def predict(self, X: Any) -> Any:
        return self.predict_proba(X).argmax(axis=1)
