"""Reads the pins in lock files. uv translates its own into the standard format, pylock."""

import platform
import tomllib
from collections.abc import Iterator

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename

from ...core.provenance import canonical
from ...store import files
from .pins import CHOICE, Pin, PinFile, Place, Wheel, may_apply
from .requirements import ARCHIVE
from .uv import Uv


class _File(msgspec.Struct):
    name: str = ""
    url: str = ""
    path: str = ""
    hashes: dict[str, str] = {}


class _Entry(msgspec.Struct):
    """A package in a pylock file."""

    name: str
    version: str = ""
    marker: str = ""
    wheels: list[_File] = []
    sdist: _File | None = None
    archive: _File | None = None
    vcs: dict[str, str] = {}
    directory: dict[str, object] = {}


def from_pylock(file: PinFile) -> list[Pin]:
    """Return the pins in a pylock file."""
    return list(_pylock_pins(files.read_toml(file.path).get("packages", []), file))


def from_uv_lock(file: PinFile, uv: Uv) -> list[Pin]:
    """Return the pins in a uv.lock, for all of its extras and groups."""
    conflicts = msgspec.convert(
        files.read_toml(file.path).get("conflicts", []), list[list[dict[str, str]]]
    )
    # Extras or groups that conflict cannot be exported together, so each takes its turn.
    rivals = {
        f"--no-{kind}={rival[kind]}"
        for conflict in conflicts
        for rival in conflict
        for kind in rival.keys() & {"extra", "group"}
    }
    pins: list[Pin] = []
    for chosen in sorted(rivals) or [""]:
        exported = tomllib.loads(uv.export(file.path, *rivals - {chosen}))
        pins += _pylock_pins(exported.get("packages", []), file, chosen)
    return pins


def _pylock_pins(packages: object, file: PinFile, part: str = "") -> Iterator[Pin]:
    for entry in msgspec.convert(packages, list[_Entry]):
        if entry.directory or not may_apply(entry.marker):  # git restores a folder
            continue
        archives = filter(None, [*entry.wheels, entry.sdist, entry.archive])
        address = entry.archive.url or entry.archive.path if entry.archive else ""
        yield Pin(
            canonical(entry.name),
            Place(file.name, part + " ".join(CHOICE.findall(entry.marker))),
            SpecifierSet(entry.version and f"=={entry.version}"),
            entry.vcs.get("commit-id", address and address.rpartition("/")[2]),
            frozenset(":".join(pair) for archive in archives for pair in archive.hashes.items()),
            is_locked=True,
            sources=("--no-index",),  # it comes from the files that the lock names, or not at all
            archive=address and file.url(address),
            wheels=tuple(
                Wheel(wheel.name, file.url(wheel.url or wheel.path), wheel.hashes)
                for wheel in entry.wheels
            ),
        )


class _Hashed(msgspec.Struct):
    file: str = ""
    url: str = ""
    hash: str = ""


class _Package(msgspec.Struct):
    """A package in poetry.lock or pdm.lock."""

    name: str
    version: str = ""
    files: list[_Hashed] = []
    groups: list[str] = []
    # Poetry's fields. It has a marker for each group where those differ.
    markers: str | dict[str, str] = ""
    source: dict[str, str] = {}
    # PDM's fields.
    marker: str = ""
    requires_python: str = ""
    revision: str = ""
    url: str = ""
    path: str = ""


def from_poetry_or_pdm(file: PinFile) -> Iterator[Pin]:
    """Yield the pins in poetry.lock or pdm.lock, neither of which uv can read."""
    lock, tags, indexes = files.read_toml(file.path), set(sys_tags()), _pdm_indexes(file)
    # An older Poetry listed the files apart from their packages.
    listed = msgspec.convert(lock.get("metadata", {}).get("files", {}), dict[str, list[_Hashed]])
    for package in msgspec.convert(lock.get("package", []), list[_Package]):
        archives = package.files or listed.get(package.name, [])
        names = [archive.file for archive in archives]
        # An older lock has no markers, but its wheels tell that a package is for another platform.
        is_foreign = names and all(
            name.endswith(".whl") and tags.isdisjoint(parse_wheel_filename(name)[3])
            for name in names
        )
        kind, url = package.source.get("type"), package.source.get("url", "")
        is_folder = kind == "directory" or (package.path and not ARCHIVE.search(package.path))
        for_python = SpecifierSet(package.requires_python).contains(platform.python_version(), True)
        if is_foreign or is_folder or not for_python:
            continue
        address = url if kind in ("file", "url") else package.url or package.path
        commit = package.source.get("resolved_reference", package.revision)
        for part in _parts_using(package):
            yield Pin(
                canonical(package.name),
                Place(file.name, part),
                SpecifierSet(package.version and f"=={package.version}"),
                commit or address,
                frozenset(archive.hash for archive in archives if archive.hash),
                is_locked=True,
                sources=(f"--index-url {file.url(url)}",) if kind == "legacy" else indexes,
                archive=address and file.url(address),
            )


def _parts_using(package: _Package) -> Iterator[str]:
    """Name each group, with its extras, that has this package on this platform."""
    markers = package.markers or package.marker
    for group in package.groups or [""]:
        marker = markers.get(group, "") if isinstance(markers, dict) else markers
        if may_apply(marker):
            yield " ".join([group, *CHOICE.findall(marker)])


def _pdm_indexes(file: PinFile) -> tuple[str, ...]:
    """Return the sources of a pdm.lock, which PDM keeps in pyproject.toml."""
    pyproject = file.path.with_name("pyproject.toml")
    if file.path.name != "pdm.lock" or not pyproject.is_file():
        return ()
    sources = files.read_toml(pyproject).get("tool", {}).get("pdm", {}).get("source", [])
    options = []
    for source in msgspec.convert(sources, list[dict[str, object]]):
        index = "--index-url" if source.get("name") == "pypi" else "--extra-index-url"
        option = "--find-links" if source.get("type") == "find_links" else index
        if url := source.get("url"):
            options.append(f"{option} {file.url(str(url))}")
    return tuple(options)
