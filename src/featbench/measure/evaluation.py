"""The one evaluation path: draw the data, fit the model, score the held-out rows."""

import copy
import importlib
import inspect
import random
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import BadInput, require_known
from ..generators import FEATURES, Feature
from ..models import own
from ..models.model import MAX_SVR_ROWS, Framework, Model
from ..models.paper import TRAINING_ROWS
from ..store.results import Result
from . import describe
from .case import Case
from .conditions import CONDITIONS
from .sources import Formula
from .split import Split, Unsupported, digest, floats, is_numeric

ABOUT_MISSING_VALUES = re.compile(r"\bnans?\b|missing val|finite", re.IGNORECASE)


class NotInstalled(Exception):
    pass


class BadPredictions(ValueError):
    pass


def evaluate(
    estimator: Any,
    feature: str | Feature,
    *,
    rows: int = TRAINING_ROWS,
    seed: int = 0,
    condition: str = "clean",
) -> Result:
    """Train anything with `fit` and `predict` on a feature; the result's `.nrmsd` is its score.

    A scikit-learn estimator is cloned first; any other object is fitted in place. Its exceptions
    reach the caller.
    """
    if isinstance(feature, str):
        require_known("feature", [feature], FEATURES)
    elif not isinstance(feature, Feature):
        raise BadInput(f"the feature is a {type(feature).__name__}, should be a name or a Feature")
    require_known("condition", [condition], CONDITIONS)
    name = own.name_of(estimator)
    model = Model(name, lambda seed: own.build(name, estimator, seed, copy_plain=False))
    label = feature if isinstance(feature, str) else feature.formula
    return measure(Case("own", label, Formula(feature), model, rows, seed, condition), {})


def attempt(case: Case, on_error: Callable[[BaseException], None] | None = None) -> Result:
    """Like `measure`, but whatever goes wrong with the model becomes the result."""
    facts: dict[str, Any] = {}
    try:
        return measure(case, facts)
    except (BadInput, KeyboardInterrupt):
        raise
    except NotInstalled as reason:
        return case.result("skipped", message=str(reason))
    except Unsupported as reason:
        return case.result("unsupported", message=_text(str(reason)), **facts)
    except BaseException as error:
        if on_error:
            on_error(error)
        message = _text(f"{type(error).__name__}: {error}".strip())[:500]
        return case.result("broken", message=message, traceback=_own_traceback(error), **facts)


def measure(case: Case, facts: dict[str, Any]) -> Result:
    """`facts` collects result fields along the way, so that a failure can still report them."""
    case.require_feasible()
    _import(case.model.framework)
    data = case.source.split(case.rows, case.validation_rows + case.test_rows, case.seed)
    data = CONDITIONS[case.condition](data, np.random.default_rng((case.seed, 2)))
    facts["data"] = data.digest()
    if case.model.framework and not is_numeric(data.X):
        raise Unsupported("built-in models take numeric columns only")
    if data.y.min() < case.model.lowest_target:
        raise Unsupported(f"needs targets of at least {case.model.lowest_target:g}")

    runs = [_run(case, data, seed, facts) for seed in case.model_seeds]
    first = runs[0]
    if case.probe:
        return _probed(case, *runs)
    if len(runs) == 1:
        return first
    scores = tuple(run.score for run in runs)
    return first.but(nrmsd=min(scores), runs=scores)


