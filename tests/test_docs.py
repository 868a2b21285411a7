"""The docs' examples run, in a copy of the example project."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from featbench.store import settings

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)


@pytest.fixture
def example(project):
    shutil.copytree(
        ROOT / "example", project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.json")
    )
    project.run("prepare", exits=0)
    return project


@pytest.mark.parametrize(
    "page", [p for p in sorted(PAGES) if blocks(p, "(?:python|toml|sh example)")]
)
def test_the_examples_run(example, page):
    for text in blocks(page, "toml"):
        assert settings.read(example.write("stated.toml", text)).models
    for line in "".join(blocks(page, "sh example")).splitlines():
        example.run(*shlex.split(line, comments=True), exits=0, LOKY_MAX_CPU_COUNT="2")
    example.write("test_page.py", "\n".join(blocks(page, "python")))
    example.run("pytest" if "def test_" in example.text("test_page.py") else "test_page", exits=0)


def shown_output(page):
    """Return the first output that a page shows, without the figures that a machine may move."""
    return without_figures(re.search(r"\n\n```\n(.*?)```", PAGES[page].read_text("utf-8"), re.S)[1])


def without_figures(text):
    return re.sub(r"[\d.]+|[-=▁-█]+|\s+", "", text)


@pytest.mark.parametrize("page", ["README.md", "search.md"])
def test_the_output_of_a_search_is_real(example, page):
    command = next(block for block in blocks(page, "sh example") if "suggest" in block)
    assert shown_output(page) in without_figures(example.run(*shlex.split(command), exits=0))


def test_the_output_of_a_check_is_real(example):
    example.featbench("record", "baseline.json", "--model=churn")
    example.write("acme.py", example.text("acme.py").replace(', "tickets"', ""))
    output = example.featbench("check", "baseline.json", "--model=churn", exits=1)
    assert shown_output("gate.md") in without_figures(output)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
