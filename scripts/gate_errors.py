"""How often the gate raises a false alarm, and how surely it catches a change.

It fits four noisy presets on many seeds and random streams once, then replays whole checks, with
their further fits, on draws from those.
"""

import argparse
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean, variance

from featbench.comparison.decide import Verdict
from featbench.core.case import Case
from featbench.core.errors import Exit
from featbench.core.result import Key, Result, by_case
from featbench.core.scope import Scope
from featbench.data.conditions import CONDITIONS
from featbench.data.formulas import Formula
from featbench.gate.catalogue import ROWS, TEST_ROWS
from featbench.gate.fitting import Fitting
from featbench.gate.judging import Comparison
from featbench.gate.plan import SEEDS, Plan
from featbench.models.presets import PRESETS
from featbench.run.runner import Runner, Workers
from featbench.store import results

FITTED_SEEDS, STREAMS = 20, 6  # one stream for the baseline, one for the check, four for more
CASES = list(product(["distance", "product_ratio_published"], ["clean", "noise"]))
NOISY = ["forest", "xgboost_subsample", "xgboost_bynode", "keras"]
BASELINE = -1  # as a stream

Scores = Callable[[Key, int, int], float]  # from a seed and a stream


class Replay(Runner):
    """Answers each case with a score that is already known."""

    def __init__(self, scores: Scores) -> None:
        super().__init__(Workers())
        self.scores = scores

    def result(self, case: Case, stream: int) -> Result:
        score = self.scores(case.key, case.seed, stream)
        return case.result("measured", nrmsd=score, predictions=str(score))

    def run(
        self,
        cases: Iterable[Case],
        then: Callable[[Result], Iterable[Case]] = lambda result: (),
        fits_each: int = 1,
    ) -> Iterator[Result]:
        waiting = list(cases)
        while waiting:
            self.results.append(result := self.result(case := waiting.pop(), case.stream))
            waiting += then(result)
            yield result


def replayed(keys: Iterable[Key], scores: Scores) -> Comparison:
    """A whole check of these cases."""
    runner, source = Replay(scores), Formula("distance")
    models = {key.model: replace(PRESETS["forest"], name=key.model) for key in keys}
    cases = {
        key: Case(
            "gate", key.feature, source, models[key.model], ROWS, 0, CONDITIONS[key.condition]
        )
        for key in keys
    }
    stored = {
        key: [runner.result(replace(case, seed=seed), BASELINE) for seed in range(SEEDS)]
        for key, case in cases.items()
    }
    return Fitting(Plan(Scope(), cases, stored), runner).until_decided()


def fitted(path: Path, first_seed: int) -> dict[Key, list[list[float]]]:
    """By case, seed and stream."""
    if not path.exists():
        cases = [
            Case(
                "gate", f, Formula(f), PRESETS[name], ROWS, seed, CONDITIONS[c], TEST_ROWS, stream=n
            )
            for name, (f, c), n in product(NOISY, CASES, range(1, STREAMS + 1))
            for seed in range(first_seed, first_seed + FITTED_SEEDS)
        ]
        with Runner(Workers(require=True)) as runner:
            results.write(path, results.Run(list(runner.run(cases))))
    found = by_case(results.read(path).cases)
    return {
        key: [[r.score for r in rows[seed::FITTED_SEEDS]] for seed in range(FITTED_SEEDS)]
        for key, rows in found.items()
    }


def drawn(
    fits: dict[Key, list[list[float]]], origins: dict[Key, Key], harms: dict[Key, float]
) -> Comparison:
    """Streams are interchangeable, so each of a model's seeds may take them in any order."""
    seeds: dict[str, list[int]] = defaultdict(lambda: random.sample(range(FITTED_SEEDS), SEEDS))
    orders: dict[tuple[str, int], list[int]] = defaultdict(
        lambda: random.sample(range(STREAMS), STREAMS)
    )

    def score(key: Key, seed: int, stream: int) -> float:
        found = fits[origins[key]][seeds[key.model][seed]][orders[key.model, seed][stream]]
        return found if stream == BASELINE else found * harms.get(key, 1)

    return replayed(origins, score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fits", type=Path, help="the fits' results; reused if the file exists")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random.seed(arguments.seed)
    fits = fitted(arguments.fits, arguments.seed)
    real = {key: key for key in fits}
    crowd = {key._replace(model=f"{key.model}{copy}"): key for key in fits for copy in range(25)}

    def rate(origins: dict[Key, Key], harm: float, draws: int) -> float:
        runs = (drawn(fits, origins, dict.fromkeys(origins, harm)).exit for _ in range(draws))
        return fmean(code is not Exit.OK if harm == 1 else code is Exit.REGRESSION for code in runs)

    print(f"false alarms: {rate(real, 1, 1_000):.1%} of 16 cases, {rate(crowd, 1, 300):.1%} of 400")
    noise = {
        key: math.sqrt(fmean(variance(map(math.log, seed)) for seed in fits[key])) for key in fits
    }
    for name in NOISY:
        own = {key: key for key in fits if key.model == name}
        least = next(p for p in range(2, 200) if rate(own, 1 + p / 100, 100) >= 0.9)
        print(
            f"{name}: noise up to {max(map(noise.__getitem__, own)):.1%}, "
            f"{rate(own, 1, 1_000):.1%} false alarms, catches +{least}% nine times in ten"
        )
    quiet = [key for key in fits if noise[key] < 0.1]
    for label, others, draws in (("alone", {}, 1_000), ("beside 400", crowd, 300)):
        caught = 0
        for key in random.choices(quiet, k=draws):
            changes = drawn(fits, others | {key: key}, {key: 1.5}).having(Verdict.WORSE)
            caught += key in [change.key for change in changes]
        print(f"one of {len(quiet)} cases 1.5× worse, {label}: caught {caught} of {draws:,} times")


if __name__ == "__main__":
    main()
