"""The one results format, shared by grid runs, baselines, checks and studies."""

import hashlib
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..core import migrations
from ..core.errors import BadInput
from ..core.metrics import Metric, MetricLimits, require_tolerance
from ..core.provenance import own_version
from ..core.result import Amount, Result, package_versions
from . import files

FORMAT = 3
# The fields that many results share, which a file states only once.
SETUP = (
    "versions",
    "parameters",
    "files",
    "saved",
    "unseen",
    "split",
    "folds",
    "passes",
    "copies",
    "columns",
)
TOLERANCE = 0.01
# A summary may replace a file with one of these endings.
PAGES = ("", ".md", ".markdown", ".html", ".htm", ".txt", ".log", ".out")


class Criteria(msgspec.Struct, frozen=True):
    """What a check holds its cases to."""

    tolerance: Amount = TOLERANCE
    tolerances: dict[str, Amount] = {}  # by model
    exact: bool = False
    max_slowdown: Amount | None = None
    limits: dict[str, dict[str, MetricLimits]] = {}  # by model, and then by metric

    def __post_init__(self) -> None:
        for tolerance in (self.tolerance, *self.tolerances.values()):
            require_tolerance(tolerance)
        if self.max_slowdown is not None and not self.max_slowdown >= 1:
            raise BadInput(f"--max-slowdown is {self.max_slowdown:g}, should be at least 1")

    def tolerance_of(self, model: str, metric: str) -> float:
        """Return the metric's own tolerance, or else the model's, or else the project's."""
        own = self.limits.get(model, {}).get(metric, MetricLimits()).tolerance
        return self.tolerances.get(model, self.tolerance) if own is None else own

    def with_metrics(self, model: str, metrics: Iterable[Metric]) -> "Criteria":
        """Add the limits that a model's metrics come with."""
        limits = {
            metric.name: metric.limits for metric in metrics if metric.limits != MetricLimits()
        }
        return replace(self, limits=self.limits | {model: limits}) if limits else self

    def overridden(
        self, tolerance: float | None, exact: bool | None, max_slowdown: float | None
    ) -> "Criteria":
        """Apply a command's options. A tolerance given there holds for every model and metric."""
        criteria = self
        if tolerance is not None:
            limits = {
                model: {name: replace(own, tolerance=None) for name, own in metrics.items()}
                for model, metrics in self.limits.items()
            }
            criteria = Criteria(tolerance, limits=limits)
        return Criteria(
            criteria.tolerance, criteria.tolerances, bool(exact), max_slowdown, criteria.limits
        )


class Run(msgspec.Struct):
    """What a results file holds."""

    cases: list[Result]
    complete: bool = True
    baseline: bool = False
    before: list[Result] = []  # what a check held its cases to, and by what criteria
    criteria: Criteria | None = None


class _Stored(msgspec.Struct):
    """The parts of a file that must be put together before they are results."""

    environment: dict[str, object]
    cases: list[dict[str, object]]
    before: list[dict[str, object]] = []
    setups: dict[str, dict[str, object]] = {}


def read(path: Path) -> Run:
    """Open a results file of any released format."""
    text = files.read_text(path)
    try:
        document = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path}: is cut short or is not JSON: {error}") from None
    found = document.get("format") if isinstance(document, dict) else None
    if type(found) is not int or found < 1:
        raise BadInput(f'{path}: is not a results file: "format" should be a whole number')
    if found > FORMAT:
        raise BadInput(f"{path}: has format {found}, newer than {FORMAT}; upgrade featbench")
    try:
        stored = _with_setups_inline(document)
        run = msgspec.convert(document | {"cases": stored.cases, "before": stored.before}, Run)
        if found < FORMAT:
            run.cases = migrations.upgraded(run.cases, stored.cases)
            run.before = migrations.upgraded(run.before, stored.before)
            run.baseline |= found == 1 and migrations.may_be_baseline(run.cases)
    except (msgspec.ValidationError, LookupError) as error:
        raise BadInput(f"{path}: is not a valid results file: {error}") from None
    for results in (run.cases, run.before):
        seen = set()
        for result in results:
            if (place := (result.key, result.seed, result.stream)) in seen:
                raise BadInput(f"{path}: holds {result.key.id} twice for seed {result.seed}")
            seen.add(place)
    return run


def _with_setups_inline(document: object) -> _Stored:
    stored = msgspec.convert(document, _Stored)
    for case in stored.cases + stored.before:
        if (name := case.pop("setup", None)) is not None:
            if str(name) not in stored.setups:
                raise LookupError(f"no setup named {name!r}")
            case.update(stored.setups[str(name)])
    return stored


def require_outputs(
    summaries: Sequence[Path | None] = (),
    json: Path | None = None,
    others: Iterable[Path | None] = (),
    inputs: Iterable[Path | None] = (),
) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy something.

    `json` may replace an earlier run's results. Nothing replaces a baseline.
    """
    outputs = [json, *summaries, *others]
    files.require_writable(outputs, inputs)
    for path in outputs:
        if not (path and path.is_file() and path.stat().st_size) or files.is_stream(path):
            continue
        try:
            precious, ours = read(path).baseline or path is not json, True
        except BadInput:  # it may be a baseline in the middle of a merge
            with path.open("rb") as file:
                precious = ours = b'"featbench":' in file.read(1_000)
        if precious:
            raise BadInput(f"{path}: holds featbench results; choose another output file")
        if not ours and (path is json or (path in summaries and path.suffix.lower() not in PAGES)):
            raise BadInput(f"{path}: holds something else; choose another output file")


def write(path: Path, run: Run) -> None:
    """Write one line for each result, in a stable order, with what many share stated once."""
    setups: dict[str, object] = {}

    def lines(results: list[Result]) -> str:
        written = []
        for result in sorted(results, key=lambda result: (result.key, result.stream, result.seed)):
            case = msgspec.to_builtins(result.without_rows())
            if setup := {part: case.pop(part) for part in SETUP if part in case}:
                digest = hashlib.sha256(msgspec.json.encode(setup, order="sorted")).hexdigest()
                case["setup"] = f"{result.model}@{digest[:10]}"
                setups[case["setup"]] = setup
            written.append(
                "    " + msgspec.json.format(msgspec.json.encode(case).decode(), indent=0)
            )
        return "[\n" + ",\n".join(written) + "\n  ]"

    lists = {"cases": lines(run.cases)} | ({"before": lines(run.before)} if run.before else {})
    head = {
        "format": FORMAT,
        "complete": run.complete,
        "baseline": run.baseline,
        **({"criteria": run.criteria} if run.criteria else {}),
        "environment": {
            "featbench": own_version(),
            "platform": f"{platform.system()} {platform.machine()}",
            "versions": package_versions(run.cases),
        },
        "setups": dict(sorted(setups.items())),
    }
    opening = msgspec.json.format(msgspec.json.encode(head).decode()).removesuffix("\n}")
    files.write_text(path, opening + "".join(f',\n  "{n}": {lists[n]}' for n in lists) + "\n}\n")
