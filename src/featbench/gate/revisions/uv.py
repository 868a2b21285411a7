"""Runs uv so that the user's settings say where packages come from, and never where they go."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from ...core.errors import Unavailable

SOURCE_VARIABLES = (
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_CONFIG_FILE",
)
# An option on the command line outranks every setting, so each command names its own output.
# Only wheels are taken, so that nothing runs before it is known to be the right package.
WHEELS_ONLY = "--only-binary=:all:"
THIS_PYTHON = f"--python={sys.executable}"


class Unusable(Unavailable):
    """A release that will not install, or a file that uv cannot read."""


class Uv:
    """uv, with the settings that hold in `folder`. It writes in `scratch`, and not in `project`."""

    def __init__(self, folder: Path, project: Path, scratch: Path) -> None:
        self.folder, self.project, self.scratch = folder, project, scratch

    def file(self, name: str, text: str) -> Path:
        """Write a new file for uv to read."""
        path = Path(mkdtemp(dir=self.scratch), name)
        path.write_text(text, "utf-8")
        return path

    def compile(self, requirements: str, *options: str, isolated: bool = False) -> str:
        """Resolve requirements for this Python, and return them with exact versions."""
        output = self.file("resolved.txt", "")
        self._pip(
            "compile",
            str(self.file("wanted.txt", requirements)),
            f"--output-file={output}",
            "--format=requirements.txt",
            *options,
            isolated=isolated,
        )
        return output.read_text("utf-8")

    def has_sources(self) -> bool:
        """Tell whether the user has told uv of any index or folder of packages."""
        options = "--emit-index-url", "--emit-find-links", "--no-header", "--offline"
        return self.compile("", *options) != self.compile("", *options, isolated=True)

    def install(self, file: Path, target: Path, *options: str, isolated: bool = False) -> None:
        """Install just what a requirements or pylock file lists, into `target`.

        With `isolated`, the user's indexes are left out, since they would outrank the file's.
        """
        self._pip(
            "install",
            f"--requirements={file}",
            f"--target={target}",
            "--no-deps",
            *options,
            isolated=isolated,
        )

    def export(self, lock: Path, *options: str) -> str:
        """Return all that a uv.lock holds, as a pylock file. Nothing is fetched or built."""
        return self._run(
            "export",
            f"--directory={lock.parent}",
            f"--project={lock.parent}",
            "--format=pylock.toml",
            "--frozen",
            "--offline",
            "--no-cache",
            "--all-packages",
            "--all-extras",
            "--all-groups",
            "--no-emit-workspace",
            THIS_PYTHON,
            *options,
            isolated=True,
        )

    def _pip(self, *arguments: str, isolated: bool = False) -> str:
        try:
            cache = f"--cache-dir={self._cache}"
            return self._run("pip", *arguments, WHEELS_ONLY, THIS_PYTHON, cache, isolated=isolated)
        except Unusable as reason:
            raise Unusable(f"will not install: {reason}") from None

    @cached_property
    def _cache(self) -> Path:
        """The user's cache, unless that is in their project or their environment."""
        theirs = (self.folder / self._run("cache", "dir").strip()).resolve()
        protected = self.project.resolve(), Path(sys.prefix).resolve()
        return self.scratch / "cache" if any(map(theirs.is_relative_to, protected)) else theirs

    def _run(self, *arguments: str, isolated: bool = False) -> str:
        from uv import find_uv_bin

        variables: Mapping[str, str] = os.environ
        if isolated:
            kept = {name: text for name, text in os.environ.items() if name not in SOURCE_VARIABLES}
            variables = kept | {"UV_NO_CONFIG": "1"}
        done = subprocess.run(
            [find_uv_bin(), *arguments, "--color=never"],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=variables,
        )
        if done.returncode:
            lines = [s for s in done.stderr.splitlines() if not s.startswith(("warning:", "Using"))]
            raise Unusable(without_addresses(" ".join(" ".join(lines).split()))[:300])
        return done.stdout


def without_addresses(text: str) -> str:
    """Hide the addresses in a message, since one may hold a password."""
    return re.sub(r"[\w+]+://\S+", "(address)", text)
