"""Reading the levels that XGBoost saves from 3.1.

Text is saved as UTF-8 bytes, with the offset of each level. From pandas, XGBoost 3.1 and 3.2 count
those offsets in characters and keep only that many bytes, so each character beyond ASCII costs the
list some of its end. The table's own levels can often supply it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NotRequired, TypedDict

from .inputs import Column


class SavedLevels(TypedDict):
    """One column's levels, as a model's JSON has them."""

    values: list[int]  # the levels themselves, or the signed bytes of their text
    offsets: NotRequired[list[int]]


def read_levels(saved: SavedLevels, column: Column) -> Sequence[object] | None:
    """Return the levels in order, or None if the column may hold one that was lost."""
    if "offsets" not in saved:
        return saved["values"]
    content, spans = bytes(byte % 256 for byte in saved["values"]), list(pairwise(saved["offsets"]))
    by_bytes = [content[start:end].decode(errors="replace") for start, end in spans]
    if content.isascii():
        return by_bytes
    text = content.decode(errors="ignore")
    stubs = [(text[start:end], end - start) for start, end in spans]
    own = list(map(str, column.categories or column.distinct()))
    whole = {stub for stub, length in stubs if len(stub) == length}
    if len({*own} & {*by_bytes}) > len({*own} & whole):
        return by_bytes
    return _completed(stubs, own, unplaced={*own} - whole)


def _completed(
    stubs: Sequence[tuple[str, int]], own: Sequence[str], unplaced: set[str]
) -> Sequence[str] | None:
    """Complete the levels from the table's. Each stub is what is left of one, with its length."""

    def fits(level: str, stub: tuple[str, int]) -> bool:
        return level.startswith(stub[0]) and len(level) == stub[1]

    if len(own) == len(stubs) and all(map(fits, own, stubs)):
        return own
    levels = []
    for code, stub in enumerate(stubs):
        fitting = [stub[0]] if fits(stub[0], stub) else [v for v in unplaced if fits(v, stub)]
        if len(fitting) > 1 or (fitting and fitting[0] and not stub[0]):
            return None
        levels.append(fitting[0] if fitting else f"\0{code}")  # which no cell will match
        unplaced = unplaced - {*fitting}
    return levels
