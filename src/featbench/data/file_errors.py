"""Puts the errors of reading a file in our own words, since a library's may quote a cell."""

import csv
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ..core.errors import BadInput, Unavailable

# pandas and pyarrow raise subclasses of the first two for content that they cannot parse.
PARSING_ERRORS = (
    *(ValueError, NotImplementedError, csv.Error),
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)
MORE_CELLS = (
    "a row has more cells than the first line; that line should name every column, with no title "
    "above it"
)


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading this file into a message that names it."""
    try:
        yield
    except BadInput:
        raise
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise BadInput(f"{path.name}: is a damaged gzip file; compress it again") from None
    except FileNotFoundError:
        raise Unavailable(f"{path.name}: there is no such file; check the path") from None
    except OSError as error:
        raise Unavailable(f"{path.name}: cannot read: {error.strerror or 'damaged'}") from None
    except PARSING_ERRORS as error:
        raise BadInput(f"{path.name}: {_cause(error)}") from None


def _cause(error: BaseException) -> str:
    message = str(error)
    if isinstance(error, UnicodeError) or "utf-8" in message.lower():
        return "is not UTF-8 text; save it as CSV UTF-8"
    if "more fields" in message or "fields in line" in message:
        return MORE_CELLS
    if "time zone" in message:
        return "has a time zone that polars cannot read; install pandas and pyarrow"
    return "cannot be read as CSV or Parquet; look for a stray quote, or save it again"
