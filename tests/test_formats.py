"""Baselines of the released formats open whole, and are judged on the units that they have."""

import shutil
from pathlib import Path

import pytest

import featbench
from featbench.store import results


def copy_of(number, project):
    shutil.copytree(Path(__file__).with_name(f"format_{number}"), project.path, dirs_exist_ok=True)
    (project.path / "baseline.json").rename(project.path / "base.json")
    assert project.json("base.json")["format"] == number
    stored = results.read(project.path / "base.json").cases
    assert len(stored) == len(project.json("base.json")["cases"])
    return stored


@pytest.mark.parametrize(
    ("number", "reason"), [(1, "noise is expected"), (2, "a plain rule, on purpose")]
)
def test_it_checks_as_unchanged_and_loses_nothing_when_it_is_next_written(project, number, reason):
    stored = copy_of(number, project)
    verdicts = project.check()
    assert {change.key for change in verdicts} == {result.key for result in stored}
    assert {change.verdict for change in verdicts} == {"identical"}

    project.record(models="linear", k="logarithm and clean").assert_ok()
    migrated = results.read(project.path / "base.json").cases
    assert project.json("base.json")["format"] == results.FORMAT
    assert [r for r in migrated if r.model != "linear"] == [
        r for r in stored if r.model != "linear"
    ]
    assert reason in {result.accepted for result in migrated}
    assert {change.verdict for change in project.check()} == {"identical"}


def test_format_1_catches_a_worse_model_and_spreads_no_secret(project, monkeypatch):
    copy_of(1, project)
    stale = project.text("base.json").replace('"Line"', '"Line", "url": "hunter2"')
    project.write("stale.json", stale)
    featbench.check("stale.json", folder=project.path, json="run.json", k="homes and clean")
    assert ("hunter2" in stale, "hunter2" in project.text("run.json")) == (True, False)
    monkeypatch.setenv("KNOB", "1.2")
    assert project.check()["homes-line-clean"].verdict == "worse"


def test_format_2_catches_a_worse_total_slice_and_labels(project, monkeypatch):
    copy_of(2, project)
    monkeypatch.setenv("KNOB", "whole")
    assert project.check()["twice-line-clean"].verdict == "worse"
    monkeypatch.setenv("KNOB", "labels")
    assert project.check()["loans-vote-clean"].verdict == "worse"
    monkeypatch.setenv("KNOB", "slice")
    change = project.check()["homes-line-clean"]
    assert (change.verdict, change.change < 0.05) == ("worse", True)
    # Time left some rows unscored, which the file does not say, and still the rise is right.
    found = change.slices[0]
    shifted = 0.25 / (2 - float(found.rows.removeprefix("x2 ≥ ")))
    assert found.change == pytest.approx((1 + shifted) ** 0.5 - 1, abs=0.07)


def test_a_slice_that_the_baseline_lacks_is_never_passed_unseen(project, monkeypatch):
    copy_of(2, project)
    settings = project.text("pyproject.toml")
    project.write("pyproject.toml", settings.replace('"x1" }', '"x1", slices.low = "x2 < 0" }'))
    project.check().assert_ok()
    monkeypatch.setenv("KNOB", "slice")
    change = project.check(tolerance=0.9)["homes-line-clean"]
    assert (change.verdict, "no score for the slice low" in change.detail) == ("not measured", True)
