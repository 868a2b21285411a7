"""The default presets catch five reported changes in real releases. Run it with `tox -e replay`."""

import functools
import subprocess
import sys

import pytest

RELEASES = {
    "xgboost": "1.7.6 2.0.3 2.1.1 2.1.4 3.0.0 3.0.5",
    "scikit-learn": "1.4.2 1.4.0 1.4.2 1.5.2 1.6.0",
}


@functools.cache
def verdicts(package):
    """The scan's last table, as {(case, step): verdict}."""
    command = [sys.executable, "-m", "featbench", "scan", package, *RELEASES[package].split()]
    run = subprocess.run([*command, "--markdown=/dev/stdout"], stdout=subprocess.PIPE, text=True)
    print(run.stdout)
    assert run.returncode == 1
    header, *rows = [
        line[2:-2].split(" | ") for line in run.stdout.splitlines() if line[:2] == "| "
    ]
    return {(row[0], step): cell for row in rows for step, cell in zip(header, row, strict=True)}


@pytest.mark.parametrize(
    ("package", "step", "case", "verdict"),
    [
        ("xgboost", "1.7.6 → 2.0.3", "logarithm-xgboost-clean", "worse"),
        ("xgboost", "2.1.4 → 3.0.0", "product_ratio_published-xgboost_squaredlog-clean", "worse"),
        ("xgboost", "3.0.0 → 3.0.5", "product_ratio_published-xgboost_squaredlog-clean", "better"),
        ("xgboost", "2.0.3 → 2.1.1", "distance-xgboost_bynode-clean-reseed", "broken"),
        ("xgboost", "2.1.1 → 2.1.4", "distance-xgboost_bynode-clean-reseed", "fixed"),
        ("scikit-learn", "1.5.2 → 1.6.0", "summation-linear-float32", "worse"),
        ("scikit-learn", "1.4.0 → 1.4.2", "distance-forest-missing", "better"),
        ("scikit-learn", "1.4.2 → 1.4.0", "distance-forest-missing", "worse"),
    ],
)
def test_the_change_is_caught(package, step, case, verdict):
    assert verdicts(package)[case, step].startswith(verdict)
