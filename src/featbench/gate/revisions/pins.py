"""Reads the exact versions that a project pins, from its requirements and lock files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement

from ...core.provenance import canonical
from ...store import files

# Where two files pin the same package, the one that is read later wins.
REQUIREMENT_FILES = ("requirements/*.txt", "constraints*.txt", "requirements*.txt")
LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
# The words by which lock files mark a package that does not come from an index.
OTHER_SOURCES = {"git", "path", "editable", "virtual", "directory", "vcs"}


def pins(root: Path) -> dict[str, str]:
    """Return the pinned version of each distribution. A lock file has the last word."""
    versions = dict(pin for line in _requirement_lines(root) if (pin := _parse_pin(line)))
    for name in LOCK_FILES:
        if (root / name).exists():
            document = files.read_toml(root / name)
            for package in document.get("package", document.get("packages", [])):
                if _applies_here(package) and _is_from_an_index(package):
                    versions[canonical(package["name"])] = package["version"]
    return versions


def _requirement_lines(root: Path) -> list[str]:
    """Collect the dependencies in pyproject.toml, and then the requirements files' lines."""
    lines: list[str] = []
    pyproject = root / "pyproject.toml"
    if pyproject.exists():
        lines += files.read_toml(pyproject).get("project", {}).get("dependencies", [])
    for pattern in REQUIREMENT_FILES:
        # In reverse, so that requirements.txt comes after requirements_dev.txt.
        for file in sorted(root.glob(pattern), reverse=True):
            lines += files.read_text(file).splitlines()
    return lines


def _parse_pin(line: str) -> tuple[str, str] | None:
    """Return the name and version if a line pins one release for this Python and platform."""
    # A comment, an option such as --hash, or a backslash may follow the requirement.
    text = line.partition(" #")[0].partition(" --")[0].strip(" \t\\")
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    exact = [
        clause.version
        for clause in requirement.specifier
        if clause.operator == "==" and "*" not in clause.version
    ]
    applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
    return (canonical(requirement.name), exact[0]) if exact and applies else None


def _is_from_an_index(package: Mapping[str, Any]) -> bool:
    """Tell whether a lock file's entry is a published release, and not a folder or repository."""
    source = package.get("source", {})
    # Each format puts the word somewhere else.
    words = {*source, *package, source.get("type")}
    return "version" in package and OTHER_SOURCES.isdisjoint(words)


def _applies_here(package: Mapping[str, Any]) -> bool:
    """Tell whether a lock file's entry is for this Python and platform."""
    markers = package.get("resolution-markers") or [package.get("markers") or package.get("marker")]
    return any(
        not isinstance(marker, str) or Marker(marker).evaluate({"extra": ""}) for marker in markers
    )
