"""Keeps a worker from writing through the links that stand in for the user's large files."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path


def copy_on_write(links: Iterable[Path]) -> None:
    """From now on, replace each of these links with a copy before Python opens it for writing.

    Python cannot remove an audit hook, so call this only in a worker process.
    """
    originals = {os.path.realpath(link): link for link in links}

    def copy_if_written(event: str, arguments: tuple[object, ...]) -> None:
        if event != "open":
            return
        file, _, flags = arguments
        is_written = isinstance(flags, int) and flags & (os.O_WRONLY | os.O_RDWR)
        if is_written and isinstance(file, str | bytes | os.PathLike):
            original = os.path.realpath(os.fsdecode(file))
            if link := originals.pop(original, None):
                # Other workers use the link too, so the copy takes its place only when whole.
                os.replace(shutil.copy(original, f"{link}.{os.getpid()}"), link)

    if originals:
        sys.addaudithook(copy_if_written)
