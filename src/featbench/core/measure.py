"""The one evaluation path: draw the data, fit the model, score the held-out rows."""

import copy
import errno
import importlib
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import numpy as np

from . import frames, losses, migrations, parameters, privacy, provenance, usage
from .case import Case
from .errors import BadInput, Unavailable, Unsupported
from .estimators import final_step
from .importance import importances
from .metrics import Metric
from .model import MAX_SVR_ROWS, Model
from .predictions import Predictions, fingerprint
from .result import OUTPUT, Result, Score
from .scorers import BadMetric, UserScorer
from .seeding import seeded
from .split import Split
from .task import BadPredictions, Task, task_for
from .training import ABOUT_WEIGHTS, train
from .types import Estimator, Inputs

ABOUT_MISSING_VALUES = re.compile(r"\bnans?\b|missing val|finite", re.IGNORECASE)
OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.EROFS, errno.EFBIG)
ONE_ROW_CALLS, ONE_ROW_SECONDS = 25, 0.01  # timing one row stops at whichever comes first

Fields = dict[str, object]  # of a result


class NotInstalled(Exception):
    """A built-in model's framework is absent, so its cases are skipped."""


@dataclass
class Notes:
    """What is learnt on the way to a score, so that a failure can still report it."""

    fields: Fields = field(default_factory=dict)
    hidden_texts: set[str] = field(default_factory=set)  # settings that no message may quote
    fitted: Estimator | None = None  # the latest model, once it has been fitted


def attempt(case: Case, on_error: Callable[[BaseException], None] | None = None) -> Result:
    """Measure a case, and turn whatever goes wrong into a result without a score."""
    notes = Notes()
    try:
        return measure(case, notes)
    except KeyboardInterrupt:
        raise
    except NotInstalled as reason:
        return case.result("skipped", message=str(reason))
    except BaseException as error:
        return _failure(case, error, notes, on_error)


def _failure(
    case: Case,
    error: BaseException,
    notes: Notes,
    on_error: Callable[[BaseException], None] | None,
) -> Result:
    try:
        notes.fields |= _provenance(case)
    except Unavailable as clash:
        error = clash
    if isinstance(error, Unavailable):
        return case.result("unavailable", message=str(error))
    if isinstance(error, BadInput):
        return case.result("refused", message=str(error))
    if isinstance(error, Unsupported):
        return case.result("unsupported", message=str(error), **notes.fields)
    if on_error:
        on_error(error)
    if isinstance(error, BadPredictions):
        return case.result("broken", message=f"BadPredictions: {error}", **notes.fields)
    if isinstance(error, BadMetric):  # the cause is the metric's own error, which may quote a cell
        cause = privacy.explained(error.__cause__ or error, case.source.private(), ())["message"]
        return case.result("refused", message=f"{error.subject}: {cause.partition(': ')[2]}")
    explained = privacy.explained(error, case.source.private(), notes.hidden_texts)
    if _is_from_surroundings(case, error):
        return case.result("unavailable", **explained, **notes.fields)
    return case.result("broken", **explained, **notes.fields)


def _is_from_surroundings(case: Case, error: BaseException) -> bool:
    """Tell whether the error is no fault of the model, as with a full disk or a missing file."""
    if isinstance(error, ModuleNotFoundError) and not (case.model.framework or case.model.fitted):
        return "." not in (error.name or ".")
    absent = isinstance(error, FileNotFoundError | PermissionError | ConnectionError)
    return absent or (isinstance(error, OSError) and error.errno in OUT_OF_ROOM)


def measure(case: Case, notes: Notes | None = None) -> Result:
    """Fit and score one case. Whatever the model raises reaches the caller."""
    with usage.charged_to(owners_of(case)[0]):
        return _measure(case, notes or Notes())


def _measure(case: Case, notes: Notes) -> Result:
    case.require_feasible()
    if framework := case.model.framework:
        require_installed(framework.module)
    with usage.charged_to(owners_of(case)[1]):
        data = case.source.split(case)
    data = case.condition.apply(data, np.random.default_rng((case.seed, 2)))
    data = replace(data, validation_rows=case.validation_rows)
    notes.fields |= data.facts or {"data": migrations.data_digest(data, case.recorded)}
    if framework and not case.model.tables:
        _require_numeric(case.model, data)
    if case.stream and not case.model.fitted:
        data = data.thinned(case.model_seeds[0])

    first, *others = (_fit_and_score(case, data, seed, notes) for seed in case.model_seeds)
    if case.probe:
        return case.probe.judge(case.model, first, *others)
    scores = tuple(run.score for run in (first, *others))
    return first.but(nrmsd=min(scores), runs=scores) if others else first


def _require_numeric(model: Model, data: Split) -> None:
    if not frames.is_numeric(data.X) or data.y.dtype.kind not in "biuf":
        raise Unsupported("this built-in model takes numeric columns and targets only")
    if data.y.min() < model.lowest_target:
        raise Unsupported(f"needs targets of at least {model.lowest_target:g}")
    if len(data.y) > model.max_rows:
        raise Unsupported(f"takes at most {model.max_rows:,} rows")


