"""What a result came from: the packages' versions, and digests of the user's own files.

A baseline stores both, so that a later check can say what changed along with a score.
"""

import hashlib
import os
import platform
import re
import site
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from . import usage
from .errors import Unavailable
from .frames import digest
from .model import FOUNDATIONS, LIBRARIES, Framework

# A line of a distribution's RECORD file that provides a top-level module.
TOP_LEVEL_MODULE = re.compile(
    r"^(\w+)(?:/__init__\.py|\.py|(?:\.[\w-]+)?\.(?:so|pyd)),", re.MULTILINE
)
# A line of its METADATA file that names a requirement, other than an extra's.
REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+)(?!.*\bextra\b)", re.MULTILINE)
# The calls by which several distributions share one package on purpose.
SHARED_NAMESPACE = re.compile("extend_path|declare_namespace")
STANDARD_LIBRARY = os.path.dirname(os.__file__)

_clashes: dict[str, str] = {}  # by package, the distributions that all provide its module


class Package(NamedTuple):
    """An installed distribution."""

    distribution: str
    version: str
    folder: Path  # its .dist-info

    @property
    def name(self) -> str:
        return package_name(self.distribution)


class _Loaded(NamedTuple):
    """What this process has imported. A unit is a module's name as `usage` counts it."""

    versions: dict[str, str]  # by package
    packages: dict[str, set[str]]  # by unit
    digests: dict[tuple[str, str], str]  # of the user's modules, by unit and file


def canonical(distribution: str) -> str:
    """Normalise a distribution's name as package indexes do: Foo_bar becomes foo-bar."""
    return re.sub(r"[-_.]+", "-", distribution).lower()


def package_name(distribution: str) -> str:
    """Name the library that a distribution provides: xgboost-cpu counts as xgboost."""
    return canonical(distribution).removesuffix("-cpu")


def installed(path: Sequence[str] = ()) -> dict[str, Package]:
    """Return the installed packages by name. Of two, the first on the import path counts."""
    folders = reversed(path or sys.path)
    return {package.name: package for folder in folders for package in packages_in(folder)}


def site_folders() -> list[str]:
    """Return the folders that installers write packages to."""
    return [*site.getsitepackages(), site.getusersitepackages()]


def has_only_installed_modules() -> bool:
    """Tell whether every loaded module is Python's, featbench's or an installed package's."""
    folders = tuple(os.path.join(folder, "") for folder in (STANDARD_LIBRARY, *site_folders()))
    return all(
        os.path.abspath(file).startswith(folders)
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ("featbench", "__main__", "__mp_main__")
        if (file := _attribute(module, "__file__")) and os.path.isfile(file)
    )


def own_version() -> str:
    """Return featbench's version, or "unknown" if it runs without being installed."""
    package = installed().get("featbench")
    return package.version if package else "unknown"


def of_framework(framework: Framework) -> dict[str, str]:
    """Return the versions of the imported packages that a built-in model depends on."""
    return _versions_of(_with_requirements((*framework.packages, "scikit-learn", "python")))


