"""Installs other releases of packages into separate folders, never the user's environment."""

import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp

import tomlkit
from packaging.version import InvalidVersion, Version

from ...core import provenance
from ...core.errors import BadInput
from ...core.model import FOUNDATIONS, LIBRARIES
from .pins import Pin
from .uv import Unusable, Uv

NAME_OR_VERSION = re.compile(r"[A-Za-z0-9][\w.+!-]*")
PIN = re.compile(r"^([\w.-]+)==(\S+)", re.MULTILINE)
# The start of a line in a distribution's RECORD file.
HASHED_PYTHON_FILE = re.compile(r"^.*\.py,sha256=[^,]*", re.MULTILINE)
MOST_RELEASES = 200


def same_release(first: str, second: str) -> bool:
    """Tell whether two versions name one release, as 2.1.0 does with 2.1 and with 2.1.0+cpu."""
    try:
        one, other = Version(first), Version(second)
    except InvalidVersion:
        return first == second
    return one == other or one.base_version == other.base_version


class ReleaseCache:
    """Installs each release once, with uv, and returns folders to put on the import path.

    Where a method takes `pins`, they map packages' names to versions.
    """

    def __init__(self, uv: Uv) -> None:
        self.uv = uv
        self.installed = provenance.installed()
        self._newest = cache(self._newest_matching)

    def with_dependencies(self, pins: Mapping[str, str]) -> tuple[Path, ...]:
        """Install these releases and whatever they need. Other packages keep their versions."""
        others = [package for name, package in self.installed.items() if name not in pins]
        held = "".join(f"{package.distribution}=={package.version}\n" for package in others)
        constraints = self.uv.file("constraints.txt", held)
        wanted = "\n".join(
            f"{self._distribution_with(name, version)}=={version}" for name, version in pins.items()
        )
        resolved = self.uv.compile(wanted, f"--constraint={constraints.as_uri()}")
        present = {package.distribution: package.version for package in self.installed.values()}
        return tuple(
            self._install(distribution, version)
            for distribution, version in PIN.findall(resolved)
            if present.get(distribution) != version
        )

    def pinned(self, pin: Pin) -> Path:
        """Install what a pin names, from its source and with its hashes, and nothing else."""
        folder = Path(mkdtemp(dir=self.uv.scratch), "site-packages")
        if pin.wheels:
            self.uv.install(self.uv.file("pylock.toml", _as_pylock(pin)), folder)
        elif pin.address and not pin.archive.partition("#")[0].endswith(".whl"):
            raise Unusable("is not a wheel, and would have to be built")
        else:
            self._install_requirement(pin, folder)
        _require_release(folder, pin.name, pin.admits)
        return folder

    def _install_requirement(self, pin: Pin, folder: Path) -> None:
        if not (pin.hashes or pin.address or pin.sources):
            self._require_known_origin(provenance.package_name(pin.name))
        wanted = self.uv.file("requirements.txt", _as_requirements(pin))
        hashes = "--require-hashes" if pin.hashes else "--no-require-hashes"
        names_index = any(s.startswith(("--index-url", "--no-index")) for s in pin.sources)
        try:
            self.uv.install(wanted, folder, hashes, isolated=names_index)
        except Unusable:
            if not (names_index and pin.hashes):
                raise
            # The user's settings may have a mirror or a login, and the hashes prove the file.
            self.uv.install(wanted, folder, hashes)

    def _require_known_origin(self, name: str) -> None:
        """Refuse a package that has no hash or source, if it may be a private one."""
        if name in self.installed or name in LIBRARIES + FOUNDATIONS:
            self.require_same_origin(name)
        elif _pip_has_sources() and not self.uv.has_sources():
            raise Unusable(
                "it may have come from an index that only pip is told of; "
                "point UV_DEFAULT_INDEX or UV_FIND_LINKS at where it came from"
            )

    def _install(self, distribution: str, version: str) -> Path:
        """Install one release without its dependencies, and return its folder."""
        if bad := [word for word in (distribution, version) if not NAME_OR_VERSION.fullmatch(word)]:
            raise BadInput(f"{bad[0]!r} is not a package name or a release")
        folder = self.uv.scratch / f"{distribution}-{version}" / "site-packages"
        if not any(folder.glob("*.dist-info")):
            wanted = self.uv.file("requirements.txt", f"{distribution}=={version}")
            self.uv.install(wanted, folder, "--no-require-hashes")
        _require_release(folder, distribution, partial(same_release, version))
        return folder

    def between(self, name: str, first: str, last: str) -> list[str]:
        """List the releases from `first` to `last`, in that order and without those two."""
        low, high = sorted((first, last), key=Version)
        found: list[str] = []
        # uv cannot list releases, so ask it again and again for the newest below the last found.
        while len(found) < MOST_RELEASES:
            bounds = f">{low},<{found[-1] if found else high}"
            newest = [
                self._newest(distribution, bounds) for distribution in self._distributions_of(name)
            ]
            if not any(newest):
                break
            found.append(max(filter(None, newest), key=Version))
        return found[::-1] if low == first else found

    def _distributions_of(self, name: str) -> list[str]:
        """List the distributions that may provide a package, with the installed one first.

        A CPU build such as xgboost-cpu may lack older releases, so the full one follows it.
        """
        distributions = [self.installed[name].distribution] if name in self.installed else []
        if name in LIBRARIES + FOUNDATIONS and name not in distributions:
            distributions.append(name)
        return distributions

    def _distribution_with(self, name: str, version: str) -> str:
        """Choose the first of a package's distributions that has this release, or else the last."""
        if not NAME_OR_VERSION.fullmatch(version):
            raise BadInput(f"{version!r} is not a release")
        self.require_same_origin(name)
        *preferred, last = self._distributions_of(name)
        for distribution in preferred:
            if self._newest(distribution, f"=={version}"):
                return distribution
        return last

    def _newest_matching(self, distribution: str, bounds: str) -> str:
        """Return the newest release within bounds such as ">1.0,<2.0", or "" if there is none."""
        try:
            pinned = self.uv.compile(distribution + bounds, "--no-deps")
        except Unusable:
            return ""
        return str(PIN.findall(pinned)[0][1])

    def require_same_origin(self, name: str) -> None:
        """Refuse a package unless the index has the same one as is installed.

        A private package must never be swapped for a stranger's of the same name. So the installed
        version is fetched, and most of its Python files must be identical.
        """
        if name in LIBRARIES + FOUNDATIONS:
            return
        if name not in self.installed:
            raise BadInput(
                f"{name} is not an installed distribution; give its name as pip lists it"
            )
        package = self.installed[name]
        if not self._index_has(package):
            raise Unusable(
                f"the package index does not have the {package.distribution} {package.version} "
                "that is installed; point UV_INDEX or UV_FIND_LINKS at where that came from"
            )

    def _index_has(self, package: provenance.Package) -> bool:
        try:
            fetched = self._install(package.distribution, package.version)
        except Unusable:
            return False
        ours = _python_files(package.folder)
        theirs = _python_files(next(fetched.glob("*.dist-info")))
        return ours == theirs or len(ours & theirs) > len(ours) / 2


