"""Installs other releases of packages into separate folders, never the user's environment."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from packaging.version import InvalidVersion, Version

from ...core import provenance
from ...core.errors import BadInput, Unavailable
from ...core.model import FOUNDATIONS, LIBRARIES

NAME_OR_VERSION = re.compile(r"[A-Za-z0-9][\w.+!-]*")
PIN = re.compile(r"^([\w.-]+)==(\S+)", re.MULTILINE)
# The start of a line in a distribution's RECORD file.
HASHED_PYTHON_FILE = re.compile(r"^.*\.py,sha256=[^,]*", re.MULTILINE)
MOST_RELEASES = 200


class Unusable(Unavailable):
    """A release that will not install."""


def same_release(first: str, second: str) -> bool:
    """Tell whether two versions name one release, as 2.1.0 does with 2.1 and with 2.1.0+cpu."""
    try:
        one, other = Version(first), Version(second)
    except InvalidVersion:
        return first == second
    return one == other or one.base_version == other.base_version


class ReleaseCache:
    """Installs each release once, with uv, and returns folders to put on the import path.

    Its methods take `pins`, which map packages' names to versions.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.installed = provenance.installed()
        self._newest = cache(self._newest_matching)

    def with_dependencies(self, pins: Mapping[str, str]) -> tuple[Path, ...]:
        """Install these releases and whatever they need. Other packages keep their versions."""
        others = [package for name, package in self.installed.items() if name not in pins]
        constraints = self.folder / "constraints.txt"
        constraints.write_text(
            "".join(f"{package.distribution}=={package.version}\n" for package in others), "utf-8"
        )
        wanted = "\n".join(
            f"{self._distribution_with(name, version)}=={version}" for name, version in pins.items()
        )
        resolved = self._uv(
            "compile",
            "-",
            "--no-annotate",
            "--no-header",
            f"--constraint={constraints.as_uri()}",
            stdin=wanted,
        )
        return self._install_missing(dict(PIN.findall(resolved)))

    def exactly(self, pins: Mapping[str, str]) -> tuple[Path, ...]:
        """Install just these releases, whose dependencies a lock file has already resolved."""
        for name in pins.keys() & self.installed.keys():
            self.require_same_origin(name)
        return self._install_missing(pins)

    def _install_missing(self, pins: Mapping[str, str]) -> tuple[Path, ...]:
        """Install the releases that the environment does not have, and return their folders."""
        present = {package.distribution: package.version for package in self.installed.values()}
        return tuple(
            self._install(distribution, version)
            for distribution, version in pins.items()
            if present.get(distribution) != version
        )

    def _install(self, distribution: str, version: str) -> Path:
        """Install one release without its dependencies, and return its folder."""
        if bad := [word for word in (distribution, version) if not NAME_OR_VERSION.fullmatch(word)]:
            raise BadInput(f"{bad[0]!r} is not a package name or a release")
        folder = self.folder / f"{distribution}-{version}" / "site-packages"
        if not any(folder.glob("*.dist-info")):
            self._uv("install", "--no-deps", f"--target={folder}", f"{distribution}=={version}")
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
            pinned = self._uv(
                "compile", "-", "--no-deps", "--no-header", stdin=distribution + bounds
            )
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

    def _uv(self, *arguments: str, stdin: str = "") -> str:
        """Run a `uv pip` command for this Python, and return its output."""
        from uv import find_uv_bin

        # Wheels only, so that nothing runs before it is known to be the right package.
        command = [
            find_uv_bin(),
            "pip",
            *arguments,
            "--only-binary=:all:",
            f"--python={sys.executable}",
        ]
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"NO_COLOR": "1"},
        )
        if done.returncode:
            # An index's address may hold a password.
            cause = re.sub(r"\w+://\S+", "(address)", " ".join(done.stderr.split()))
            raise Unusable(f"will not install: {cause[:300]}")
        return done.stdout


def _python_files(info: Path) -> set[str]:
    """Return the path and hash of each Python file that a .dist-info folder lists."""
    record = info / "RECORD"
    return set(HASHED_PYTHON_FILE.findall(record.read_text("utf-8"))) if record.is_file() else set()
