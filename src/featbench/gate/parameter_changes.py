"""Putting changed parameters in words. An estimator that was swapped takes one line."""

from itertools import permutations

ABSENT = "(absent)"
LONGEST_MOVE = 60  # characters; a parameter with longer values is only named
# These list the parts of a pipeline or an ensemble, each of which is a parameter of its own too.
LISTS_OF_PARTS = ("steps", "transformers", "transformer_list", "estimators")

Moves = dict[str, tuple[str, str]]  # by name, the old value and the new


def in_words(moves: Moves) -> list[str]:
    """Give a line for each swapped estimator, and then for each setting of those that stayed."""
    if "class" in moves:
        return [f"estimator: {' → '.join(moves['class'])}"]
    # In scikit-learn's names, "ridge__alpha" is a setting of the part "ridge".
    parts = [name for name in moves if any(other.startswith(f"{name}__") for other in moves)]
    moves, parts = _without_renames(moves, parts)
    inside = tuple(f"{part}__" for part in parts)
    swaps = {name: moves[name] for name in parts if not name.startswith(inside)}
    settings = {
        name: move
        for name, move in moves.items()
        if not (name in swaps or name.startswith(inside))
        if not (swaps and _follows_from_a_swap(name, move))
    }
    return [*_swaps_in_words(swaps), *_settings_in_words(settings)]


def _without_renames(moves: Moves, parts: list[str]) -> tuple[Moves, list[str]]:
    """Take a part that went and one of its class that came for the same, and compare the two."""
    for old, new in permutations(parts, 2):
        if moves[old] == moves[new][::-1] and moves[old][1] == ABSENT:
            merged = {
                name: (moves.get(old + name.removeprefix(new), (ABSENT,))[0], value)
                for name, (_, value) in moves.items()
                if name.startswith(f"{new}__")
            }
            rest = {
                n: m for n, m in moves.items() if not f"{n}__".startswith((f"{old}__", f"{new}__"))
            }
            changed = {name: move for name, move in merged.items() if move[0] != move[1]}
            return _without_renames(rest | changed, [part for part in parts if part in rest])
    return moves, parts


def _follows_from_a_swap(name: str, move: tuple[str, str]) -> bool:
    """Tell whether this is a list of parts, or a default that only one estimator reports."""
    return name.rpartition("__")[2] in LISTS_OF_PARTS or ("." in name and ABSENT in move)


def _swaps_in_words(swaps: Moves) -> list[str]:
    """`make_pipeline` names a step after its class, so one that is swapped both goes and comes."""
    gone = [old for old, new in swaps.values() if new == ABSENT]
    came = [new for old, new in swaps.values() if old == ABSENT]
    lines = [f"{name}: {' → '.join(move)}" for name, move in swaps.items() if ABSENT not in move]
    if gone and came:
        return [*lines, f"estimator: {', '.join(gone)} → {', '.join(came)}"]
    return [*lines, *(f"{old} was removed" for old in gone), *(f"{new} was added" for new in came)]


def _settings_in_words(settings: Moves) -> list[str]:
    lines = []
    # A value that changed is a likelier cause than a name that came or went.
    for name in sorted(settings, key=lambda name: (ABSENT in settings[name], name)):
        # XGBoost reports again, under a longer name, what the user has set.
        if "." not in name or settings.get(name.rpartition(".")[2]) != settings[name]:
            move = " → ".join(settings[name])
            lines.append(f"{name}: {move}" if len(move) < LONGEST_MOVE else f"{name} has changed")
    return lines
