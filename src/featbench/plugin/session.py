"""The hooks of a pytest run that uses featbench.

They parametrise each marked test with its cases, narrow those to what was selected, keep workers
running while the tests run, and write a summary at the end. The first argument of the `featbench`
mark says what kind of test it is on:

- "bands", "gate" and "study" are the built-in suites, each of which stands for a command's cases;
- "own" is a user's test, marked by `featbench.parametrize`;
- "finding" is a test of the scores that the "bands" suite measures;
- "on request" is a slow test, which runs only if -k or a path names its file.
"""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import msgspec
import pytest

from .. import jobs
from ..core.errors import BadInput, Exit, Unavailable, require_known
from ..core.result import Result
from ..outputs import Outputs
from ..paper import grid
from ..paper.own_bands import own_band_check
from ..paper.paths import BENCHMARKS
from ..report import scores
from ..report.document import Block, Text, as_text, printable
from ..request import Request
from ..store.results import Run
from .arguments import is_xdist_worker, options_of
from .findings import FindingScores
from .fitter import Fitter
from .items import UNUSED, add_marks, deselect, parameter_of, trial_of
from .marks import Trial
from .suites import BandSuite, JobSuite, Suite
from .terminal import progress_of, sigterm_as_interrupt

# Each of these suites is in benchmarks/test_<suite>.py.
SUITE_OF_COMMAND = {
    "run": "bands",
    "calibrate": "bands",
    "study": "study",
    "record": "gate",
    "check": "gate",
    "accept": "gate",
}
ON_REQUEST = "on request"
NO_CASES = "featbench ran no case, so this run fails. Look at -k, -m, --lf and python_functions."


