"""Imports the object that a user names with a `module:attribute` path."""

import importlib

from .errors import BadInput


def resolve(path: str) -> object:
    """Import the module and return its attribute, which may be dotted.

    A wrong path raises `BadInput`. An error inside the user's module keeps its own traceback.
    """
    module, _, attributes = path.partition(":")
    advice = "correct the path in [tool.featbench] or on the command line"
    try:
        found: object = importlib.import_module(module)
    except ModuleNotFoundError as error:
        path_is_wrong = f"{module}.".startswith(f"{error.name}.")
        if not path_is_wrong:  # the module exists, and something that it imports is missing
            raise
        raise BadInput(
            f"cannot import {path}: there is no module {error.name!r}; {advice}"
        ) from None
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            raise BadInput(f"cannot import {path}: there is no {attribute!r} in {module}; {advice}")
        found = getattr(found, attribute)
    return found