def of_owners(owners: Iterable[usage.Owner]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the versions of the packages that these owners have used, and digests of files.

    The files are the user's modules, and those that were read in the working folder.
    """
    loaded = _scan_modules(len(sys.modules))
    # What featbench loads for itself counts only where the owners import it too.
    # msgspec loads typing-extensions if it finds it.
    ours = _with_requirements(("featbench", "typing-extensions"))
    anyones = [
        module
        for module in usage.unwatched()
        if not (module in loaded.packages and loaded.packages[module] <= ours)
    ]
    used = usage.used_by(owners, ["numpy", *anyones])
    packages = {name for unit, names in loaded.packages.items() if unit in used for name in names}
    # A library that was loaded unwatched may use any of its requirements.
    unwatched = [loaded.packages.get(unit, ()) for unit in usage.unwatched() if unit in used]
    packages |= _with_requirements(tuple(sorted({name for names in unwatched for name in names})))
    digests = {name: digest for (unit, name), digest in loaded.digests.items() if unit in used}
    folder = Path.cwd()
    for path in sorted(each for each in used if isinstance(each, Path)):
        if path.is_relative_to(folder) and path.is_file():
            digests[path.relative_to(folder).as_posix()] = file_digest(path)
    return _versions_of(packages | {"python"}), digests


def _versions_of(packages: set[str]) -> dict[str, str]:
    """Return the versions of those of these packages that this process has imported."""
    imported = _scan_modules(len(sys.modules)).versions
    for name in packages & _clashes.keys():
        raise Unavailable(
            f"{_clashes[name]} both provide the same import, so it is unclear which is under test; "
            "uninstall both, then install the one that you want"
        )
    return {name: version for name, version in imported.items() if name in packages}


def file_digest(path: Path) -> str:
    """Hash a file or a folder. A Python file gives the same digest with Windows line endings."""
    if path.is_dir():
        inside = sorted(file for file in path.rglob("*") if file.is_file())
        return digest("".join(map(file_digest, inside)).encode())
    status = path.stat()
    return _cached_file_digest(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=64)
def _cached_file_digest(path: Path, modified: int, size: int) -> str:
    """Hash a file. `modified` and `size` are there to make the cache miss once it changes."""
    if path.suffix == ".py":
        return digest(path.read_bytes().replace(b"\r\n", b"\n"))
    with open(os.fsencode(path), "rb") as file:  # `usage` takes no note of a path in bytes
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@lru_cache(maxsize=1)
def _scan_modules(module_count: int) -> _Loaded:
    """Return the versions of imported packages, and digests of the user's imported modules.

    `module_count` is there to make the cache miss once another module has been imported.
    """
    modules = dict(sys.modules)
    versions = {"python": platform.python_version()}
    users_packages = set()
    packages = defaultdict(set)
    for name, module in modules.items():
        file = _attribute(module, "__file__")
        if not file or not _is_package_root(name, modules):
            continue
        top_level = name.partition(".")[0]
        folder = _import_folder(name, file)
        stated_version = _attribute(module, "__version__")
        providers = _providers_in(folder).get(name, [])
        if not providers:
            if stated_version is not None and not name.startswith("_"):
                known_as = "scikit-learn" if name == "sklearn" else name
                versions[known_as] = str(stated_version)
                packages[usage.unit_of(name)].add(known_as)
            if not _belongs_to_environment(name, folder):
                users_packages.add(top_level)
            continue
        package = providers[0]
        packages[usage.unit_of(name)].add(package.name)
        if len(providers) > 1 and not SHARED_NAMESPACE.search(_text_of(Path(file))):
            described = (f"{each.distribution} {each.version}" for each in providers)
            _clashes[package.name] = " and ".join(described)
        if package.name in LIBRARIES + FOUNDATIONS and stated_version is not None:
            # The code that was imported knows its version better than the metadata beside it.
            versions[package.name] = str(stated_version)
        else:
            versions[package.name] = package.version
            if (package.folder / "direct_url.json").exists():
                # It was installed from a path or a URL, so its version says little.
                users_packages.add(top_level)
    digests = _source_digests(modules, users_packages)
    return _Loaded(dict(sorted(versions.items())), dict(packages), digests)


def _attribute(module: ModuleType | None, name: str) -> str | None:
    """Return a module's text attribute, without setting off a lazy module's `__getattr__`."""
    value = getattr(module, "__dict__", {}).get(name)
    return value if isinstance(value, str) else None


def _is_package_root(name: str, modules: Mapping[str, ModuleType]) -> bool:
    """Tell whether a module stands for a package, other than Python's and featbench's own.

    A top-level module does. A namespace package has no file, so each of its parts does instead.
    """
    top_level = name.partition(".")[0]
    if top_level in sys.stdlib_module_names or top_level == "featbench":
        return False
    if top_level.startswith("__"):  # such as __main__
        return False
    return name == top_level or not _attribute(modules.get(top_level), "__file__")


def _belongs_to_environment(name: str, folder: str) -> bool:
    """Tell whether a module that no distribution lists is still not the user's.

    Libraries and Python itself also register private modules under top-level names.
    """
    return "-packages" in folder or folder.startswith(STANDARD_LIBRARY) or name == "sitecustomize"


def _folder_depth(module: str, file: str) -> int:
    """Count the folders between a module's file and the folder that it was imported from."""
    depth = module.count(".")
    return depth + 1 if os.path.basename(file) == "__init__.py" else depth


def _import_folder(module: str, file: str) -> str:
    """Return the folder that a module was imported from, such as site-packages."""
    parents = Path(file).parents
    return str(parents[min(_folder_depth(module, file), len(parents) - 1)])


def _source_digests(
    modules: Mapping[str, ModuleType], packages: set[str]
) -> dict[tuple[str, str], str]:
    """Hash these packages' imported files. Their paths are relative, so they name no machine."""
    digests = {}
    for name, module in modules.items():
        if name.partition(".")[0] not in packages:
            continue
        file = _attribute(module, "__file__")
        if file and os.path.isfile(file):
            relative_parts = Path(file).parts[-_folder_depth(name, file) - 1 :]
            digests[usage.unit_of(name), "/".join(relative_parts)] = _first_digest(file)
    return dict(sorted(digests.items()))


@cache
def _first_digest(file: str) -> str:
    """Hash a module's file only once, since a later edit does not change the code that runs."""
    return file_digest(Path(file))


@cache
def packages_in(folder: str) -> list[Package]:
    """List a folder's distributions from the names of their .dist-info folders.

    importlib.metadata would take a second, and fails on a .dist-info folder that is empty.
    """
    packages = []
    for info in sorted(Path(folder).glob("*.dist-info")):
        if (info / "METADATA").is_file():
            name, _, version = info.stem.partition("-")
            packages.append(Package(canonical(name), version, info))
    return packages


@cache
def _providers_in(folder: str) -> dict[str, list[Package]]:
    """Map each top-level module in a folder to the distributions that installed it."""
    providers = defaultdict(list)
    for package in packages_in(folder):
        if record := _text_of(package.folder / "RECORD"):
            modules = TOP_LEVEL_MODULE.findall(record)
        else:
            modules = _text_of(package.folder / "top_level.txt").split()
        for module in set(modules):
            providers[module].append(package)
    return providers


@cache
def _with_requirements(names: tuple[str, ...]) -> set[str]:
    """Return these packages and all that they require, directly or not."""
    packages = installed()
    found = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        if name not in found and name in packages:
            metadata = _text_of(packages[name].folder / "METADATA")
            pending += map(package_name, REQUIREMENT.findall(metadata))
        found.add(name)
    return found


def _text_of(path: Path) -> str:
    """Read a file, or return "" if there is none."""
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
