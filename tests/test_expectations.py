"""The shipped bands follow from the shipped scores, and are tight enough to mean something."""

import math
from statistics import fmean, median

import pytest
from featbench.benchmarks import test_findings as findings

from featbench.core.result import by_case
from featbench.generators import FEATURES
from featbench.models.paper import PAPER_MODELS
from featbench.paper import band_rule
from featbench.paper.paths import EXPECTATIONS
from featbench.store import bands, files, results

BANDS = bands.read(EXPECTATIONS, FEATURES, PAPER_MODELS).bands
PAPER = {cell: band.paper for cell, band in BANDS.items() if band.paper}
RUN = results.read(EXPECTATIONS.with_suffix(".scores.json"))
SCORES = {
    (key.feature, key.model): [result.score for result in on_seeds]
    for key, on_seeds in by_case(RUN.cases).items()
}


def test_every_band_is_what_the_rule_gives():
    assert len(BANDS) == 100
    assert min(map(len, SCORES.values())) >= 8
    assert band_rule.derive(SCORES, PAPER) == BANDS


def test_each_cell_holds_the_papers_score_or_says_that_it_is_ours():
    assert len(PAPER) == 64
    assert all(score in BANDS[cell] for cell, score in PAPER.items())
    document = files.read_toml(EXPECTATIONS)
    for feature, model in BANDS.keys() - PAPER:
        assert document[feature][model]["source"] == bands.OWN_MEASUREMENT


def test_most_bands_are_narrow_and_the_rest_say_why_not():
    wide = [band for band in BANDS.values() if band.high > 4 * band.low]
    assert len(wide) < 50
    assert all(band.reason for band in wide)


def test_median_scores_reproduce_the_paper():
    ratios = {cell: min(median(SCORES[cell]), bands.PAPER_CAP) / PAPER[cell] for cell in PAPER}
    neural = [ratio for cell, ratio in ratios.items() if cell[1] == "neural"]
    assert all(0.5 <= ratio <= 2 for cell, ratio in ratios.items() if cell[1] != "neural")
    assert max(neural) <= 2.5
    assert fmean(map(math.log, neural)) < 0


@pytest.mark.parametrize("name", [name for name in vars(findings) if name.startswith("test_")])
def test_each_finding_holds_for_the_papers_numbers_and_can_fail(name):
    finding = getattr(findings, name)
    marked = finding.pytestmark[0].kwargs
    scores = {
        model: {feature: PAPER[feature, model] for feature in marked["features"]}
        for model in marked["models"]
    }
    finding(scores)

    # Turn one model's scores upside down, so that its easiest features become its hardest.
    model = marked["models"][0]
    scores[model] = {feature: 0.01 / score for feature, score in scores[model].items()}
    with pytest.raises(AssertionError):
        finding(scores)
