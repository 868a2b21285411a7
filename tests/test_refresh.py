"""A table that grows or changes gets a verdict on its code, and then one on its data."""

import re

import numpy as np
import pandas as pd
import pytest

import featbench
from featbench.core.table_record import TARGET
from featbench.gate.refresh.drift import drifts
from featbench.gate.refresh.stretches import stretches_of

MODELS = """
    import pandas as pd
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    def behind_columns(model, unknown="ignore"):
        numbers = make_column_selector("^(?!id|day)", dtype_include="number")
        levels = OneHotEncoder(handle_unknown=unknown, sparse_output=False)
        columns = make_column_transformer((SimpleImputer(), numbers), (levels, ["shop"]))
        return make_pipeline(columns, model)

    def line():
        return behind_columns(Ridge(float(os.environ.get("KNOB", 1))))

    def strict():
        return behind_columns(Ridge(), unknown="error")

    def trees():
        return behind_columns(HistGradientBoostingRegressor(max_iter=30))

    def classes():
        return behind_columns(LogisticRegression(C=1 / float(os.environ.get("KNOB", 1))))

    def lagged():
        table = pd.read_csv("sales.csv")
        table["earlier"] = table.groupby("shop")["y"].shift(int(os.environ.get("LAG", 1)))
        return table.dropna()
"""
OLD, WEEK = 4_000, 400


def sales(rows=OLD + WEEK):
    """Size matters most, then the shop, then the rate. The noise matters not at all."""
    rng = np.random.default_rng(0)
    size, rate, noise, error = rng.normal(size=(4, 8_000))
    shop = rng.choice(["north", "south", "west"], len(size))
    table = pd.DataFrame(
        {
            "id": rng.permutation(len(size)) + 7_654_000,
            "day": np.arange(len(size)) // 20,
            "shop": shop,
            "size": 50.123 + 10 * size,
            "rate": rate,
            "noise": noise,
            "y": 100 + 3 * size + 2 * (shop == "north") - 2 * (shop == "west") + rate + error,
        }
    )
    return table[:rows].round(4)


@pytest.fixture
def team(project):
    """Returns a function that records a table, and returns one that checks another version."""

    def record(table, model="line", settings="", source='file = "sales.csv"'):
        project.add_models(MODELS)
        project.settings(f"""
            tables.sales = {{ {source}, target = "y"{settings} }}
            models.m = {{ make = "acme:{model}", tables = ["sales"] }}
        """)
        table.to_csv(project.path / "sales.csv", index=False)
        project.record(jobs=0).assert_ok()
        return check

    def check(table, **options):
        table.to_csv(project.path / "sales.csv", index=False)
        return project.check(jobs=0, **options)

    return record


def spoilt(table, rows=slice(OLD, None), **faults):
    part = table[rows].assign(**faults)
    return pd.concat([table.drop(part.index), part]).sort_index()


def shuffled(column):
    return lambda table: np.random.default_rng(1).permutation(table[column])


def by_shop(table):
    return table.sort_values("shop", kind="stable")


@pytest.mark.parametrize(
    ("settings", "arrange"),
    [
        ("", lambda table: table),
        ("", lambda table: table[::-1]),
        (', time = "day"', by_shop),
        (', group = "day"', lambda table: table),
        (', key = "id"', lambda table: table.sample(frac=1, random_state=0)),
        (', key = ["shop", "id"], slices = { big = "size > 60" }', by_shop),
    ],
)
def test_the_old_rows_are_found_and_the_code_is_judged_on_them(
    team, monkeypatch, settings, arrange
):
    check = team(arrange(sales(OLD)), settings=settings)
    verdicts = check(arrange(sales()))
    assert (verdicts.exit, verdicts[0].verdict, verdicts[0].rows_added) == (0, "identical", WEEK)
    assert "400 rows added" in str(verdicts)
    monkeypatch.setenv("KNOB", "1000")
    (change,) = check(arrange(sales()))
    assert (change.verdict, change.data_fails) == ("worse", False)


def test_rows_added_to_either_file_of_a_table_with_a_test_file(team, project):
    table = sales(6_000)
    table[5_000:5_600].to_csv(project.path / "test.csv", index=False)
    check = team(table[:OLD], settings=', test = "test.csv"')
    table[5_000:].to_csv(project.path / "test.csv", index=False)
    assert [(c.verdict, c.rows_added) for c in check(sales())] == [("identical", 800)]
    assert check(spoilt(sales(), size=0.0)).exit == 1


