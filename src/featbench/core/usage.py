"""Which modules and files each model and table has used, in a process that runs several in turn.

A module is loaded only once, so `sys.modules` cannot tell who needs it. Every import is watched
instead, even of a module that is loaded already, and so is every file that is opened. That gives a
graph: an owner, such as a model, uses modules and files, and a module uses others in its turn.

Where it is unclear who uses something, all who may are charged with it, so no cause is lost.
"""

import builtins
import importlib
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from importlib.util import resolve_name
from itertools import filterfalse
from pathlib import Path
from traceback import walk_stack
from types import CodeType, FrameType, ModuleType
from typing import Literal, NamedTuple, TypeAlias

from .module_state import state_of

# Code, hidden folders and installed packages are not a model's input files.
NOT_AN_INPUT = re.compile(r"\.pyc?$|(^|/)\.[^/]*/|-packages/|__pycache__|-info/")
MOST_OPENED_FILES = 200  # for each owner
CARRIERS = ("cloudpickle", "msgspec")  # unpickling a case imports these, whatever its model


class Owner(NamedTuple):
    """Something that is charged with what its code uses."""

    kind: Literal["model", "data", "everyone", "nobody"]
    name: str = ""


EVERYONE, NOBODY = Owner("everyone"), Owner("nobody")
# A module's name, or a file. An installed library counts as one module, by its top-level name.
Used: TypeAlias = str | Path


@dataclass(eq=False)
class _Turn:
    """One stretch of work for an owner."""

    owner: Owner
    folder: str  # the working folder, with a separator at its end
    # For each use that is new to the owner, the state before it of the modules that may cache it.
    novelties: list[tuple[Used, dict[str, list[int]]]] = field(default_factory=list)


# A model's threads may add to these at any time, so a loop goes over a copy.
_turns: list[_Turn] = []  # the last is the current one
_uses: dict[Owner | Used, set[Used]] = defaultdict(set)
_seen: set[tuple[Owner, Used, tuple[tuple[str, CodeType], ...]]] = set()  # with the calls to it
_written: set[Path] = set()
_named: set[str] = set()  # the modules that a watched import has asked for
_accounted: set[str] = set()  # the names in sys.modules that have been looked at
_unwatched: set[str] = set()  # the modules that were loaded in some other way
_own_modules: set[str] = set()  # the loaded modules that are the user's


@contextmanager
def charged_to(owner: Owner) -> Iterator[None]:
    """Note what is imported or opened within the block as used by `owner`."""
    turn = _Turn(owner, os.path.join(os.getcwd(), ""))
    with nullcontext() if _turns else _watching():
        _turns.append(turn)
        try:
            yield
        finally:
            _turns.remove(turn)
            _share_what_was_kept(turn)


def used_by(owners: Iterable[Owner], modules: Iterable[str] = ()) -> set[Used]:
    """Return all that these owners and modules use, directly or not."""
    found: set[Used] = set(modules)
    pending: list[Owner | Used] = [EVERYONE, *owners, *found]
    while pending:
        new = _uses.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found - _written


def unwatched() -> set[str]:
    """Return the modules that no watched import loaded. Anyone may be using those."""
    _account_for_modules()
    return _unwatched


def _namespace(module: str) -> Mapping[str, object]:
    return getattr(sys.modules.get(module), "__dict__", {})


@cache
def _is_library(top_level: str) -> bool:
    """Tell whether a loaded package is installed, and not among the user's files or featbench's."""
    namespace = _namespace(top_level)
    place = namespace.get("__file__") or namespace.get("__path__")
    return top_level != "featbench" and "-packages" in str(place)


def _is_in_library(module: str) -> bool:
    top_level = module.partition(".")[0]
    return top_level in sys.modules and _is_library(top_level)


def unit_of(module: str) -> str:
    """Return the name under which a module counts: its own, or its library's."""
    return module.partition(".")[0] if _is_in_library(module) else module


