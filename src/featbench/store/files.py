"""Reads files with clear errors, and replaces them either whole or not at all."""

import errno
import os
import re
import shutil
import sys
import tempfile
import tomllib
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from ..core.errors import BadInput, Unavailable

MAX_BYTES = 256 * 2**20


@contextmanager
def _translating_errors(path: Path, action: str) -> Iterator[None]:
    """Turn an error from the file system into one of ours, which names the file and action."""
    try:
        yield
    except OSError as error:
        disk_is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        error_class = Unavailable if disk_is_full else BadInput
        raise error_class(f"{path}: cannot {action}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: is not UTF-8 text; save it as UTF-8") from None


def read_text(path: Path) -> str:
    """Read a UTF-8 file, refusing one that is huge or has an unresolved merge conflict."""
    with _translating_errors(path, "read"):
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MB")
        text = path.read_text(encoding="utf-8-sig")
    if marker := re.search(r"^<{7} ", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        raise BadInput(f"{path}: has a merge conflict at line {line:,}; keep one side of the file")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a TOML file, raising `BadInput` if it is not valid."""
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: is not valid TOML: {error}") from None


def require_writable(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse an output that cannot be written, or that is an input or another output.

    Call this before the work starts, so that none of it is wasted.
    """
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise BadInput(
                f"{path}: is already used by this command or project; choose another output file"
            )
        taken.add(path.resolve())
        with _translating_errors(path, "write"):
            if path.is_dir():
                raise BadInput(f"{path}: cannot write: it is a folder")
            if path.exists() and not os.access(path, os.W_OK):
                raise BadInput(f"{path}: cannot write: it is read-only")
            if not is_stream(path):
                # Only a real write reveals a full disk or a read-only folder.
                with tempfile.TemporaryFile(dir=path.resolve().parent, buffering=0) as probe:
                    probe.write(b" ")


def is_stream(path: Path) -> bool:
    """Tell whether to append to a path, as to /dev/stdout, a pipe or a CI job's summary."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and Path(summary).resolve() == path.resolve():
        return True
    return path.parent == Path("/dev") or (path.exists() and not path.is_file())


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Open a file whose content takes the place of `path` only once it is complete."""
    with _translating_errors(path, "write"):
        if is_stream(path):
            with path.open("a", encoding="utf-8") as stream:
                yield stream
            return
        target = path.resolve()
        draft = target.with_name(f".featbench-{uuid.uuid4().hex}.tmp")
        try:
            with draft.open("x", encoding="utf-8", newline="\n") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a file's content with this text, or leave it as it was if that fails."""
    with replacing(path) as file:
        file.write(text)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other featbench processes from updating `path` until the block ends."""
    with _translating_errors(path, "lock"):
        if sys.platform == "win32":
            from filelock import FileLock

            with FileLock(f"{path.resolve()}.lock"):
                yield
            return
        import fcntl

        # The lock is on the folder, because the file itself gets replaced and a separate lock file
        # could never be safely removed.
        folder = os.open(path.resolve().parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)