def _fit_and_score(case: Case, data: Split, seed: int, notes: Notes) -> Result:
    with seeded(case, seed) as estimator:
        notes.fields["parameters"] = shown = parameters.parameters(estimator, seed)
        texts = parameters.texts(parameters.stated(estimator))
        notes.hidden_texts = set(texts) - set(shown.values())
        if type(final_step(estimator)[0]).__name__ in ("SVR", "NuSVR"):
            case.require_feasible(MAX_SVR_ROWS)
        task, fit_seconds = task_for(estimator, data), 0.0
        X_test = copy.deepcopy(data.X_test)  # a model may change its arguments
        with _excusing_gaps(case, data):
            if not case.model.fitted:
                task, fit_seconds = train(task, case.model.fit_path, shown)
            notes.fitted, started = task.estimator, time.perf_counter()
            raw = task.predict(X_test)
            predict_seconds = time.perf_counter() - started
            output = task.read(raw, with_margins=bool(case.model.metrics))
        fields = _scores(case, task, output.predictions)
        single_precision = getattr(raw, "dtype", None) == np.float32
        fields["predictions"], fields["sketch"] = fingerprint(output.numbers, single_precision)
        if case.time_one_row:
            fields["row_seconds"] = _one_row_seconds(task, frames.take(data.X_test, np.arange(1)))
        if data.columns_to_weigh and output.predictions:
            fields["importance"] = importances(task)
    shown |= parameters.fitted_parameters(task.estimator)
    return case.result(
        "measured",
        fit_seconds=round(fit_seconds, 7),
        predict_seconds=round(predict_seconds, 7),
        **fields | notes.fields | _provenance(case),
    )


def _scores(case: Case, task: Task, predictions: Predictions | None) -> Fields:
    """Score one fit by the user's metrics, or by the default loss if there are none."""
    if predictions is None:
        if case.model.metrics:
            raise BadInput(
                "a transformer takes no metric: it is judged on whether its output changed"
            )
        return {"metric": OUTPUT}
    fields: Fields = {"held_out": None if predictions.rows is None else predictions}
    if case.validation_rows:
        fields["errors"] = (predictions.predicted - predictions.truth) / predictions.spread
        predictions = predictions.take(np.arange(case.validation_rows, len(predictions.truth)))
    if predictions.weights is not None and not predictions.weights.any():
        raise BadInput(
            "every held-out row of a fold has weight 0; leave such rows out of the table"
        )
    loss = losses.default_loss(predictions)
    default = loss(predictions)
    if not np.isfinite(default):
        raise BadPredictions("the predictions are so large that the error overflows")
    if predictions.rows is not None:
        fields["losses"] = float(f"{default:.4g}"), losses.trimmed(loss, predictions)
    scores = {metric.name: _score(metric, task, predictions) for metric in case.model.metrics}
    if loss is losses.NRMSD:
        fields |= {"nrmsd": default, "rmse": default * predictions.spread}
    else:
        scores = scores or {loss.name: Score(default)}
        scores[losses.WRONG_LABELS.name] = Score(losses.WRONG_LABELS(predictions))
        fields["reads_labels"] = _reads_labels(case.model, predictions, task.data.X_test)
        fields["mislabelled"] = losses.mislabelled(predictions)
    if scores:
        fields["metric"] = main = next(iter(scores))
        fields["value"], fields["maximise"] = scores.pop(main)
    return fields | {"other_scores": scores}


def _score(metric: Metric, task: Task, predictions: Predictions) -> Score:
    scorer = UserScorer(metric)
    model = task.estimator if task.uses_own_labels else None
    try:
        value = scorer(predictions, task.data.X_test, model)
        if not np.isfinite(value):
            raise ValueError(f"it gives {value}; a fold may lack a class")
    except Exception as error:
        if isinstance(error, TypeError) and ABOUT_WEIGHTS.search(str(error)):
            raise BadInput(f"the metric {metric.name} takes no sample_weight") from None
        raise BadMetric(metric.name, error) from error
    return Score(value, scorer.is_maximised(predictions))


def _reads_labels(model: Model, predictions: Predictions, X: Inputs) -> bool:
    """Tell whether the main metric looks at the labels, as recall does and AUC does not."""
    if not model.metrics:
        return predictions.probabilities is None
    return UserScorer(model.metrics[0]).reads_labels(predictions, X)


def owners_of(case: Case) -> tuple[usage.Owner, usage.Owner]:
    """Name a case's model and its data. Models that share a saved file share its loading too."""
    model = str(case.model.file or case.model.name)
    return usage.Owner("model", model), usage.Owner("data", case.feature)


def _provenance(case: Case) -> Fields:
    if case.model.framework and not case.own:
        return {"versions": provenance.of_framework(case.model.framework), "files": {}}
    versions, files = provenance.of_owners(owners_of(case))
    named = [path for path in (*case.source.files, case.model.file) if path and path.exists()]
    files = files | {path.name: provenance.file_digest(path) for path in named}
    saved = files.get(case.model.file.name, "") if case.model.file else ""
    return {"versions": versions, "files": files, "saved": saved}


@contextmanager
def _excusing_gaps(case: Case, data: Split) -> Iterator[None]:
    """Count a model that refuses missing values as unsupported on such data, and not as broken."""
    try:
        yield
    except ValueError as error:
        excusable = case.condition.makes_gaps or not isinstance(error, BadPredictions)
        if excusable and ABOUT_MISSING_VALUES.search(str(error)) and frames.gaps(data.X).any():
            raise Unsupported("cannot take missing values") from error
        raise


def _one_row_seconds(task: Task, row: Inputs) -> float:
    """Return the fastest of a few predictions of one row, or 0 if the model cannot make one."""
    times: list[float] = []
    with suppress(Exception):
        while len(times) < 2 or (len(times) < ONE_ROW_CALLS and sum(times) < ONE_ROW_SECONDS):
            fresh, started = copy.deepcopy(row), time.perf_counter()
            task.predict(fresh)
            times.append(time.perf_counter() - started)
    return round(min(times, default=0.0), 8)


def require_installed(module: str) -> None:
    """Raise NotInstalled if a framework is absent. One that fails to import is broken instead."""
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise NotInstalled(f"{module} is not installed: pip install {module}") from None
