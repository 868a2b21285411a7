"""A stack: a revision of the user's code with a set of package versions, in its own workers."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
DEFAULTS = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "TF_CPP_MIN_LOG_LEVEL": "2",
}


@dataclass(frozen=True)
class Stack:
    folder: Path | None = None  # the workers' working folder
    first: tuple[Path, ...] = ()  # imported from before anything that is installed
    leave_no_trace: bool = False  # whether to keep __pycache__ out of the user's folders

    def path(self) -> list[str]:
        return list(dict.fromkeys([*map(str, self.first), *map(os.path.abspath, sys.path)]))

    def environment(self) -> dict[str, str]:
        """One thread per fit, and no GPU unless the user chose one."""
        chosen = {name: os.environ.get(name, value) for name, value in DEFAULTS.items()}
        quiet = {"PYTHONDONTWRITEBYTECODE": "1"} if self.leave_no_trace else {}
        return chosen | dict.fromkeys(THREAD_COUNTS, "1") | quiet

    @contextmanager
    def entered(self) -> Iterator[None]:
        """For one fit in this process. Whatever else runs here sees no change."""
        from threadpoolctl import threadpool_limits

        outer, path, folder = (
            {n: os.environ.get(n) for n in self.environment()},
            sys.path[:],
            Path.cwd(),
        )
        os.environ.update(self.environment())
        sys.path[:] = self.path()
        os.chdir(self.folder or folder)
        try:
            with threadpool_limits(1):
                yield
        finally:
            os.chdir(folder)
            sys.path[:] = path
            for name, value in outer.items():
                os.environ.pop(name, None)
                if value is not None:
                    os.environ[name] = value
