"""Replaying the gate over a package's releases, each installed aside."""

import argparse
import importlib.metadata
import os
import re
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from uv import find_uv_bin

from ..errors import BadInput
from ..judge.comparison import Exit, compare
from ..judge.verdicts import same_predictions
from ..models.presets import PRESETS
from ..options import SETTINGS
from ..report import history
from ..report.document import as_markdown, as_text
from ..store import files, results, settings
from ..store.results import Result, by_case, package_versions

NAME = re.compile(r"[A-Za-z0-9][\w.+!-]*")


class Unusable(Exception):
    """A release that will not install or run."""


def scan(arguments: argparse.Namespace) -> int:
    package, releases = _canonical(arguments.package), arguments.releases
    if bad := [word for word in (package, *releases) if not NAME.fullmatch(word)]:
        raise BadInput(f"{bad[0]!r} is not a package name or a release")
    if len(releases) < 2:
        raise BadInput("give at least two releases")
    own, options = _own_options(arguments.forwarded)
    files.require_writable([own.featbench_markdown])
    results.require_not_results(own.featbench_markdown)
    options += _selection(package, own)

    runs: list[tuple[str, list[Result]]] = []
    unusable = {}
    for release in releases:
        print(f"{package} {release}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory(prefix="featbench-") as name:
            try:
                _install(package, release, Path(name))
                found = _measure(Path(name), runs[-1][1] if runs else [], options)
                _require_imported(package, release, found)
                runs.append((release, found))
            except Unusable as reason:
                unusable[release] = str(reason)
    steps = [(f"{a} → {b}", compare(old, new)) for (a, old), (b, new) in pairwise(runs)]
    blocks = history.summary(package, steps, unusable)
    print("\n" + as_text(blocks))
    if own.featbench_markdown:
        files.write_text(own.featbench_markdown, as_markdown(blocks))
    exits = {comparison.exit for _, comparison in steps}
    if Exit.REGRESSION in exits:
        return Exit.REGRESSION
    return Exit.OK if exits == {Exit.OK} and not unusable else Exit.NOT_MEASURED


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower().replace("sklearn", "scikit-learn")


def _own_options(forwarded: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser("featbench scan", allow_abbrev=False)
    for name in ("markdown", "json", "scheduler", "model", "add-model"):
        parser.add_argument(f"--featbench-{name}", **SETTINGS[name])
    own, rest = parser.parse_known_args(forwarded)
    if own.featbench_json or own.featbench_scheduler:
        raise BadInput("scan runs each release on this machine, and writes only --markdown")
    return own, rest + [f"--featbench-add-model={entry}" for entry in own.featbench_add_model or ()]


def _selection(package: str, own: argparse.Namespace) -> list[str]:
    """By default, the presets from this package, if it has any, and the user's own models."""
    presets = [
        name
        for name, model in PRESETS.items()
        if model.framework and package in model.framework.distributions
    ]
    added = settings.nearest(Path.cwd())[1].models | settings.parse_entries(
        own.featbench_add_model or ()
    )
    models = own.featbench_model or ([*presets, *added] if presets else [])
    return [f"--featbench-model={','.join(models)}"] if models else []


def _install(package: str, release: str, folder: Path) -> None:
    held = {_canonical(d.name): d.version for d in reversed([*importlib.metadata.distributions()])}
    pins = "".join(f"{name}=={version}\n" for name, version in held.items() if name != package)
    (folder / "held.txt").write_text(pins, encoding="utf-8")
    command = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable]
    command += ["--target", str(folder / "site"), "--constraint", str(folder / "held.txt")]
    command += ["--only-binary", package, f"{package}=={release}"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise Unusable(f"will not install: {' '.join(done.stderr.split())[:400]}")


def _measure(folder: Path, previous: list[Result], options: list[str]) -> list[Result]:
    """Checking against the previous release spares the other seeds of whatever is identical."""
    before, after = folder / "before.json", folder / "after.json"
    if previous:
        results.write(before, previous)
    path = os.pathsep.join(filter(None, [str(folder / "site"), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "featbench", "check" if previous else "record", str(before)]
    with subprocess.Popen(
        [*command, *options, f"--json={after}", "--no-summary"],
        env=os.environ | {"PYTHONPATH": path},
        stdout=sys.stderr,
    ) as run:
        try:
            status = run.wait()
        finally:
            run.terminate()
    if status == Exit.BAD_USAGE:
        raise BadInput("the scan stopped at the error above")
    if not after.exists() or not (stored := results.read(after)).complete:
        raise Unusable(f"could not be measured: featbench exited with {status}")
    if not any(result.measured for result in stored.cases):
        raise Unusable(f"does not run beside the installed packages: {stored.cases[0].message}")
    earlier, found = by_case(previous), []
    for key, (first, *others) in by_case(stored.cases).items():
        if not others and key in earlier and same_predictions(earlier[key][0], first):
            setup = {"versions": first.versions, "parameters": first.parameters}
            others = [result.but(**setup) for result in earlier[key][1:]]
        found += [first, *others]
    return found


def _require_imported(package: str, release: str, found: list[Result]) -> None:
    imported = package_versions(found).get(package.removesuffix("-cpu"), release)
    if _plain_version(imported) != _plain_version(release):
        raise Unusable(f"was installed, but the workers imported {imported}")


def _plain_version(version: str) -> str:
    return re.sub(r"(\.0)*(\.post\d+)?(\+.*)?$", "", version, count=1)
