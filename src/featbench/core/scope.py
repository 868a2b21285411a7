"""The cases that the user asked a job to cover, and their seeds and sizes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from . import keywords
from .errors import BadInput, Unavailable, require_between, require_known
from .model import MAX_ROWS
from .result import Key

AXES = ("model", "feature", "condition")  # the fields of a case's key that can be selected
MIN_SEEDS, MAX_SEEDS = 3, 1_000

Names = str | Iterable[str] | Mapping[str, object] | None


@dataclass(frozen=True)
class Scope:
    """A selection of cases, with any models, features and tables that the user added.

    Attributes
    ----------
    folder
        The folder that the job runs in.
    chosen
        The selected names on each axis. An axis without names is not restricted.
    added
        The user's import paths or objects, by kind ("model", "table" and so on) and then by name.
    k
        An expression that the cases' names must match, as for pytest's `-k`.
    seed, seeds, rows
        The first seed, the number of seeds and the number of rows. None means the job's default.
    """

    folder: Path = field(default_factory=Path.cwd)
    chosen: Mapping[str, list[str]] = field(default_factory=dict)
    added: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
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
        k: str = "",
        seed: int | None = None,
        seeds: int | None = None,
        rows: int | None = None,
    ) -> Self:
        """Make a scope from the user's options.

        "NAME" or "NAME,NAME" selects, and "NAME=module:attribute" adds. A mapping from names to
        objects both adds and selects them.
        """
        by_kind = {"model": models, "feature": features, "table": tables, "condition": conditions}
        chosen: dict[str, list[str]] = {axis: [] for axis in AXES}
        added = {}
        for kind, given in by_kind.items():
            selected, added[kind] = _parse_names(kind, given)
            # In a case's key, a table takes the place of the feature.
            chosen["feature" if kind == "table" else kind] += selected
        return cls(Path(folder or ".").resolve(), chosen, added, k, seed, seeds, rows)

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
        """Every name that `-k` or another option asks for."""
        selected = {name for names in self.chosen.values() for name in names}
        return selected | set(keywords.wanted_words(self.k))

    def choosing_added_models(self) -> Self:
        """Return this scope with the models that were added among those that are chosen."""
        names = [*self.chosen["model"], *self.added["model"]]
        return replace(self, chosen={**self.chosen, "model": names})

    def selects(self, key: Key) -> bool:
        """Tell whether a case has the chosen names. This ignores `-k`, which pytest may apply."""
        return all(getattr(key, axis) in names for axis, names in self.chosen.items() if names)

    def matches(self, key: Key) -> bool:
        """Tell whether `-k` matches the name that the case has as a pytest test."""
        return not self.k.strip() or keywords.matches(self.k, f"test_{key.suite}[{key.id}]")

    def selected(self, keys: Iterable[Key]) -> list[Key]:
        """Keep the cases that pass both the chosen names and `-k`. At least one must."""
        if not (kept := [key for key in keys if self.selects(key) and self.matches(key)]):
            raise Unavailable("no case matches the selection; `featbench list` shows the names")
        return kept

    def require_no_added_data(self) -> None:
        """Refuse the user's own formulas and tables, which the paper's grid has no rows for."""
        if any(names for kind, names in self.added.items() if kind != "model"):
            raise BadInput(
                "the grid runs its own features alone; add yours to record, check or study"
            )

    def require_known(self, keys: Iterable[Key]) -> None:
        """Refuse a chosen name that none of these cases has."""
        listed = list(keys)
        for axis, names in self.chosen.items():
            require_known(axis, names, sorted({getattr(key, axis) for key in listed}))

    def seed_range(self, first: int, count: int) -> list[int]:
        """List the seeds to run. `first` and `count` apply where the user gave none."""
        start = first if self.seed is None else self.seed
        return list(range(start, start + (self.seeds or count)))

    def options(self, *axes: str) -> list[str]:
        """Write the options that repeat `-k`, the additions and the names on these axes."""
        words = ["-k", self.k] if self.k else []
        for axis in axes:
            if names := self.chosen.get(axis):
                words.append(f"--{axis}={','.join(names)}")
        for kind, additions in self.added.items():
            for name, path in additions.items():
                if isinstance(path, str):  # an object has no form on the command line
                    words.append(f"--{kind}={name}={path}")
        return words

    def model_option(self, name: str) -> str:
        """Write what --model must be given to run this model: its name, with any import path."""
        path = self.added.get("model", {}).get(name)
        return f"{name}={path}" if path else name

    def shown(self, path: Path) -> str:
        """Write a path as the user would type it: relative to the folder, if it is inside."""
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)


def _parse_names(kind: str, given: Names) -> tuple[list[str], dict[str, object]]:
    """Split one option's entries into the names that it selects and the things that it adds."""
    selected: list[str] = []
    added: dict[str, object] = dict(given) if isinstance(given, Mapping) else {}
    entries = [given] if isinstance(given, str) else given
    for entry in entries or ():
        if not isinstance(entry, str):
            raise BadInput(f"{kind}s should be names, or map names to your own objects")
        name, equals_sign, path = (part.strip() for part in entry.partition("="))
        if equals_sign:
            if added.setdefault(name, path) != path:
                raise BadInput(f"the name {name!r} is given twice")
        elif ":" in name:
            raise BadInput(f"{entry!r} needs a name: --{kind} NAME={entry}")
        else:
            selected += [part.strip() for part in name.split(",")]
    return selected, added
