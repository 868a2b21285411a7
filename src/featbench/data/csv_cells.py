"""What a CSV column that was read as text holds: numbers, truth values, dates, or text indeed.

A column that only nearly converts is refused, as a model would silently take it for text.
"""

import polars as pl

from ..core.errors import BadInput

# pandas' own list. Where polars reads the file, these are missing too.
MISSING_MARKERS = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None", "<NA>"}
    | {"#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
# A number, perhaps with separators, a currency or a percent sign.
NUMBER_LIKE = r"^[-+−($€£ ]*\d[\d.,'\s]*([eE][-+]\d+)?[)%$€£ ]*$"
# What stands in for a number: punctuation alone, a database's null or a spreadsheet's error.
PLACEHOLDER = r"^(\W+|\\N|#[A-Z/0]+[!?])$"
# 1,234 could be a decimal or a whole number, whereas 0,234 and 1,23 can only be decimals.
_GROUPED = r"^[-+]?([1-9]\d{{0,2}}[{mark}]\d{{3}}|\d+)$"
_DECIMAL = r"^[-+]?((0|\d{{4,}})[{mark}]\d+|\d+[{mark}](\d\d?|\d{{4,}}))([eE][-+]?\d+)?$"
DECIMAL_COMMA, DECIMAL_POINT = _DECIMAL.format(mark=","), _DECIMAL.format(mark=".")

DATE_LIKE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d\d(\d\d)?)([T ]|$)"
DATE_PARTS = (
    r"^(?<day>\d{4}[-/.]\d+[-/.]\d+|\d+[-/. ]\w+[-/. ]\d{4})"
    r"(?:[T ]\s*(?<clock>\d\d?:\d\d)(?<seconds>:[0-5]\d)?(?<fraction>\.\d+)?"
    r"(?: (?<half>[AaPp][Mm]))? ?(?<offset>Z|UTC|[-+][01]\d(?::?[0-5]\d)?)?)?$"
)
YEAR_FIRST, YEAR_LAST = ("%Y-%m-%d",), ("%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y")

# If this share of a column looks like numbers or dates, the rest are errors and not text.
LEAST_SHARE_ALIKE = 0.9
# So are this few different words, however often they occur, among this many different numbers.
MOST_STRAY_WORDS, FEWEST_NUMBERS = 3, 20


class Unclear(BadInput):
    """A column cannot be typed. The message has {line} where it should point at `cell`."""

    def __init__(self, message: str, cell: str = "") -> None:
        super().__init__(message)
        self.cell = cell


def filled(cells: pl.Series) -> pl.Series:
    """Strip the cells, and put null in place of those that mark a missing value."""
    stripped = cells.str.strip_chars()
    return stripped.set(stripped.is_in(list(MISSING_MARKERS)).fill_null(False), None)


def numbers(cells: pl.Series, decimal: str) -> pl.Series | None:
    """Convert filled cells to numbers or truth values, or return None if they are something else.

    `decimal` is the file's decimal mark. The other one is read too, unless it may mark thousands.
    """
    known = cells.drop_nulls()
    if (whole := _cast(cells, pl.Int64())) is not None:
        return whole if len(known) else whole.cast(pl.Float64)
    if decimal == "." and (floats := _cast(cells, pl.Float64())) is not None:
        return floats
    if known.str.contains(r"^(?i)(true|false)$").all():
        return cells.str.to_lowercase() == "true"
    other, called = (",", "commas") if decimal == "." else (".", "points")
    has_other = known.str.contains(other, literal=True).any()
    if has_other and known.str.contains(_GROUPED.format(mark=other)).all():
        raise Unclear(f"has {called} that may mark decimals or thousands; write plain numbers")
    # Both marks occur where a test file has another, or where one of them marks thousands.
    has_both = has_other and known.str.contains(decimal, literal=True).any()
    if not has_both or all(known.str.contains(s).any() for s in (DECIMAL_COMMA, DECIMAL_POINT)):
        cells = cells.str.replace(",", ".", literal=True)
    floats = _cast(cells, pl.Float64())
    if floats is None and not _are_dates(known):
        _refuse_near_numbers(known, decimal)
    return floats


