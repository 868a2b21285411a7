"""A suite holds the cases of one parametrised test, and turns their results into test outcomes."""

from abc import ABC, abstractmethod

import pytest

from .. import jobs
from ..core.errors import BadInput
from ..core.result import Key, Result, by_case
from ..core.scope import Scope
from ..paper.band_check import BandCheck
from ..report.document import printable
from ..report.outcome import Outcome, Ruling
from ..run.runner import in_order
from .fitter import Fitter


class Suite(ABC):
    """The cases of one test function. Subclasses decide when they are fitted and how judged."""

    def __init__(self, fitter: Fitter, keys: list[Key], scope: Scope) -> None:
        self.fitter, self.scope = fitter, scope
        self.keys = keys
        self.results: dict[Key, list[Result]] = {}
        self.rulings: dict[Key, Ruling] = {}
        self.failures = 0

    @abstractmethod
    def select(self, keys: list[Key]) -> None:
        """Take note of which cases are left once pytest has deselected tests."""

    @abstractmethod
    def _fit(self, key: Key) -> None:
        """Fill in `results` and `rulings`, for this case at least."""

    def wait(self, key: Key) -> list[Result]:
        """Return a case's results, fitting it first if need be. Bad input ends the whole run."""
        try:
            if key not in self.rulings:
                self._fit(key)
        except BadInput as error:
            self.fitter.bad_input = error
            pytest.exit(str(error))  # the one exception that leaves a test without failing it
        return self.results.get(key, [])

    def apply_ruling(self, key: Key) -> None:
        """Fail, skip or xfail the current test as its case's ruling says. A pass returns."""
        __tracebackhide__ = True
        kind, message = self.rulings[key]
        if kind == "skip":
            pytest.skip(printable(message))
        if kind == "xfail":
            pytest.xfail(printable(message))
        if kind == "fail":
            self.failures += 1
            if error := self.fitter.model_error:
                self.fitter.model_error = None
                raise error  # so that the debugger opens where the model failed
            pytest.fail(printable(message, keep="\n"), pytrace=False)


class BandSuite(Suite):
    """Cases that are each held to a band, so a test can finish as soon as its own fit does."""

    def __init__(self, fitter: Fitter, check: BandCheck) -> None:
        keys = [case.key for case in in_order(check.cases.values())]
        super().__init__(fitter, keys, check.scope)
        self.check = check

    def select(self, keys: list[Key]) -> None:
        """Raise BadInput, before any fit, if a selected case is not feasible or lacks its band."""
        for key in keys:
            case = self.check.cases[key]
            case.require_feasible()
            self.check.band_of(case)

    def _fit(self, key: Key) -> None:
        result = self.check.judge(self.fitter.result(self.check.cases[key]))
        self.results[key] = [result]
        self.rulings[key] = self.check.ruling(result)


class JobSuite(Suite):
    """The cases of a job, such as `check` or `study`.

    Their verdicts depend on each other, so the first test runs the whole job.
    """

    def __init__(self, fitter: Fitter, job: jobs.Job) -> None:
        super().__init__(fitter, job.keys, fitter.request.scope)
        self.job = job
        self.outcome: Outcome | None = None

    def select(self, keys: list[Key]) -> None:
        self.keys = keys

    def _fit(self, key: Key) -> None:
        fitter = self.fitter
        self.outcome = jobs.perform(self.job, fitter.request, self.keys, fitter.keep_model_error)
        self.results = by_case(self.outcome.run.cases)
        self.rulings = dict.fromkeys(self.keys, Ruling("skip", "the run stopped at a failure"))
        self.rulings.update(self.outcome.rulings)
