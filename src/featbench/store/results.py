"""The one results format, shared by grid runs, baselines and studies."""

import hashlib
import platform
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec

from ..errors import BadInput
from . import files

FORMAT = 1

Status: TypeAlias = Literal["measured", "passed", "failed", "broken", "unsupported", "skipped"]
Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0)]
Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class Key(NamedTuple):
    """What identifies a case across seeds, runs and files."""

    suite: str
    feature: str
    model: str
    condition: str
    rows: int
    probe: str = ""

    @property
    def id(self) -> str:
        parts = self.feature, self.model, self.condition, self.probe
        size = f"-{self.rows}" if self.suite == "study" else ""
        return "-".join(filter(None, parts)) + size


class Result(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One case on one seed. docs/results.md describes each field."""

    suite: str
    feature: str
    model: str
    condition: str
    rows: Count
    probe: str = ""
    seed: Count
    status: Status
    nrmsd: Amount | None
    fit_seconds: Amount
    predict_seconds: Amount = 0.0
    runs: tuple[Amount, ...] = ()
    band: tuple[Amount, Amount | None] | None = None
    paper: Amount | None = None
    data: str = ""
    predictions: str = ""
    message: str = ""
    traceback: str = ""
    accepted: str = ""
    versions: dict[str, str] = {}
    parameters: dict[str, str] = {}
    errors: Any = None  # per-row errors for fitting blends; never written

    def __post_init__(self) -> None:
        if (self.status in ("measured", "passed", "failed")) != self.measured:
            raise ValueError(f"status {self.status!r} does not go with nrmsd {self.nrmsd}")

    @property
    def key(self) -> Key:
        return Key(self.suite, self.feature, self.model, self.condition, self.rows, self.probe)

    @property
    def measured(self) -> bool:
        return self.nrmsd is not None

    @property
    def score(self) -> float:
        """The first run's NRMSD: what bands and comparisons judge, whatever the repeats."""
        if self.nrmsd is None:
            raise ValueError(f"{self.key.id} has no score: {self.message}")
        return self.runs[0] if self.runs else self.nrmsd

    def but(self, **changes: Any) -> "Result":
        return msgspec.structs.replace(self, **changes)


class Run(msgspec.Struct):
    environment: dict[str, Any]
    cases: list[Result]
    complete: bool = True


def by_case(results: Iterable[Result]) -> dict[Key, list[Result]]:
    """Each case's results in order of seed."""
    grouped = defaultdict(list)
    for result in sorted(results, key=lambda result: result.seed):
        grouped[result.key].append(result)
    return dict(grouped)


def package_versions(results: Iterable[Result]) -> dict[str, str]:
    seen = defaultdict(set)
    for result in results:
        for package, release in result.versions.items():
            seen[package].add(release)
    return {package: " and ".join(sorted(seen[package])) for package in sorted(seen)}


def read(path: Path) -> Run:
    text = files.read_text(path)
    try:
        document = msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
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
    seen = set()
    for result in run.cases:
        if (result.key, result.seed) in seen:
            raise BadInput(f"{path}: holds {result.key.id} twice for seed {result.seed}")
        seen.add((result.key, result.seed))
    return run


def require_not_results(*outputs: Path | None) -> None:
    """As in `featbench report --html a.json b.json`, where the page's name was forgotten."""
    for path in outputs:
        if path and path.is_file():
            try:
                read(path)
            except BadInput:
                continue
            raise BadInput(f"{path}: holds featbench results; choose another output file")


class _Setups(msgspec.Struct):
    cases: list[dict[str, Any]]
    setups: dict[str, dict[str, Any]] = {}


def _with_setups_inline(document: dict[str, Any]) -> dict[str, Any]:
    stored = msgspec.convert(document, _Setups)
    for case in stored.cases:
        if (name := case.pop("setup", None)) is not None:
            if str(name) not in stored.setups:
                raise LookupError(f"no setup named {name!r}")
            case.update(stored.setups[str(name)])
    return document | {"cases": stored.cases}


def write(path: Path, results: Sequence[Result], complete: bool = True) -> None:
    """One line per result in a stable order, with shared versions and parameters stated once."""
    setups, lines = {}, []
    for result in sorted(results, key=lambda result: (result.key, result.seed)):
        case = msgspec.to_builtins(result.but(errors=None))
        setup = {part: case.pop(part) for part in ("versions", "parameters") if part in case}
        if setup:
            digest = hashlib.sha256(msgspec.json.encode(setup, order="sorted")).hexdigest()
            case["setup"] = f"{result.model}@{digest[:10]}"
            setups[case["setup"]] = setup
        lines.append("    " + msgspec.json.format(msgspec.json.encode(case).decode(), indent=0))
    environment = {
        "featbench": version("featbench"),
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": package_versions(results),
    }
    head = {
        "format": FORMAT,
        "complete": complete,
        "environment": environment,
        "setups": dict(sorted(setups.items())),
    }
    opening = msgspec.json.format(msgspec.json.encode(head).decode()).removesuffix("\n}")
    files.write_text(path, opening + ',\n  "cases": [\n' + ",\n".join(lines) + "\n  ]\n}\n")