class Session:
    """The plugin object that `hooks.py` registers once it sees that a run uses featbench."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.in_xdist_worker = is_xdist_worker(config)
        self.suites: list[Suite] = []
        self.selected_trials: list[Trial] = []
        self.xdist_results: list[Result] = []  # what pytest-xdist's workers have sent
        self.summary: list[Block] = []
        try:
            self.request = Request.of(options_of(config), progress_of(config))
            self.command = self.request.command
            self._check_request()
        except BadInput as error:
            raise pytest.UsageError(printable(str(error))) from None
        xdist_folder = None
        if self.in_xdist_worker and config.option.basetemp:
            xdist_folder = Path(config.option.basetemp).parent  # the same for every worker
        self.fitter = Fitter(self.request, config.getoption("usepdb", False), xdist_folder)
        if self.command != "run":
            self._ensure_collected(BENCHMARKS / f"test_{SUITE_OF_COMMAND[self.command]}.py")

    def _check_request(self) -> None:
        """Check the options and the output files. Under xdist, only the controller writes those."""
        outputs = Outputs() if self.in_xdist_worker else self.request.outputs
        with outputs.guarding(jobs.inputs_of(self.request)):
            scope, _ = self.request.scope, self.request.workers  # making them checks them
            if self.command == "run":
                scope.require_no_added_data()

    def _ensure_collected(self, test_file: Path) -> None:
        """Add a job's test file to pytest's arguments, unless the user's own paths include it."""
        arguments = self.config.args
        paths = [Path(argument.partition("::")[0]).resolve() for argument in arguments]
        by_path = any(test_file.resolve().is_relative_to(path) for path in paths)
        by_module = any(argument.startswith("featbench.benchmarks") for argument in arguments)
        if not by_path and not by_module:
            arguments.append(str(test_file))

    # Collecting and selecting tests

    def parametrize(self, metafunc: pytest.Metafunc, marker: pytest.Mark) -> None:
        """Give a marked test its `trial` or `scores` argument."""
        kind = marker.args[0]
        if kind == ON_REQUEST:
            return
        if kind == "finding":
            value = FindingScores(**marker.kwargs) if self.command == "run" else UNUSED
            metafunc.parametrize("scores", [pytest.param(value, id=pytest.HIDDEN_PARAM)])
            return
        trials = []
        try:
            if suite := self._suite(metafunc.definition.nodeid, marker):
                self.suites.append(suite)
                trials = [Trial(key, suite) for key in suite.keys]
        except BadInput as error:
            self._note_bad_input(error)
        if trials:
            metafunc.parametrize("trial", trials, ids=repr)
        else:
            metafunc.parametrize("trial", [UNUSED], ids=["none"])

    def _suite(self, test_id: str, marker: pytest.Mark) -> Suite | None:
        """Make the suite that a mark asks for, or return None if it is another command's."""
        kind = marker.args[0]
        require_known("suite", [kind], ["own", *SUITE_OF_COMMAND.values()])
        scope, repeats = self.request.scope, self.request.repeats
        if kind == "own":
            return BandSuite(self.fitter, own_band_check(scope, repeats, test_id, **marker.kwargs))
        if kind != SUITE_OF_COMMAND[self.command]:
            return None
        if self.command == "run":
            check = grid.band_check(scope, self.request.expectations, repeats)
            self.fitter.use_stack(check.entrants.stack)
            return BandSuite(self.fitter, check)
        return JobSuite(self.fitter, jobs.job_for(self.request))

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, object, object]:
        """Drop other commands' tests as they are made, so that they do not count as deselected."""
        made = yield
        if isinstance(made, list) and not self.fitter.bad_input:
            return [item for item in made if self._is_for_this_run(item)]
        return made

    def _is_for_this_run(self, item: pytest.Item | pytest.Collector) -> bool:
        marker = item.get_closest_marker("featbench")
        if marker and marker.args[0] == ON_REQUEST:
            file_names = [Path(argument).name for argument in self.config.args]
            requested = " ".join([*self.request.scope.named, *file_names])
            return item.path.stem.removeprefix("test_") in requested
        return parameter_of(item) is not UNUSED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        """Apply our own selectors, let pytest apply its own, and tell the suites what is left."""
        if not self.fitter.bad_input:
            self._apply_selectors(items)
        yield  # pytest applies -k, -m, --deselect and --lf here
        trials = [trial for item in items if (trial := trial_of(item))]
        self.selected_trials = list(dict.fromkeys(trials))
        self._bind_findings(items)
        try:
            for suite in self.suites:
                suite.select([trial.key for trial in self.selected_trials if trial.suite is suite])
        except BadInput as error:
            self._note_bad_input(error)
        # Stopping here would show as a crash in an xdist worker, so its first test fails instead.
        if self.fitter.bad_input and not self.in_xdist_worker:
            self._stop_run(self.fitter.bad_input)

    def _apply_selectors(self, items: list[pytest.Item]) -> None:
        """Keep only the cases that --featbench-model, -feature and so on select."""
        deselect(self.config, items, lambda parameter: parameter is UNUSED)
        for item in items:
            if trial := trial_of(item):
                add_marks(item, trial)
        if self.suites and self.command == "run":
            try:
                self._require_known_names()
            except BadInput as error:
                self._note_bad_input(error)
                return
        deselect(
            self.config,
            items,
            lambda trial: isinstance(trial, Trial) and not trial.suite.scope.selects(trial.key),
        )

    def _require_known_names(self) -> None:
        """Refuse a name that no collected test has, and that could not join the grid either."""
        scope, checks = self.request.scope, [suite.check for suite in self._band_suites]
        keys = [key for check in checks for key in check.cases]
        on_offer = [name for check in checks for name in check.entrants.on_offer]
        models = sorted({*(key.model for key in keys), *on_offer})
        require_known("model", [*scope.chosen["model"], *scope.added["model"]], models)
        replace(scope, chosen={**scope.chosen, "model": []}).require_known(keys)

    @property
    def _band_suites(self) -> list[BandSuite]:
        return [suite for suite in self.suites if isinstance(suite, BandSuite)]

    def _bind_findings(self, items: list[pytest.Item]) -> None:
        """Give each finding the trials that it reads, and deselect those that lack any."""
        cells = {
            (trial.key.feature, trial.key.model): trial
            for trial in self.selected_trials
            if trial.key.suite == "paper"
        }
        deselect(
            self.config,
            items,
            lambda parameter: isinstance(parameter, FindingScores) and not parameter.bind(cells),
        )

    def _note_bad_input(self, error: BadInput) -> None:
        """Keep the first error, to be reported once collection has ended."""
        if self.fitter.bad_input is None:
            self.fitter.bad_input = error

    def _stop_run(self, error: BadInput) -> NoReturn:
        """Write the error to the summary files, and end the run with a plain message."""
        self.request.outputs.refuse(error)
        if isinstance(error, Unavailable):
            pytest.exit(printable(str(error)), int(error.exit))
        raise pytest.UsageError(printable(str(error))) from None

    # Running tests

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """Queue the selected cases, and keep the workers for as long as tests are running."""
        if not self.selected_trials:
            return (yield)
        for item in session.items:
            trial = trial_of(item)
            # A test that pytest may skip is not queued. If it does run, it starts its own fit.
            may_skip = item.get_closest_marker("skip") or item.get_closest_marker("skipif")
            if trial and isinstance(trial.suite, BandSuite) and not may_skip:
                self.fitter.queued[trial.key] = trial.suite.check.cases[trial.key]
        with sigterm_as_interrupt(), self.fitter.runner:
            try:
                return (yield)
            except pytest.exit.Exception:
                if self.fitter.bad_input:
                    self._stop_run(self.fitter.bad_input)
                raise

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Report bad input by failing a test, which is how an xdist worker stops the run."""
        if self.fitter.bad_input:
            item.session.shouldfail = "featbench refused the run"
            pytest.fail(printable(str(self.fitter.bad_input)), pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        """Call `trial.check()` for a test that forgot to, so that it cannot pass unchecked."""
        __tracebackhide__ = True
        try:
            yield
            if (trial := trial_of(item)) and not trial.checked:
                trial.check()
        except pytest.exit.Exception:
            if self.fitter.bad_input and self.in_xdist_worker:
                raise self.fitter.bad_input from None
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Report the time that the case took in its worker, not the time that its test waited."""
        report = yield
        trial = trial_of(item)
        if call.when == "call" and trial and (results := trial.suite.results.get(trial.key)):
            report.duration = sum(result.fit_seconds + result.predict_seconds for result in results)
            if self.in_xdist_worker:  # xdist sends a report's attributes to its controller
                report.__dict__["featbench_results"] = msgspec.json.encode(results).decode()
        return report

    def receive_xdist_results(self, encoded: str) -> None:
        """In xdist's controller, take in the results that a worker attached to a report."""
        self.xdist_results += msgspec.json.decode(encoded, type=list[Result])

    # Summing up

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Put the summary together, and correct the exit status where the tests do not tell all."""
        dry_run = any(self.config.getoption(name, False) for name in ("collectonly", "setuponly"))
        if self.in_xdist_worker or dry_run or self.fitter.bad_input:
            return
        try:
            if self.command == "run":
                self._finish_band_suites(session)
            else:
                self._finish_job(session)
        except BadInput as error:
            self.summary.append(Text(f"ERROR: {error}"))
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def _finish_job(self, session: pytest.Session) -> None:
        finished = [
            (suite, suite.outcome)
            for suite in self.suites
            if isinstance(suite, JobSuite) and suite.outcome
        ]
        if not finished and session.exitstatus == pytest.ExitCode.OK:
            self.summary.append(Text(NO_CASES))
            session.exitstatus = int(Exit.NOT_MEASURED)
        for suite, outcome in finished:
            self.summary += outcome.blocks
            other_tests_failed = session.testsfailed > suite.failures
            if not outcome.ok and not other_tests_failed:
                session.exitstatus = int(outcome.exit)

    def _finish_band_suites(self, session: pytest.Session) -> None:
        by_key = {result.key: result for result in self.xdist_results}
        for suite in self.suites:
            for case_results in suite.results.values():
                by_key.update((result.key, result) for result in case_results)
        results = list(by_key.values())
        if not results and not self.selected_trials:
            return
        ended = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        complete = ended and not (session.shouldfail or session.shouldstop)
        if results:
            self.summary += scores.run_summary(results)
            scope, bands = self.request.scope, self.request.expectations
            self.summary += grid.without_bands(results, scope, bands)
        # If the user skipped all of our tests and ran others, the lack of scores is no failure.
        only_our_tests = all(parameter_of(item) is not None for item in session.items)
        if not complete:
            self.summary.append(Text("The run stopped early."))
        elif (results or only_our_tests) and not any(result.measured for result in results):
            self.summary.append(Text("Nothing was measured, so this run fails."))
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self.request.outputs.write(self.summary, Run(results, complete))

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.summary and not self.config.option.no_summary:
            terminalreporter.section("featbench")
            terminalreporter.write_line(as_text(self.summary))
