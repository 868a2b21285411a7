"""What lies inside strings: numbers, dates, single words, and a score from all their pieces."""

import datetime
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...core.types import Array, Floats
from ..family import Family
from ..formulas.functions import DATE_PARTS
from ..formulas.identities import BY, by
from ..formulas.operation import Operation, Tables
from ..formulas.terms import Term, call
from ..pool import FormulaPool
from ..sample import Sample
from ..tokens import Tokens, learn_score, score_rows
from .levels import COUNT, MEAN

NUMBER_IN_TEXT = (
    r"(?:(?<![\w.-])[-−][$€£]?)?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DATE_IN_TEXT = (  # it only looks ahead, so that a word before a date cannot use up its start
    r"(?<!\w)(?=(\d{1,4}|[a-z]{3,9})[-/. ](\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/. ]|, )"
    r"(\d{4}|\d\d?)(?!\d)(?:\D{1,4}(\d\d?):(\d\d)(?::\d\d)? ?([ap]m)?)?)"
)
DATE_ORDERS = ("ymd", "dmy", "mdy")
PLACES = (1.0, 2.0, -1.0)  # of a number or a word; -1 is the last
PIECE_LENGTHS = (3, 5)  # in characters
MOST_CHARACTERS = 500  # of each string that are scored
PENALTY = 0.3

MAX_COLUMNS = 4  # those with the most distinct strings are looked into
MIN_DISTINCT = 30  # with fewer strings, a model learns each one by itself
MIN_FOUND_SHARE = 0.2  # a part that fewer of the strings have is left alone


def for_each_text(texts: Array, read: Callable[[str], object], kind: type = float) -> Array:
    """Apply a function once to each distinct string. None stands for a missing value."""
    found = {text: None if text is None else read(text) for text in set(texts.tolist())}
    return np.array([found[text] for text in texts.tolist()], kind)


def match_at(place: float, pattern: str, text: str) -> str | None:
    """Return the first match for 1, the second for 2, the last for -1, and so on."""
    matches = re.findall(pattern, text)
    return matches[int(place) - (place > 0)] if len(matches) >= max(1, abs(place)) else None


def number_in(texts: Array, place: float) -> Floats:
    def read(text: str) -> float | None:
        digits = match_at(place, NUMBER_IN_TEXT, text)
        return None if digits is None else float(re.sub("[,$€£]", "", digits).replace("−", "-"))

    return for_each_text(texts, read)


def word(texts: Array, place: float) -> Array:
    return for_each_text(texts, lambda text: match_at(place, r"[^\W_]+", text.lower()), object)


def pattern(texts: Array) -> Array:
    """Write each run of letters as a, and each run of digits as 9."""
    return for_each_text(texts, lambda t: re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", t)), object)


def length(texts: Array) -> Floats:
    return for_each_text(texts, len)


def date_in(texts: Array, order: str) -> Floats:
    """Return the first date in each string, in days since 1970. `order` is such as "dmy"."""

    def read(text: str) -> float | None:
        for *parts, hours, minutes, half in re.findall(DATE_IN_TEXT, text.lower()):
            part = dict(zip(order, parts, strict=False))
            try:
                month = MONTHS.index(part["m"][:3]) + 1 if part["m"].isalpha() else int(part["m"])
                year = datetime.datetime.strptime(part["y"], "%y" if len(part["y"]) == 2 else "%Y")
                day = year.replace(month=month, day=int(part["d"])) - datetime.datetime(1970, 1, 1)
            except ValueError:
                continue
            hour = int(hours) % 12 + 12 * (half == "pm") if half else int(hours or 0)
            return day.days + (hour + int(minutes or 0) / 60) / 24
        return None

    return for_each_text(texts, read)


def text_tokens(columns: Sequence[Array]) -> Tokens:
    """Give each row a token for every few characters in a row, in each of the columns."""
    rows, digests = [], []
    for at, texts in enumerate(columns):
        padded = [f" {(text or '')[:MOST_CHARACTERS].lower()} " for text in texts.tolist()]
        row = np.repeat(np.arange(len(padded)), [len(text) for text in padded])
        characters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), "<u4")
        pieces = np.full(len(row), at, "u8")
        for size in range(1, min(max(PIECE_LENGTHS), len(row)) + 1):
            n_pieces = len(row) - size + 1
            pieces = by(pieces[:n_pieces], characters[size - 1 :].astype("u8"))
            if size in PIECE_LENGTHS:
                is_within_a_row = row[:n_pieces] == row[size - 1 :]
                rows.append(row[:n_pieces][is_within_a_row])
                digests.append(pieces[is_within_a_row])
    return np.concatenate([np.zeros(0, int), *rows]), np.concatenate([np.zeros(0, "u8"), *digests])


