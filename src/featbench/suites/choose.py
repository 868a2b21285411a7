"""Which suite a marked test gets in this run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import require_known
from ..paths import BENCHMARKS
from . import banded
from .calibration import Calibration
from .gate import Check, Record
from .request import GATE, Request
from .study import StudySuite
from .suite import Suite

KIND_OF_JOB = {"": "bands", "calibrate": "bands", "study": "study"} | dict.fromkeys(GATE, "gate")


def test_file(request: Request) -> Path:
    return BENCHMARKS / f"test_{KIND_OF_JOB[request.job]}.py"


def suite(kind: str, request: Request, test: str, details: Mapping[str, Any]) -> Suite | None:
    """None for a built-in suite that this run leaves out."""
    require_known("suite", [kind], ["own", *KIND_OF_JOB.values()])
    if kind == "own":
        return banded.own_test(request, test, **details)
    if kind != KIND_OF_JOB[request.job]:
        return None
    if request.baseline:
        return Check(request, request.baseline)
    if path := request.record or request.accept:
        return Record(request, path)
    if request.study:
        return StudySuite(request)
    return Calibration(request) if request.calibrate else banded.grid(request)
