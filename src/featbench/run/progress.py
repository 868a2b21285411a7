"""Showing that long work is under way: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Callable
from typing import Any

QUIET_SECONDS = 15


class Progress:
    """Shows nothing, unless it is given somewhere to write."""

    def __init__(self, write: Callable[[str], None] | None = None, bar: bool = False) -> None:
        self._write, self._wants_bar = write, bar
        self._bar: Any = None
        self._started = self._last = time.monotonic()

    @classmethod
    def on_stderr(cls) -> "Progress":
        return cls(lambda line: print(line, file=sys.stderr, flush=True), sys.stderr.isatty())

    def update(self, done: float, total: float, doing: str) -> None:
        """`done` and `total` are amounts of work, in any unit."""
        now = time.monotonic()
        if self._wants_bar and self._bar is None:
            from tqdm import tqdm

            shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
            self._bar = tqdm(
                total=1,
                initial=done / total,
                bar_format=shape,
                leave=False,
                smoothing=0,
                miniters=0,
            )
        if self._bar is not None:
            self._bar.set_description_str(doing, refresh=False)
            self._bar.update(done / total - self._bar.n)
        elif self._write and now - self._last > QUIET_SECONDS:
            elapsed = now - self._started
            left = f", about {elapsed * (total - done) / done:.0f} s left" if done else ""
            self.say(f"[{doing} after {elapsed:.0f} s{left}]")

    def say(self, line: str) -> None:
        self._last = time.monotonic()
        if self._bar is not None:
            self._bar.write(line, file=sys.stderr)
        elif self._write:
            self._write(line)

    def quiet(self) -> None:
        """Something else has just shown that the run is alive."""
        self._last = time.monotonic()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar, self._started = None, time.monotonic()
