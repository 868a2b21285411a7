"""Wires suites to pytest: parametrises tests, runs the selected fits, and reports at the end."""

from collections.abc import Generator
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import pytest

from .. import jobs
from ..core.errors import BadInput, Exit, Unavailable, require_known
from ..core.result import Result
from ..paper import grid
from ..paper.paths import BENCHMARKS
from ..report import scores
from ..report.document import Block, Text, as_text, printable
from ..store.results import Run
from . import running, selection
from .marks import Trial
from .selection import UNUSED, Finding, subject, trial_of
from .suites import Fits, Streamed, Suite, Whole

# The tests that stand for each command's cases.
KINDS = {"run": "bands", "calibrate": "bands", "study": "study"} | dict.fromkeys(
    ("record", "check", "accept"), "gate"
)
ON_REQUEST = "on request"  # such a test runs only if -k or a path names its file
NO_CASES = "featbench ran no case, so this run fails. Look at -k, -m, --lf and python_functions."


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self.config, self.in_xdist = config, running.is_xdist_worker(config)
        self.suites: list[Suite] = []
        self.trials: list[Trial] = []  # the selected ones
        self.received: list[Result] = []  # from pytest-xdist's workers
        self.summary: list[Block] = []
        try:
            self.options = options = running.options_of(config)
            self.command, folder = options["command"], config.invocation_params.dir
            with jobs.outputs_of({} if self.in_xdist else options).guarding(
                jobs.inputs_of(self.command, options["file"], options)
            ):
                self.request = jobs.Request.of(options, running.progress_of(config), folder)
                if self.command == "run":
                    self.request.scope.require_no_additions()
        except BadInput as error:
            raise pytest.UsageError(printable(str(error))) from None
        own_folder = self.in_xdist and config.option.basetemp  # xdist's workers share its parent
        self.fits = Fits(
            self.request,
            config.getoption("usepdb", False),
            Path(own_folder).parent if own_folder else None,
        )
        if self.command != "run":
            self._include(BENCHMARKS / f"test_{KINDS[self.command]}.py")

    def _include(self, tests: Path) -> None:
        """A job that was asked for must run, even if the user's paths leave its tests out."""
        given = [Path(argument.partition("::")[0]).resolve() for argument in self.config.args]
        named = any(argument.startswith("featbench.benchmarks") for argument in self.config.args)
        if not named and not any(map(tests.resolve().is_relative_to, given)):
            self.config.args.append(str(tests))

    def parametrize(self, metafunc: pytest.Metafunc, marker: pytest.Mark) -> None:
        if marker.args[0] == ON_REQUEST:
            return
        if marker.args[0] == "finding":
            value = Finding(**marker.kwargs) if self.command == "run" else UNUSED
            metafunc.parametrize("scores", [pytest.param(value, id=pytest.HIDDEN_PARAM)])
            return
        trials = []
        try:
            if suite := self._suite(metafunc.definition.nodeid, marker.args[0], marker.kwargs):
                self.suites.append(suite)
                trials = [Trial(key, suite) for key in suite.keys]
        except BadInput as error:
            self.fits.refusal = self.fits.refusal or error
        metafunc.parametrize("trial", trials or [UNUSED], ids=repr if trials else ["none"])

    def _suite(self, test: str, kind: str, details: Any) -> Suite | None:
        """None for a built-in suite that this run leaves out."""
        require_known("suite", [kind], ["own", *KINDS.values()])
        scope, options = self.request.scope, self.options
        repeats = 1 if options["repeats"] is None else options["repeats"]
        if kind == "own":
            return Streamed(self.fits, grid.own_test(scope, repeats, test, **details))
        if kind != KINDS[self.command]:
            return None
        if self.command == "run":
            return Streamed(self.fits, grid.grid(scope, options["expectations"], repeats))
        return Whole(self.fits, jobs.PLANNERS[self.command](scope, options["file"], options))

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        """The tests of other jobs do not count even as deselected."""
        made = yield
        if isinstance(made, list) and not self.fits.refusal:
            return [item for item in made if self._belongs(item)]
        return made

    def _belongs(self, item: Any) -> bool:
        marker = item.get_closest_marker("featbench")
        if not (marker and marker.args[0] == ON_REQUEST):
            return subject(item) is not UNUSED
        asked = " ".join([*self.request.scope.named, *(Path(a).name for a in self.config.args)])
        return item.path.stem.removeprefix("test_") in asked

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        scope = self.request.scope
        if not self.fits.refusal:
            selection.keep(self.config, items, lambda found: found is not UNUSED)
            for item in items:
                if trial := trial_of(item):
                    selection.prepare(item, trial)
        try:
            if self.suites and self.command == "run" and not self.fits.refusal:
                scope.require_known(key for suite in self.suites for key in suite.keys)
        except BadInput as error:
            self.fits.refusal = error
        if not self.fits.refusal:
            selection.keep(
                self.config, items, lambda s: not isinstance(s, Trial) or scope.selects(s.key)
            )
        yield  # -k, -m, --deselect and --lf have their say
        self.trials = list(dict.fromkeys(filter(None, map(trial_of, items))))
        cells = {trial.key[1:3]: trial for trial in self.trials if trial.key.suite == "paper"}
        selection.keep(self.config, items, lambda s: not isinstance(s, Finding) or s.bind(cells))
        try:
            for suite in self.suites:
                suite.select([trial.key for trial in self.trials if trial.suite is suite])
        except BadInput as error:
            self.fits.refusal = self.fits.refusal or error
        if self.fits.refusal and not self.in_xdist:  # where it would show as a crash
            self._refuse(self.fits.refusal)

    def _refuse(self, error: BadInput) -> NoReturn:
        self.request.outputs.refuse(error)
        if isinstance(error, Unavailable):
            pytest.exit(printable(str(error)), int(error.exit))
        raise pytest.UsageError(printable(str(error))) from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self.fits.refusal:
            item.session.shouldfail = "featbench refused the run"
            pytest.fail(printable(str(self.fits.refusal)), pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        """A test that forgets `trial.check()` must not pass unchecked."""
        __tracebackhide__ = True
        try:
            yield
            if (trial := trial_of(item)) and not trial.checked:
                trial.check()
        except pytest.exit.Exception:
            if self.fits.refusal and self.in_xdist:
                raise self.fits.refusal from None
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not self.trials:
            return (yield)
        for item in session.items:  # tests that pytest may skip start their own fits, if they run
            trial, may_skip = trial_of(item), any(map(item.get_closest_marker, ("skip", "skipif")))
            if trial and isinstance(trial.suite, Streamed) and not may_skip:
                self.fits.queued[trial.key] = trial.suite.banded.cases[trial.key]
        with running.sigterm_as_interrupt(), self.fits.runner:
            try:
                return (yield)
            except pytest.exit.Exception:
                if self.fits.refusal:
                    self._refuse(self.fits.refusal)
                raise

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (
            call.when == "call"
            and (trial := trial_of(item))
            and (found := trial.suite.found.get(trial.key))
        ):
            report.duration = sum(result.fit_seconds + result.predict_seconds for result in found)
            if self.in_xdist:
                report.__dict__["featbench_results"] = msgspec.json.encode(found).decode()
        return report

    def receive(self, encoded: str) -> None:
        self.received += msgspec.json.decode(encoded, type=list[Result])

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        listing = any(self.config.getoption(name, False) for name in ("collectonly", "setuponly"))
        if self.in_xdist or listing or self.fits.refusal:
            return
        try:
            (self._finish_banded if self.command == "run" else self._finish_job)(session)
        except BadInput as error:
            self.summary.append(Text(f"ERROR: {error}"))
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def _finish_job(self, session: pytest.Session) -> None:
        done = [(s, s.outcome) for s in self.suites if isinstance(s, Whole) and s.outcome]
        if not done and session.exitstatus == pytest.ExitCode.OK:
            self.summary.append(Text(NO_CASES))
            session.exitstatus = int(Exit.NOT_MEASURED)
        for suite, outcome in done:
            self.summary += outcome.blocks
            if not outcome.ok and session.testsfailed <= suite.failures:
                session.exitstatus = int(outcome.exit)

    def _finish_banded(self, session: pytest.Session) -> None:
        own = [
            result for suite in self.suites for found in suite.found.values() for result in found
        ]
        found = list({result.key: result for result in self.received + own}.values())
        if not (found or self.trials):
            return
        ended = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        complete = ended and not (session.shouldfail or session.shouldstop)
        self.summary += scores.run_summary(found) if found else []
        expected = bool(found) or all(map(subject, session.items))
        if not complete:
            self.summary.append(Text("The run stopped early."))
        elif expected and not any(result.measured for result in found):
            self.summary.append(Text("Nothing was measured, so this run fails."))
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self.request.outputs.write(self.summary, Run(found, complete))

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.summary and not self.config.option.no_summary:
            terminalreporter.section("featbench")
            terminalreporter.write_line(as_text(self.summary))
