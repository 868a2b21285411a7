"""Digests of keys and of whole rows, by which a training row is known again.

Whatever is learnt from the target is learnt once without each of five folds of the training rows,
and once from them all. A training row, or a copy of one, gets what was learnt without its fold, so
no row meets its own target. Any other row gets what was learnt from all.
"""

import hashlib

import numpy as np

from ...core.types import Array, Integers, Mask
from .operation import Operation

FOLDS = 5  # this is also the fold of a row that was not in training
ROW_TYPE = [("digest", "u8"), ("fold", "i1")]


def digest(values: Array) -> Integers:
    """Return 64 bits for each value. A fraction's last digits, which files lose, are ignored."""
    if values.dtype.kind == "u":
        return values
    if values.dtype.kind == "O":
        texts = values.tolist()
        hashes = {
            text: hashlib.blake2b(str(text).encode(errors="replace"), digest_size=8).digest()
            for text in set(texts)
        }
        return np.frombuffer(b"".join(map(hashes.__getitem__, texts)), "<u8")
    rounded = np.where(values == np.round(values), values, values.astype(np.float32)) + 0.0
    return np.asarray(np.nan_to_num(rounded, nan=0.1).view("u8"))  # no value rounds to 0.1


def by(*keys: Array) -> Integers:
    """Return a digest of each row's combination of keys."""
    combined = np.zeros(1, "u8")
    for key in keys:
        combined = combined ^ digest(key)
        for _ in range(2):
            combined = (combined ^ (combined >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return combined


def look_up(known: Integers, digests: Integers) -> tuple[Integers, Mask]:
    """Return each digest's position among the sorted known ones, and whether it is there."""
    if not len(known):
        return np.zeros(len(digests), int), np.zeros(len(digests), bool)
    positions = np.minimum(known.searchsorted(digests), len(known) - 1)
    return positions, known[positions] == digests


def identify(training: dict[str, Array], *columns: Array) -> Array:
    """Return each row's `digest` and `fold`, given all its columns."""
    rows = np.empty(len(columns[0]), ROW_TYPE)
    rows["digest"] = by(*columns)
    positions, is_known = look_up(training["digests"], rows["digest"])
    rows["fold"] = np.where(is_known, training["folds"][positions], FOLDS)
    return rows


def assign_folds(units: Integers, *columns: Array) -> dict[str, Array]:
    """Cut the training rows into folds by their units, and return the tables for `identify`.

    So a group or a stretch of time stays whole, and a training row is treated as a new one will be.
    """
    cuts = np.sort(units)[np.arange(1, FOLDS) * len(units) // FOLDS]
    digests, first_rows = np.unique(by(*columns), return_index=True)
    return {"digests": digests, "folds": cuts.searchsorted(units[first_rows], "right").astype("i1")}


BY = Operation("by", by, "{all}")  # written as the last argument: mean(price by town and year)
