"""Fitting the cases that tests wait for, ahead of those tests where that is possible."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from ..core.case import Case
from ..core.errors import BadInput
from ..core.result import Key, Result
from ..request import Request
from ..run.runner import Runner
from ..run.stack import Stack
from ..store import files, results


class Fitter:
    """The runner, and the queue of cases, that all the suites of one pytest process share.

    pytest runs its tests one at a time. To fit in parallel all the same, the first test that asks
    for a result starts every queued case, and results that come early are kept for later tests.
    """

    def __init__(self, request: Request, debugging: bool, xdist_folder: Path | None) -> None:
        self.request = request
        self.runner = Runner(request.workers, on_error=self.keep_model_error)
        self.queued: dict[Key, Case] = {}
        self.bad_input: BadInput | None = None  # the reason to stop the whole run, if there is one
        self.model_error: BaseException | None = None  # under --pdb, what a model last raised
        self._debugging = debugging
        self._xdist_folder = xdist_folder  # a folder that all of pytest-xdist's workers can see
        self._arrived: dict[Key, Result] = {}
        self._stream: Iterator[Result] | None = None

    def use_stack(self, stack: Stack) -> None:
        """Fit on this stack. It is chosen while tests are collected, so no worker has started."""
        self.runner = Runner(self.request.workers, stack, on_error=self.keep_model_error)

    def keep_model_error(self, error: BaseException) -> None:
        """Under --pdb, keep a model's exception so that its test can raise it again."""
        if self._debugging:
            self.model_error = error

    def result(self, case: Case) -> Result:
        """Return a case's result, waiting for its fit if need be."""
        self.runner.progress.postpone()  # pytest has just reported on the previous test
        if self._xdist_folder and case.suite == "paper":
            return self._fit_once(case, self._xdist_folder)
        if self.runner.inline or case.key not in self.queued:
            return next(self.runner.run([case]))
        if self._stream is None:
            self._stream = self.runner.run(self.queued.values())
        while case.key not in self._arrived:
            result = next(self._stream)
            self._arrived[result.key] = result
        return self._arrived[case.key]

    def _fit_once(self, case: Case, folder: Path) -> Result:
        """Share a result through a file, since findings on other xdist workers need it too."""
        path = folder / f"featbench-{quote(case.key.id, safe='')}" / "result.json"
        path.parent.mkdir(exist_ok=True)
        with files.locked(path):
            if not path.exists():
                results.write(path, results.Run(list(self.runner.run([case]))))
        return results.read(path).cases[0]
