"""What differs between the setups of two results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ..core import migrations
from ..core.model import FOUNDATIONS, LIBRARIES
from ..core.result import Result
from ..data.profiles import difference
from ..report.wording import at_most
from .parameter_changes import ABSENT, Moves, in_words

# As multiples of the largest old importance: from the first a column matters, and from the second
# its values are so far off that they swamp the model.
MATTERS, SWAMPS = 0.05, 10
SCRAMBLED = 0.25  # such a column has kept its figures, and less than this of its importance


@dataclass
class Causes:
    """The packages, files, columns and parameters that changed, any of which may be the cause."""

    versions: Moves = field(default_factory=dict)
    files: Moves = field(default_factory=dict)
    columns: Moves = field(default_factory=dict)
    parameters: Moves = field(default_factory=dict)
    column_changes: dict[str, str] = field(default_factory=dict)  # in words, the most harmful first

    def __bool__(self) -> bool:
        return bool(self.versions or self.files or self.columns or self.parameters)

    @classmethod
    def between(cls, old: Result, new: Result) -> "Causes":
        """Compare what two results were made with."""
        both_ran = old.measured and new.measured
        # A worker imports more as it goes, and a failed fit reveals fewer settings, so there only
        # the names on both sides count.
        columns = _moved(old.columns, new.columns, bool(old.columns and new.columns))
        column_changes = _column_changes(old, new, columns)
        return cls(
            _moved(old.versions, new.versions, False),
            _moved(old.files, new.files, False),
            {name: columns[name] for name in column_changes},
            _moved(migrations.comparable_parameters(old, new), new.parameters, both_ran),
            column_changes,
        )

    @classmethod
    def joined(cls, several: Iterable["Causes"]) -> "Causes":
        """Gather the causes of several cases."""
        whole = cls()
        for part in several:
            for name in ("versions", "files", "columns", "parameters", "column_changes"):
                setattr(whole, name, getattr(part, name) | getattr(whole, name))
        return whole

    @property
    def packages(self) -> list[str]:
        """The packages that moved, with the likeliest cause first."""
        order = [*LIBRARIES, *FOUNDATIONS]
        return sorted(
            self.versions, key=lambda n: (order.index(n) if n in order else len(order), n)
        )

    def lines(self, most: int = 1_000) -> list[str]:
        """Put each cause in a few words, with the likeliest first and up to `most` of each kind."""
        versions = [f"{name} {' → '.join(self.versions[name])}" for name in self.packages]
        columns = [f"column {name} {words}" for name, words in self.column_changes.items()]
        files = [f"{name} has changed" for name in self.files]
        kinds = versions, columns, files, in_words(self.parameters)
        return [line for lines in kinds for line in at_most(lines, most)]


def _column_changes(old: Result, new: Result, moved: Moves) -> dict[str, str]:
    """Say how each column changed. First come those whose loss the model feels most."""
    was, now = (fit.table_record.profiles if fit.table_record else {} for fit in (old, new))
    # Where the rows differ, every digest does, so only a change in the figures can tell.
    has_same_rows = new.row_change.same if new.row_change else old.data == new.data
    # And a column that the model now does without has lost its importance, whatever it holds.
    is_same_model = (
        old.parameters == new.parameters
        and old.columns.keys() == new.columns.keys()
        and not any(name.endswith(".py") for name in _moved(old.files, new.files, False))
    )
    largest = max(old.importance.values(), default=0)

    def felt(name: str) -> float:
        """Return the importance that a column lost, or gained if it now swamps all others."""
        lost = old.importance.get(name, 0) - new.importance.get(name, 0)
        return lost if lost > 0 else -lost * (-lost > SWAMPS * largest)

    def words(name: str) -> str:
        if ABSENT in moved[name]:
            return "is new" if moved[name][0] == ABSENT else "is gone"
        if name in was and name in now and (differs := difference(was[name], now[name])):
            return differs
        if not (has_same_rows or is_same_model):
            return ""
        before = old.importance.get(name, 0)
        if before > MATTERS * largest > 0 and new.importance.get(name, before) < SCRAMBLED * before:
            return "looks scrambled"
        return "has other values" if has_same_rows else ""

    described = {name: words(name) for name in sorted(moved, key=lambda name: -felt(name))}
    return {name: text for name, text in described.items() if text}


def _moved(old: Mapping[str, str], new: Mapping[str, str], all_names: bool) -> Moves:
    """Return the values that differ. With `all_names`, a name that came or went counts too."""
    if old == new:
        return {}
    names = old.keys() | new.keys() if all_names else old.keys() & new.keys()
    pairs = {name: (old.get(name, ABSENT), new.get(name, ABSENT)) for name in sorted(names)}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