def learn_text_score(rows: Array, values: Floats, *columns: Array) -> Tables:
    return learn_score(text_tokens, PENALTY, rows, values, columns)


def text_score(learnt: Tables, rows: Array, *columns: Array) -> Floats:
    """Predict each row by a weight for each piece of its strings."""
    return score_rows(text_tokens, learnt, rows, columns)


NUMBER_IN = Operation("number_in", number_in, "the number at place {1} in {0}")
DATE_IN = Operation("date_in", date_in, "the date in {0}")
WORD = Operation("word", word, "word {1} of {0}")
PATTERN = Operation("pattern", pattern, "the pattern of letters and digits in {0}")
LENGTH = Operation("length", length, "the length of {0}")
TEXT_SCORE = Operation(
    "text_score",
    text_score,
    "a linear prediction of {0} from the words in {rest}",
    learn_text_score,
    summarises=True,
)


def propose(pool: FormulaPool) -> Iterator[Term]:
    """Yield the numbers and dates in any string, and the words of columns with many strings."""
    sample = pool.sample
    prose: list[Term] = []
    for column in sorted(sample.texts, key=lambda column: -sample.n_levels(column)):
        if date := _best_date(sample, column):
            yield from (date, *(call(part, date) for part in DATE_PARTS))
            continue
        if _is_bare_code(sample, column):
            yield call(NUMBER_IN, column, PLACES[0])
            continue
        numbers = (call(NUMBER_IN, column, place) for place in PLACES)
        yield from (term for term in numbers if _found_share(sample, term) >= MIN_FOUND_SHARE)
        if sample.n_levels(column) >= MIN_DISTINCT and len(prose) < MAX_COLUMNS:
            prose.append(column)
    for column in prose:
        yield call(LENGTH, column)
        for part in (call(WORD, column, 1.0), call(WORD, column, -1.0), call(PATTERN, column)):
            if 1 < sample.n_levels(part) < 0.9 * sample.n_levels(column):
                yield call(COUNT, call(BY, part))
                yield from (call(MEAN, target, call(BY, part)) for target in pool.summarised[:1])
    if prose:
        yield from (call(TEXT_SCORE, target, *prose) for target in pool.summarised)
    if len(prose) > 1:
        for column in prose[:2]:
            yield from (call(TEXT_SCORE, target, column) for target in pool.summarised[:1])


def _best_date(sample: Sample, column: Term) -> Term | None:
    """Return the column's date, read in the order that suits most of its strings, if any does."""
    head = sample.values(column)[:200]
    shares = {order: np.isfinite(date_in(head, order)).mean() for order in DATE_ORDERS}
    best = max(shares, key=lambda order: shares[order])
    return call(DATE_IN, column, best) if shares[best] > 0.5 else None


def _is_bare_code(sample: Sample, column: Term) -> bool:
    return all(text is None or text.isdecimal() for text in sample.values(column).tolist())


def _found_share(sample: Sample, term: Term) -> float:
    return float(np.isfinite(sample.values(term)).mean())


FAMILY = Family(
    propose, operations=(NUMBER_IN, DATE_IN, WORD, PATTERN, LENGTH, TEXT_SCORE), for_trees="whole"
)
