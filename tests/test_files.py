"""The readers give a value or a clear error, and the writers lose nothing."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import tomlkit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from featbench import BadInput, page
from featbench.gate.judging import judge
from featbench.report.document import as_text
from featbench.store import bands, baseline, files, results
from featbench.store import settings as user_settings
from featbench.store.results import Run

BANDS = """format = 1
[protocol]
svr = "p"
# Größe matters
[ratio.svr]
band = [0.1, 0.2]  # kept
paper = 0.15
"""
SETTINGS = '[tool.featbench.models]\n"größe" = "acme:make"\n'
reuses_tmp_path = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def read_bands(path):
    return bands.read(path, ["ratio", "sqrt"], ["svr"]).band(("ratio", "svr"), "p")


READERS = [read_bands, user_settings.read, results.read]
scalars = st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner)
)


def mutate(document, data):
    """Replace or delete one value, anywhere in a valid document."""
    key = data.draw(
        st.sampled_from(list(document if isinstance(document, dict) else range(len(document))))
    )
    if document[key] and isinstance(document[key], dict | list) and data.draw(st.integers(0, 5)):
        mutate(document[key], data)
    elif data.draw(st.integers(0, 3)):
        document[key] = data.draw(values)
    else:
        del document[key]


@reuses_tmp_path
@given(content=st.binary() | st.text().map(str.encode) | st.just(b"a=" + b"[" * 99_999))
def test_any_bytes_give_a_value_or_a_clear_error(tmp_path, content):
    path = tmp_path / "file"
    path.write_bytes(content)
    for read in READERS:
        try:
            assert read(path)
        except BadInput as error:
            assert str(error).startswith(str(path))  # noqa: PT017


@pytest.mark.parametrize(("text", "read"), [(BANDS, read_bands), (SETTINGS, user_settings.read)])
@reuses_tmp_path
@given(data=st.data())
def test_any_edit_of_toml_gives_a_value_or_a_clear_error(tmp_path, text, read, data):
    document = tomlkit.parse(text).unwrap()
    mutate(document, data)
    path = tmp_path / "file.toml"
    path.write_text(tomlkit.dumps(document), encoding="utf-8")
    with suppress(BadInput):
        assert read(path)


@settings(reuses_tmp_path, max_examples=settings().max_examples * 3)
@given(data=st.data())
def test_any_edit_of_results_can_be_reported_or_gives_a_clear_error(tmp_path, result, data):
    path = tmp_path / "run.json"
    rows = [result(seed=seed, versions={"numpy": "2"}, band=(0, 1), paper=1) for seed in range(3)]
    results.write(path, Run(rows))
    document = json.loads(path.read_text())
    mutate(document, data)
    path.write_text(json.dumps(document))
    with suppress(BadInput):
        run = results.read(path)
        assert judge(rows, run.cases).changes
        assert as_text(page.report([("run", run)]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.1, 0.2]", "[0.2, 0.1]", r"ratio.svr: band is \[0.2, 0.1\], should be"),
        ("[0.1, 0.2]", '[0.1, "wide"]', "ratio.svr: Expected `float`, got `str`"),
        ("[0.1, 0.2]", "[0.1, nan]", "ratio.svr: band is"),
        ("[0.1, 0.2]", "[0, inf]", "ratio.svr: .* no score can fail"),
        ("band =", "bnad =", "ratio.svr: .*unknown field `bnad`"),
        ("ratio.svr", "ratio.svm", "ratio.svm: no model named 'svm'; available: svr"),
        ("ratio.svr", "sqrt.svr", "ratio.svr: the band is missing"),
        ("0.2]", "0.2", "is not valid TOML"),
        ('"p"', '"q"', "protocol.svr: the bands are for 'q', but this run is 'p'"),
        ("format = 1", "format = 2", "format: is 2"),
    ],
)
def test_a_bad_band_is_one_line_naming_file_and_key(tmp_path, old, new, message):
    path = tmp_path / "bands.toml"
    path.write_text(BANDS.replace(old, new), encoding="utf-8")
    with pytest.raises(BadInput, match=f"^.*bands.toml: {message}.*$"):
        read_bands(path)


def test_files_as_people_save_them_read_the_same(tmp_path, result):
    results.write(tmp_path / "clean", Run([result(model="größe")]))
    stored = (tmp_path / "clean").read_text(encoding="utf-8")
    for text, read in zip([BANDS, SETTINGS, stored], READERS, strict=True):
        (tmp_path / "clean").write_text(text, encoding="utf-8")
        (tmp_path / "données 1").write_text(text, encoding="utf-8-sig", newline="\r\n")
        assert read(tmp_path / "données 1") == read(tmp_path / "clean")


def test_updating_bands_keeps_comments_and_other_cells(tmp_path):
    path = tmp_path / "bands.toml"
    path.write_text(BANDS + "\n[sqrt.svr]\nband = [ 1,2 ] # mine\n", encoding="utf-8")
    before = path.read_text(encoding="utf-8")
    bands.update(path, {("ratio", "svr"): bands.Band(0.12, 0.3)}, {"svr": "p"})
    assert path.read_text(encoding="utf-8") == before.replace("[0.1, 0.2]", "[0.12, 0.3]")


def test_results_round_trip_in_a_stable_order(tmp_path, result):
    rows = [result(seed=seed, parameters={"depth": "3"}, runs=(0.2, 0.1)) for seed in range(3)]
    results.write(tmp_path / "a", Run(rows))
    results.write(tmp_path / "b", Run(rows[::-1]))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert results.read(tmp_path / "a").cases == rows


@pytest.mark.parametrize(
    ("text", "read", "message"),
    [
        ('{\n<<<<<<< HEAD\n"format": 2}', results.read, "merge conflict at line 2"),
        ("[tool.FeatBench]", user_settings.read, r"should be spelt \[tool.featbench]"),
        ("tool.featbench.models.a.mak = 'a:b'", user_settings.read, "models.a: .* mean 'make'"),
        ("tool.featbench.tables.a.file = 'a'", user_settings.read, "tables.a: .* needs target"),
    ],
)
def test_a_slip_in_a_file_is_named(tmp_path, text, read, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(BadInput, match=message):
        read(tmp_path / "file")


WRITER = """
import sys
from pathlib import Path
from featbench.store import baseline
from featbench.core.result import Result
def row(name):
    return Result(suite="gate", feature=name, model=sys.argv[2], condition="clean", rows=2000,
                  seed=0, status="measured", nrmsd=0.1, fit_seconds=1)