def _pip_has_sources() -> bool:
    """Tell whether pip's settings name an index or a folder of packages."""
    command = [sys.executable, "-I", "-m", "pip", "config", "list"]
    settings = subprocess.run(command, capture_output=True).stdout
    return b"index-url=" in settings or b"find-links=" in settings


def _as_pylock(pin: Pin) -> str:
    """Write a pin as a lock file of its own, from which uv picks the wheel for this platform."""
    (release,) = pin.releases
    wheels = [
        {"url": wheel.url, "hashes": wheel.hashes} | ({"name": wheel.name} if wheel.name else {})
        for wheel in pin.wheels
    ]
    package = {"name": pin.name, "version": release.version, "wheels": wheels}
    return tomlkit.dumps({"lock-version": "1.0", "created-by": "featbench", "packages": [package]})


def _as_requirements(pin: Pin) -> str:
    """Write a pin as a requirements file of its own."""
    wanted = f"{pin.name} @ {pin.archive}" if pin.address else str(pin)
    return "\n".join([*pin.sources, " --hash=".join([wanted, *pin.hashes])])


def _require_release(folder: Path, distribution: str, is_wanted: Callable[[str], bool]) -> None:
    """Refuse a folder that lacks the wanted release, as it does if a setting overrides that."""
    packages = provenance.packages_in(str(folder))
    if not any(each.distribution == distribution and is_wanted(each.version) for each in packages):
        raise Unusable("will not install: uv's settings override it")


def _python_files(info: Path) -> set[str]:
    """Return the path and hash of each Python file that a .dist-info folder lists."""
    record = info / "RECORD"
    return set(HASHED_PYTHON_FILE.findall(record.read_text("utf-8"))) if record.is_file() else set()
