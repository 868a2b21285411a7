"""Which packages and which of the user's own files this process has imported."""

import hashlib
import os
import platform
import re
import sys
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from .errors import Unavailable
from .frames import digest
from .model import FOUNDATIONS, LIBRARIES, Framework

# A line of RECORD that makes a top-level import.
TOP_LEVEL = re.compile(r"^(\w+)(?:/__init__\.py|\.py|(?:\.[\w-]+)?\.(?:so|pyd)),", re.MULTILINE)
REQUIRED = re.compile(r"^Requires-Dist: *([\w.-]+)(?!.*\bextra\b)", re.MULTILINE)
NO_INPUT = re.compile(r"\.pyc?$|(^|/)\.[^/]*/|-packages/|__pycache__|-info/")
MOST_OPENED = 200
STANDARD = os.path.dirname(os.__file__)


class Package(NamedTuple):
    distribution: str
    version: str
    folder: Path  # its .dist-info

    @property
    def name(self) -> str:
        return package_name(self.distribution)


def canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


def package_name(distribution: str) -> str:
    """A small CPU build counts as the library itself."""
    return canonical(distribution).removesuffix("-cpu")


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


@cache
def _packages(folder: str) -> list[Package]:
    """From the folders' names. importlib.metadata would take a second, and trips on empty ones."""
    found = [(info.stem.partition("-"), info) for info in sorted(Path(folder).glob("*.dist-info"))]
    return [
        Package(canonical(name), version, info)
        for (name, _, version), info in found
        if (info / "METADATA").is_file()
    ]


@cache
def _owners(folder: str) -> dict[str, list[Package]]:
    owners = defaultdict(list)
    for package in _packages(folder):
        record = _read(package.folder / "RECORD")
        names = (
            TOP_LEVEL.findall(record) if record else _read(package.folder / "top_level.txt").split()
        )
        for module in set(names):
            owners[module].append(package)
    return owners


def installed() -> dict[str, Package]:
    """By name, the first of each on the import path."""
    return {package.name: package for folder in sys.path[::-1] for package in _packages(folder)}


def imported(framework: Framework | None) -> tuple[dict[str, str], ...]:
    """Versions and digests of files. Given a framework, only the packages that it rests on."""
    versions, files = _imported(len(sys.modules))
    if framework:
        used = _with_requirements((*framework.packages, "scikit-learn", "python"))
        versions, files = {name: versions[name] for name in versions if name in used}, {}
    for name in versions.keys() & _clashes.keys():
        raise Unavailable(
            f"{_clashes[name]} both provide the same import, so it is unclear which is under test; "
            "uninstall both, then install the one that you want"
        )
    read = () if framework else [n for n in list(_opened) if _opened[n] and os.path.isfile(n)]
    return versions, files | {name: file_digest(Path(name)) for name in sorted(read)}


_clashes: dict[str, str] = {}
_opened: dict[str, bool] = {}  # whether each was only read


def watch_opened_files() -> None:
    """From now on, what is read in the working folder, such as a config file, counts as an input.

    It cannot be undone, so it is only for a worker.
    """
    here = os.getcwd() + os.sep

    def note(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(details[0], str | Path) and len(_opened) < MOST_OPENED:
            path = os.path.normpath(os.path.join(here, details[0]))
            name = path.removeprefix(here).replace(os.sep, "/")
            if path.startswith(here) and not NO_INPUT.search(name):
                _opened[name] = _opened.get(name, True) and not details[2] & (
                    os.O_WRONLY | os.O_RDWR
                )

    sys.addaudithook(note)


@lru_cache(maxsize=1)
def _imported(module_count: int) -> tuple[dict[str, str], dict[str, str]]:
    versions, own = {"python": platform.python_version()}, set()
    modules = dict(sys.modules)
    for name, module in modules.items():
        top, details = name.partition(".")[0], getattr(module, "__dict__", {})
        if top in sys.stdlib_module_names or top in ("featbench", "__main__") or top[:2] == "__":
            continue
        if name != top and getattr(modules.get(top), "__dict__", {}).get("__file__"):
            continue  # only the parts of a namespace package speak for themselves
        if not isinstance(file := details.get("__file__"), str):
            continue
        depth = name.count(".") + (os.path.basename(file) == "__init__.py")
        folder = str(Path(file).parents[min(depth, len(Path(file).parents) - 1)])
        stated = details.get("__version__")
        owners = _owners(folder).get(name, [])
        if len(owners) > 1 and not re.search("extend_path|declare_namespace", _read(Path(file))):
            names = " and ".join(f"{owner.distribution} {owner.version}" for owner in owners)
            _clashes[owners[0].name] = names
        if owners:
            # Where a library states its version, that is believed over its metadata.
            believed = owners[0].name in LIBRARIES + FOUNDATIONS and isinstance(stated, str)
            versions[owners[0].name] = str(stated) if believed else owners[0].version
            if not believed and (owners[0].folder / "direct_url.json").exists():
                own.add(top)  # installed from a path or a URL, so its version says little
            continue
        if isinstance(stated, str) and top[0] != "_":
            versions["scikit-learn" if name == "sklearn" else name] = stated
        # Libraries and Python itself also register private modules under top-level names.
        if not ("-packages" in folder or folder.startswith(STANDARD) or name == "sitecustomize"):
            own.add(top)
    paths = {
        n: getattr(m, "__dict__", {}).get("__file__")
        for n, m in modules.items()
        if n.partition(".")[0] in own
    }
    files = {
        source_name(n, p): _source_digest(p)
        for n, p in paths.items()
        if isinstance(p, str) and os.path.isfile(p)
    }
    return dict(sorted(versions.items())), dict(sorted(files.items()))


def source_name(module: str, file: str) -> str:
    """The file's path from the folder that it was imported from, so that it names no machine."""
    depth = module.count(".") + (os.path.basename(file) == "__init__.py")
    return "/".join(Path(file).parts[-depth - 1 :])


@cache  # as it was when first imported
def _source_digest(file: str) -> str:
    return file_digest(Path(file))


def file_digest(path: Path) -> str:
    status = path.stat()
    return _file_digest(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=64)
def _file_digest(path: Path, *stamp: int) -> str:
    if path.suffix == ".py":
        return digest(path.read_bytes().replace(b"\r\n", b"\n"))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@cache
def _with_requirements(names: tuple[str, ...]) -> set[str]:
    packages, found, queue = installed(), set(), list(names)
    while queue:
        if (name := queue.pop()) not in found:
            found.add(name)
            if name in packages:
                queue += map(
                    package_name, REQUIRED.findall(_read(packages[name].folder / "METADATA"))
                )
    return found


def own_version() -> str:
    return installed()["featbench"].version if "featbench" in installed() else "unknown"
