"""Reading files with clear errors, and replacing them whole or not at all."""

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
def _explained(path: Path, action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = Unavailable if error.errno in (errno.ENOSPC, errno.EDQUOT) else BadInput
        raise kind(f"{path}: cannot {action}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: is not UTF-8 text; save it as UTF-8") from None


def read_text(path: Path) -> str:
    with _explained(path, "read"):
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MB")
        text = path.read_text(encoding="utf-8-sig")
    if marker := re.search(r"^<{7} ", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        raise BadInput(f"{path}: has a merge conflict at line {line:,}; keep one side of the file")
    return text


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
            raise BadInput(
                f"{path}: is already used by this command or project; choose another output file"
            )
        taken.add(path.resolve())
        with _explained(path, "write"):
            if path.is_dir():
                raise BadInput(f"{path}: cannot write: it is a folder")
            if path.exists() and not os.access(path, os.W_OK):
                raise BadInput(f"{path}: cannot write: it is read-only")
            if not is_stream(path):
                with tempfile.TemporaryFile(dir=path.resolve().parent, buffering=0) as probe:
                    probe.write(b" ")


def is_stream(path: Path) -> bool:
    """/dev/stdout, named pipes and a CI job's summary are added to, never replaced."""
    if (summary := os.environ.get("GITHUB_STEP_SUMMARY")) and Path(
        summary
    ).resolve() == path.resolve():
        return True
    return path.parent == Path("/dev") or (path.exists() and not path.is_file())


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Open a file whose content takes the place of `path` only once it is complete."""
    with _explained(path, "write"):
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
    with replacing(path) as file:
        file.write(text)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other featbench processes from updating `path` meanwhile."""
    with _explained(path, "lock"):
        if sys.platform == "win32":
            from filelock import FileLock

            with FileLock(f"{path.resolve()}.lock"):
                yield
            return
        import fcntl

        # On the folder: the file gets replaced, and a lock file could never be safely removed.
        folder = os.open(path.resolve().parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)
