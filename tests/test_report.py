"""Reports and advice: their wording, their escaping, and how the page looks in a browser."""

import csv
import io
import math
import shutil

import numpy as np
import pytest

from featbench import page
from featbench.generators import FEATURES
from featbench.report.document import as_html, as_markdown, as_text
from featbench.report.wording import interval, percent
from featbench.store.results import Run
from featbench.study import advice
from featbench.study.blends import VALIDATION_ROWS, blend
from featbench.study.effects import Study

HOSTILE = "<script>alert(1)</script>|[x](y) $a_$ \x1b[31m`"


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (0.05, "+5.0%"),
        (0.9999, "+100%"),
        (-1.5, "-150%"),
        (2, "+200%"),
        (-25, "-2,500%"),
        (123_456_789, "+1.23e+10%"),
        (1e300, "+1e+302%"),
        (-1e9, "-1e+11%"),
        (math.inf, "+inf%"),
        (-math.inf, "-inf%"),
    ],
)
def test_a_change_of_any_size_is_written_briefly(change, text):
    assert percent(change) == text


def test_an_interval_is_brief_and_is_left_out_if_it_has_no_end():
    assert interval(0.05, -1e9, 1e9) == "+5.0% (-1e+11% to +1e+11%)"
    for low, high in [(-math.inf, 1), (0, math.inf), (-1e300, 1), (0, 1e300), (math.nan, math.nan)]:
        assert interval(0.05, low, high) == "+5.0%"


def test_blend_weights_come_from_validation_rows_alone(result):
    first = result(model="a", errors=np.repeat([1.0, 9], VALIDATION_ROWS))
    second = result(model="b", errors=np.repeat([-3.0, 0], VALIDATION_ROWS))
    blended = blend(first, second)
    assert (blended.parameters["weight"], blended.nrmsd) == ("0.75", 6.75)


@pytest.fixture
def study(result):
    """Results in which "hard" needs engineering, "tiny" needs scaling and "easy" needs neither."""

    def on_seeds(score, feature, condition="clean", model="svr", rows=2000, **more):
        place = {"feature": feature, "condition": condition, "model": model, "rows": rows}
        return [
            result(score * (1 + seed / 50), suite="study", seed=seed, **place, **more)
            for seed in range(4)
        ]

    return [
        *on_seeds(0.5, "hard"),
        *on_seeds(0.6, "hard", "diluted"), *on_seeds(0.4, "hard", "supplied"),
        *on_seeds(2.0, "tiny"), *on_seeds(0.05, "tiny", "scaled"),
        *on_seeds(0.6, "tiny", "diluted"), *on_seeds(0.4, "tiny", "supplied"),
        *on_seeds(0.004, "easy"),
        *on_seeds(0.4, "easy", "outside"), *on_seeds(0.06, "easy", "scaled"),
        *on_seeds(0.4, "easy", "diluted"), *on_seeds(0.399, "easy", "supplied"),
        *on_seeds(0.3, "easy", rows=125), *on_seeds(0.05, "easy", rows=500),
        *on_seeds(0.6, "hard", model="gbm"),
        *on_seeds(0.25, "hard", "blend", "gbm+svr", parameters={"first": "gbm", "second": "svr"}),
    ]  # fmt: skip


def test_advice_follows_the_numbers(study):
    text = as_text(advice.advice(Study(study)))
    assert "Engineer hard." in text  # not tiny too, which scaling cures
    assert "Scale the inputs and target for tiny." in text
    assert "brings no sure gain for easy." in text
    assert "Scaling harms easy." in text
    assert "only inside the training range on easy." in text
    assert all(f"beats both of its members with {model}." in text for model in ("gbm", "svr"))
    assert [Study(study).rows_needed(name, "svr") for name in ("easy", "hard")] == [500, None]


@pytest.fixture
def runs(result, study):
    """An old and a new run with every kind of case, in which one model's error has doubled."""

    def run(factor):
        cases = [
            result(
                0.1 * factor, model=HOSTILE, feature=HOSTILE, seed=seed, versions={"v": f"{factor}"}
            )
            for seed in range(3)
        ]
        cases += [result(None, message=HOSTILE, traceback=f"```\n{HOSTILE}")]
        cases += [result(None, model="keras", status="skipped")]
        cases += [result(suite="paper", status="passed", band=(0.05, None), paper=0.2)]
        return Run(cases + study)

    return [("old", run(1)), ("new", run(2))]


def test_users_text_stays_text(runs):
    from markdown_it import MarkdownIt

    blocks = page.report(runs)
    rendered = MarkdownIt().enable("table").render(as_markdown(blocks))
    for html in (as_html(blocks), rendered):
        assert "&lt;script&gt;alert(1)&lt;/script&gt;|[x](y)" in html
        assert "<script" not in html
        assert "<a " not in html
    assert "\x1b" not in as_text(blocks)


@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_fits_the_screen_and_needs_no_network(runs, width):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": width, "height": 800}, offline=True
        )
        events = []
        for event in ("request", "dialog", "console"):
            tab.on(event, lambda happened: events.append(happened))
        tab.set_content(as_html(page.report(runs)))
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        edges = "[...document.querySelectorAll('main *')].map(e => e.getBoundingClientRect().right)"
        assert max(tab.evaluate(edges)) <= width
        assert tab.locator(".curves polygon").count() == 2
        assert tab.inner_text("main").startswith("Regression")
        assert events == []


def test_a_study_feeds_the_report(project):
    selection = "--model=svr,line", "--feature=rational_poly"
    sizes = "--rows=200", "--seeds=3"
    output = project.featbench("study", "--model=line=acme:Line", *selection, *sizes, "--json=s")
    assert "Scale the inputs and target for rational_poly" in output
    assert {case["model"] for case in project.json("s")["cases"]} == {"line", "svr", "line+svr"}
    project.featbench("report", "s", "--html=r.html", "--markdown=r.md", "--heat-map=r.svg")
    assert "## Blends" in (project.path / "r.md").read_text(encoding="utf-8")
    assert "Learning curves" in (project.path / "r.html").read_text(encoding="utf-8")
    assert "rational_poly" in (project.path / "r.svg").read_text(encoding="utf-8")
    assert "already used" in project.featbench("report", "s", "--html=s", exits=2)


def test_too_many_rows_to_generate_is_a_message(project):
    limit = "import resource, runpy; resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))"
    project.write("limited.py", f"{limit}; runpy.run_module('featbench')")
    assert "do not fit in memory" in project.run(
        "limited", "generate", "counts", "--rows=20000000", exits=2
    )


def test_a_baseline_gets_no_advice(result):
    assert "Advice" not in as_text(page.report([("base", Run([result(0.9, feature="homes")]))]))


def test_help_shows_only_what_applies(project):
    assert "Gate your models:" in project.featbench("--help")
    study = project.featbench("study", "--help")
    assert ("--seeds" in study, "--table" in study, "--tolerance" in study) == (True, False, False)
    assert "study does not take --table" in project.featbench("study", "--table", "t", exits=2)


def test_generate_writes_exact_csv_and_list_names_everything(project):
    header, *rows = csv.reader(io.StringIO(project.featbench("generate", "ratio", "--rows=25000")))
    assert header == ["x1", "x2", "y"]
    assert (np.array(rows, float) == np.column_stack(FEATURES["ratio"].sample(25_000))).all()
    assert "available: counts" in project.featbench("generate", "ration", exits=2)
    assert {*FEATURES, "neural", "keras", "float32"} <= set(
        project.featbench("list").replace(",", " ").split()
    )
