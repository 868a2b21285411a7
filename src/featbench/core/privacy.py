"""Redacts secrets and a table's values from error messages, which get committed and posted."""

import os
import re
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from . import frames
from .types import Inputs

REDACTED = "…"
REDACTED_RUN = re.compile(rf"{REDACTED}([\W_]{{0,4}}{REDACTED})+")
# A URL, user:password@host, or an email address.
ADDRESS = re.compile(r"\w+://\S+|[\w.+-]+[:@][\w.+:-]*@\S+|[\w.+-]+@[\w-]+\.\S+")
# A value after a label such as "password=" or "Bearer ". The first group is the label.
LABELLED_SECRET = re.compile(
    r"(?i)((?:bearer|basic) +|(?:secret|passw\w*|pwd|token|key|authorization)['\"]? *[=:] *['\"]?)"
    r"(?:bearer +|basic +)?[^\s'\"]{4,}"
)
# A long run that has both letters and digits, as API keys do.
KEY_LIKE = re.compile(r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{20,}")
WORD = re.compile(r"[^\W_]+")
QUOTED = re.compile(r"(?<!\w)('[^']*'|\"[^\"]*\")")
# XGBoost adds the time of day, a source path and a native stack trace to its messages.
XGBOOST_EXTRAS = re.compile(r"^\[[\d:]+] \S+: |\s+Stack trace:.*", re.DOTALL)

SHORTEST_SECRET = 6
SHORTEST_SECRET_VARIABLE = 8
FRAGMENT_LENGTH = 7  # a word that shares this many characters in a row with a cell is redacted
MOST_CHARACTERS_READ = 2_000
MOST_CHARACTERS_SHOWN = 500
MOST_FRAMES_SHOWN = 12


def explained(
    error: BaseException, table: Sequence[Inputs] | None, settings: Iterable[str]
) -> dict[str, str]:
    """Return an error's redacted "message" and "traceback", as a result stores them.

    `table` holds the user's inputs and targets. It is empty if they could not be loaded, and None
    if the data is featbench's own. `settings` are strings from the model's parameters, any of which
    may be a secret.
    """
    settings = list(settings)
    text = XGBOOST_EXTRAS.sub("", str(error))[:MOST_CHARACTERS_READ]
    if table is not None:
        text = _without_cells(text, error, table)
    text = without_secrets(text, settings)
    message = f"{type(error).__name__}: {text}".strip()[:MOST_CHARACTERS_SHOWN]
    stack = _stack_outside_featbench(error, settings)
    return {"message": message, "traceback": stack + message if stack else ""}


def without_secrets(text: str, settings: Iterable[str] = ()) -> str:
    """Redact these settings, environment variables' values, and whatever looks like a secret."""
    variables = [
        value
        for value in os.environ.values()
        if len(value) >= SHORTEST_SECRET_VARIABLE and not os.path.exists(value)
    ]
    # The longest go first, as one secret may contain another.
    for secret in sorted({*settings, *variables}, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, REDACTED)
    text = ADDRESS.sub(REDACTED, text)
    text = LABELLED_SECRET.sub(rf"\1{REDACTED}", text)
    text = KEY_LIKE.sub(REDACTED, text)
    # A lone surrogate could not be written to a UTF-8 file.
    return text.encode(errors="backslashreplace").decode()


def _without_cells(text: str, error: BaseException, table: Sequence[Inputs]) -> str:
    """Redact every word of an error's text that may have come from a cell of the table.

    Column names stay, and so do words that are written in the code that raised. Any other word is
    redacted if it is a number, is in quotes, or occurs in the table.
    """
    if isinstance(error, OSError) and error.errno and isinstance(error.filename, str):
        return f"{error.strerror}: {os.path.basename(error.filename)}"
    code_words = _words_in_raising_code(error)
    column_words = set(WORD.findall(" ".join(frames.labels(table[0])))) if table else set()
    cell_words = _words_in_cells(table)
    # What these errors put in quotes is a name in the code, and not data.
    about_code = isinstance(error, ImportError | AttributeError | NameError)
    quotes = [] if about_code else [match.span() for match in QUOTED.finditer(text)]
    # With no table to look in, whatever the raising code put into its own message is suspect.
    code_wrote_message = not code_words.isdisjoint(WORD.findall(text)[:2])
    all_suspect = not table and not about_code and code_wrote_message

    def redact(match: re.Match[str]) -> str:
        word = match[0]
        is_number = word[0].isdigit()
        if word in code_words or (word in column_words and not is_number):
            return word
        is_quoted = any(start < match.start() < end for start, end in quotes)
        if is_number or is_quoted or all_suspect or _occurs_in(word, cell_words):
            return REDACTED
        return word

    return REDACTED_RUN.sub(REDACTED, WORD.sub(redact, text))


def _words_in_raising_code(error: BaseException) -> set[str]:
    """Return the words in the string constants of the function that raised the error."""
    stack = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    constants = stack[-1].f_code.co_consts if stack else ()
    return {word for text in constants if isinstance(text, str) for word in WORD.findall(text)}


def _words_in_cells(table: Iterable[Inputs]) -> str:
    """Join the distinct words of all text cells, in lower case, with a space around each."""
    cells: set[str | None] = set()
    for part in table:
        if frames.is_sparse(part):
            continue
        if not frames.labels(part):  # a target, or a list of texts
            part = np.array(part, object).reshape(len(part), -1)
        for label in frames.labels(part).values():
            values = frames.plain(part[label])
            if values.dtype.kind == "O":
                cells.update(values)
    words = WORD.findall(" ".join(filter(None, cells)).casefold())
    return f" {' '.join(set(words))} "


def _occurs_in(word: str, cell_words: str) -> bool:
    """Tell whether the word, or a long fragment of it, is among the cells' words.

    A model may have cut a cell up or joined two, so fragments count. Short ones do not, because
    they occur inside too many other words.
    """
    word = word.casefold()
    starts = range(len(word) - FRAGMENT_LENGTH + 1)
    fragments = (word[start : start + FRAGMENT_LENGTH] for start in starts)
    return f" {word} " in cell_words or any(fragment in cell_words for fragment in fragments)


def _stack_outside_featbench(error: BaseException, settings: Sequence[str]) -> str:
    """Format the innermost frames of the traceback, without featbench's and the import system's."""
    featbench_folder = str(Path(__file__).parents[1])
    entries = [
        f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}\n'
        f"    {without_secrets(frame.line or '', settings)}\n"
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((featbench_folder, "<frozen"))
    ]
    return "".join(entries[-MOST_FRAMES_SHOWN:])
