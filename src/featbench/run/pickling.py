"""Pickling users' objects so that a fresh process can load them."""

import inspect
import io
import sys
from functools import cache

import cloudpickle

from ..core.errors import BadInput


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A cloudpickle pickler that also sends the code of modules that cannot be imported."""

    def reducer_override(self, value: object) -> object:
        if inspect.isfunction(value) or inspect.isclass(value):
            _send_code_unless_importable(str(value.__module__))
        return super().reducer_override(value)


@cache
def _send_code_unless_importable(module: str) -> None:
    """Have a module's functions and classes pickled by value, if a worker could not import them.

    pytest's importlib mode, for one, loads test modules that no other process can import.
    """
    package = module.partition(".")[0]
    if module in sys.modules and not any(
        finder.find_spec(package, None) for finder in sys.meta_path
    ):
        cloudpickle.register_pickle_by_value(sys.modules[module])


def dumps(value: object) -> bytes:
    """Pickle a value for a worker, or raise BadInput if that cannot be done."""
    stream = io.BytesIO()
    try:
        _Pickler(stream).dump(value)
    except Exception as error:
        raise BadInput(f"this cannot be sent to a worker: {error}; jobs=0 fits in place") from None
    return stream.getvalue()
