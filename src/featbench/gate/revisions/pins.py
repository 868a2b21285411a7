"""What a project's file says about one package: which releases it takes, and from where."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

# The part of a marker that asks which extras or groups were chosen.
CHOICE = re.compile(
    r"""\bextra\s*[=!]=\s*["'][^"']*["']"""
    r"""|["'][^"']*["']\s*(?:[=!]=|in|not\s+in)\s*(?:extras?|dependency_groups)\b"""
)
ALWAYS = 'python_version >= "3"'


class Place(NamedTuple):
    """Where a pin is stated. A project may pin one package differently in several places."""

    file: str  # its path in the repository
    part: str = ""  # an extra, a group or an included file


class Wheel(NamedTuple):
    """A file that a lock names, in the words of the pylock format."""

    name: str
    url: str
    hashes: dict[str, str]


@dataclass(frozen=True)
class Pin:
    """A requirement or a lock file's entry. Two are equal if they are written alike."""

    name: str
    place: Place
    releases: SpecifierSet = field(default_factory=SpecifierSet)
    address: str = ""  # the archive or repository that it comes from, if not an index
    hashes: frozenset[str] = frozenset()  # each as algorithm:digest
    is_locked: bool = False
    # How to get it. These hold absolute paths, which differ between two copies of a project.
    sources: tuple[str, ...] = field(default=(), compare=False)  # options of a requirements file
    archive: str = field(default="", compare=False)  # `address`, as a URL
    wheels: tuple[Wheel, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return self.address if self.name == self.address else f"{self.name}{self.releases}"

    @property
    def is_exact(self) -> bool:
        exact = (s.operator in ("==", "===") and "*" not in s.version for s in self.releases)
        return bool(self.address) or any(exact)

    def admits(self, version: str) -> bool:
        """Tell whether this version may be the pinned one."""
        return self.releases.contains(version, prereleases=True)

    def is_same_release(self, other: "Pin") -> bool:
        """Tell whether two pins ask for the same files. A lock may list more wheels in time."""
        other_build = self.hashes and other.hashes and self.hashes.isdisjoint(other.hashes)
        return (self.releases, self.address) == (other.releases, other.address) and not other_build


@dataclass(frozen=True)
class PinFile:
    """A file that may hold pins, in one copy of the project."""

    path: Path
    name: str  # its path in the repository
    locate: Callable[[Path], Path]  # finds a file that it refers to, which git may not hold

    def url(self, address: str) -> str:
        """Make a URL of an address, which may be a path from this file's folder."""
        if address.startswith("file:"):
            address = url2pathname(urlsplit(address).path)
        elif "://" in address or address.startswith("$"):
            return address
        return self.locate(self.path.parent / address).as_uri()


def may_apply(marker: str | Marker | None) -> bool:
    """Tell whether a marker holds for this Python and platform, with some extras and groups.

    Which of those the user installed is known only from the versions that they have.
    """
    return not marker or Marker(CHOICE.sub(ALWAYS, str(marker))).evaluate()
