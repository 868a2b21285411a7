"""Another git revision of the user's project, written out to a folder of our own."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement

from ...core.errors import Unavailable
from ...core.provenance import canonical
from ...store import files

LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
REQUIREMENTS = ("requirements/*.txt", "constraints*.txt", "requirements*.txt")
NOT_DATA = ("__pycache__", "node_modules", "site-packages", "build", "dist")
LARGEST_COPY = 64 * 2**20


def git(folder: Path, *arguments: str, **environment: str) -> str:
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
    """The revision's files, and today's untracked ones, which it returns. `top` is only read."""
    try:
        commit = git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except Unavailable:
        raise Unavailable(
            f"git has no revision {revision!r} here; fetch it first (on GitHub: fetch-depth: 0)"
        ) from None
    index = str(target.with_suffix(".index"))  # ours, so that the user's stays as it is
    git(top, "read-tree", commit, GIT_INDEX_FILE=index)
    git(top, "checkout-index", "--all", f"--prefix={target}{os.sep}", GIT_INDEX_FILE=index)
    borrowed = []
    # Python files only if git ignores them, as it does a generated _version.py.
    for options, skipped in (
        (["--ignored", "--exclude-standard"], (".pyc",)),
        ([], (".py", ".pyc")),
    ):
        names = git(top, "ls-files", "--others", "--directory", "-z", *options).split("\0")
        for file in (file for name in filter(None, names) for file in _files(top / name)):
            copy = target / file.relative_to(top)
            if file.suffix not in skipped and not os.path.lexists(copy):
                copy.parent.mkdir(parents=True, exist_ok=True)
                (os.symlink if file.stat().st_size > LARGEST_COPY else shutil.copy)(file, copy)
                borrowed.append(file)
    return borrowed


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and not (path.name.startswith(".") or path.name in NOT_DATA):
        is_environment = any((path / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        for child in () if is_environment else path.iterdir():
            yield from _files(child)


def pins(root: Path) -> dict[str, str]:
    """The exact versions that a project locks or pins. A lock file has the last word."""
    project = root / "pyproject.toml"
    lines = (
        list(files.read_toml(project).get("project", {}).get("dependencies", []))
        if project.exists()
        else []
    )
    for file in (
        file for pattern in REQUIREMENTS for file in sorted(root.glob(pattern), reverse=True)
    ):
        lines += files.read_text(file).splitlines()
    found = dict(pin for line in lines if (pin := _pin(line)))
    for lock in (root / name for name in LOCKS if (root / name).exists()):
        document = files.read_toml(lock)
        for package in document.get("package", document.get("packages", [])):
            if _from_an_index(package):
                found[canonical(package["name"])] = package["version"]
    return found


def _pin(line: str) -> tuple[str, str] | None:
    try:
        wanted = Requirement(line.partition(" #")[0].partition(" --")[0].strip(" \t\\"))
    except InvalidRequirement:
        return None
    exact = [s.version for s in wanted.specifier if s.operator == "==" and "*" not in s.version]
    applies = not wanted.marker or wanted.marker.evaluate({"extra": ""})
    return (canonical(wanted.name), exact[0]) if exact and applies else None


def _from_an_index(package: dict[str, Any]) -> bool:
    """And for this Python and platform."""
    source = package.get("source", {})
    local = {"git", "path", "editable", "virtual", "directory", "vcs"} & {
        *source,
        *package,
        source.get("type"),
    }
    markers = package.get("resolution-markers") or [package.get("markers") or package.get("marker")]
    applies = any(not isinstance(m, str) or Marker(m).evaluate({"extra": ""}) for m in markers)
    return "version" in package and not local and applies