def test_even_one_added_row_is_tried(team):
    check = team(sales(OLD), "strict")
    (change,) = check(sales(OLD + 1))
    assert (change.verdict, change.detail) == ("identical", "1 row added")
    assert check(spoilt(sales(OLD + 1), shop="east"))[0].verdict == "broken"
    assert check(spoilt(sales(OLD + 4), y=1e6))[0].verdict == "worse"


def test_a_table_too_small_to_show_what_is_usual_does_not_pass_added_rows(team):
    verdicts = team(sales(60))(sales(300))
    assert (verdicts.exit, "too few" in verdicts[0].detail) == (125, True)


@pytest.mark.parametrize("settings", ["", ', key = "id"'])
def test_dropping_or_correcting_the_hardest_rows_does_not_hide_a_bug(team, monkeypatch, settings):
    clean, is_wild = sales(OLD), np.arange(OLD) % 100 == 50
    check = team(clean.assign(y=clean.y + 12 * is_wild), settings=settings)
    assert check(clean[~is_wild]).exit == check(clean).exit == 0
    monkeypatch.setenv("KNOB", "800")
    assert 0 not in (check(clean[~is_wild]).exit, check(clean).exit)


def test_a_window_that_has_rolled_far_gives_its_true_counts_and_its_new_rows_are_judged(team):
    check = team(sales(OLD), settings=', key = "id"')
    verdicts = check(sales()[500:])
    assert (verdicts.exit, verdicts[0].rows_dropped, verdicts[0].rows_added) == (125, 500, WEEK)
    assert check(spoilt(sales(), size=np.nan)[500:]).exit == 1


def test_labels_that_are_stuck_do_not_pass_and_shuffled_ones_blame_no_column(team):
    table = sales().assign(y=lambda table: np.where(table.y > 105, "high", "low"))
    check = team(table[:OLD], "classes")
    assert check(spoilt(table, y="low")).exit
    (change,) = check(spoilt(table, y=shuffled("y")))
    assert (change.verdict, [drift.column for drift in change.drift]) == ("worse", ["y"])


@pytest.mark.parametrize("settings", ["", ', time = "day", slices = { big = "size > 60" }'])
def test_a_longer_lag_that_drops_more_rows_gets_a_verdict(team, monkeypatch, settings):
    check = team(sales(OLD), settings=settings, source='make = "acme:lagged"')
    monkeypatch.setenv("LAG", "8")
    verdicts = check(sales())
    assert (verdicts.exit, verdicts[0].rows_dropped, verdicts[0].rows_added) == (0, 21, WEEK)
    assert verdicts[0].high < 0.02
    monkeypatch.setenv("KNOB", "500")
    assert check(sales())[0].verdict == "worse"


def test_rows_that_a_shorter_lag_gives_back_are_not_taken_for_a_new_week(team):
    table = sales().assign(size=lambda table: table["size"] + table.day)
    check = team(table[200:OLD], settings=', time = "day"')
    for grown in (table[:OLD], table):
        verdicts = check(grown)
        assert (verdicts.exit, verdicts[0].drift) == (0, [])


def test_a_classifier_is_still_paired_when_rows_are_dropped_and_labels_corrected(team, monkeypatch):
    table = sales().assign(y=lambda table: np.where(table.y > 103, "high", "low"))
    check = team(table[:OLD], "classes")
    assert check(table[100:])[0].high < 0.04
    corrected = spoilt(table[:OLD], slice(0, None, 100), y="low")
    assert "the target has other values" in check(corrected)[0].detail
    monkeypatch.setenv("KNOB", "100")
    assert check(table[100:])[0].verdict == "worse"


def test_rows_in_another_order_with_no_key_are_judged_less_exactly(team, monkeypatch):
    check, table = team(sales(OLD)), sales(OLD).sample(frac=1, random_state=0)
    verdicts = check(table)
    assert (verdicts.exit, "key = COLUMN" in verdicts[0].detail) == (0, True)
    monkeypatch.setenv("KNOB", "3000")
    assert check(table)[0].verdict == "worse"


