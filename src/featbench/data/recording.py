"""Making the record of a table, by which a later run finds its rows and compares its columns."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np

from ..core import frames
from ..core.errors import BadInput
from ..core.table_record import KEY_BYTES, TARGET, Part, TableRecord
from ..core.types import Array, Integers
from . import landmarks
from .profiles import SAMPLED_ROWS, profile_of
from .rows import Rows

MOST_COLUMNS = 200
MARKED_COLUMNS = 2  # besides the target, in case that has been corrected


def record_of(rows: Rows, fitted: bool) -> TableRecord:
    """Describe the table. `fitted` says whether the model is scored as it arrives."""
    every_few = np.arange(0, len(rows.y), max(1, len(rows.y) // SAMPLED_ROWS))
    sample = dict(columns_with_target(rows, every_few))
    profiles = {name: profile_of(values) for name, values in sample.items()}
    bits = {name: landmarks.entropy(values) for name, values in sample.items() if name != TARGET}
    most_varied = sorted(bits, key=lambda name: -bits[name])[:MARKED_COLUMNS]
    parts = tuple(_part(rows, order, [TARGET, *most_varied]) for order in rows.parts)
    return TableRecord(parts, rule_digest(rows, fitted), target_digest(rows.y), profiles)


def described_columns(rows: Rows) -> list[str]:
    """Name the columns that are described, and so can be blamed."""
    return sorted(frames.labels(rows.X))[:MOST_COLUMNS]


def columns_with_target(rows: Rows, chosen: Integers) -> Iterator[tuple[str, Array]]:
    """Yield the target and then each described column, as plain arrays of the chosen rows."""
    X = frames.take(rows.X, chosen)
    yield TARGET, frames.plain(rows.y[chosen])
    yield from ((name, frames.column(X, name)) for name in described_columns(rows) if name)


def rule_digest(rows: Rows, fitted: bool) -> str:
    """Return a digest of whatever, besides the rows, decides which are scored and how."""
    rule = rows.rule
    kinds = bool(rule.first_test_row), rule.times is not None, rule.groups is not None
    facts = *kinds, rule.column, rows.weights is not None, rule.since if fitted else ""
    return frames.digest(repr(facts).encode())[:8]


def target_digest(y: Array) -> str:
    return frames.digest(frames.as_bytes(y))


def key_digests(keys: Sequence[Array], rows: Integers) -> list[bytes]:
    """Return a digest of the key of each of these rows."""
    cells = zip(*(map(frames.as_text, column[rows].tolist()) for column in keys), strict=True)
    texts = ("\0".join(key).encode(errors="replace") for key in cells)
    return [hashlib.blake2b(text, digest_size=KEY_BYTES).digest() for text in texts]


def require_unique(what: str, keys: Sequence[Array], parts: Sequence[Integers]) -> None:
    """Refuse keys that are missing or repeated. A test file may repeat the training file's."""
    codes = np.column_stack([frames.coded(column)[1] for column in keys])
    if missing := np.count_nonzero((codes < 0).any(axis=1)):
        raise BadInput(f"{what} is missing in {missing:,} rows")
    if repeats := sum(len(rows) - len(np.unique(codes[rows], axis=0)) for rows in parts):
        raise BadInput(f"{what} should tell the rows apart, but {repeats:,} repeat an earlier one")


def _part(rows: Rows, order: Integers, marked: list[str]) -> Part:
    """Keys are kept in the table's own order, so that a later run can put the rows back in it."""
    marks = tuple(landmarks.landmarks_of(n, column_or_target(rows, n)[order]) for n in marked)
    keys = b"".join(key_digests(rows.keys, np.sort(order))) if rows.keys else b""
    return Part(len(order), marks, keys)


def column_or_target(rows: Rows, name: str) -> Array:
    return frames.plain(rows.y) if name == TARGET else frames.column(rows.X, name)
