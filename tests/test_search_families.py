"""Each family finds what it is for."""

import runpy
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import featbench
from featbench import FeatureSearch
from featbench.models.general import general
from featbench.search.families import operations
from featbench.search.formulas.parsing import parse


def weekly_sales(weeks=150):
    """Each shop and product has a level that wanders, and a season of its own."""
    rng = np.random.default_rng(0)
    shape = 6, 5, weeks
    season = np.sin(2 * np.pi * (np.arange(weeks) / 52 + rng.random((6, 5, 1))))
    y = rng.normal(0, 0.3, shape).cumsum(axis=2) + 2 * season + rng.normal(0, 0.3, shape)
    shop, product, week = np.indices(shape).reshape(3, -1)
    dates = np.datetime64("2021-01-01") + 7 * week
    X = pd.DataFrame({"Date": dates, "shop": shop, "product": product, "rain": rng.random(y.size)})
    return X, y.ravel()


@pytest.mark.parametrize("model", ["boosting", "linear"])
def test_a_series_is_found_and_its_past_is_used_from_the_horizon_on(model):
    X, y = weekly_sales()
    is_old = (X.Date < "2023-06-01").to_numpy()
    search = FeatureSearch(general(model, False), time="Date", horizon="14d", random_state=0)
    search.fit(X[is_old], y[is_old])
    assert search.gain_.change < -0.3
    assert all(key in search.formulas_[0] for key in ("shop", "product", "'14d'"))
    new, new_y = X[~is_old], y[~is_old]
    wide, day = search.transform(new, new_y)[search.formulas_], pd.Timestamp("2023-09-01")
    changed = search.transform(new, np.where(new.Date >= day, 99, new_y))[search.formulas_]
    assert new.Date[(changed != wide).any(axis=1)].min() == day + pd.Timedelta(days=14)


def test_a_delayed_effect_of_another_column_and_an_odd_cycle_are_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"step": np.tile(np.arange(400), 4), "shop": np.repeat(list("abcd"), 400)})
    X = X.assign(advert=rng.normal(size=1_600), rain=rng.normal(size=1_600))
    delayed = X.groupby("shop").advert.shift(6).fillna(0) + rng.normal(0, 0.3, 1_600)
    search = FeatureSearch(general("linear", False), time="step", random_state=0)
    assert search.fit(X, delayed).formulas_ == ["lag(advert; step; 6 by shop)"]
    cycle = rng.normal(size=(4, 17))[X.index // 400, X.step % 17] + rng.normal(0, 0.3, 1_600)
    assert "lag(target; step; 17 by shop)" in search.set_params(horizon=2).fit(X, cycle).formulas_


def test_months_of_any_length_are_one_step_and_stale_history_is_pointed_out():
    rng, months = np.random.default_rng(0), pd.date_range("2010-01-01", periods=100, freq="MS")
    X = pd.DataFrame({"day": np.tile(months, 20), "shop": np.repeat(np.arange(20), 100)})
    X["price"] = rng.normal(size=2_000)
    y = X.groupby("shop").price.shift(5).fillna(0) + rng.normal(0, 0.1, 2_000)
    search = FeatureSearch(general("linear", False), time="day", random_state=0).fit(X, y)
    expected = X.groupby("shop").price.shift(5).dropna()
    np.testing.assert_array_equal(search.transform(X).iloc[expected.index, 3], expected)

    walk, is_old = rng.normal(size=(20, 100)).cumsum(axis=1).ravel(), X.day < months[80]
    search.set_params(horizon="28d").fit(X[is_old], walk[is_old])
    with warnings.catch_warnings(action="error"):
        search.transform(X[X.day == months[80]])
    with pytest.warns(UserWarning, match="history is stale"):
        search.transform(X[X.day == months[81]])


def test_no_lag_sees_its_own_row_and_dates_as_numbers_are_refused():
    X, y = weekly_sales(9)
    for age in ("0", "-1", "'0d'"):
        with pytest.raises(featbench.BadInput, match="above 0"):
            parse(f"lag(target; Date; {age} by shop)", X, operations())
    X["Date"] = X.Date.dt.strftime("%Y%m%d").astype(int)
    with pytest.raises(featbench.BadInput, match="dates as numbers"):
        FeatureSearch(Ridge(), time="Date", horizon=7).fit(X, y)


def test_a_table_whose_rows_repeat_is_told_why_means_say_little():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": rng.integers(100, size=1_000)})
    search = FeatureSearch(Ridge(), random_state=0).fit(X, rng.normal(size=100)[X.code])
    assert "Most rows equal another" in search.summary()


def test_a_family_of_many_features_leaves_room_for_another():
    rng = np.random.default_rng(0)
    shop, item, day = rng.integers(300, size=(3, 7_000))
    cost, margin = rng.uniform(0, 100, 7_000), rng.normal(size=7_000)
    X = pd.DataFrame({"shop": shop, "item": item, "day": day, "cost": cost, "price": cost + margin})
    y = rng.normal(size=300)[[shop, item, day]].sum(axis=0) + margin + rng.normal(0, 0.2, 7_000)
    formulas = (
        FeatureSearch(general("boosting", False), max_features=2, random_state=0)
        .fit(X, y)
        .formulas_
    )
    assert sorted("target" in text for text in formulas) == [False, True]


def test_with_no_horizon_no_past_target_is_used_and_nothing_that_cannot_vary():
    X, y = weekly_sales()
    y = y + np.random.default_rng(1).normal(0, 3, 150)[np.arange(len(y)) % 150]
    search = FeatureSearch(general("linear", False), time="Date", random_state=0).fit(X, y)
    shown = " ".join([*search.formulas_, *search.unproven_])
    assert not any(words in shown for words in ("lag(target", "past_mean(target", "by Date"))
    assert "A horizon" in search.summary()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"horizon": "7d"}, "needs time"),
        ({"time": "Date", "horizon": 7}, "such as 28d"),
        ({"time": "Date", "horizon": "1 month"}, "such as 28d"),
        ({"time": "Date", "horizon": "0d"}, "such as 28d"),
        ({"time": "shop", "horizon": "7d"}, "a number above 0"),
        ({"time": "date"}, "Date"),
        ({"time": "Date", "series": "shops"}, "shop"),
    ],
)
def test_settings_of_time_are_checked(options, words):
    with pytest.raises(featbench.BadInput, match=words):
        FeatureSearch(Ridge(), **options).fit(*weekly_sales(9))


