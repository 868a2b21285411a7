"""Which cases a job was asked for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from .errors import BadInput, Unavailable, require_between, require_known
from .model import MAX_ROWS
from .result import Key

AXES = ("model", "feature", "condition")
KINDS = ("model", "feature", "table")
MIN_SEEDS, MAX_SEEDS = 3, 1_000

Names = str | Iterable[str] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Scope:
    folder: Path = field(default_factory=Path.cwd)
    chosen: Mapping[str, list[str]] = field(default_factory=dict)  # by axis
    added: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by kind, then name
    k: str = ""
    seed: int | None = None
    seeds: int | None = None
    rows: int | None = None

    @classmethod
    def of(
        cls,
        *,
        models: Names = None,
        features: Names = None,
        tables: Names = None,
        conditions: Names = None,
        folder: str | Path | None = None,
        **sizes: Any,
    ) -> Self:
        """NAME selects and NAME=module:attr adds. A mapping to objects does both."""
        chosen: dict[str, list[str]] = {axis: [] for axis in AXES}
        added: dict[str, dict[str, Any]] = {kind: {} for kind in (*KINDS, "condition")}
        for kind, given in zip(added, (models, features, tables, conditions), strict=True):
            names = chosen[kind if kind in AXES else "feature"]
            if isinstance(given, Mapping):
                added[kind] |= given
            for entry in [given] if isinstance(given, str) else given or ():
                if not isinstance(entry, str):
                    raise BadInput(f"{kind}s should be names, or map names to your own objects")
                name, equals, path = (part.strip() for part in entry.partition("="))
                if not equals and ":" in name:
                    raise BadInput(f"{entry!r} needs a name: --{kind} NAME={entry}")
                if equals and added[kind].setdefault(name, path) != path:
                    raise BadInput(f"the name {name!r} is given twice")
                names += [part.strip() for part in name.split(",") if not equals]
        return cls(Path(folder or ".").resolve(), chosen, added, **sizes)

    def __post_init__(self) -> None:
        limits = {
            "seed": (0, 2_000_000_000),
            "seeds": (MIN_SEEDS, MAX_SEEDS),
            "rows": (20, MAX_ROWS),
        }
        for name, (low, high) in limits.items():
            if (value := getattr(self, name)) is not None:
                require_between(f"--{name}", value, low, high)

    @property
    def named(self) -> set[str]:
        """Every name that -k or a selector asks for."""
        return {name for names in self.chosen.values() for name in names} | set(_wanted(self.k))

    def selects(self, key: Key) -> bool:
        """By exact names. -k is apart, since pytest applies its own."""
        return all(getattr(key, axis) in names for axis, names in self.chosen.items() if names)

    def matches(self, key: Key) -> bool:
        return not self.k.strip() or _holds(self.k, f"test_{key.suite}[{key.id}]")

    def selected(self, keys: Iterable[Key]) -> list[Key]:
        if not (kept := [key for key in keys if self.selects(key) and self.matches(key)]):
            raise Unavailable("no case matches the selection; `featbench list` shows the names")
        return kept

    def require_no_additions(self) -> None:
        if any(self.added.values()):
            raise BadInput(
                "the grid's bands hold for its own models and features alone; "
                "add yours to record, check or study"
            )

    def require_known(self, keys: Iterable[Key]) -> None:
        listed = list(keys)
        for axis, names in self.chosen.items():
            require_known(axis, names, sorted({getattr(key, axis) for key in listed}))

    def seed_range(self, first: int, count: int) -> list[int]:
        start = first if self.seed is None else self.seed
        return list(range(start, start + (self.seeds or count)))

    def options(self, *axes: str) -> list[str]:
        """The command-line options that repeat the additions, -k and these axes' selectors."""
        words = ["-k", self.k] * bool(self.k)
        words += [
            f"--{axis}={','.join(self.chosen[axis])}" for axis in axes if self.chosen.get(axis)
        ]
        entries = [(kind, *entry) for kind in self.added for entry in self.added[kind].items()]
        return words + [
            f"--{k}={name}={path}" for k, name, path in entries if isinstance(path, str)
        ]

    def shown(self, path: Path) -> str:
        """A path as the user would type it."""
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)


def _words(expression: str) -> list[str]:
    return re.findall(r"[()]|[^\s()]+", expression)


def _holds(expression: str, name: str) -> bool:
    """pytest's -k: words that the name should contain, joined by and, or, not and brackets."""
    words = _words(expression)[::-1]

    def taken(word: str) -> bool:
        return words[-1:] == [word] and bool(words.pop())

    def joined(operator: str) -> bool:
        values: list[bool] = []
        while not values or taken(operator):
            values.append(joined("and") if operator == "or" else single())
        return any(values) if operator == "or" else all(values)

    def single() -> bool:
        if taken("not"):
            return not single()
        if taken("("):
            value = joined("or")
            if taken(")"):
                return value
        elif words and words[-1] not in ("and", "or", ")"):
            return words.pop().casefold() in name.casefold()
        raise malformed

    malformed = BadInput(f"-k {expression!r} should be like 'forest and not (noise or ties)'")
    result = joined("or")
    if words:
        raise malformed
    return result


def _wanted(expression: str) -> Iterator[str]:
    brackets, negated = [False], False  # whether each open bracket is negated, and the next word
    for word in _words(expression):
        if word == "(":
            brackets.append(negated)
        elif word == ")":
            brackets = brackets[:-1] or [False]
        elif not negated:
            yield from re.findall(r"\w+", word)
        negated = not negated if word == "not" else brackets[-1]