@contextmanager
def _watching() -> Iterator[None]:
    """Watch imports within the block. Python has no hook for one of a module that is loaded."""
    _watch_opened_files()
    _account_for_modules(were_watched=False)
    plain_import, plain_import_module = builtins.__import__, importlib.import_module

    def watched_import(
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        package = globals.get("__package__") if globals else None
        if not _is_routine(name, level, package):
            # An import statement passes its globals. So does C code, such as pickle, with a list.
            is_statement = globals is not None and not isinstance(fromlist, list)
            _note_import("." * level + name, package, fromlist or (), is_statement)
        return plain_import(name, globals, locals, fromlist, level)

    def watched_import_module(name: str, package: str | None = None) -> ModuleType:
        _note_import(name, package, (), is_statement=False)
        return plain_import_module(name, package)

    builtins.__import__, importlib.import_module = watched_import, watched_import_module
    try:
        yield
    finally:
        builtins.__import__, importlib.import_module = plain_import, plain_import_module
        _account_for_modules()


def _is_routine(name: str, level: int, package: object) -> bool:
    """Tell quickly, of most imports, that they are of Python's own modules or within a library."""
    top_level = name.partition(".")[0]
    if not level and top_level in sys.stdlib_module_names:
        return True
    importer = package.partition(".")[0] if isinstance(package, str) else ""
    is_within = level > 0 or top_level == importer
    return is_within and importer in sys.modules and _is_library(importer)


def _note_import(name: str, package: object, members: Sequence[str], is_statement: bool) -> None:
    caller = sys._getframe(2)
    importer = str(caller.f_globals.get("__name__"))
    unit, by_library = unit_of(importer), _is_in_library(importer)
    if not _turns or (by_library and (name.startswith(".") or name.partition(".")[0] == unit)):
        return
    if name.startswith(CARRIERS) and (not is_statement or importer.startswith("featbench.")):
        return
    try:
        parts = resolve_name(name, str(package or importer)).split(".")
    except ImportError:  # the import itself is about to say so
        return
    names = [".".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
    modules = {unit_of(each) for each in (*names, *(f"{names[-1]}.{each}" for each in members))}
    _named.update(modules)
    # A library may keep what it has imported for one caller, and so does a lazy module.
    is_kept = by_library or caller.f_code.co_name in ("<module>", "__getattr__")
    if is_kept and unit not in CARRIERS:
        _uses[unit] |= modules
    if not (by_library and is_statement):  # what is imported by name may be the owner's choice
        for module in modules:
            _note_use(module, caller)


@cache
def _watch_opened_files() -> None:
    """Add the audit hook, once. Python cannot remove it, so it does nothing between turns."""

    def note_opened_file(event: str, arguments: tuple[object, ...]) -> None:
        if event != "open" or not _turns:
            return
        (file, _, flags), turn = arguments, _turns[-1]
        if not isinstance(file, str | Path):  # a descriptor, or featbench hashing a file
            return
        path = os.path.normpath(os.path.join(turn.folder, file))
        name = path.removeprefix(turn.folder).replace(os.sep, "/")
        if not path.startswith(turn.folder) or NOT_AN_INPUT.search(name):
            return
        if isinstance(flags, int) and flags & (os.O_WRONLY | os.O_RDWR):
            _written.add(Path(path))
        elif sum(isinstance(each, Path) for each in _uses[turn.owner].copy()) < MOST_OPENED_FILES:
            _note_use(Path(path), sys._getframe())

    sys.addaudithook(note_opened_file)


def _note_use(used: Used, caller: FrameType) -> None:
    """Charge the current owner, and the module that is being loaded, if there is one."""
    turn, calls = _turns[-1], []
    _uses[turn.owner].add(used)
    for frame, _ in walk_stack(caller):
        module = str(frame.f_globals.get("__name__"))
        if frame.f_code.co_name == "<module>":
            _uses[unit_of(module)].add(used)
            break
        if module.startswith("featbench.") and module != __name__:
            break
        calls.append((module, frame.f_code))
    if calls and (use := (turn.owner, used, tuple(calls))) not in _seen:
        _seen.add(use)
        keepers = _possible_keepers(used, {module for module, _ in calls})
        turn.novelties.append((used, {module: _state(module) for module in keepers}))


def _possible_keepers(used: Used, callers: set[str]) -> set[str]:
    """Return the modules in which these callers may cache what they are loading."""
    _account_for_modules()
    own = callers & _own_modules
    imported = {
        name for name in _own_modules.copy() if any(name in _uses[module] for module in own)
    }
    libraries = set(filter(_is_in_library, callers)) if isinstance(used, Path) else set()
    return own | imported | libraries


def _share_what_was_kept(turn: _Turn) -> None:
    """Charge a module with what it may have cached, as the next caller will not load that again."""
    after = cache(_state)
    for used, states in turn.novelties:
        for module, before in states.items():
            if after(module) != before:
                _uses[unit_of(module)].add(used)


def _state(module: str) -> list[int]:
    return state_of(sys.modules[module], {module, *_own_modules}) if module in sys.modules else []


def _account_for_modules(were_watched: bool = True) -> None:
    """Look at the modules that have been loaded since the last call."""
    for name in [*filterfalse(_accounted.__contains__, list(sys.modules))]:
        _accounted.add(name)
        top_level, unit = name.partition(".")[0], unit_of(name)
        if top_level in sys.stdlib_module_names or top_level.startswith("__"):
            continue
        if not _namespace(name).get("__file__"):  # such as code that a library has generated
            continue
        if top_level == "featbench":
            if not were_watched:  # what it has imported can still be seen among its names
                values = list(_namespace(name).values())
                imported = (value.__name__ for value in values if type(value) is ModuleType)
                _uses[name] |= {
                    unit_of(each) for each in imported if not each.startswith((name, *CARRIERS))
                }
            continue
        if not _is_in_library(name):
            _own_modules.add(name)
        elif top_level.startswith("_"):  # a library's private part, or its hook into Python's start
            continue
        if name == unit and not (were_watched and unit in _named):
            _unwatched.add(unit)
