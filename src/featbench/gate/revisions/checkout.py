"""Writes another git revision of the user's project to a folder, leaving theirs as it is."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import Unavailable

SKIPPED_FOLDERS = ("__pycache__", "node_modules", "site-packages", "build", "dist")
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
LARGEST_COPY = 64 * 2**20  # bytes; a larger file is linked to instead


def git(folder: Path, *arguments: str, **environment: str) -> str:
    """Run git in a folder, with these extra environment variables, and return its output."""
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, env=os.environ | environment
        )
    except OSError:
        raise Unavailable("--against needs git, which is not on the PATH") from None
    if done.returncode:
        raise Unavailable(f"git {arguments[0]}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).rstrip("\n")


def export(top: Path, revision: str, target: Path) -> list[Path]:
    """Write a revision of the repository at `top` to `target`.

    The revision may need data that git does not track, so today's untracked files are copied
    along. Returns the paths of those.
    """
    try:
        commit = git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except Unavailable:
        raise Unavailable(
            f"git has no revision {revision!r} here; fetch it first (on GitHub: fetch-depth: 0)"
        ) from None
    index = str(target.with_suffix(".index"))  # a separate index leaves the user's as it is
    git(top, "read-tree", commit, GIT_INDEX_FILE=index)
    git(top, "checkout-index", "--all", f"--prefix={target}{os.sep}", GIT_INDEX_FILE=index)
    copied = []
    for file in _untracked_inputs(top):
        copy = target / file.relative_to(top)
        if os.path.lexists(copy):
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.stat().st_size > LARGEST_COPY:
            os.symlink(file, copy)
        else:
            shutil.copy(file, copy)
        copied.append(file)
    return copied


def _untracked_inputs(top: Path) -> Iterator[Path]:
    """Yield the untracked files that another revision may need.

    A Python file counts only if git ignores it, as it does a generated _version.py. Any other is
    new code, which belongs to today's version alone.
    """
    for file in _untracked_files(top, "--ignored", "--exclude-standard"):
        if file.suffix != ".pyc":
            yield file
    for file in _untracked_files(top):
        if file.suffix not in (".py", ".pyc"):
            yield file


def _untracked_files(top: Path, *options: str) -> Iterator[Path]:
    listing = git(top, "ls-files", "--others", "--directory", "-z", *options)
    for name in filter(None, listing.split("\0")):
        yield from _files_under(top / name)


def _files_under(path: Path) -> Iterator[Path]:
    """Yield a file, or a folder's files apart from hidden folders, builds and environments."""
    if path.is_file():
        yield path
    elif path.is_dir() and not _is_skipped(path):
        for child in path.iterdir():
            yield from _files_under(child)


def _is_skipped(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in SKIPPED_FOLDERS:
        return True
    return any((folder / marker).exists() for marker in ENVIRONMENT_MARKERS)
