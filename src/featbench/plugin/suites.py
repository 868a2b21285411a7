"""How tests get their results: banded cases one by one as they finish, and a job all at once."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .. import jobs
from ..core.case import Case
from ..core.errors import BadInput
from ..core.result import Key, Result, by_case
from ..paper.grid import Banded
from ..report.document import printable
from ..report.outcome import Outcome, Ruling
from ..run.runner import Runner, in_order
from ..store import files, results


class Fits:
    """What the suites of one pytest process share."""

    def __init__(self, request: jobs.Request, debugging: bool, shared: Path | None) -> None:
        self.request, self.debugging = request, debugging
        self.refusal: BadInput | None = None
        self.error: BaseException | None = None
        self.runner = Runner(request.workers, on_error=self.keep_error)
        self.queued: dict[Key, Case] = {}
        self._shared = shared  # a folder through which xdist's workers fit each cell only once
        self._arrived: dict[Key, Result] = {}
        self._stream: Iterator[Result] | None = None

    def keep_error(self, error: BaseException) -> None:
        self.error = error if self.debugging else None

    def result(self, case: Case) -> Result:
        self.runner.progress.postpone()
        if self._shared and case.suite == "paper":
            path = self._shared / f"featbench-{case.key.id}" / "result.json"
            path.parent.mkdir(exist_ok=True)
            with files.locked(path):
                if not path.exists():
                    results.write(path, results.Run(list(self.runner.run([case]))))
            return results.read(path).cases[0]
        if self.runner.inline or case.key not in self.queued:
            return next(self.runner.run([case]))
        self._stream = self._stream or self.runner.run(self.queued.values())
        while case.key not in self._arrived:
            result = next(self._stream)
            self._arrived[result.key] = result
        return self._arrived[case.key]


class Suite:
    keys: list[Key]

    def __init__(self, fits: Fits) -> None:
        self.fits = fits
        self.found: dict[Key, list[Result]] = {}
        self.rulings: dict[Key, Ruling] = {}
        self.failures = 0

    def select(self, keys: list[Key]) -> None:
        self.keys = keys

    def _fit(self, key: Key) -> None:
        raise NotImplementedError

    def wait(self, key: Key) -> list[Result]:
        try:
            if key not in self.rulings:
                self._fit(key)
        except BadInput as error:
            self.fits.refusal = error
            pytest.exit(str(error))  # the one exception that leaves a test without failing it
        return self.found.get(key, [])

    def conclude(self, key: Key) -> None:
        __tracebackhide__ = True
        kind, message = self.rulings[key]
        self.failures += kind == "fail"
        if kind == "fail" and self.fits.error:
            error, self.fits.error = self.fits.error, None
            raise error  # so that the debugger opens where the model failed
        if kind == "fail":
            pytest.fail(printable(message, keep="\n"), pytrace=False)
        if kind != "pass":
            getattr(pytest, kind)(printable(message))


class Streamed(Suite):
    def __init__(self, fits: Fits, banded: Banded) -> None:
        super().__init__(fits)
        self.banded, self.keys = banded, [case.key for case in in_order(banded.cases.values())]

    def select(self, keys: list[Key]) -> None:
        for key in keys:
            self.banded.cases[key].require_feasible()
            self.banded.band_of(self.banded.cases[key])

    def _fit(self, key: Key) -> None:
        result = self.banded.judged(self.fits.result(self.banded.cases[key]))
        self.found[key], self.rulings[key] = [result], self.banded.ruling(result)


class Whole(Suite):
    """Its verdicts depend on each other, so the first test waits for them all."""

    def __init__(self, fits: Fits, job: jobs.Job) -> None:
        super().__init__(fits)
        self.job, self.keys = job, job.keys
        self.outcome: Outcome | None = None

    def _fit(self, key: Key) -> None:
        self.outcome = jobs.perform(self.job, self.fits.request, self.keys, self.fits.keep_error)
        self.found = by_case(self.outcome.run.cases)
        unfinished: Any = dict.fromkeys(self.keys, Ruling("skip", "the run stopped at a failure"))
        self.rulings = unfinished | self.outcome.rulings
