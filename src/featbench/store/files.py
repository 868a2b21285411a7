"""Reading files with clear errors, and replacing them whole or not at all."""

import os
import shutil
import tempfile
import tomllib
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from ..errors import BadInput

MAX_BYTES = 256 * 2**20


@contextmanager
def _explained(path: Path, action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"{path}: cannot {action}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: is not UTF-8 text") from None


def read_text(path: Path) -> str:
    with _explained(path, "read"):
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MB")
        return path.read_text(encoding="utf-8-sig")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: is not valid TOML: {error}") from None


def require_writable(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or is another of our files."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise BadInput(f"{path}: is already used by this command; choose another output file")
        taken.add(path.resolve())
        with _explained(path, "write"):
            if path.is_dir():
                raise BadInput(f"{path}: cannot write: it is a folder")
            if path.exists() and not os.access(path, os.W_OK):
                raise BadInput(f"{path}: cannot write: it is read-only")
            if not _is_stream(path):
                with tempfile.TemporaryFile(dir=path.resolve().parent, buffering=0) as probe:
                    probe.write(b" ")


def _is_stream(path: Path) -> bool:
    """/dev/stdout and named pipes must be written to, never replaced."""
    return path.parent == Path("/dev") or (path.exists() and not path.is_file())


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Open a file whose content takes the place of `path` only once it is complete."""
    with _explained(path, "write"):
        if _is_stream(path):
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
    with replacing(path) as file:
        file.write(text)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other featbench processes from updating `path` meanwhile."""
    from filelock import FileLock

    target = path.resolve()
    lock = target.with_name(f".{target.name}.lock")
    with _explained(path, "lock"), FileLock(lock):
        try:
            yield
        finally:
            # Safe while it is held: a waiter that gets an unlinked file tries again.
            with suppress(OSError):
                lock.unlink()
