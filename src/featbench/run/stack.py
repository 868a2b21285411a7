"""The code, packages and environment that a fit runs with."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
# These hold unless the user has set them.
DEFAULT_VARIABLES = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "TF_CPP_MIN_LOG_LEVEL": "2",
}


@dataclass(frozen=True)
class Stack:
    """A revision of the user's code together with a set of package versions.

    Each stack gets workers of its own, which is how two revisions or releases are compared.
    """

    folder: Path | None = None  # the workers' working folder
    first: tuple[Path, ...] = ()  # folders that come before anything installed on the import path
    leave_no_trace: bool = False  # whether to keep __pycache__ out of the user's folders
    links: frozenset[Path] = frozenset()  # links to the user's files, not to be written through

    def path(self) -> list[str]:
        """Return the import path: the stack's own folders, and then this process's."""
        return list(dict.fromkeys([*map(str, self.first), *map(os.path.abspath, sys.path)]))

    def environment(self) -> dict[str, str]:
        """Return the variables that give a fit one thread, and no GPU unless the user chose one."""
        variables = {name: os.environ.get(name, value) for name, value in DEFAULT_VARIABLES.items()}
        variables |= dict.fromkeys(THREAD_VARIABLES, "1")
        if self.leave_no_trace:
            variables["PYTHONDONTWRITEBYTECODE"] = "1"
        return variables

    @contextmanager
    def activated(self) -> Iterator[None]:
        """Apply the stack to this process for one fit, and then put everything back."""
        variables = self.environment()
        old_variables = {name: os.environ.get(name) for name in variables}
        old_path, old_folder, no_bytecode = sys.path[:], Path.cwd(), sys.dont_write_bytecode
        sys.dont_write_bytecode = no_bytecode or self.leave_no_trace
        os.environ.update(variables)
        sys.path[:] = self.path()
        os.chdir(self.folder or old_folder)
        try:
            with _one_thread(len(sys.modules))():
                yield
        finally:
            os.chdir(old_folder)
            sys.path[:], sys.dont_write_bytecode = old_path, no_bytecode
            for name, value in old_variables.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


@lru_cache(maxsize=1)
def _one_thread(module_count: int) -> Callable[[], AbstractContextManager[object]]:
    """Find the loaded thread pools, which takes longer than a small fit, and return their limiter.

    `module_count` is there to make the cache miss once another module has been imported.
    """
    from threadpoolctl import ThreadpoolController

    return partial(ThreadpoolController().limit, limits=1)
