"""Other releases of packages, installed aside with uv. The user's environment is never changed."""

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

NAME = re.compile(r"[A-Za-z0-9][\w.+!-]*")
PIN = re.compile(r"^([\w.-]+)==(\S+)", re.MULTILINE)
PYTHON_FILE = re.compile(r"^.*\.py,sha256=[^,]*", re.MULTILINE)
MOST_RELEASES = 200


class Unusable(Unavailable):
    """A release that will not install."""


def same_release(first: str, second: str) -> bool:
    try:
        return Version(first).base_version == Version(second).base_version or Version(
            first
        ) == Version(second)
    except InvalidVersion:
        return first == second


class ReleaseCache:
    """A folder with each release that has been asked for, installed once."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.installed = folder, provenance.installed()
        self._newest = cache(self._newest_matching)

    def with_dependencies(self, pins: Mapping[str, str]) -> tuple[Path, ...]:
        """Import folders for these releases. Every other installed package keeps its version."""
        held = self.folder / "held.txt"
        others = [package for name, package in self.installed.items() if name not in pins]
        held.write_text("".join(f"{p.distribution}=={p.version}\n" for p in others), "utf-8")
        wanted = "\n".join(f"{self._distribution(*pin)}=={pin[1]}" for pin in pins.items())
        resolved = self._uv(
            "compile",
            "-",
            "--no-annotate",
            "--no-header",
            f"--constraint={held.as_uri()}",
            given=wanted,
        )
        return self._folders(dict(PIN.findall(resolved)))

    def exactly(self, pins: Mapping[str, str]) -> tuple[Path, ...]:
        """Import folders for releases that a lock file has already resolved."""
        for name in pins.keys() & self.installed.keys():
            self.require_same_origin(name)
        return self._folders(pins)

    def _folders(self, pins: Mapping[str, str]) -> tuple[Path, ...]:
        present = {package.distribution: package.version for package in self.installed.values()}
        return tuple(self._place(*pin) for pin in pins.items() if present.get(pin[0]) != pin[1])

    def _place(self, distribution: str, version: str) -> Path:
        if bad := [word for word in (distribution, version) if not NAME.fullmatch(word)]:
            raise BadInput(f"{bad[0]!r} is not a package name or a release")
        place = self.folder / f"{distribution}-{version}" / "site-packages"
        if not any(place.glob("*.dist-info")):
            self._uv("install", "--no-deps", f"--target={place}", f"{distribution}=={version}")
        return place

    def between(self, name: str, first: str, last: str) -> list[str]:
        """The releases from one to the other, in that order, without either."""
        low, high = sorted((first, last), key=Version)
        found: list[str] = []
        while len(found) < MOST_RELEASES:
            bounds = f">{low},<{found[-1] if found else high}"
            newest = [self._newest(distribution, bounds) for distribution in self._names(name)]
            if not any(newest):
                break
            found.append(max(filter(None, newest), key=Version))
        return found[::-1] if low == first else found

    def _names(self, name: str) -> list[str]:
        """A small CPU build may lack the library's older releases."""
        installed = [self.installed[name].distribution] if name in self.installed else []
        return list(dict.fromkeys(installed + [name] * (name in LIBRARIES + FOUNDATIONS)))

    def _distribution(self, name: str, version: str) -> str:
        if not NAME.fullmatch(version):
            raise BadInput(f"{version!r} is not a release")
        self.require_same_origin(name)
        *preferred, last = self._names(name)
        return next((d for d in preferred if self._newest(d, f"=={version}")), last)

    def _newest_matching(self, distribution: str, bounds: str) -> str:
        try:
            pinned = self._uv(
                "compile", "-", "--no-deps", "--no-header", given=distribution + bounds
            )
        except Unusable:
            return ""
        return str(PIN.findall(pinned)[0][1])

    def require_same_origin(self, name: str) -> None:
        """A private package must never be swapped for a stranger's of the same name."""
        if name in LIBRARIES + FOUNDATIONS:
            return
        if name not in self.installed:
            raise BadInput(
                f"{name} is not an installed distribution; give its name as pip lists it"
            )
        package = self.installed[name]
        try:
            fetched = self._place(package.distribution, package.version).glob("*.dist-info")
            ours, theirs = (_python_files(folder) for folder in (package.folder, next(fetched)))
        except Unusable:
            ours, theirs = set(), {""}
        if ours != theirs and len(ours & theirs) <= len(ours) / 2:
            raise Unusable(
                f"the package index does not have the {package.distribution} {package.version} "
                "that is installed; point UV_INDEX or UV_FIND_LINKS at where that came from"
            )

    def _uv(self, *arguments: str, given: str = "") -> str:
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
            input=given,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"NO_COLOR": "1"},
        )
        if done.returncode:
            cause = re.sub(r"\w+://\S+", "(address)", " ".join(done.stderr.split()))
            raise Unusable(f"will not install: {cause[:300]}")
        return done.stdout


def _python_files(info: Path) -> set[str]:
    record = info / "RECORD"
    return set(PYTHON_FILE.findall(record.read_text("utf-8"))) if record.is_file() else set()
