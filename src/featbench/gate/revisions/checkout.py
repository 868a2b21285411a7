"""Writes another git revision of the user's project to a folder, leaving theirs as it is."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ...core.errors import Unavailable

SKIPPED_FOLDERS = ("__pycache__", "node_modules", "site-packages", "build", "dist")
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
LARGEST_COPY = 64 * 2**20  # bytes; a larger file is linked to instead
SUBMODULE_MODE = "160000"
# With these, git would write beside the user's index, or leave files out.
TURNED_OFF = ("core.splitIndex", "core.sparseCheckout", "core.fsmonitor")


def git(folder: Path, *arguments: str, **environment: str) -> str:
    """Run git in a folder, with these extra environment variables, and return its output."""
    command = ["git", *(word for name in TURNED_OFF for word in ("-c", f"{name}=false"))]
    try:
        done = subprocess.run(
            [*command, *arguments], cwd=folder, capture_output=True, env=os.environ | environment
        )
    except OSError:
        raise Unavailable("--against needs git, which is not on the PATH") from None
    if done.returncode:
        raise Unavailable(f"git {arguments[0]}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).rstrip("\n")


def tracked_files(top: Path) -> list[str]:
    """Name the files that git holds today, those of submodules included."""
    return git(top, "ls-files", "-z", "--recurse-submodules").split("\0")[:-1]


def export(top: Path, revision: str, target: Path) -> list[Path]:
    """Write a revision of the repository at `top` to `target`, with its submodules.

    The revision may need data that git does not track, so today's untracked files are copied
    along. Returns the paths of those.
    """
    try:
        commit = git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except Unavailable:
        raise Unavailable(
            f"git has no revision {revision!r} here; fetch it first (on GitHub: fetch-depth: 0)"
        ) from None
    _write_commit(Path(git(top, "rev-parse", "--absolute-git-dir")), commit, top, target)
    links = [path for path in target.rglob("*") if path.is_symlink()]
    copied = [file for file in _untracked_inputs(top) if _borrow(file, top, target)]
    for link in links:
        copied += _redirect(link, top, target)
    return copied


def _write_commit(repository: Path, commit: str, today: Path, target: Path) -> None:
    """Write a commit and its submodules to `target`. `today` is its place in the working tree."""
    target.mkdir(parents=True, exist_ok=True)
    place = {"GIT_DIR": str(repository), "GIT_WORK_TREE": str(target)}
    with TemporaryDirectory(prefix="featbench-") as folder:
        place["GIT_INDEX_FILE"] = str(Path(folder, "index"))  # the user's stays as it is
        git(target, "read-tree", "--no-recurse-submodules", commit, **place)
        git(target, "checkout-index", "--all", **place)
        submodules = _submodules(target, **place)
    current = _submodules(today) if submodules and _is_checkout(today) else {}
    for path, recorded in submodules.items():
        checkout = today / path
        if path in current and not _is_checkout(checkout):
            continue  # the user has not fetched it, so today's side goes without it too
        is_moved = current.get(path, recorded) != recorded
        if is_moved and git(checkout, "rev-parse", "HEAD") == recorded:
            raise Unavailable(
                f"the submodule {path} was moved, but its folder still holds the old commit; "
                "run git submodule update --recursive"
            )
        stores = _stores_of(path, repository, today, target)
        store = next((each for each in stores if _holds(each, recorded, target)), None)
        if not store:
            raise Unavailable(
                f"the submodule {path} was at commit {recorded[:12]}, which git does not have "
                "here; fetch that in the submodule first"
            )
        _write_commit(store, recorded, checkout, target / path)


def _is_checkout(folder: Path) -> bool:
    return (folder / ".git").exists()


def _submodules(folder: Path, **environment: str) -> dict[str, str]:
    """Return the commit that the index records for each submodule, by path."""
    entries = git(folder, "ls-files", "--stage", "-z", **environment).split("\0")
    links = (entry.partition("\t") for entry in entries if entry.startswith(SUBMODULE_MODE))
    return {path: details.split()[1] for details, _, path in links}


def _stores_of(path: str, repository: Path, today: Path, target: Path) -> Iterator[Path]:
    """Yield the repositories that may hold a submodule's commits, even if it has moved or gone."""
    if _is_checkout(today / path):
        yield Path(git(today / path, "rev-parse", "--absolute-git-dir"))
    with suppress(Unavailable):  # there may be no .gitmodules
        listing = git(target, "config", "--file=.gitmodules", "-z", "--get-regexp", r"\.path$")
        for key, _, value in (entry.partition("\n") for entry in listing.split("\0")):
            if value == path:
                yield repository / "modules" / key.removeprefix("submodule.").removesuffix(".path")


