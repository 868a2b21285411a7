"""What differs between the setups of two results."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ..core.model import FOUNDATIONS, LIBRARIES
from ..core.parameters import HIDDEN
from ..core.result import Result

ABSENT = "(absent)"
LONGEST_MOVE = 60
PLAIN = re.compile(r"None|True|False|auto|warn|deprecated|-?\d{1,7}(\.\d+)?(e-?\d+)?")
Moves = dict[str, tuple[str, str]]


@dataclass
class Causes:
    versions: Moves = field(default_factory=dict)
    files: Moves = field(default_factory=dict)
    columns: Moves = field(default_factory=dict)
    parameters: Moves = field(default_factory=dict)
    known: bool = True  # whether both sides say which of the user's files they used

    def __bool__(self) -> bool:
        return bool(self.versions or self.files or self.columns or self.parameters)

    @classmethod
    def between(cls, old: Result, new: Result) -> "Causes":
        # A worker imports more as it goes, and a failed fit reveals fewer settings, so there only
        # the names on both sides count.
        return cls(
            _moved(old.versions, new.versions, False),
            _moved(old.files, new.files, False),
            _moved(old.columns, new.columns, bool(old.columns and new.columns)),
            _parameters(old, new),
            bool(old.files) or not new.files,
        )

    @classmethod
    def joined(cls, several: Iterable["Causes"]) -> "Causes":
        whole = cls()
        for part in several:
            whole.known &= part.known
            for name in ("versions", "files", "columns", "parameters"):
                setattr(whole, name, getattr(part, name) | getattr(whole, name))
        return whole

    @property
    def packages(self) -> list[str]:
        """Those that moved, the likeliest cause first."""
        order = [*LIBRARIES, *FOUNDATIONS]
        return sorted(
            self.versions, key=lambda n: (order.index(n) if n in order else len(order), n)
        )

    def lines(self) -> list[str]:
        versions = [f"{name} {' → '.join(self.versions[name])}" for name in self.packages]
        columns = [
            f"column {name} "
            + ("is new" if old == ABSENT else "is gone" if new == ABSENT else "has other values")
            for name, (old, new) in self.columns.items()
        ]
        # A value that changed is a likelier cause than a name that came or went.
        names = sorted(self.parameters, key=lambda name: (ABSENT in self.parameters[name], name))
        # XGBoost reports again, under a longer name, what the user has set.
        names = [
            n
            for n in names
            if "." not in n or self.parameters.get(n.rpartition(".")[2]) != self.parameters[n]
        ]
        moves = {name: " → ".join(self.parameters[name]) for name in names}
        parameters = [
            f"{n}: {move}" if len(move) < LONGEST_MOVE else n for n, move in moves.items()
        ]
        return [*versions, *columns, *self.files, *parameters]


def _moved(old: Mapping[str, str], new: Mapping[str, str], all_names: bool) -> Moves:
    if old == new:
        return {}
    names = old.keys() | new.keys() if all_names else old.keys() & new.keys()
    pairs = {name: (old.get(name, ABSENT), new.get(name, ABSENT)) for name in sorted(names)}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _parameters(old: Result, new: Result) -> Moves:
    moved = _moved(
        without_free_text(old, new).parameters, new.parameters, old.measured and new.measured
    )
    # Format 1 spelt out what is now partly hidden, so the two cannot be compared.
    return {
        name: (was, now)
        for name, (was, now) in moved.items()
        if old.sketch or HIDDEN not in now or was in (ABSENT, "None")
    }


def without_free_text(old: Result, new: Result | None) -> Result:
    """Format 1 kept text that may be a secret, and that must not spread to other files."""
    if old.sketch:
        return old
    safe = {
        name: text
        if "." in name
        or name == "class"
        or PLAIN.fullmatch(text)
        or (new and new.parameters.get(name) == text)
        else HIDDEN
        for name, text in old.parameters.items()
    }
    return old.but(parameters=safe, message="")
