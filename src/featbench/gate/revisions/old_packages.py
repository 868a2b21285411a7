"""Finds the pins that moved since a revision, and installs that revision's releases aside."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import msgspec

from ...core.errors import Unavailable
from ...core.provenance import Package, installed, package_name
from ...store import files
from . import locks, requirements
from .pins import Pin, PinFile
from .releases import ReleaseCache
from .uv import Unusable, Uv, without_addresses

REQUIREMENTS = (
    "*requirements*.txt",
    "*constraints*.txt",
    "requirements/*.txt",
    "requirements*.lock",
    "pyproject.toml",
)
LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "pylock.*.toml")
UNREADABLE = ("Pipfile.lock", "pixi.lock", "conda-lock.yml", "environment.yml", "environment.yaml")


def old_packages(
    folder: Path, top: Path, tree: Path, borrowed: Collection[Path], revision: str
) -> list[Path]:
    """Install the releases that the revision in `tree` pinned and that have moved since.

    Pins are looked for from `folder` up to `top`, the root of the working tree, but not in the
    untracked files that `tree` has `borrowed`. Returns the folders to import the releases from, or
    raises Unavailable if one cannot be restored.
    """
    inside = folder.resolve().relative_to(top)

    def locate(path: Path) -> Path:
        path = path.resolve()  # a folder of wheels may be untracked, or outside the repository
        if path.exists() or not path.is_relative_to(tree.parent):
            return path
        return top / os.path.relpath(path, tree)

    def both_sides(patterns: Sequence[str]) -> list[list[PinFile]]:
        return [
            [
                PinFile(path, path.relative_to(root).as_posix(), locate)
                for place in (inside, *inside.parents)
                for path in sorted({p for each in patterns for p in (root / place).glob(each)})
                if path.is_file() and top / path.relative_to(root) not in borrowed
            ]
            for root in (tree, top)
        ]

    if changed := _changed(*both_sides(UNREADABLE)):
        raise Unavailable(
            f"{changed[0]} has changed since {revision}, and its packages cannot be restored; "
            "record a baseline in the old environment, and check against that"
        )
    # The revision's own settings say where its packages came from.
    settled = [tree / place for place in (inside, *inside.parents) if _configures_uv(tree / place)]
    uv = Uv(settled[0] if settled else folder, top, tree.parent)
    then, now = (_read(side, uv) for side in both_sides(REQUIREMENTS))
    old_locks, new_locks = both_sides(LOCKS)
    if then == now and not _changed(old_locks, new_locks):
        return []
    cache, folders = ReleaseCache(uv), []
    for pin in _to_restore(then + _read(old_locks, uv), now + _read(new_locks, uv)):
        try:
            folders.append(cache.pinned(pin))
        except Unusable as reason:
            what = f"at {revision}, {pin.place.file} pins {pin}, which cannot be restored"
            raise Unavailable(without_addresses(f"{what} ({reason})")) from None
    return folders


def _changed(then: Iterable[PinFile], now: Iterable[PinFile]) -> list[str]:
    """Name the files that differ, or that only one side has."""
    old, new = ({(file.name, file.path.read_bytes()) for file in side} for side in (then, now))
    return sorted(name for name, _ in old ^ new)


def _configures_uv(folder: Path) -> bool:
    pyproject = folder / "pyproject.toml"
    in_pyproject = pyproject.is_file() and "uv" in files.read_toml(pyproject).get("tool", {})
    return in_pyproject or (folder / "uv.toml").is_file()


def _read(side: Iterable[PinFile], uv: Uv) -> list[Pin]:
    readers: dict[str, Callable[[PinFile], Iterable[Pin]]] = {
        "uv.lock": partial(locks.from_uv_lock, uv=uv),
        "poetry.lock": locks.from_poetry_or_pdm,
        "pdm.lock": locks.from_poetry_or_pdm,
        "pylock.*": locks.from_pylock,
        "pyproject.toml": requirements.from_pyproject,
        "*": requirements.from_requirements,
    }
    pins: list[Pin] = []
    for file in side:
        read = next(read for names, read in readers.items() if fnmatch(file.path.name, names))
        try:
            pins += read(file)
        except (ValueError, msgspec.ValidationError) as error:
            cause = without_addresses(str(error))
            raise Unavailable(f"the pins in {file.name} cannot be read: {cause}") from None
    return pins


def _to_restore(then: Iterable[Pin], now: Iterable[Pin]) -> list[Pin]:
    """Choose the old pin of each package that the old side should not take as it is installed."""
    sides: dict[str, tuple[list[Pin], list[Pin]]] = defaultdict(lambda: ([], []))
    for side, pins in enumerate((then, now)):
        for pin in pins:
            sides[package_name(pin.name)][side].append(pin)
    sides.pop("featbench", None)  # both sides must be measured alike
    present = installed()
    chosen = (_old_pin(*pins, present.get(name)) for name, pins in sides.items())
    return list(filter(None, chosen))


def _old_pin(then: list[Pin], now: list[Pin], package: Package | None) -> Pin | None:
    """Choose among one package's old pins, or return None if what is installed will do."""
    old, new = _unmatched(then, now), _unmatched(now, then)
    if not package:
        # If it is still wanted, it is for an extra or a group that the user has not installed.
        return None if now else _only([pin for pin in old if pin.is_exact])
    if not old and not new:
        return None
    _require_installed(new, package)

    def is_installed(pin: Pin) -> bool:
        if pin.address:  # a version does not tell one commit or archive from another
            return any(pin.is_same_release(other) for other in now)
        rebuilt = any(o.releases == pin.releases and not o.is_same_release(pin) for o in new)
        return pin.admits(package.version) and not rebuilt

    # The places whose pins the environment holds today are those that it was installed from.
    in_force = {pin.place for pin in now if pin.is_exact and pin.admits(package.version)}
    if followed := [pin for pin in then if pin.place in in_force]:
        return _only([pin for pin in followed if not is_installed(pin)])
    strictest = _strictest(then)
    return None if any(map(is_installed, strictest)) else _only(strictest)


def _unmatched(pins: Iterable[Pin], others: Collection[Pin]) -> list[Pin]:
    """Return the pins that the other side does not have in the same place."""
    return [
        pin
        for pin in pins
        if not any(other.place == pin.place and other.is_same_release(pin) for other in others)
    ]


def _require_installed(new: Sequence[Pin], package: Package) -> None:
    """Refuse an environment that has not followed a moved pin, as it is not today's side."""
    pins = _strictest(new)
    if pins and not any(pin.admits(package.version) for pin in pins):
        raise Unavailable(
            f"{pins[0].place.file} now pins {pins[0]}, but {package.version} is installed; "
            "install today's pins first"
        )


def _strictest(pins: Sequence[Pin]) -> list[Pin]:
    """Keep the pins of lock files, or else the exact ones, or else all that set any bound."""
    ranks = [(pin.is_locked, pin.is_exact, bool(pin.releases)) for pin in pins]
    return [pin for pin, rank in zip(pins, ranks, strict=True) if rank == max(ranks)]


def _only(pins: Sequence[Pin]) -> Pin | None:
    """Return the pin that these agree on, in the form that says most about its source."""
    if not (pins := _strictest(pins)):
        return None
    best = max(pins, key=lambda pin: (bool(pin.hashes), len(pin.sources)))
    if other := next((pin for pin in pins if not pin.is_same_release(best)), None):
        raise Unavailable(
            without_addresses(
                f"the old side may have had {best} ({best.place.file}) or {other} "
                f"({other.place.file}); record a baseline in the old environment instead"
            )
        )
    return best