def gain_on_new_rows(X, y, model="boosting"):
    """Search the first 5,000 rows, and return the formulas and the ratio of errors on the rest."""
    search = FeatureSearch(general(model, False), random_state=0).fit(X[:5_000], y[:5_000])
    before, after = (
        np.std(general(model, False).fit(t[:5_000], y[:5_000]).predict(t[5_000:]) - y[5_000:])
        for t in (X, search.transform(X))
    )
    return " ".join(search.formulas_), after / before


def test_integer_codes_and_their_combinations_are_levels():
    rng = np.random.default_rng(0)
    user, item, other = rng.integers([25, 25, 400], size=(7_000, 3)).T
    y = rng.normal(size=(25, 25))[user, item] + rng.normal(0, 0.5, 7_000)
    X = pd.DataFrame({"user": user, "item": item, "other": other, "u": rng.random(7_000)})
    formulas, ratio = gain_on_new_rows(X, y)
    assert ("user" in formulas, "item" in formulas, ratio < 0.8) == (True, True, True)


def test_numbers_and_words_inside_strings_are_found():
    rng = np.random.default_rng(0)
    weight, adjective = rng.integers(1, 900, 7_000), rng.integers(40, size=7_000)
    names = ["".join(letters) for letters in rng.choice(list("abcdefghij"), (40, 6))]
    texts = [f"a {names[a]} box of {w} g" for a, w in zip(adjective, weight, strict=True)]
    y = weight / 300 + rng.normal(size=40)[adjective] + rng.normal(0, 0.2, 7_000)
    formulas, ratio = gain_on_new_rows(pd.DataFrame({"text": texts, "u": rng.random(7_000)}), y)
    assert ("number_in(text" in formulas, "text_score" in formulas, ratio < 0.3) == (True,) * 3


def test_neighbours_on_a_map_and_a_trips_distance_are_found():
    rng = np.random.default_rng(0)
    lat, lon, to_lat, to_lon = rng.uniform(0, 0.2, (4, 7_000)) + np.array([[60], [10], [60], [10]])
    X = pd.DataFrame({"from_lat": lat, "from_lon": lon, "to_lat": to_lat, "to_lon": to_lon})
    noise = rng.normal(0, 0.1, 7_000)
    formulas, ratio = gain_on_new_rows(X, np.sin(120 * lat) * np.sin(120 * lon) + noise)
    assert (formulas.startswith("nearby_mean"), ratio < 0.8) == (True, True)
    formulas, ratio = gain_on_new_rows(X, 50 * np.hypot(to_lat - lat, (to_lon - lon) / 2) + noise)
    assert formulas.startswith("distance(0.5 * to_lon - 0.5 * from_lon; to_lat - from_lat)")
    assert (formulas.count("distance"), ratio < 0.6) == (1, True)


def test_gain_reads_what_the_search_writes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.integers(40, size=2_000), "a,b": rng.uniform(-3, 3, 2_000)})
    y = rng.normal(size=40)[X.shop] + abs(X["a,b"]) + rng.normal(0, 0.3, 2_000)
    search = FeatureSearch(Ridge(), random_state=0).fit(X, y)
    assert list(search.transform(X).columns[2:]) == search.formulas_
    gains = featbench.gain(Ridge(), X, y, search.formulas_, jobs=0)
    assert gains["Ridge", "mean(target by shop)"].verdict == "build it"
    assert "not measured" not in {gains["Ridge", text].verdict for text in search.formulas_}
    noise = featbench.gain(Ridge(), X, rng.normal(size=2_000), "mean(target by shop)", jobs=0)
    assert noise["Ridge", "mean(target by shop)"].verdict != "build it"
    with pytest.raises(featbench.BadInput, match="column"):
        featbench.gain(Ridge(), X, y, "target - mean(target by shop)")


def test_the_command_looks_back_and_writes_its_tables_beside_the_export(project):
    X, y = weekly_sales()
    X.assign(y=y).to_csv(project.path / "sales.csv", index=False)
    options = "--time=Date", "--horizon=2w", "--series=shop", "--series=product", "--model=linear"
    outputs = "-o", "wide.csv", "--python=features.py"
    shown = project.featbench("suggest", "sales.csv", "--target=y", *options, *outputs)
    assert "earlier with the same shop and product" in " ".join(shown.split())
    assert (project.path / "features.learnt.npz").exists()
    assert max(map(len, project.text("features.py").splitlines())) < 1_000
    read, wide = (pd.read_csv(project.path / name) for name in ("sales.csv", "wide.csv"))
    again = runpy.run_path(project.path / "features.py")["add_features"](read)
    np.testing.assert_allclose(again.iloc[:, 5:], wide.iloc[:, 5:], atol=1e-9)
