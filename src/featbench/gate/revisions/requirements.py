"""Reads the pins in requirements files and in pyproject.toml.

uv reads these only by resolving them. That needs the index, gives a version to what is not pinned,
and runs the build of an `-e .` even when told to take wheels only.
"""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from ...core.provenance import canonical
from ...store import files
from .pins import Pin, PinFile, Place, may_apply

COMMENT = re.compile(r"(^|\s)#.*")
OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
HASH = re.compile(r"--hash[\s=]+(\S+)")
EGG = re.compile(r"[#&]egg=([\w.-]+)")
ARCHIVE = re.compile(r"\.(whl|zip|tar\.\w+)(#|$)")
INCLUDES = ("-r", "--requirement", "-c", "--constraint")
SOURCES = {
    "-i": "--index-url",
    "--index-url": "--index-url",
    "--extra-index-url": "--extra-index-url",
    "-f": "--find-links",
    "--find-links": "--find-links",
}


def from_requirements(file: PinFile) -> list[Pin]:
    """Return the pins in a requirements file, and in the files that it includes."""
    pins: list[Pin] = []
    sources = []
    for path, line in _lines(file.path, set()):
        place = Place(file.name, path.name)
        option, value = match.groups() if (match := OPTION.fullmatch(line)) else ("", line)
        if option in SOURCES:
            sources.append(f"{SOURCES[option]} {replace(file, path=path).url(value)}")
        elif option == "--no-index":
            sources.append(option)
        elif option in ("", "-e", "--editable", *INCLUDES):
            hashes = frozenset(HASH.findall(value))
            stated = _parsed(re.split(r"\s--", value)[0].strip(), place, file)
            pins += (replace(pin, hashes=hashes) for pin in stated)
    return [replace(pin, sources=tuple(sources)) for pin in pins]


