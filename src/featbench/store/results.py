"""The one results format, shared by grid runs, baselines, checks and studies."""

import hashlib
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..core.errors import BadInput
from ..core.provenance import own_version
from ..core.result import Amount, Result, package_versions
from . import files

FORMAT = 2
SETUP = ("versions", "parameters", "files", "split", "folds", "columns", "bins")
TOLERANCE = 0.01
PAGES = ("", ".md", ".markdown", ".html", ".htm", ".txt", ".log", ".out")


class Criteria(msgspec.Struct, frozen=True):
    """What a check holds its cases to."""

    tolerance: Amount = TOLERANCE
    tolerances: dict[str, Amount] = {}  # by model
    exact: bool = False
    max_slowdown: Amount | None = None

    def __post_init__(self) -> None:
        if not all(0 <= value < 1 for value in (self.tolerance, *self.tolerances.values())):
            raise BadInput("a tolerance should be a fraction from 0 to under 1: 0.01 is 1%")
        if self.max_slowdown is not None and not self.max_slowdown >= 1:
            raise BadInput(f"--max-slowdown is {self.max_slowdown:g}, should be at least 1")


class Run(msgspec.Struct):
    cases: list[Result]
    complete: bool = True
    baseline: bool = False
    before: list[Result] = []  # what a check held its cases to, and by what criteria
    criteria: Criteria | None = None


class _Stored(msgspec.Struct):
    environment: dict[str, Any]
    cases: list[dict[str, Any]]
    before: list[dict[str, Any]] = []
    setups: dict[str, dict[str, Any]] = {}


def read(path: Path) -> Run:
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
        run = msgspec.convert(_with_setups_inline(document), Run)
    except (msgspec.ValidationError, LookupError) as error:
        raise BadInput(f"{path}: is not a valid results file: {error}") from None
    for results in (run.cases, run.before):
        seen = set()
        for result in results:
            if (place := (result.key, result.seed, result.stream)) in seen:
                raise BadInput(f"{path}: holds {result.key.id} twice for seed {result.seed}")
            seen.add(place)
    if found == 1:  # it does not mark a baseline, so whatever may be one counts as one
        run.baseline = any(r.suite in ("gate", "paper") and not r.band for r in run.cases)
    return run


def _with_setups_inline(document: dict[str, Any]) -> dict[str, Any]:
    stored = msgspec.convert(document, _Stored)
    for case in stored.cases + stored.before:
        if (name := case.pop("setup", None)) is not None:
            if str(name) not in stored.setups:
                raise LookupError(f"no setup named {name!r}")
            case.update(stored.setups[str(name)])
    return document | {"cases": stored.cases, "before": stored.before}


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
    """One line per result in a stable order, with what many of them share stated once."""
    setups: dict[str, Any] = {}

    def lines(results: list[Result]) -> str:
        written = []
        for result in sorted(results, key=lambda result: (result.key, result.stream, result.seed)):
            case = msgspec.to_builtins(result.but(errors=None, tested=None))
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
