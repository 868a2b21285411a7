"""Say what changed in the paper's grid from each of tox's stacks to the next.

    python scripts/stack_changes.py .tox oldest middle newest

Each stack has run the grid on one seed, which cannot tell a worse model from an unlucky fit. So
each cell that moved is fitted on more seeds, on both stacks, until its change is sure or its
interval rules out an error 1.5 times as large.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from featbench.comparison.decide import Verdict
from featbench.core.result import Key, Result, by_case
from featbench.gate import limits, summary
from featbench.gate.changes import Change
from featbench.gate.judging import Comparison, judge, worst_first
from featbench.paper.grid import paper_cases
from featbench.report.document import Block, Text, as_html, as_text
from featbench.run.runner import Runner, Workers, in_order
from featbench.store import files, results

ROUNDS = (4, 8, 16, 32, 64)  # the seeds that a cell has after each round, while it stays open

Fit = tuple[str, int]  # a cell's id, and a seed


@dataclass
class StackRun:
    """One stack's results so far, and the way to get more."""

    fits: list[Result]
    measure: Callable[[list[Fit]], list[Result]]

    def on_seeds(self, seeds: Mapping[Key, range]) -> list[Result]:
        """Return each cell's results on these seeds, and fit those that are still missing."""
        done = {(fit.key, fit.seed) for fit in self.fits}
        missing = [(key.id, s) for key in seeds for s in seeds[key] if (key, s) not in done]
        if missing:
            self.fits += self.measure(missing)
        return [fit for fit in self.fits if fit.seed in seeds.get(fit.key, ())]


def settled(before: StackRun, after: StackRun) -> Comparison:
    """Compare two stacks, with further seeds for the cells that are still open."""
    first_seed = min(fit.seed for fit in before.fits)
    seeds = dict.fromkeys(by_case(before.fits), range(first_seed, first_seed + 1))
    comparison = judge(before.on_seeds(seeds), after.on_seeds(seeds))
    for count in ROUNDS:
        for change in filter(_is_open, comparison.changes):
            seeds[change.key] = range(first_seed, first_seed + count)
        comparison = judge(before.on_seeds(seeds), after.on_seeds(seeds))
    for change in comparison.having(Verdict.NOISE):
        if change.high > limits.LARGE_ON_FORMULAS:
            change.conclude(Verdict.INCONCLUSIVE, f"{ROUNDS[-1]} seeds were not enough")
    comparison.changes.sort(key=worst_first)
    return comparison


def _is_open(change: Change) -> bool:
    """Tell whether a cell has moved, and has no interval yet or one that leaves room for harm."""
    if not change.new_fits:
        return change.moved and change.change != 0
    return change.needs_more_fits


def measure_on(environment: Path, fits: list[Fit]) -> list[Result]:
    """Run this script with a stack's own Python, which may be another version than this one."""
    print(f"{environment.name}: {len(fits)} more fits", flush=True)
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "fits.json")
        command = [str(python), __file__, "--measure", str(output)]
        subprocess.run(command, input=json.dumps(fits), text=True, check=True)
        return results.read(output).cases


def measure_here(fits: Sequence[Fit], output: Path) -> None:
    cases = {case.key.id: case for case in paper_cases()}
    with Runner(Workers(require=True)) as runner:
        found = list(runner.run(in_order(replace(cases[cell], seed=s) for cell, s in fits)))
    results.write(output, results.Run(found))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("folder", type=Path, help="holds each stack, and its results as NAME.json")
    parser.add_argument("stacks", nargs="*")
    arguments = parser.parse_args()
    if arguments.measure:
        measure_here(json.load(sys.stdin), arguments.folder)
        return 0

    runs = {}
    for name in arguments.stacks:
        run = results.read(arguments.folder / f"{name}.json")
        if not run.complete:
            parser.error(f"the grid did not finish on {name}; run tox -e {name}")
        runs[name] = StackRun(run.cases, partial(measure_on, arguments.folder / name))
    exits, page = [], []
    for old, new in pairwise(runs):
        comparison = settled(runs[old], runs[new])
        heading, *rest = summary.summary(comparison)
        blocks: list[Block] = [heading, Text(f"From {old} to {new}."), *rest]
        print(as_text(blocks), end="\n\n", flush=True)
        page += blocks
        exits.append(comparison.exit)
    for name, stack in runs.items():  # for `featbench compare` and `featbench report`
        results.write(arguments.folder / f"{name}.seeds.json", results.Run(stack.fits))
    files.write_text(path := arguments.folder / "changes.html", as_html(page))
    print(f"Every cell is on the page {path}.")
    return min(filter(None, exits), default=0)


if __name__ == "__main__":
    sys.exit(main())
