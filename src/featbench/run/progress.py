"""Showing that long work is under way: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from tqdm import tqdm

QUIET_SECONDS = 15  # without a bar, a line is written after this long a silence
BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"


class Progress:
    """Reports progress as a bar, or as lines passed to `write`. By default it shows nothing."""

    def __init__(self, write: Callable[[str], None] | None = None, bar: bool = False) -> None:
        self._write, self._wants_bar = write, bar
        self._bar: tqdm | None = None
        self._started = self._last_output = time.monotonic()

    @classmethod
    def on_stderr(cls) -> Self:
        """Report on standard error, with a bar if that is a terminal."""
        return cls(lambda line: print(line, file=sys.stderr, flush=True), sys.stderr.isatty())

    def update(self, done: float, total: float, doing: str) -> None:
        """Show that `done` of `total` is finished, in any unit, and what we are `doing` now."""
        now = time.monotonic()
        if self._wants_bar and self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                total=1,
                initial=done / total,
                bar_format=BAR_FORMAT,
                leave=False,
                smoothing=0,
                miniters=0,
            )
        if self._bar is not None:
            self._bar.set_description_str(doing, refresh=False)
            self._bar.update(done / total - self._bar.n)
        elif self._write and now - self._last_output > QUIET_SECONDS:
            elapsed = now - self._started
            left = f", about {elapsed * (total - done) / done:.0f} s left" if done else ""
            self.say(f"[{doing} after {elapsed:.0f} s{left}]")

    def say(self, line: str) -> None:
        """Write a line at once, above the bar if there is one."""
        self._last_output = time.monotonic()
        if self._bar is not None:
            self._bar.write(line, file=sys.stderr)
        elif self._write:
            self._write(line)

    def postpone(self) -> None:
        """Put off the next line, because other output has just shown that the run is alive."""
        self._last_output = time.monotonic()

    def close(self) -> None:
        """Remove the bar, and restart the clock for any later work."""
        if self._bar is not None:
            self._bar.close()
        self._bar, self._started = None, time.monotonic()
