"""How often the gate raises a false alarm, and how small a change it catches.

Fits 30 data seeds once, then draws many pairs of 8-seed runs from them.
"""

import math
import random
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any

from featbench.execution.executors import Local
from featbench.execution.worker import Limits
from featbench.judge.comparison import Exit, compare
from featbench.measure.case import Case
from featbench.measure.sources import Formula
from featbench.models.presets import PRESETS
from featbench.store.results import Result
from featbench.suites.gate import ROWS, SEEDS, TEST_ROWS

RECORDED_SEEDS = 30
CASES = list(product(["distance", "product_ratio_published"], ["clean", "noise"]))
NOISY = ["forest", "xgboost_subsample", "xgboost_bynode", "keras"]
DEGRADED: dict[str, dict[str, Any]] = {
    "forest": {"min_samples_leaf": 3},
    "xgboost_subsample": {"subsample": 0.26},
}

Recording = list[list[Result]]  # by seed


def record(name: str, stream: int, **settings: Any) -> Recording:
    """A preset on the usual data, with its own random stream moved."""

    def build(seed: int) -> Any:
        seed += 10_000 * stream
        if "keras" in sys.modules:
            sys.modules["keras"].utils.set_random_seed(seed)
        estimator: Any = PRESETS[name].build(seed)
        return estimator.set_params(**settings) if settings else estimator

    model = replace(PRESETS[name], build=build)
    with closing(Local(None, Limits())) as executor:
        futures = [
            [
                executor.submit(
                    Case("gate", f, Formula(f), model, ROWS, seed, condition, TEST_ROWS)
                )
                for f, condition in CASES
            ]
            for seed in range(RECORDED_SEEDS)
        ]
        return [[future.result() for future in row] for row in futures]


def alarm_rate(pair: Callable[[int], list[list[Result]]], draws: int) -> float:
    alarms = 0
    for _ in range(draws):
        drawn = [pair(seed) for seed in random.sample(range(RECORDED_SEEDS), SEEDS)]
        before, after = ([r for sides in drawn for r in sides[side]] for side in (0, 1))
        alarms += compare(before, after).exit is Exit.REGRESSION
    return alarms / draws


def either_way(
    first: Recording, second: Recording, factor: float = 1
) -> Callable[[int], Recording]:
    """The two streams are interchangeable, so each seed may take them in either order."""

    def pair(seed: int) -> Recording:
        before, after = random.sample([first[seed], second[seed]], 2)
        return [before, [result.but(nrmsd=result.score * factor) for result in after]]

    return pair


def main() -> None:
    random.seed(0)
    streams = {name: [record(name, stream) for stream in (0, 1)] for name in NOISY}
    first, second = (
        [[r for name in NOISY for r in streams[name][side][seed]] for seed in range(RECORDED_SEEDS)]
        for side in (0, 1)
    )
    print(f"false alarms, all models together: {alarm_rate(either_way(first, second), 4_000):.1%}")
    for name, (first, second) in streams.items():
        smallest = next(
            percent
            for percent in range(1, 200)
            if alarm_rate(either_way(first, second, 1 + percent / 100), 300) >= 0.9
        )
        false = alarm_rate(either_way(first, second), 4_000)
        print(f"{name}: {false:.1%} false alarms; catches +{smallest}% nine times in ten")
    for name, settings in DEGRADED.items():
        runs = list(map(list, zip(streams[name][0], record(name, 1, **settings), strict=True)))
        rise = fmean(math.log(b.score / a.score) for run in runs for a, b in zip(*run, strict=True))
        caught = alarm_rate(runs.__getitem__, 1_000)
        print(f"{name} with {settings}: error {math.expm1(rise):+.1%}, caught {caught:.1%}")


if __name__ == "__main__":
    main()
