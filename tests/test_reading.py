"""A model gets from a file what the user's own code would give it, or the user gets a message."""

import datetime
import gzip
import io
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import featbench
from featbench import BadInput
from featbench.core import frames
from featbench.data import reading
from featbench.data.tables import Table
from featbench.search.formulas.evaluation import Evaluator, Learnt
from featbench.search.formulas.export import Export
from featbench.search.formulas.parsing import parse

CLEAN = "day,size,town,y\n2024-01-31,1.5,Köln,1\n2024-02-13,,Bonn,2\n"
NEW_YORK = pd.date_range("2024-03-09 21:00", periods=40, tz="America/New_York")


@pytest.fixture(params=["pandas", "polars"])
def library(request, monkeypatch):
    """Read as if this were the only one of the two that is installed."""
    if request.param == "polars":
        monkeypatch.setattr(reading, "find_spec", lambda name: None)
    return request.param


@pytest.fixture(params=["pyarrow", "no pyarrow"])
def engine(request, monkeypatch):
    if request.param == "pyarrow":
        pytest.importorskip("pyarrow")
    else:
        monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)


@pytest.fixture
def save(tmp_path):
    def write(content, name="saved.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def read(*paths, **options):
    return reading.read(paths, **options)[0]


def csv_of(separator=",", **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def load(path, **keys):
    return Table("t", file=path, target="y", **keys).load()


def values(table, name):
    return frames.column(table, name).tolist()


def test_a_csv_file_is_what_pandas_makes_of_it(save):
    path = save(
        ",day,zoned,town,flag,count,share,card,month\n"
        "7,2024-01-31,2024-01-31 09:00:00-05:00, Köln,True,1,0.1234567890123456789,"
        "123456789012345678901,2000-01\n"
        "9,2024-02-13,,NA,,2,1e-5,223456789012345678901,2000-02\n"
        "4,,2024-02-13 09:30:00-05:00,NULL,FALSE,3,,323456789012345678901,2000-03\n"
    )
    theirs = pd.read_csv(path, index_col=0, parse_dates=["day", "zoned"])
    pd.testing.assert_frame_equal(read(path), theirs, check_exact=True)
    assert (theirs.zoned.dt.hour[7], theirs.town.isna().sum()) == (9, 2)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "|"),
        CLEAN.replace("1.5", '"1,5"'),
        CLEAN.replace(",", "\t") + "\t\t\t\n\n",
        CLEAN + "NA,NA,NA,NA\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",,", ", ,"),
        CLEAN.replace(",", " , ").replace(",  ,", ", NA ,"),
        CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-13", "13/02/2024"),
        CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-13", "13 Feb 2024"),
        ",day,size,town,y\n0,2024-01-31,1.5,Köln,1\n1,2024-02-13,,Bonn,2\n",
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(save, library, content):
    table = read(save(content))
    assert type(table).__module__.startswith(library)
    assert table.equals(read(save(CLEAN, "clean.csv")))
    assert (values(table, "size")[0], values(table, "town")) == (1.5, ["Köln", "Bonn"])
    assert values(table, "day")[1] == datetime.datetime(2024, 2, 13)


def test_times_are_read_on_either_clock(save, library):
    times = ["1/31/2024 1:05 PM", "2/1/2024 12:00:07 AM", "2/2/2024", "2/3/2024 9:00:00.25"]
    table = read(save(csv_of(time=times, y=range(4))))
    assert [str(time) for time in values(table, "time")] == [
        *("2024-01-31 13:05:00", "2024-02-01 00:00:07"),
        *("2024-02-02 00:00:00", "2024-02-03 09:00:00.250000"),
    ]


def test_offsets_that_differ_become_utc(save):
    table = read(save(csv_of(time=NEW_YORK, y=range(40))))
    assert (table.time == NEW_YORK).all()
    assert str(table.time.dt.tz) == "UTC"


@pytest.mark.parametrize("header", ["Gewicht, kg;Preis, EUR", "PK;PK_2", '"a;b";c,d,e'])
def test_names_do_not_mislead(save, library, header):
    table = read(save(f"{header}\n1,5;2,5\n3,25;4\n"))
    assert [values(table, name) for name in table.columns] == [[1.5, 3.25], [2.5, 4]]


def test_missing_text_is_missing_unless_it_is_kept_as_written(save, library):
    path = save(csv_of(land=["NA", "DE", "", "NULL"], zip=["01", "02", "03", "04"], y=range(4)))
    assert values(read(path), "land") == [None, "DE", None, None]
    kept = read(path, text=["land", "zip"])
    assert (values(kept, "land"), values(kept, "zip")[0]) == (["NA", "DE", None, "NULL"], "01")


def test_a_missing_target_is_no_class(save, library):
    path = save(csv_of(x=range(30), y=["yes", "no ", "NA"] * 10))
    with pytest.raises(BadInput, match=r"missing or infinite in 10 rows.*`text`"):
        load(path)
    assert "NA" in load(path, text=("y",)).classes
    assert list(load(save(csv_of(x=range(30), y=["yes", "no ", "no"] * 10))).classes) == [
        "no",
        "yes",
    ]


@pytest.mark.parametrize("stand_in", ["?", ".", "\\N", "#DIV/0!", "-", "unknown"])
def test_a_stand_in_among_numbers_gets_a_message_that_quotes_no_cell(save, library, stand_in):
    sizes = [stand_in if row % 7 == 3 else row / 4 for row in range(70)]
    content = csv_of(size=sizes, y=range(70)).replace("\n", "\n\n", 1)
    with pytest.raises(BadInput, match="'size' holds numbers, but line 6 is not") as refusal:
        read(save(content))
    assert f" {stand_in} " not in str(refusal.value)


def test_codes_that_are_partly_digits_stay_text(save, library):
    doors = ["2", "3", "4", "more"] * 9
    assert values(read(save(csv_of(doors=doors, y=range(36)))), "doors") == doors


def test_a_test_file_is_typed_with_its_table(save, library):
    train = save("code,day,y\n01,13/01/2024,1\n02,14/01/2024,2\nA1,15/01/2024,3\n")
    table, first = reading.read([train, save("y;day;code\n4;01/02/2024;01\n", "test.csv")])
    assert (first, values(table, "code")) == (3, ["01", "02", "A1", "01"])
    assert values(table, "day")[3] == datetime.datetime(2024, 2, 1)
    with pytest.raises(BadInput, match=r"^test.csv: column 'y' holds numbers, but line 2"):
        read(train, save("code,day,y\n01,,?\n", "test.csv"))


def test_a_test_file_may_have_another_decimal_mark(save, library):
    table = read(save("x,y\n1.5,0.25\n"), save("x;y\n2,5;0,75\n", "test.csv"), target="y")
    assert (values(table, "x"), values(table, "y")) == ([1.5, 2.5], [0.25, 0.75])


def test_a_long_file_is_typed_as_a_whole(save):
    codes = ["01"] * 300_000 + ["A1"] * 100_000
    assert set(read(save(csv_of(code=codes, y=range(400_000)))).code) == {"01", "A1"}


@pytest.mark.parametrize("target", ["label", "y"])
def test_the_digests_in_a_released_baseline_still_hold(save, library, target):
    """These are 0.2.0's. One wrong bit in the first or last y would give another float32."""
    path = save(
        ",day,zoned,flag,label,y\n"
        "0,2024-01-31,2024-01-31 09:00:00-05:00,True, yes,0.10000000521540642\n"
        "1,2024-02-13,2024-07-01 09:00:00-04:00,,no,0.0007000000332482159\n"
        "2,,2024-07-02 09:00:00-04:00,False,no ,1.1000000834465027\n"
    )
    stored = {
        "day": "4d286cf9170907a5",
        "zoned": "207b2a3e72b30525",
        "flag": "48e07767217c2069",
        "label": "09dad26dfceeeaa0",
        "y": "f33054e1f804f0da",
    }
    table = read(path, target=target)
    for name in ("day", "zoned", "flag", target):
        assert frames.digest(frames.as_bytes(frames.column(table, name))) == stored[name]


def excel_file():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo("xl/workbook.xml"), "<workbook/>")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Sales in 2024\n" + CLEAN, "first line"),
        ("Sales, 2024\n" + CLEAN, "first line"),
        (CLEAN.encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (excel_file(), "Excel workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
        ("day,y\n01/02/2024,1\n03/04/2024,2\n", "day first or month first"),
        ("day,y\n2024-02-30,1\n2024-03-01,2\n", "cannot all be read, as on line 2"),
        ('size,y\n"1,234",1\n"5,678",2\n', "decimals or thousands"),
        ("size;y\n1.250;1\n980;2\n12.000;3\n", "decimals or thousands"),
        ("size\ty\n1.250\t1,5\n980\t2\n", "decimals or thousands"),
        ("size;y\n1.250,5;1\n980;2\n", "line 2 is not a plain one"),
        ("size,y\n$12,1\n$13,2\n", "line 2 is not a plain one"),
        ("a,y\n" + "1,2\n" * 2_000 + "1,2,3\n", "more cells"),
        (csv_of(x=[*range(20), "2024-01-02"], y=range(21)), "line 22 is not a plain one"),
        ("day,y\n2024-01-31 09:00+99,1\n", "cannot all be read"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("", "first line"),
        (csv_of(shop=[*"abcdefghijkl", "Total"], y=[*range(12), 66]), "last row is the total"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_ambiguous_file_gets_a_message(save, library, content, cause):
    with pytest.raises(BadInput, match=f"^saved.csv: .*{cause}"):
        read(save(content))


def test_one_large_value_is_no_total(save, library):
    assert len(read(save(csv_of(x=[*range(12), 66], y=range(13))))) == 13


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.lists(st.sampled_from([*',,;\n\n\r" .-1a\0', "NA", "2024-01-31", " 9:00", "true"])))
def test_any_content_gives_a_table_or_a_message(save, library, pieces):
    with suppress(BadInput):
        assert list(read(save("a,y\n" + "".join(pieces)), target="y").columns) == ["a", "y"]


def test_too_many_rows_are_refused_before_any_is_parsed(save, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_ROWS", 2)
    assert len(read(save('a,y\n"1\n\n2",1\nb,2\n\n'))) == 2
    monkeypatch.delattr(pd, "read_csv")
    monkeypatch.delattr(pd, "read_parquet")
    pl.DataFrame({"y": [1, 2, 3]}).write_parquet(tmp_path / "long.parquet")
    for path in (save(gzip.compress(b"a,y\n1,1\n2,2\n3,3")), tmp_path / "long.parquet"):
        with pytest.raises(BadInput, match="more than the limit of 2 rows"):
            read(path)


def test_a_parquet_file_is_what_pandas_makes_of_it(tmp_path):
    pytest.importorskip("pyarrow")
    sizes = pd.Categorical(["M", "S", "L", "S"] * 10, ["S", "M", "L", "XL"], ordered=True)
    table = pd.DataFrame({"time": NEW_YORK, "size": sizes, "n": pd.array([1, None] * 20)})
    table.assign(y=range(40))[table.index % 7 > 0].to_parquet(path := tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(load(path).X, pd.read_parquet(path).drop(columns="y"))

    later = table.assign(y=1, size=pd.Categorical(["XS", "L"] * 20))
    later.to_parquet(tmp_path / "later.parquet")
    both = load(path, test=tmp_path / "later.parquet").X["size"]
    assert (list(both.cat.categories), both.iloc[-2]) == (["S", "M", "L", "XL", "XS"], "XS")


def test_parquet_keeps_its_zones_units_and_index_with_or_without_pyarrow(tmp_path, engine):
    times = pl.Series(NEW_YORK.tz_convert(None).to_numpy()).cast(pl.Datetime("ns", "UTC"))
    pl.DataFrame(
        {
            "time": times.dt.convert_time_zone("America/New_York"),
            "day": times.dt.date(),
            "size": pl.Series(["M", "S"] * 20, dtype=pl.Enum(["S", "M", "L"])),
        }
    ).write_parquet(tmp_path / "t.parquet")
    table = read(tmp_path / "t.parquet")
    assert str(table.time.dtype) == "datetime64[ns, America/New_York]"
    assert (set(table.time.dt.hour), table.day.dt.month[0]) == ({21}, 3)
    assert list(table["size"].cat.categories[:2]) == ["S", "M"]


def test_a_stored_index_is_no_feature_without_pyarrow(tmp_path, library, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    pl.DataFrame({"x": [1, 2], "__index_level_0__": [4, 9]}).write_parquet(tmp_path / "t.pq")
    assert list(read(tmp_path / "t.pq").columns) == ["x"]


@pytest.mark.skipif(not hasattr(pl, "read_parquet_metadata"), reason="polars is too old")
def test_a_named_index_is_restored_without_pyarrow(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    note = {"pandas": '{"index_columns": ["id"]}'}
    pl.DataFrame({"x": [1, 2], "id": [4, 9]}).write_parquet(tmp_path / "t.pq", metadata=note)
    assert read(tmp_path / "t.pq").to_dict() == {"x": {4: 1, 9: 2}}


def test_a_folder_from_spark_opens(tmp_path, library, engine):
    for shop in "ab":
        (folder := tmp_path / "sales" / f"shop={shop}").mkdir(parents=True)
        pl.DataFrame({"y": [ord(shop)]}).write_parquet(folder / "part-0.snappy.parquet")
        (folder / ".part-0.snappy.parquet.crc").write_text("crc")
    (tmp_path / "sales" / "_SUCCESS").touch()
    table = read(tmp_path / "sales")
    assert (values(table, "y"), values(table, "shop")) == ([97, 98], ["a", "b"])


def test_a_date_index_is_not_shuffled_unasked_and_time_can_name_it(save, library):
    path = save(csv_of(**{"": NEW_YORK.date[::-1]}, x=range(40), y=np.arange(40) / 3))
    with pytest.raises(BadInput, match='time = "index"'):
        load(path).require_splittable()
    train, test = load(path, time="index").splitter().folds.parts[0]
    assert train.min() > test.max()


@pytest.mark.parametrize("form", ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%YQ1", "%Y-W%W"])
def test_months_and_quarters_are_not_shuffled_unasked(save, form):
    months = pd.date_range("2000-01-01", periods=40, freq="MS").strftime(form)
    with pytest.raises(BadInput, match="has dates in month"):
        load(save(csv_of(month=months, y=range(40)))).require_splittable()


def test_time_can_name_months(save):
    months = pd.period_range("2000-01", periods=40, freq="M")[::-1]
    rows = load(save(csv_of(month=months, y=np.arange(40) / 3)), time="month")
    train, test = rows.splitter().folds.parts[0]
    assert train.min() > test.max()
    with pytest.raises(BadInput, match="has dates in index"):
        featbench.gain(Ridge(), pd.DataFrame({"x": range(40)}, months), rows.y, {"x": "x * x"})


@pytest.mark.parametrize(
    "times",
    [
        pd.Series(NEW_YORK),
        pd.Series(NEW_YORK.astype(str)),
        pd.Series(NEW_YORK.to_pydatetime(), dtype=object),
        pl.Series(NEW_YORK.tz_convert(None).to_numpy()).dt.convert_time_zone("America/New_York"),
    ],
    ids=["pandas", "text", "objects", "polars"],
)
def test_hours_and_weekdays_are_local_here_and_in_an_export(times):
    table = times.to_frame("t")
    terms = {part: parse(f"{part}(t)", table) for part in ("hour", "weekday")}
    local = {"hour": [21] * 40, "weekday": [time.weekday() for time in NEW_YORK]}
    exec(Export(terms, Learnt()).source(), module := {})
    for part, term in terms.items():
        assert list(Evaluator(table)(term)) == local[part]
        assert list(module["add_features"](table)[part]) == local[part]
