"""Error messages get committed and posted, so secrets and a table's values are taken out first."""

import os
import re
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from . import frames

REMOVED = "…"
ADDRESS = re.compile(r"\w+://\S+|[\w.+-]+[:@][\w.+:-]*@\S+|[\w.+-]+@[\w-]+\.\S+")
LABELLED = re.compile(
    r"(?i)((?:bearer|basic) +|(?:secret|passw\w*|pwd|token|key|authorization)['\"]? *[=:] *['\"]?)"
    r"(?:bearer +|basic +)?[^\s'\"]{4,}"
)
KEY_LIKE = re.compile(r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{20,}")
WORD = re.compile(r"[^\W_]+")
QUOTED = re.compile(r"(?<!\w)('[^']*'|\"[^\"]*\")")
SHORTEST_SECRET, PIECE = 6, 7
MOST_TEXT = 2_000


def without_secrets(text: str, settings: Iterable[str] = ()) -> str:
    variables = [v for v in os.environ.values() if len(v) >= 8 and not os.path.exists(v)]
    for secret in sorted({*settings, *variables}, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, REMOVED)
    text = KEY_LIKE.sub(REMOVED, LABELLED.sub(rf"\1{REMOVED}", ADDRESS.sub(REMOVED, text)))
    return text.encode(errors="backslashreplace").decode()


def without_cells(text: str, error: BaseException, table: Any) -> str:
    """Keeps a word only if it is part of the code that raised, or is known to be no cell's.

    `table` is the inputs and targets, or nothing if they could not be loaded.
    """
    if isinstance(error, OSError) and error.errno and isinstance(error.filename, str):
        return f"{error.strerror}: {os.path.basename(error.filename)}"
    code = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)][-1:]
    literal = {w for c in code for s in c.co_consts if isinstance(s, str) for w in WORD.findall(s)}
    names = {w for name in frames.labels(table[0] if table else []) for w in WORD.findall(name)}
    cells = _words_in(table or ())
    about_code = isinstance(error, ImportError | AttributeError | NameError)
    quotes = [] if about_code else [match.span() for match in QUOTED.finditer(text)]
    # With no table to look in, whatever the raising code put into its own message is suspect.
    unverified = not table and not about_code and set(WORD.findall(text)[:2]) & literal

    def cleared(word: re.Match[str]) -> str:
        numeric, folded = word[0][0].isdigit(), word[0].casefold()
        if word[0] in literal or (word[0] in names and not numeric):
            return word[0]
        # A model may have cut a cell up or joined two, but short words occur inside many others.
        pieces = [folded[start : start + PIECE] for start in range(len(folded) - PIECE + 1)]
        found = f" {folded} " in cells or any(piece in cells for piece in pieces)
        in_quotes = any(start < word.start() < end for start, end in quotes)
        return REMOVED if numeric or found or in_quotes or unverified else word[0]

    return re.sub(rf"{REMOVED}([\W_]{{0,4}}{REMOVED})+", REMOVED, WORD.sub(cleared, text))


def _words_in(parts: Iterable[Any]) -> str:
    texts: set[Any] = set()
    for part in parts:
        if not frames.is_sparse(part):
            whole = part if frames.labels(part) else np.array(part, object).reshape(len(part), -1)
            columns = (frames.plain(whole[label]) for label in frames.labels(whole).values())
            texts.update(*(column for column in columns if column.dtype.kind == "O"))
    words = WORD.findall(" ".join(filter(None, texts)).casefold())
    return f" {' '.join(set(words))} "


def explained(error: BaseException, table: Any, settings: Iterable[str]) -> dict[str, str]:
    """A result's message and traceback. `table` is None if the data is not the user's."""
    # XGBoost adds the time of day, a source path and a native stack trace.
    text = re.sub(r"^\[[\d:]+] \S+: |\s+Stack trace:.*", "", str(error), flags=re.DOTALL)
    settings, text = list(settings), text[:MOST_TEXT]
    text = without_secrets(text if table is None else without_cells(text, error, table), settings)
    message = f"{type(error).__name__}: {text}".strip()[:500]
    package = str(Path(__file__).parents[1])
    outside = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(package)
    ]
    lines = [
        f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}\n'
        f"    {without_secrets(frame.line or '', settings)}\n"
        for frame in outside
        if not frame.filename.startswith("<frozen")
    ]
    return {"message": message, "traceback": "".join(lines[-12:]) + message if lines else ""}