def _cast(cells: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    converted = cells.cast(dtype, strict=False)
    return converted if converted.null_count() == cells.null_count() else None


def _refuse_near_numbers(known: pl.Series, decimal: str) -> None:
    """Refuse a column of numbers that has units, separators, or something else for its gaps."""
    alike = known.str.contains(NUMBER_LIKE)
    distinct, words = known.filter(alike).n_unique(), known.filter(~alike).unique()
    few_words = len(words) <= MOST_STRAY_WORDS and not words.str.contains(r"\d").any()
    if (
        alike.sum() >= LEAST_SHARE_ALIKE * len(known)
        or (distinct > 1 and words.str.contains(PLACEHOLDER).all())
        or (distinct >= FEWEST_NUMBERS and few_words)
    ):
        plain = known.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
        odd = plain.is_null() if plain.null_count() else known.str.contains(".", literal=True)
        raise Unclear(
            "holds numbers, but {line} is not a plain one; write it without units or separators, "
            "leave it empty if it is missing",
            known.filter(odd)[0],
        )


def _are_dates(known: pl.Series) -> bool:
    return known.str.contains(DATE_LIKE).sum() >= max(1, LEAST_SHARE_ALIKE * len(known))


def iso_dates(cells: pl.Series) -> pl.Series | None:
    """Rewrite filled cells of dates in one ISO 8601 form, or return None if they are not dates.

    The library that the model uses then parses them, and so chooses their unit and their zone.
    """
    if not _are_dates(cells.drop_nulls()):
        return None
    parts = cells.str.extract_groups(DATE_PARTS).struct.unnest()
    days = _days(parts["day"], cells)
    if parts["clock"].null_count() == len(cells):
        return days.alias(cells.name)
    written = days + "T" + _clocks(parts)
    if parts["fraction"].null_count() < len(cells):
        written += parts["fraction"].fill_null(".0")
    if parts["offset"].null_count() < len(cells):
        offsets = parts["offset"].fill_null("Z").str.replace("Z|UTC", "+00")
        written += offsets.str.replace(":", "").str.pad_end(5, "0")
    return written.alias(cells.name)


def _days(days: pl.Series, cells: pl.Series) -> pl.Series:
    """Rewrite days year first, by the one order of their parts that fits them all."""
    days = days.str.replace_all("[/. ]", "-")
    forms = YEAR_FIRST if days.str.contains(r"^\d{4}").all() else YEAR_LAST
    readings = [days.str.to_date(form, strict=False) for form in forms]
    best = min(readings, key=pl.Series.null_count)
    if len(unread := cells.filter(best.is_null()).drop_nulls()):
        raise Unclear(
            "has dates that cannot all be read, as on {line}; write them like 2024-01-31", unread[0]
        )
    if any(
        other.null_count() == best.null_count() and not other.equals(best) for other in readings
    ):
        raise Unclear("has dates that may be day first or month first; write them like 2024-01-31")
    return best.cast(pl.String)


def _clocks(parts: pl.DataFrame) -> pl.Series:
    """Rewrite times of day with 24 hours and with seconds. A date alone is at midnight."""
    clocks = parts["clock"].fill_null("00:00") + parts["seconds"].fill_null(":00")
    twelve_hours = (clocks + parts["half"]).str.to_time("%I:%M:%S%p", strict=False)
    times = twelve_hours.fill_null(clocks.str.to_time("%H:%M:%S", strict=False))
    if times.null_count():
        raise Unclear("has times that cannot all be read; write them like 2024-01-31 23:59")
    return times.dt.to_string("%H:%M:%S")


def typed(written: pl.Series, decimal: str) -> pl.Series:
    """Convert a column as polars would: days to dates, and times with any offsets to UTC."""
    cells = filled(written)
    if (converted := numbers(cells, decimal)) is not None:
        return converted
    if (iso := iso_dates(cells)) is None:
        return written.set(cells.is_null(), None)
    if not iso.str.contains("T").any():
        return iso.str.to_date()
    offset = "%z" if iso.str.contains("T.*[-+]").any() else ""
    return iso.str.to_datetime(f"%Y-%m-%dT%H:%M:%S%.f{offset}", time_unit="us")