def _run(case: Case, data: Split, seed: int, facts: dict[str, Any]) -> Result:
    facts["versions"] = describe.versions(case.model.framework, None)
    with _seeded(case.model, seed) as estimator:
        facts["parameters"] = describe.parameters(estimator, seed)
        facts["versions"] = describe.versions(case.model.framework, estimator)
        final, route = describe.final_step(estimator)
        if type(final).__name__ in ("SVR", "NuSVR"):
            case.require_feasible(MAX_SVR_ROWS)
        weighting = _weighting(final, route, data.weights)
        # Copies, because a model may change its arguments.
        X, y, X_test = (copy.deepcopy(part) for part in (data.X, data.y, data.X_test))
        try:
            started = time.perf_counter()
            estimator.fit(X, y, **weighting)
            fitted = time.perf_counter()
            raw = estimator.predict(X_test)
            finished = time.perf_counter()
            predictions = _checked(raw, len(data.y_test))
        except ValueError as error:
            excusable = case.condition == "missing" or not isinstance(error, BadPredictions)
            about_gaps = excusable and ABOUT_MISSING_VALUES.search(str(error))
            if about_gaps and np.isnan(floats(data.X)).any():
                raise Unsupported(f"cannot take missing values: {error}".split("\n")[0]) from error
            raise
    facts["parameters"] |= describe.fitted_parameters(estimator)
    facts["versions"] = describe.versions(case.model.framework, estimator)

    scored = slice(case.validation_rows, None)
    errors = (predictions - data.y_test) / (data.spread or data.y_test[scored].std(dtype=float))
    with np.errstate(over="ignore"):
        nrmsd = float(np.sqrt(np.mean(errors[scored] ** 2)))
    if not np.isfinite(nrmsd):
        raise BadPredictions("the predictions are so large that the error overflows")
    return case.result(
        "measured",
        nrmsd=nrmsd,
        fit_seconds=round(fitted - started, 7) or 1e-7,
        predict_seconds=round(finished - fitted, 7),
        predictions=digest(predictions.tobytes()),
        errors=(errors[: case.validation_rows], errors[scored]) if case.validation_rows else None,
        **facts,
    )


def _probed(case: Case, first: Result, second: Result) -> Result:
    same = first.predictions == second.predictions
    if case.probe == "repeat" and not same:
        return first.but(status="broken", nrmsd=None, message="one seed gives two different models")
    if case.probe == "reseed" and same:
        status = "broken" if case.model.samples else "unsupported"
        return first.but(status=status, nrmsd=None, message="two seeds give the same model")
    return first


def _import(framework: Framework | None) -> None:
    """Only a framework that is absent is skipped. One that fails to import is broken."""
    if framework is None:
        return
    try:
        importlib.import_module(framework.module)
    except ModuleNotFoundError as error:
        if error.name != framework.module:
            raise
        raise NotInstalled(
            f"{framework.module} is not installed: pip install 'featbench[{framework.extra}]', "
            f"or pip install -e '.[{framework.extra}]' in a clone"
        ) from None


@contextmanager
def _seeded(model: Model, seed: int) -> Iterator[Any]:
    """Build the model with the global random streams seeded, and put them back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        seeded = _seed_libraries(seed)
        estimator = model.build(seed)
        if _loaded_libraries() != seeded:  # the factory imported one, too late to be seeded
            _seed_libraries(seed)
            estimator = model.build(seed)
        yield estimator
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _loaded_libraries() -> set[str]:
    return {name for name in ("keras", "torch") if name in sys.modules}


def _seed_libraries(seed: int) -> set[str]:
    loaded = _loaded_libraries()
    if "keras" in loaded:
        sys.modules["keras"].backend.clear_session(free_memory=False)
        sys.modules["keras"].utils.set_random_seed(seed)
    if "torch" in loaded:
        sys.modules["torch"].manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    return loaded


def _weighting(estimator: Any, route: str, weights: Any) -> dict[str, Any]:
    if weights is None:
        return {}
    if "sample_weight" not in inspect.signature(estimator.fit).parameters:
        raise Unsupported("fit takes no sample_weight")
    return {f"{route}sample_weight": weights.copy()}


def _checked(raw: Any, rows: int) -> Any:
    predictions = np.asarray(raw, dtype=float)
    if predictions.shape not in ((rows,), (rows, 1)):
        raise BadPredictions(f"predictions have shape {predictions.shape}, should be ({rows},)")
    if count := np.count_nonzero(~np.isfinite(predictions)):
        raise BadPredictions(f"{count:,} of {rows:,} predictions are NaN or infinite")
    return predictions.ravel()


def _own_traceback(error: BaseException) -> str:
    """The traceback from where it leaves featbench, or nothing if it never does."""
    frames, package = error.__traceback__, str(Path(__file__).parents[1])
    while frames and frames.tb_frame.f_code.co_filename.startswith(package):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames) if frames else []
    return _text("".join(lines))[-8_000:]


def _text(message: str) -> str:
    return message.encode(errors="backslashreplace").decode()
