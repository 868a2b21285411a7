"""`suggest` returns the user's own cells as they came, and names nothing that few rows share."""

import datetime
import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import featbench
from featbench.comparison.splits import SplitRule
from featbench.data import writing
from featbench.data.rows import given_rows
from featbench.data.tables import Table
from featbench.models.general import general
from featbench.search.families.curves import curves
from featbench.search.formulas.notation import formula
from featbench.search.sample import Sample
from featbench.search.training import Training

OWN = [
    ";day;time;version;code;flag;card;weight;zip;=name;y",
    '7;2024-01-01;2024-01-01T09:00-05:00;3.10;12E3;TRUE;12345678901234567890;-5 kg;"007";=A1;1,50',
    "8;NA;NA;NA;NA;NA;NA;NA;NA;NA;NA",
    '9;2024-01-02;2024-07-01T09:00-04:00;3.9;1E2;FALSE;22345678901234567890;heavy;01;"a;\nb";2',
]


def written(table, added, name):
    file = io.BytesIO()
    writing.write_widened(table, {k: np.array(v) for k, v in added.items()}, file, Path(name))
    return file.getvalue()


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.csv").write_bytes(("\ufeff" + "\r\n".join(OWN) + "\r\n").encode())
    return Table("own", file=tmp_path / "own.csv", target="y")


def test_csv_lines_come_out_as_they_went_in_and_only_our_names_are_escaped(own):
    new = [";'-a + b;zip_", ";-0,5;1,0", ";;", ";2,25;3,0"]
    expected = "\ufeff" + "".join(f"{old}{more}\r\n" for old, more in zip(OWN, new, strict=True))
    assert written(own, {"-a + b": [-0.5, 2.25], "zip": [1.0, 3.0]}, "w.csv").decode() == expected


def test_a_test_file_and_short_rows_line_up_with_the_table(tmp_path):
    (tmp_path / "a.csv").write_text("y,code\n1,01\n\n2\n")
    (tmp_path / "b.csv").write_text("code;y\n0,2;3\n")
    table = Table("t", file=tmp_path / "a.csv", test=tmp_path / "b.csv", target="y")
    expected = b'y,code,"max(a, b)"\n1,01,0.5\n\n2,,1.5\n3,"0,2",2.5\n'
    assert written(table, {"max(a, b)": [0.5, 1.5, 2.5]}, "w.csv") == expected


def test_csv_as_parquet_has_types_only_where_they_lose_nothing(own):
    wide = pl.read_parquet(written(own, {"new": [1.0, 2.0]}, "w.parquet"))
    assert wide.row(0) == (
        *(7, datetime.date(2024, 1, 1), "2024-01-01T09:00-05:00", "3.10", "12E3", True),
        *("12345678901234567890", "-5 kg", "007", "=A1", 1.5, 1.0),
    )


def test_parquet_keeps_its_types_and_can_become_csv_without_pyarrow(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "find_spec", lambda name: None)
    own = pl.DataFrame(
        {
            "wait": [datetime.timedelta(hours=1), None] * 10,
            "tags": [["a", "b"], []] * 10,
            "count": pl.Series([1, None] * 10, dtype=pl.Int8),
            "y": range(20),
        }
    )
    own.write_parquet(tmp_path / "own.parquet")
    table, added = Table("t", file=tmp_path / "own.parquet", target="y"), {"new": [0.5] * 20}
    assert table.rows().column_digests.keys() == {"wait", "tags", "count"}
    wide = pl.read_parquet(written(table, added, "w.parquet")).drop("new")
    assert (wide.equals(own), wide.schema) == (True, own.schema)
    assert written(table, added, "w.csv").splitlines()[1] == b"1:00:00,\"['a', 'b']\",1,0,0.5"


def test_parquet_from_pandas_keeps_its_index_and_its_order_of_categories(tmp_path):
    pytest.importorskip("pyarrow")
    sizes = pd.Categorical(["M", "S"], ["S", "M", "L"], ordered=True)
    own = pd.DataFrame({"size": sizes, "n": pd.array([1, None]), "y": [1, 2]}, [4, 9])
    own["month"] = pd.period_range("2000-01", periods=2, freq="M")
    own.to_parquet(tmp_path / "own.parquet")
    table, added = Table("t", file=tmp_path / "own.parquet"), {"new": [0.5, 1.5]}
    assert written(table, added, "w.csv").splitlines()[1] == b"4,M,1,1,2000-01,0.5"
    content = written(table, added, "w.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(content)), own.assign(new=[0.5, 1.5]))


def test_a_table_from_a_function_keeps_its_whole_numbers_zones_and_index(project, monkeypatch):
    source = """
        import pandas as pd
        def load():
            times = pd.date_range("2024-01-01 09:00", periods=20, tz="America/New_York")
            columns = {"id": 2**60 + 1, "time": times, "note": ["-5 kg", None] * 10, "y": range(20)}
            return pd.DataFrame(columns, pd.RangeIndex(5, 25, name="row"))
    """
    monkeypatch.syspath_prepend(project.write("zoned_loader.py", source).parent)
    wide = written(Table("t", make="zoned_loader:load", target="y"), {"new": [0.5] * 20}, "w.csv")
    assert wide.decode().splitlines()[:2] == [
        "row,id,time,note,y,new",
        f"5,{2**60 + 1},2024-01-01T09:00:00.000000-0500,-5 kg,0,0.5",
    ]


def test_the_hour_is_the_one_in_the_file_across_summer_time(project):
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=1_200, freq="421min", tz="America/New_York")
    y = times.hour + rng.normal(size=1_200) / 9
    pd.DataFrame({"time": times, "x": rng.normal(size=1_200), "y": y}).to_csv(
        project.path / "calls.csv", index=False
    )
    options = "--target=y", "--time=time", "--model=linear", "-o", "wide.csv"
    project.featbench("suggest", "calls.csv", *options)
    assert list(pd.read_csv(project.path / "wide.csv")["hour(time)"]) == list(times.hour)


@pytest.mark.parametrize(("rows", "is_named"), [(28, False), (80, True)])
def test_a_level_is_named_only_if_30_rows_share_it(rows, is_named):
    rng = np.random.default_rng(0)
    towns = np.where(np.arange(300) < rows, "Thurso", rng.choice(["Bath", "York"], 300))
    X = pd.DataFrame({"town": towns, "x": rng.normal(size=300)})
    y = X.x * np.where(towns == "Thurso", 20, 1) + rng.normal(size=300) / 9
    search = featbench.FeatureSearch(general("linear", False), random_state=0).fit(X, y)
    assert ("Thurso" in search.summary()) == is_named


def test_a_rare_class_and_a_cut_beside_few_rows_are_not_named():
    x = np.arange(100.0)
    y = np.where(x < 80, "healthy", "leprosy").astype(object)
    rows, rng = given_rows("", x[:, None], y, SplitRule()), np.random.default_rng(0)
    sample = Sample(Training(rows, np.arange(100), np.arange(100), rng), True, None, rng)
    assert list(map(formula, sample.target_terms)) == ["(target == 'healthy')"]
    hinges = {formula(term) for term in curves(sample, sample.numeric[0]) if term.op.name == "max"}
    assert hinges == {"max(x1 - 50; 0)", "max(50 - x1; 0)"}