"""


def test_four_processes_updating_one_baseline_lose_nothing(tmp_path):
    script = WRITER + "for n in range(30): baseline.update(Path(sys.argv[1]), [row(str(n))])"
    path = tmp_path / "baseline.json"
    writers = [subprocess.Popen([sys.executable, "-c", script, path, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(results.read(path).cases) == 120
    assert list(tmp_path.iterdir()) == [path]


def test_a_first_record_on_other_seeds_is_refused_under_the_lock(tmp_path, result):
    baseline.update(tmp_path / "b", [result(seed=seed) for seed in range(3)])
    with pytest.raises(BadInput, match="was made on seeds 0 to 2"):
        baseline.update(tmp_path / "b", [result(model="x", seed=seed) for seed in range(5, 8)])


def test_a_write_that_runs_out_of_room_loses_nothing(tmp_path, result):
    path = tmp_path / "baseline.json"
    results.write(path, Run([result()]))
    before = path.read_bytes()
    script = WRITER + (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
        "baseline.update(Path(sys.argv[1]), [row(str(n)) for n in range(99)])"
    )
    run = subprocess.run([sys.executable, "-Bc", script, path, "a"], capture_output=True, text=True)
    assert "cannot write: File too large" in run.stderr
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_outputs_that_cannot_be_written_are_refused(tmp_path):
    for path in (tmp_path, tmp_path / "no" / "file", Path("/proc/results.json")):
        with pytest.raises(BadInput, match="cannot write"):
            files.require_writable([path])
    with pytest.raises(BadInput, match="already used"):
        files.require_writable([tmp_path / "a"], [tmp_path / "." / "a"])


def test_a_link_is_written_through_and_keeps_its_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    files.write_text(link, "new")
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)
