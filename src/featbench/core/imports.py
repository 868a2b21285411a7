"""Resolving a user's `module:attribute` path, in the process that will use it."""

import importlib
from typing import Any

from .errors import BadInput


def resolve(path: str) -> Any:
    """A wrong path is bad input. An error inside the user's module keeps its own traceback."""
    module, _, attributes = path.partition(":")
    advice = "correct the path in [tool.featbench] or on the command line"
    try:
        found: Any = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise BadInput(
            f"cannot import {path}: there is no module {error.name!r}; {advice}"
        ) from None
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            raise BadInput(f"cannot import {path}: there is no {attribute!r} in {module}; {advice}")
        found = getattr(found, attribute)
    return found
