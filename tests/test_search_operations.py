"""Each operation shows no row its own target, is read as it is written, and can be exported."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from featbench.search.families import operations
from featbench.search.families.levels import MEAN
from featbench.search.formulas.columns import column_terms
from featbench.search.formulas.evaluation import Evaluator, Learner
from featbench.search.formulas.export import Export
from featbench.search.formulas.identities import BY
from featbench.search.formulas.notation import formula
from featbench.search.formulas.parsing import parse
from featbench.search.formulas.readers import TARGET
from featbench.search.formulas.terms import call
from featbench.search.formulas.words import in_words

FROM_OTHER_ROWS = [
    "mean(target by shop)",
    "mean(target - 2 * size by shop and kind)",
    "mean((target == '3') by word(name; 1))",
    "count(by pattern(name) and zip)",
    "level_score(target; shop; kind; zip)",
    "text_score(target; name; kind)",
    "nearby_mean(target; 5; lat; lon)",
]
FROM_THE_PAST = [
    "lag(target; day; '7d' by shop)",
    "or_else(lag(target; day; '14d' by shop); past_mean(target; day; '7d'; '21d'))",
    "size - lag(size; day; '1d' by shop and kind)",
]
FROM_ONE_ROW = [
    "number_in(name; -1) / length(name)",
    "weekday(date_in(name; 'dmy'))",
    "std(lat; lon; size) * count_positive(lat; lon)",
    "sine(day_of_year(day); 365) + cosine(size; 7)",
    "(kind == 'it\\'s \\x3cb\\x3e\\x2c ok') * `a b`",
]
EVERY_FORMULA = [*FROM_OTHER_ROWS, *FROM_THE_PAST, *FROM_ONE_ROW]


def table(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    words = rng.choice(["red", "green", "Blue"], rows)
    X = pd.DataFrame(
        {
            "day": np.datetime64("2024-01-01") + rng.integers(60, size=rows),
            "shop": rng.integers(20, size=rows),
            "kind": rng.choice(["NA", "None", "it's <b>, ok"], rows),
            "zip": rng.choice(["01234", "00077", "90210"], rows),
            "name": [f"{w} on {n % 28 + 1}/3/2021, {n} kg" for n, w in enumerate(words)],
            "lat": rng.integers(9, size=rows) / 3,
            "lon": rng.integers(9, size=rows) / 7,
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "a b": rng.random(rows),
        }
    )
    return X, rng.integers(5, size=rows).astype(float)


def learnt_from(X, y, formulas):
    terms = {text: parse(text, X, operations()) for text in formulas}
    return terms, Learner(X, y, np.arange(len(y))).learnt_for(terms.values())


def values(terms, learnt, X, y=None):
    return np.array(list(map(Evaluator(X, y, learnt), terms.values())))


def test_these_formulas_cover_every_familys_operations():
    X = table()[0]
    used = {part.op for text in EVERY_FORMULA for part in parse(text, X, operations()).walk()}
    assert set(operations()) <= used


@pytest.mark.parametrize("text", EVERY_FORMULA)
def test_a_formula_is_written_as_it_is_read_and_has_plain_words(text):
    term = parse(text, table()[0], operations())
    assert formula(term) == text
    assert not set(text) & set('[]{}<>":,')  # which XGBoost or LightGBM would refuse in a name
    assert not set(in_words(term)) & set("{};_")


def test_no_row_nor_its_copy_meets_its_own_target():
    X, y = table()
    X, y = pd.concat([X, X[:1]], ignore_index=True), np.r_[y, y[0]]
    formulas = [*FROM_OTHER_ROWS, *FROM_THE_PAST]
    before = values(*learnt_from(X, y, formulas), X, y)
    for rows in ([0, 600], [299], [599]):
        changed = y.copy()
        changed[rows] = 3 if y[rows[0]] != 3 else 1_000
        after = values(*learnt_from(X, changed, formulas), X, changed)
        np.testing.assert_array_equal(after[:, rows], before[:, rows])
        assert (after[0] != before[0]).any()  # other rows do see it


def test_history_is_what_pandas_gives_and_sees_nothing_younger_than_its_age():
    days = pd.date_range("2024-01-01", periods=50)
    X = pd.DataFrame({"day": np.tile(days, 3), "shop": np.repeat(list("abc"), 50)})
    y = pd.Series(np.random.default_rng(0).normal(size=150))
    is_old = (X.day < days[30]).to_numpy()
    formulas = ["lag(target; day; '3d' by shop)", "past_mean(target; day; '3d'; '8d' by shop)"]
    terms, learnt = learnt_from(X[is_old], y[is_old].to_numpy(), formulas)
    lags = y.groupby(X.shop).shift(3)
    means = lags.groupby(X.shop).transform(lambda lag: lag.rolling(5, min_periods=1).mean())
    for rows in (X.index, X.index[~is_old], X.index[~is_old][::-1]):
        expected = [lags[rows], means[rows]]
        np.testing.assert_allclose(values(terms, learnt, X.loc[rows], y[rows]), expected)
    # With no targets given, the last known one is all there is.
    assert list(values(terms, learnt, X[49:50])[0]) == [y[29]]


def test_the_export_and_polars_give_the_same_values_even_from_a_file_read_as_numbers():
    (X, y), (new, new_y) = table(), table(80, seed=1)
    terms, learnt = learnt_from(X, y, EVERY_FORMULA)
    export = Export(terms, learnt)
    assert "HOLDS TRAINING ROWS" in export.source()
    assert not {"scipy", "sklearn", "featbench"} & set(
        export.source().replace(".", " ").split()[9:]
    )
    exec(export.source(), module := {})
    for rows, target in ((X, y), (new, new_y)):
        expected = values(terms, learnt, rows, target)
        from_file = pd.read_csv(io.StringIO(rows.to_csv(index=False)))
        assert from_file.zip.dtype.kind == "i"
        in_polars = pl.DataFrame({name: rows[name].tolist() for name in rows})
        np.testing.assert_array_equal(values(terms, learnt, in_polars, target), expected)
        for given in (rows, from_file):
            wide = module["add_features"](given, target)
            np.testing.assert_allclose(wide[EVERY_FORMULA].to_numpy().T, expected, atol=1e-9)


def test_an_export_says_what_it_holds():
    X, y = table()
    for formulas, words in ((FROM_ONE_ROW, "no training rows"), (FROM_OTHER_ROWS[:1], "a digest")):
        assert words in Export(*learnt_from(X, y, formulas)).source()[:400]


def test_a_new_row_is_the_same_alone_as_in_a_batch():
    terms, learnt = learnt_from(*table(), [*FROM_OTHER_ROWS, *FROM_ONE_ROW])
    terms, learnt = pickle.loads(pickle.dumps((terms, learnt)))
    new = table(9, seed=1)[0]
    alone = np.hstack([values(terms, learnt, new[row : row + 1]) for row in range(9)])
    np.testing.assert_array_equal(alone, values(terms, learnt, new))


@pytest.mark.parametrize(
    ("text", "cell", "expected"),
    [
        ("number_in(t; 1)", "costs $1,250.50 or -3", 1250.5),
        ("number_in(t; -1)", "costs $1,250.50 or -3", -3),
        ("number_in(t; 1) + number_in(t; 2) + number_in(t; 3)", "-$3.50, .5 in, −4 °C", -7),
        ("number_in(t; 2)", "B-52 and A-10", 10),
        ("date_in(t; 'mdy')", "hired 01/02/1970", 1),
        ("date_in(t; 'mdy')", "Jan 3rd, 1970 6:00 PM", 2.75),
        ("date_in(t; 'dmy')", "on 1 February 70", 31),
        ("date_in(t; 'dmy')", "31/02/1970", np.nan),
        ("day_of_year(t)", "2024-01-01", 0),
        ("day_of_year(t)", "2025-01-01", 0),
        ("day_of_month(t)", "2024-02-29", 29),
        ("(t > 7) + 2 * (t <= 7) + 4 * (t != 7) + t % 4 + t // 2 + log1p(t - 7)", 7, 8),
    ],
)
def test_values_of_single_cells(text, cell, expected):
    X = pd.DataFrame({"t": [cell]})
    np.testing.assert_equal(Evaluator(X)(parse(text, X, operations()))[0], expected)


@pytest.mark.parametrize("name", ["µg", "by", "target", "a`b", "it's; ok", "class"])
def test_odd_names_are_read_back(name):
    X = pd.DataFrame({name: [1.0]})
    term = call(MEAN, call(TARGET), call(BY, *column_terms(X).values()))
    assert parse(formula(term), X, operations()) == term