def test_another_table_never_passes_for_the_recorded_one(team):
    check, table = team(sales(OLD)), sales(OLD)
    for other, why in (
        (table[::2], "50% of its rows gone"),
        (table[:3_000], "25% of its rows gone"),
        (table.assign(y=np.log(table.y)), "its target"),
        (sales().assign(y=lambda table: table.y / 100), "its target"),
    ):
        verdicts = check(other)
        assert (verdicts.exit, why in verdicts[0].detail) == (125, True), why


@pytest.mark.parametrize("model", ["line", "trees"])
def test_a_spoilt_week_fails_and_names_the_column(team, model):
    check = team(sales(OLD), model)
    for column, fault, words in (
        ("size", lambda table: table["size"] * 2.54, "may have other units"),
        ("size", np.nan, "has more gaps"),
        ("rate", 0.0, "is stuck on one value"),
        ("shop", lambda table: table.shop.str.upper(), "has new levels"),
        ("size", shuffled("size"), "looks scrambled"),
        ("shop", shuffled("shop"), "looks scrambled"),
    ):
        verdicts = check(spoilt(sales(), **{column: fault}))
        blamed = [(drift.column, drift.fault) for drift in verdicts[0].drift if drift.fails]
        assert (verdicts.exit, blamed) == (1, [(column, words)])
        assert "the data did the harm" in verdicts[0].detail


def test_columns_are_ranked_by_harm_and_harmless_drift_is_listed_and_passes(team, project):
    check = team(sales(OLD))
    verdicts = check(spoilt(sales(), noise=np.nan, rate=np.nan, size=np.nan), json="run.json")
    assert [(drift.column, drift.fails) for drift in verdicts[0].drift] == [
        ("size", True),
        ("rate", True),
        ("noise", False),
    ]
    assert "size has more gaps" in " ".join(project.featbench("report", "run.json").split())
    verdicts = check(spoilt(sales(), noise=lambda table: table.noise + 3))
    assert (verdicts.exit, "no sure harm: noise has shifted" in verdicts[0].detail) == (0, True)


def test_a_series_that_loses_its_order_is_scrambled_but_a_week_in_another_order_is_not():
    def faults(table):
        columns = {name: table[name].to_numpy(float) for name in ("wave", "tide")}
        stretches = stretches_of(np.arange(OLD), np.arange(OLD, len(table)))
        found = drifts({TARGET: table.y.to_numpy(), **columns}, stretches)
        return [(drift.column, drift.fault) for drift in found if not drift.p_value]

    table = sales(OLD + 200)
    table = table.assign(wave=np.sin(table.index / 3), tide=np.sin(table.index / 7))
    assert faults(spoilt(table, wave=shuffled("wave"))) == [("wave", "scramble")]
    assert not faults(pd.concat([table[:OLD], table[OLD:].sample(frac=1, random_state=0)]))
    with_gaps = spoilt(table, wave=lambda week: week.wave.where(week.noise > 0))
    assert ("wave", "gaps") in faults(with_gaps)
    assert ("wave", "scramble") not in faults(with_gaps)


def test_pytest_judges_added_rows_too_and_a_week_can_be_accepted(team, project):
    check = team(sales(OLD))
    assert check(sales()).exit == 0
    assert "1 passed" in project.pytest("--featbench-baseline=base.json")
    assert check(spoilt(sales(), size=np.nan)).exit == 1
    assert "size has more gaps" in project.pytest("--featbench-baseline=base.json", exits=1)
    project.featbench("accept", "base.json", "--model=m", "--reason=the sensor has gone")
    assert [(c.verdict, c.rows_added) for c in project.check(jobs=1)] == [("identical", 0)]


def test_a_bad_week_is_not_lost_among_good_ones(team):
    table = spoilt(sales(OLD + 1_750), slice(OLD + 750, OLD + 1_000), rate=np.nan)
    assert [drift.column for drift in team(sales(OLD))(table)[0].drift if drift.fails] == ["rate"]


def test_a_spoilt_target_fails(team):
    check = team(sales(OLD))
    for fault in (shuffled("y"), lambda table: table.y * 100):
        assert "the loss on the added rows" in check(spoilt(sales(), y=fault))[0].detail


def test_one_wild_target_fails_even_a_model_that_explains_little(team):
    table = sales().drop(columns="size").assign(shop="north")
    verdicts = team(table[:OLD])(spoilt(table, slice(OLD, OLD + 1), y=99_999.0))
    assert (verdicts.exit, "training on them costs" in verdicts[0].detail) == (1, True)


