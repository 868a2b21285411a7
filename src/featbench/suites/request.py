"""What a run was asked to do."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from ..errors import BadInput
from ..options import JOBS
from ..store import files, results
from ..store.results import Key

AXES = ("model", "feature", "condition")

# Options that would otherwise be ignored in silence, and the jobs that they belong to.
GATE = ("baseline", "record", "accept")
APPLIES_TO = {
    "add_model": (*GATE, "study"),
    "add_feature": (*GATE, "study"),
    "add_table": GATE,
    "seeds": (*GATE, "study", "calibrate"),
    "rows": (*GATE, "study"),
    "repeats": ("",),
    "expectations": ("", "calibrate"),
    "max_slowdown": ("baseline",),
    "reason": ("accept",),
}
COMMANDS = {"": "run", "baseline": "check"}


@dataclass(frozen=True)
class Request:
    """The --featbench-* options, and the folder that they were given in."""

    folder: Path
    model: list[str] | None
    feature: list[str] | None
    condition: list[str] | None
    add_model: list[str] | None
    add_feature: list[str] | None
    add_table: list[str] | None
    seed: int | None
    seeds: int | None
    rows: int | None
    repeats: int | None
    expectations: Path | None
    require: bool
    max_slowdown: float | None
    json: Path | None
    markdown: Path | None
    jobs: int | None
    timeout: float | None
    memory: float | None
    scheduler: str | None
    baseline: Path | None
    record: Path | None
    accept: Path | None
    study: bool
    calibrate: bool
    reason: str | None
    keyword: str  # pytest's -k

    @classmethod
    def of(cls, options: Mapping[str, Any], folder: Path) -> Self:
        given = {field.name: options.get(f"featbench_{field.name}") for field in fields(cls)}
        settings: dict[str, Any] = given | {"folder": folder, "keyword": options["keyword"]}
        return cls(**settings)

    @property
    def named(self) -> set[str]:
        """Every name that -k or a selector asks for."""
        selected = {name for axis in AXES for name in getattr(self, axis) or ()}
        return selected | set(_names_not_negated(self.keyword))

    @property
    def narrowing(self) -> list[str]:
        """The options that select cases, other than by model."""
        return ["-k", self.keyword] * bool(self.keyword) + [
            f"--featbench-{axis}={','.join(names)}"
            for axis in ("feature", "condition")
            if (names := getattr(self, axis))
        ]

    @property
    def job(self) -> str:
        """Empty for the grid."""
        return next((job for job in JOBS if getattr(self, job)), "")

    def check(self) -> None:
        if len(jobs := [f"--featbench-{job}" for job in JOBS if getattr(self, job)]) > 1:
            raise BadInput(f"choose one of {' and '.join(jobs)}")
        for name, allowed in APPLIES_TO.items():
            if getattr(self, name) is not None and self.job not in allowed:
                commands = ", ".join(COMMANDS.get(job, job) for job in allowed)
                why = "" if self.job else "; the grid's bands hold for its own protocol alone"
                raise BadInput(f"--featbench-{name.replace('_', '-')} is for {commands}{why}")
        if self.accept and not (self.reason or "").strip():
            raise BadInput("accepting a change needs a reason: --reason TEXT")
        outputs = [self.record, self.accept, self.json, self.markdown]
        files.require_writable(outputs, [self.baseline, self.expectations])
        results.require_not_results(self.markdown)

    def selects(self, key: Key) -> bool:
        return all(
            getattr(key, axis) in (getattr(self, axis) or [getattr(key, axis)]) for axis in AXES
        )

    def seed_range(self, first: int, count: int) -> list[int]:
        start = first if self.seed is None else self.seed
        return list(range(start, start + (self.seeds or count)))

    def shown(self, path: Path) -> str:
        """A path as the user would type it."""
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)


def _names_not_negated(expression: str) -> Iterator[str]:
    brackets, negated = [False], False  # whether each open bracket is negated, and the next word
    for word in re.findall(r"[()]|[^\s()]+", expression):
        if word == "(":
            brackets.append(negated)
        elif word == ")":
            brackets = brackets[:-1] or [False]
        elif not negated:
            yield from re.findall(r"\w+", word)
        negated = not negated if word == "not" else brackets[-1]