def _lines(path: Path, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    """Yield each line with its file. An included file's lines stand in for the line naming it."""
    if path.resolve() in seen:
        return
    seen.add(path.resolve())
    content = path.read_bytes()  # PowerShell's `pip freeze >` writes UTF-16
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16") if is_wide else files.read_text(path)
    bare = "\n".join(COMMENT.sub("", line) for line in text.splitlines())
    for line in filter(None, map(str.strip, bare.replace("\\\n", " ").splitlines())):
        option = OPTION.fullmatch(line)
        included = option and option[1] in INCLUDES and path.parent / option[2].strip("\"'")
        if included and included.is_file():
            yield from _lines(included, seen)
        else:
            yield path, line


def _parsed(text: str, place: Place, file: PinFile) -> Iterator[Pin]:
    """Yield a requirement's pin, unless it is for another platform or names a local folder."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    if requirement and (requirement.url or not ARCHIVE.search(text)):
        name, address = canonical(requirement.name), requirement.url or ""
        releases, marker = requirement.specifier, str(requirement.marker or "")
    else:  # a bare path or URL
        address, _, marker = map(str.strip, text.partition("; "))
        egg = EGG.search(address)  # with no name at all, the address stands for one
        name, releases = canonical(egg[1]) if egg else address, SpecifierSet()
    with suppress(InvalidWheelFilename):
        name, version, *_ = parse_wheel_filename(unquote(urlsplit(address).path).rpartition("/")[2])
        releases = SpecifierSet(f"=={version}")
    is_remote = "://" in address and not address.startswith("file:")
    if (is_remote or not address or ARCHIVE.search(address)) and may_apply(marker):
        yield Pin(name, place, releases, address, archive=address and file.url(address))


class _Index(msgspec.Struct):
    name: str = ""
    url: str = ""


class _Source(msgspec.Struct):
    """What uv's `sources` or Poetry's `dependencies` say of a package."""

    version: str = ""
    index: str = ""  # uv's word for Poetry's `source`
    source: str = ""
    marker: str = ""  # and for its `markers`
    markers: str = ""
    url: str = ""
    path: str = ""
    git: str = ""
    rev: str = ""
    tag: str = ""
    branch: str = ""

    @property
    def address(self) -> str:
        revision = self.rev or self.tag or self.branch
        return f"git+{self.git}@{revision}" if self.git else self.url or self.path


class _PoetryGroup(msgspec.Struct):
    dependencies: dict[str, str | _Source | list[_Source]] = {}


class _Poetry(_PoetryGroup):
    group: dict[str, _PoetryGroup] = {}
    source: list[_Index] = []


class _Uv(msgspec.Struct, rename="kebab"):
    dev_dependencies: list[str] = []
    constraint_dependencies: list[str] = []
    override_dependencies: list[str] = []
    sources: dict[str, _Source | list[_Source]] = {}
    index: list[_Index] = []


class _Tools(msgspec.Struct):
    poetry: _Poetry = msgspec.field(default_factory=_Poetry)
    uv: _Uv = msgspec.field(default_factory=_Uv)


class _Project(msgspec.Struct, rename="kebab"):
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _Pyproject(msgspec.Struct, rename="kebab"):
    project: _Project = msgspec.field(default_factory=_Project)
    dependency_groups: dict[str, list[str | dict[str, str]]] = {}
    tool: _Tools = msgspec.field(default_factory=_Tools)


def from_pyproject(file: PinFile) -> list[Pin]:
    """Return the pins among a project's dependencies, extras and groups."""
    stated = msgspec.convert(files.read_toml(file.path), _Pyproject)
    uv, poetry = stated.tool.uv, stated.tool.poetry
    parts: dict[str, Sequence[object]] = {
        "": stated.project.dependencies,
        "uv": uv.dev_dependencies + uv.constraint_dependencies + uv.override_dependencies,
        **{f"extra {name}": texts for name, texts in stated.project.optional_dependencies.items()},
        **{f"group {name}": texts for name, texts in stated.dependency_groups.items()},
    }
    pins = [
        pin
        for part, texts in parts.items()
        for text in texts
        if isinstance(text, str)  # and not the name of another group, which is read anyway
        for pin in _parsed(text, Place(file.name, part), file)
    ]
    sources = dict(_applicable(uv.sources))
    for group, table in {"": poetry, **poetry.group}.items():
        for name, source in _applicable(table.dependencies):
            sources[name] = source
            if name != "python":
                place = Place(file.name, f"poetry {group}")
                pins.append(Pin(name, place, _poetry_releases(source.version)))
    indexes = {index.name: index.url for index in (*uv.index, *poetry.source)}
    return [
        found
        for pin in pins
        for found in _from_source(pin, sources.get(pin.name, _Source()), indexes, file)
    ]


def _applicable(
    table: Mapping[str, str | _Source | list[_Source]],
) -> Iterator[tuple[str, _Source]]:
    """Yield the entries that are for this platform, by package."""
    for name, entry in table.items():
        for each in entry if isinstance(entry, list) else [entry]:
            source = _Source(each) if isinstance(each, str) else each
            if may_apply(source.marker or source.markers):
                yield canonical(name), source


def _poetry_releases(constraint: str) -> SpecifierSet:
    """Translate Poetry's 1.2, ^1.2 and ~1.2. What has no standard form admits every release."""
    if match := re.fullmatch(r"([\^~])\s*(\d+(?:\.\d+)*)", constraint):
        parts = match[2].split(".")
        first_above_zero = next((n for n, part in enumerate(parts) if int(part)), len(parts))
        fixed = parts[: first_above_zero + 1 if match[1] == "^" else 2]
        return SpecifierSet(f">={match[2]},=={'.'.join(fixed)}.*")
    with suppress(ValueError):
        return SpecifierSet(re.sub(r"^=?(?=\d)", "==", constraint))
    return SpecifierSet()


def _from_source(
    pin: Pin, source: _Source, indexes: Mapping[str, str], file: PinFile
) -> Iterator[Pin]:
    """Yield a pin with the index or address that the project names for it."""
    if source.address:
        yield from _parsed(f"{pin.name} @ {source.address}", pin.place, file)
    elif (name := source.index or source.source) and indexes.get(name):
        yield replace(pin, sources=(f"--index-url {file.url(indexes[name])}",))
    else:
        yield pin
