"""Distances, and what the nearest training rows say: on a map, or among the table's numbers."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ...core.types import Array, Floats, Integers
from ..family import Family
from ..formulas.bounds import robust_bounds
from ..formulas.functions import DISTANCE
from ..formulas.operation import Operation, Tables
from ..formulas.readers import NUMBER
from ..formulas.rounding import round_significant
from ..formulas.terms import Term, call, weighted_sum
from ..pool import FormulaPool
from ..sample import Sample
from ..tokens import in_batches, rows_to_learn_from

LATITUDE = "latitude|lat|northing|(?<![a-z])y$"
LONGITUDE = "longitude|long|lon|lng|easting|(?<![a-z])x$"
ON_A_MAP, AMONG_NUMBERS = (8.0, 40.0), (3.0, 12.0)  # how many neighbours are asked
MAX_DIMENSIONS = 8  # among more numbers, all rows are about equally far apart
MIN_SCORE, MIN_SHARE_OF_BEST = 2.5, 0.02  # a column that says less would only blur the distances
MAX_POINTS = 2  # on a map, such as where a trip starts and where it ends
MIN_VARIANCE = 1e-3  # of a direction, so that whitening does not blow up mere rounding
JITTER = 1e-4  # breaks ties, so that every way of searching finds the same neighbours


def learn_points(rows: Array, values: Floats, n_neighbours: float, *columns: Floats) -> Tables:
    """Keep the training rows as points, turned and scaled so that no direction dominates."""
    used = rows_to_learn_from(values)
    table = np.array([column[used] for column in columns])
    low, high, median = robust_bounds(table[:, np.random.RandomState(0).permutation(len(used))])
    learnt = {"limits": np.hstack([low, high, median]).T, "whitening": np.eye(len(columns))}
    centred = as_points(learnt, table)
    scales = centred.std(axis=0) + (centred.std(axis=0) == 0)
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(centred / scales, rowvar=False)))
    learnt["whitening"] = directions / scales[:, None] / np.sqrt(variances + MIN_VARIANCE)
    points = as_points(learnt, table) + np.random.RandomState(0).normal(0, JITTER, centred.shape)
    return learnt | {
        "points": points.astype("f4"),
        "values": values[used],
        "folds": rows["fold"][used],
    }


def as_points(learnt: Tables, columns: Sequence[Floats] | Floats) -> Floats:
    """Whiten the rows, a column at a time, so that one alone gets the same bits as in a batch."""
    points = 0.0
    for column, (low, high, median), weights in zip(
        columns, learnt["limits"].T, learnt["whitening"], strict=True
    ):
        points = points + np.nan_to_num(np.clip(column, low, high) - median)[:, None] * weights
    return np.asarray(points)


def nearest(points: Floats, queries: Floats, count: int) -> Integers:
    """Return the positions of the points that are nearest to each query."""
    from scipy.spatial import KDTree

    tree = KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)
    return np.asarray(tree.query(queries, count)[1]).reshape(len(queries), count)


def nearest_by_brute_force(points: Floats, queries: Floats, count: int) -> Integers:
    """Return the positions of the points that are nearest to each query."""
    squares = (points**2).sum(axis=1)
    return np.concatenate(
        [
            np.argpartition(squares - 2 * batch @ points.T, count - 1)[:, :count].copy()
            for batch in np.array_split(queries, len(queries) // 200 + 1)
        ]
    )


def nearby_mean(learnt: Tables, rows: Array, n_neighbours: float, *columns: Floats) -> Floats:
    """Average the nearest training rows outside each row's own fold. Nearer ones count more."""
    queries, means = as_points(learnt, columns), np.full(len(rows), np.nan)
    for fold in np.unique(rows["fold"]):
        asking, others = np.flatnonzero(rows["fold"] == fold), learnt["folds"] != fold
        points, values = learnt["points"][others].astype(float), learnt["values"][others]
        count = min(int(n_neighbours), len(points))
        for batch in in_batches(len(asking)) if count else ():
            these = queries[asking[batch]]
            found = np.sort(nearest(points, these, count))
            squares = ((points[found] - these[:, None]) ** 2).sum(axis=2)
            weights = 1 / (squares + squares.max(axis=1, keepdims=True) / count + 1e-300)
            means[asking[batch]] = (weights * values[found]).sum(axis=1) / weights.sum(axis=1)
    return means


NEARBY_MEAN = Operation(
    "nearby_mean",
    nearby_mean,
    "the mean of {0} in the {1} other rows that are nearest in {after_two}",
    learn_points,
    summarises=True,
    holds_rows=True,
    stand_ins=((nearest, nearest_by_brute_force),),
)


def propose(pool: FormulaPool) -> Iterator[Term]:
    """Yield what neighbours say at each point on a map and among the numbers, and distances."""
    points = _map_points(pool.sample)[:MAX_POINTS]
    for start, end in combinations(points, 2):
        yield from _distances(pool.sample, start, end)
    spaces: dict[tuple[Term, ...], tuple[float, ...]] = dict.fromkeys(points, ON_A_MAP)
    scores = {term: pool.scores[term].max() for term in pool.columns if term.op == NUMBER}
    least = max(MIN_SCORE, MIN_SHARE_OF_BEST * max(scores.values(), default=0))
    numbers = [term for term in scores if scores[term] > least and pool.sample.n_levels(term) > 2]
    if len(numbers) > 1:
        spaces.setdefault(tuple(numbers[:MAX_DIMENSIONS]), AMONG_NUMBERS)
    for columns, counts in spaces.items():
        for target in pool.summarised if len(columns) == 2 else pool.summarised[:1]:
            yield from (call(NEARBY_MEAN, target, count, *columns) for count in counts)


def _map_points(sample: Sample) -> list[tuple[Term, Term]]:
    """Pair the columns whose names differ only as latitude does from longitude, or y from x."""
    numbers = {term.args[0].lower(): term for term in sample.numeric if term.op == NUMBER}
    north, east = (
        {re.sub(axis, "?", name): term for name, term in numbers.items() if re.search(axis, name)}
        for axis in (LATITUDE, LONGITUDE)
    )
    return [(north[name], east[name]) for name in north if name in east]


def _distances(sample: Sample, start: Sequence[Term], end: Sequence[Term]) -> Iterator[Term]:
    """Yield the straight distance between two points, and its parts along and across the map."""
    latitude = float(np.median(sample.clipped(start[0])))
    is_in_degrees = abs(latitude) < 90 and "lat" in start[0].args[0].lower()
    narrowing = round_significant(np.cos(np.radians(latitude)), 2) if is_in_degrees else 1
    north = weighted_sum((end[0], 1), (start[0], -1))
    east = weighted_sum((end[1], narrowing), (start[1], -narrowing))
    yield from (call(DISTANCE, east, north), north, weighted_sum((end[1], 1), (start[1], -1)))
    yield from (weighted_sum((north, 1), (east, sign)) for sign in (1, -1))


FAMILY = Family(propose, operations=(NEARBY_MEAN,), for_trees="whole")
