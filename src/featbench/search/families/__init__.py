"""The families of features that a search draws from. Every file here is taken as one."""

import importlib
import pkgutil
from functools import cache

from ..family import Family
from ..formulas.operation import Operation


@cache
def families() -> dict[str, Family]:
    """Return each family by the name of its file."""
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return {name: importlib.import_module(f"{__name__}.{name}").FAMILY for name in names}


def operations() -> list[Operation]:
    """List the functions that the families add to the notation."""
    return [operation for family in families().values() for operation in family.operations]
