"""The one evaluation path: draw the data, fit the model, score the held-out rows."""

import copy
import errno
import importlib
import inspect
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from . import frames, parameters, privacy, provenance
from .case import Case
from .errors import BadInput, Unavailable, Unsupported
from .model import MAX_SVR_ROWS, Model
from .result import Result
from .split import Split
from .task import BadMetric, BadPredictions, Regression, final_step, fingerprint, task_for

ABOUT_MISSING_VALUES = re.compile(r"\bnans?\b|missing val|finite", re.IGNORECASE)
ABOUT_WEIGHTS = re.compile(r"sample.weight", re.IGNORECASE)
OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.EROFS, errno.EFBIG)
ONE_ROW_CALLS, ONE_ROW_SECONDS = 25, 0.01


class NotInstalled(Exception):
    pass


def attempt(case: Case, on_error: Callable[[BaseException], None] | None = None) -> Result:
    """Like `measure`, but whatever goes wrong becomes the result."""
    facts: dict[str, Any] = {}
    try:
        return measure(case, facts)
    except KeyboardInterrupt:
        raise
    except NotInstalled as reason:
        return case.result("skipped", message=str(reason))
    except BaseException as error:
        return _failure(case, error, facts, on_error)


def _failure(
    case: Case,
    error: BaseException,
    facts: dict[str, Any],
    on_error: Callable[[BaseException], None] | None,
) -> Result:
    settings = facts.pop("settings", ())
    try:
        facts |= _provenance(case)
    except Unavailable as clash:
        error = clash
    if isinstance(error, BadInput):
        return case.result(
            "unavailable" if isinstance(error, Unavailable) else "refused", message=str(error)
        )
    if isinstance(error, Unsupported):
        return case.result("unsupported", message=str(error), **facts)
    if on_error:
        on_error(error)
    if isinstance(error, BadPredictions):
        return case.result("broken", message=f"BadPredictions: {error}", **facts)
    told = privacy.explained(error, case.source.private(), settings)
    if isinstance(error, BadMetric):
        return case.result("refused", message=told["message"].partition(": ")[2])
    return case.result("unavailable" if _surroundings(case, error) else "broken", **told, **facts)


def _surroundings(case: Case, error: BaseException) -> bool:
    """A full disk, or a missing file or package, is not the model's doing."""
    if isinstance(error, ModuleNotFoundError) and not (case.model.framework or case.model.fitted):
        return "." not in (error.name or ".")
    absent = isinstance(error, FileNotFoundError | PermissionError | ConnectionError)
    return absent or (isinstance(error, OSError) and error.errno in OUT_OF_ROOM)


def measure(case: Case, facts: dict[str, Any]) -> Result:
    """`facts` collects result fields along the way, so that a failure can still report them."""
    case.require_feasible()
    if framework := case.model.framework:
        require_installed(framework.module)
    data = case.condition.apply(case.source.split(case), np.random.default_rng((case.seed, 2)))
    facts |= data.facts if "data" in data.facts else {"data": data.digest(case.expected_data)}
    if framework and not case.model.tables:
        _require_plain(case.model, data)
    if case.stream and not case.model.fitted:
        data = data.thinned(case.model_seeds[0])

    first, *others = (_run(case, data, seed, facts) for seed in case.model_seeds)
    if case.probe:
        return case.probe.judge(case.model, first, *others)
    scores = tuple(run.score for run in (first, *others))
    return first.but(nrmsd=min(scores), runs=scores) if others else first


def _require_plain(model: Model, data: Split) -> None:
    if not frames.is_numeric(data.X) or data.y.dtype.kind not in "biuf":
        raise Unsupported("this built-in model takes numeric columns and targets only")
    if data.y.min() < model.lowest_target:
        raise Unsupported(f"needs targets of at least {model.lowest_target:g}")
    if len(data.y) > model.max_rows:
        raise Unsupported(f"takes at most {model.max_rows:,} rows")