def test_a_model_that_cannot_take_the_new_rows_is_broken_and_quotes_none(team):
    verdicts = team(sales(OLD), "strict")(spoilt(sales(), shop="Quuxville"))
    assert (verdicts[0].verdict, verdicts[0].drift[0].column) == ("broken", "shop")
    assert "Quuxville" not in str(verdicts)


def test_changes_to_the_old_rows_are_named_and_ranked_by_their_effect(team):
    check, every = team(sales(OLD)), slice(None)
    faults = {"noise": lambda table: table.noise * 1_000, "rate": shuffled("rate")}
    (change,) = check(spoilt(sales(), every, **faults, size=shuffled("size")))
    assert change.verdict == "worse"
    assert change.causes.column_changes == {
        "size": "looks scrambled",
        "rate": "looks scrambled",
        "noise": "may have other units (×1,000)",
    }
    assert list(change.causes.column_changes) == ["size", "rate", "noise"]
    (change,) = check(spoilt(sales(), every, size=lambda table: "s" + table["size"].astype(str)))
    assert change.causes.column_changes["size"] == "has another type: text, not numbers"
    assert check(spoilt(sales(), every, noise=faults["noise"])).exit == 0


@pytest.mark.parametrize(
    "columns",
    [
        {"total": lambda table: table.y},
        {"noise": lambda table: table.y * 1.2 + table.noise / 10},
        {"part": lambda table: table.y - 9 * table.noise},
    ],
)
def test_a_column_that_gives_the_target_away_is_not_a_pass(team, columns):
    verdicts = team(sales(OLD))(sales().assign(**columns))
    assert (verdicts.exit, verdicts[0].verdict) == (125, "inconclusive")
    assert f"{next(iter(columns))} may leak the target" in verdicts[0].detail


def test_an_honest_new_column_is_better(team):
    assert team(sales(OLD).drop(columns="size"))(sales())[0].verdict == "better"


def test_a_baseline_holds_no_rows_values(team, project):
    table = sales(OLD).assign(constant=31_337.5)
    team(table, settings=', key = "id"')
    text = project.text("base.json")
    words = set(re.findall(r"[\w.]+", text))
    cells = {
        str(cell) for column in ("id", "shop", "size", "y", "constant") for cell in table[column]
    }
    assert not [cell for cell in cells if len(cell) > 5 and cell in words]
    assert "north" not in text


def test_a_key_must_tell_the_rows_apart(project, team):
    check = team(sales(OLD), settings=', key = "id"')
    verdicts = check(pd.concat([sales(), sales()[OLD:]]))
    assert (verdicts.exit, "400 repeat an earlier one" in verdicts[0].detail) == (125, True)


FIT = """
    def early_stopping(model, X, y, groups, sample_weight=None):
        assert len(groups) == len(sample_weight) == len(y) and "day" not in X
        assert (np.bincount(groups)[np.unique(groups)] == 20).all()
        model.fit(X, y * float(os.environ.get("SCALE", 1)))

    def another(model, X, y):
        return trees().fit(X, y)

    def wrong(model):
        pass
"""


def test_fit_names_a_function_that_gets_the_model_and_its_training_rows(project, monkeypatch):
    def state(fit):
        columns = 'group = "day", drop = ["day"], weight = "id"'
        project.settings(f"""
            tables.t = {{ file = "t.csv", target = "y", {columns} }}
            models.m = {{ make = "acme:line", fit = "acme:{fit}", tables = ["t"] }}
        """)

    project.add_models(MODELS + FIT)
    sales(OLD).to_csv(project.path / "t.csv", index=False)
    state("early_stopping")
    project.record().assert_ok()
    monkeypatch.setenv("SCALE", "1.01")
    assert project.check()[0].verdict == "worse"
    state("another")
    (change,) = project.check()
    assert change.moved
    assert change.causes.parameters["fit"] == ("acme:early_stopping", "acme:another")
    state("wrong")
    assert "a function of (model, X, y)" in project.check()[0].detail
    project.settings('models.m = { saved = "m.pkl", fit = "acme:another", tables = ["t"] }')
    with pytest.raises(featbench.BadInput, match="takes no fit"):
        project.check()