def _holds(repository: Path, commit: str, folder: Path) -> bool:
    try:
        git(folder, "cat-file", "-e", commit, GIT_DIR=str(repository), GIT_WORK_TREE=str(folder))
    except Unavailable:
        return False
    return True


def _borrow(file: Path, top: Path, target: Path) -> bool:
    """Give the revision one of today's files, unless it has its own. Tell whether that was done."""
    copy = target / file.relative_to(top)
    # Below one of the revision's links, a copy could land in the working tree.
    if os.path.lexists(copy) or copy.parent.resolve() != copy.parent:
        return False
    try:
        copy.parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):  # the revision has a file of the folder's name
        return False
    if _links_to_tracked(file, top):
        copy.symlink_to(target / file.resolve().relative_to(top))
        return False
    if file.stat().st_size > LARGEST_COPY:
        copy.symlink_to(file)
    else:
        shutil.copy(file, copy)
    return True


def _links_to_tracked(path: Path, top: Path) -> bool:
    if not (path.is_symlink() and path.exists()) or not (real := path.resolve()).is_relative_to(
        top
    ):
        return False
    return bool(git(top, "ls-files", "--recurse-submodules", "--", f":(literal){real}"))


def _redirect(link: Path, top: Path, target: Path) -> list[Path]:
    """Make a link lead to the revision's own file, and return any that it must borrow."""
    place = top / link.parent.relative_to(target)
    meant = Path(os.path.normpath(place / link.readlink()))
    meant = meant if meant.is_relative_to(top) else meant.resolve()  # by another name for `top`
    link.unlink()
    if not meant.is_relative_to(top):
        link.symlink_to(meant)
        return []
    link.symlink_to(target / meant.relative_to(top))
    if link.exists() or git(top, "ls-files", "--", f":(literal){meant}"):
        return []
    # It leads into a folder that is not copied as a whole, such as a data cache.
    inputs = [meant, *meant.rglob("*")]
    return [file for file in inputs if file.is_file() and _borrow(file, top, target)]


@contextmanager
def watching_links(top: Path, target: Path, borrowed: Iterable[Path]) -> Iterator[frozenset[Path]]:
    """Yield the links that stand in for large files, and raise if one is written through.

    A worker copies such a file before Python opens it for writing, but cannot see native code.
    """
    copies = {file: target / file.relative_to(top) for file in borrowed}
    times = {file: file.stat().st_mtime_ns for file, copy in copies.items() if copy.is_symlink()}
    yield frozenset(copies[file] for file in times)
    for file, time in times.items():
        if file.exists() and file.stat().st_mtime_ns != time:
            raise Unavailable(
                f"{file.relative_to(top)} changed while the old side ran. It is too large to copy, "
                "so both sides share it; have your code write elsewhere"
            )


def _untracked_inputs(top: Path) -> Iterator[Path]:
    """Yield the untracked files that another revision may need.

    A Python file counts only if git ignores it, as it does a generated _version.py. Any other is
    new code, which belongs to today's version alone.
    """
    for file in _untracked_files(top, top, "--ignored", "--exclude-standard"):
        if file.suffix != ".pyc":
            yield file
    for file in _untracked_files(top, top):
        if file.suffix not in (".py", ".pyc"):
            yield file


def _untracked_files(top: Path, checkout: Path, *options: str) -> Iterator[Path]:
    """Yield the untracked files of the repository or submodule at `checkout`, and of its own."""
    listing = git(checkout, "ls-files", "--others", "--directory", "-z", *options)
    for name in filter(None, listing.split("\0")):
        yield from _files_under(checkout / name, top)
    for path in _submodules(checkout):
        if _is_checkout(checkout / path):
            yield from _untracked_files(top, checkout / path, *options)


def _files_under(path: Path, top: Path) -> Iterator[Path]:
    """Yield a file, or a folder's files apart from hidden folders, builds and environments."""
    if path.is_file() or _links_to_tracked(path, top):
        yield path
    elif path.is_dir() and not _is_skipped(path):
        for child in path.iterdir():
            yield from _files_under(child, top)


def _is_skipped(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in SKIPPED_FOLDERS:
        return True
    return any((folder / marker).exists() for marker in ENVIRONMENT_MARKERS)
