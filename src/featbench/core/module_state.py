"""Tells whether a module has kept something, as it does when one of its caches is filled."""

import gc
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from logging import Logger
from types import FunctionType, ModuleType
from typing import TypeGuard, TypeVar

T = TypeVar("T")

DEEPEST = 4  # steps from a module, as in: a class, its method, that one's cache, an entry
WIDEST = 100  # a container's other items show only in its length


def state_of(module: ModuleType, own_modules: Collection[str]) -> list[int]:
    """Return numbers that change when the module, or an object in it, comes to hold another value.

    Of functions and classes, it looks only into those that are defined in `own_modules`.
    """
    state: list[int] = []
    seen: set[int] = set()
    # A package gains a name for each submodule that anyone imports.
    submodule = f"{module.__name__}."
    level = [
        value
        for value in _values(vars(module))
        if not (type(value) is ModuleType and value.__name__.startswith(submodule))
    ]
    for _ in range(DEEPEST):
        state += map(id, level)
        fresh = {id(value): value for value in level if id(value) not in seen}
        seen.update(fresh)
        state += (len(v) for v in fresh.values() if _is(v, dict) or _is(v, list) or _is(v, set))
        level = [part for value in fresh.values() for part in _parts(value, own_modules)]
    return state + list(map(id, level))


def _parts(value: object, own_modules: Collection[str]) -> Iterable[object]:
    """Return what an object holds. A logger changes as it is used, but is no cache."""
    if type(value) is FunctionType:
        is_own = value.__module__ in own_modules
        closure = gc.get_referents(*value.__closure__ or ())
        return [*closure, *(value.__defaults__ or ()), *_values(vars(value))] if is_own else ()
    if _is(value, type):
        return _values(vars(value)) if value.__module__ in own_modules else ()
    if _is(value, dict):
        return _values(dict(islice(value.items(), WIDEST)))
    return () if _is(value, ModuleType) or _is(value, Logger) else gc.get_referents(value)[:WIDEST]


def _is(value: object, kind: type[T]) -> TypeGuard[T]:
    """Check a type without `isinstance`, which would make a lazy proxy load what it stands for."""
    return issubclass(type(value), kind)


def _values(namespace: Mapping[str, object]) -> list[object]:
    return [value for name, value in list(namespace.items()) if not _is_special(name)]


def _is_special(name: object) -> bool:
    """Tell a name such as __warningregistry__, which Python fills in by itself."""
    return isinstance(name, str) and name.startswith("__")