def _run(case: Case, data: Split, seed: int, facts: dict[str, Any]) -> Result:
    with _seeded(case, seed) as estimator:
        facts["parameters"] = parameters.parameters(estimator, seed)
        shown = set(facts["parameters"].values())
        facts["settings"] = set(parameters.texts(parameters.stated(estimator))) - shown
        if type(final_step(estimator)[0]).__name__ in ("SVR", "NuSVR"):
            case.require_feasible(MAX_SVR_ROWS)
        task = task_for(estimator, data)
        X_test = copy.deepcopy(data.X_test)  # a model may change its arguments
        with _excusing_gaps(case, data):
            fit_seconds = 0.0 if case.model.fitted else _fit(task, data)
            started = time.perf_counter()
            raw = task.predict(X_test)
            predict_seconds = time.perf_counter() - started
            output, fields = task.assess(raw, slice(case.validation_rows, None))
        if case.model.metric:
            fields |= task.by_metric(case.model.metric)
            if data.blocks:
                parts = (task.part(rows).by_metric(case.model.metric) for rows in data.blocks)
                fields["errors"] = np.array([part["value"] for part in parts])
        single = getattr(raw, "dtype", None) == np.float32
        fields |= fingerprint(output, single)
        if case.time_one_row:
            fields["row_seconds"] = _one_row_seconds(task, frames.take(data.X_test, [0]))
    if not (case.validation_rows or "tested" in facts):
        fields.pop("errors", None)
    facts["parameters"] |= parameters.fitted_parameters(estimator)
    del facts["settings"]
    return case.result(
        "measured",
        fit_seconds=round(fit_seconds, 7),
        predict_seconds=round(predict_seconds, 7),
        **fields | facts | _provenance(case),
    )


def _provenance(case: Case) -> dict[str, Any]:
    versions, files = provenance.imported(None if case.own else case.model.framework)
    named = [path for path in (case.model.file, *case.source.files) if path and path.is_file()]
    files = files | {path.name: provenance.file_digest(path) for path in named}
    return {"versions": versions, "files": files}


def _fit(task: Regression, data: Split) -> float:
    estimator, X, y, weighting = task.estimator, copy.deepcopy(data.X), task.targets(), {}
    if data.weights is not None:
        final, route = final_step(estimator)
        taken = inspect.signature(final.fit).parameters.values()
        if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in taken):
            raise Unsupported("fit takes no sample_weight")
        if route and sys.modules["sklearn"].get_config().get("enable_metadata_routing"):
            route = ""
        weighting[f"{route}sample_weight"] = data.weights.copy()
    started = time.perf_counter()
    try:
        estimator.fit(X, y, **weighting)
    except (TypeError, ValueError) as error:
        if weighting and ABOUT_WEIGHTS.search(str(error)):
            raise Unsupported("fit takes no sample_weight") from error
        raise
    return max(time.perf_counter() - started, 1e-7)


@contextmanager
def _excusing_gaps(case: Case, data: Split) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        excusable = case.condition.makes_gaps or not isinstance(error, BadPredictions)
        if excusable and ABOUT_MISSING_VALUES.search(str(error)) and frames.gaps(data.X).any():
            raise Unsupported("cannot take missing values") from error
        raise


def _one_row_seconds(task: Regression, row: Any) -> float:
    """The fastest of a few calls, or 0 if the model cannot predict a single row."""
    times: list[float] = []
    with suppress(Exception):
        while len(times) < 2 or (len(times) < ONE_ROW_CALLS and sum(times) < ONE_ROW_SECONDS):
            fresh, started = copy.deepcopy(row), time.perf_counter()
            task.predict(fresh)
            times.append(time.perf_counter() - started)
    return round(min(times, default=0.0), 8)


def require_installed(module: str) -> None:
    """Only a framework that is absent is skipped. One that fails to import is broken."""
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise NotInstalled(f"{module} is not installed: pip install {module}") from None


@contextmanager
def _seeded(case: Case, seed: int) -> Iterator[Any]:
    """Build the model with the global random streams seeded, and put them back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        seeded = _seed_libraries(seed)
        estimator = case.model.build(seed)
        if _loaded_libraries() != seeded:  # the factory imported one, too late to be seeded
            _seed_libraries(seed)
            estimator = case.model.build(seed)
        if case.stream and not case.model.fitted:
            set_random_states(estimator, lambda state: seed)
        elif case.moves_fixed_seeds and seed and not case.model.fitted:
            set_random_states(estimator, partial(_moved, seed))
        yield estimator
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _moved(seed: int, state: Any) -> Any:
    return (state + 1_000_003 * seed) % 2**31 if isinstance(state, int) and state != seed else state


def set_random_states(estimator: Any, change: Callable[[Any], Any]) -> None:
    if hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
        settings = estimator.get_params()
        states = {
            k: change(v) for k, v in settings.items() if k.rpartition("__")[2] == "random_state"
        }
        if changed := {key: state for key, state in states.items() if state is not settings[key]}:
            estimator.set_params(**changed)


def _loaded_libraries() -> set[str]:
    return {name for name in ("keras", "torch") if name in sys.modules}


def _seed_libraries(seed: int) -> set[str]:
    loaded = _loaded_libraries()
    if "keras" in loaded:
        keras = sys.modules["keras"]
        policy = keras.mixed_precision.global_policy()
        keras.backend.clear_session(free_memory=False)
        keras.mixed_precision.set_global_policy(policy)
        keras.utils.set_random_seed(seed)
    if "torch" in loaded:
        sys.modules["torch"].manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    return loaded
