"""Wires suites to pytest: parametrises tests, starts the selected fits, and reports at the end."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pytest

from ..errors import BadInput
from ..execution.executors import Inline
from ..execution.schedule import Schedule, Task
from ..judge.comparison import Exit
from ..report import scores
from ..report.document import Block, Code, Text, as_markdown, as_text, printable
from ..store import files, results
from ..store.results import Result
from ..suites import choose
from ..suites.request import Request
from ..suites.suite import Suite
from . import running, selection
from .marks import Trial
from .selection import UNUSED, Finding, subject, trial_of

NO_CASES = (
    "--featbench-{job} ran no case, so this run fails. "
    "Look at -k, -m, --lf and the python_functions setting."
)


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.request = Request.of(vars(config.option), config.invocation_params.dir)
        self.suites: list[Suite] = []
        self.trials: list[Trial] = []  # the selected ones
        self.tasks: list[Task] = []
        self.received: list[Result] = []  # from pytest-xdist's workers
        self.refusal: BadInput | None = None
        self.schedule: Schedule | None = None
        self.heartbeat = running.Heartbeat(config, self.tasks)
        self.summary: list[Block] = []
        try:
            self.request.check()
        except BadInput as error:
            raise pytest.UsageError(printable(str(error))) from None
        self._include_job_tests()

    def _include_job_tests(self) -> None:
        """A job that was asked for must run, even if the user's paths leave its tests out."""
        if self.request.job:
            tests = choose.test_file(self.request)
            given = [Path(argument.partition("::")[0]).resolve() for argument in self.config.args]
            named = any(
                argument.startswith("featbench.benchmarks") for argument in self.config.args
            )
            if not named and not any(map(tests.resolve().is_relative_to, given)):
                self.config.args.append(str(tests))

    def parametrize(self, metafunc: pytest.Metafunc, marker: pytest.Mark) -> None:
        kind = marker.args[0]
        if kind == "finding":
            finding = Finding(**marker.kwargs, score_of=self._score)
            value = UNUSED if self.request.job else finding
            metafunc.parametrize("scores", [pytest.param(value, id=pytest.HIDDEN_PARAM)])
            return
        trials = []
        try:
            test = metafunc.definition.nodeid
            if suite := choose.suite(kind, self.request, test, marker.kwargs):
                self.suites.append(suite)
                trials = [Trial(key, task, suite, self) for key, task in suite.in_order()]
        except BadInput as error:
            self.refusal = self.refusal or error
        metafunc.parametrize("trial", trials or [UNUSED], ids=repr if trials else ["none"])

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        """The tests of other jobs do not count even as deselected."""
        made = yield
        if isinstance(made, list) and not self.refusal:
            return [item for item in made if subject(item) is not UNUSED]
        return made

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        try:
            if self.refusal:
                raise self.refusal
            if self.suites:
                selection.require_known_selectors(self.request, self.suites)
        except BadInput as error:
            self._refuse(error)
            return (yield)
        selection.keep(self.config, items, lambda found: found is not UNUSED)
        for item in items:
            if trial := trial_of(item):
                selection.prepare(item, trial)
        selection.keep(
            self.config, items, lambda s: not isinstance(s, Trial) or self.request.selects(s.key)
        )
        yield  # -k, -m, --deselect and --lf have their say
        self.trials = list(dict.fromkeys(filter(None, map(trial_of, items))))
        self.tasks += [trial.task for trial in self.trials]
        cells = {trial.key[1:3]: trial for trial in self.trials if trial.key.suite == "paper"}
        selection.keep(self.config, items, lambda s: not isinstance(s, Finding) or s.bind(cells))
        try:
            for suite in self.suites:
                suite.select([trial.key for trial in self.trials if trial.suite is suite])
        except BadInput as error:
            self._refuse(error)

    def _refuse(self, error: BadInput) -> None:
        self.refusal = error
        if not running.is_xdist_worker(self.config):  # where it would show as a crash
            raise pytest.UsageError(printable(str(error))) from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self.refusal:
            item.session.shouldfail = "featbench refused the run"
            pytest.fail(printable(str(self.refusal)), pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        """A test that forgets `trial.check()` must not pass unchecked."""
        __tracebackhide__ = True
        yield
        if (trial := trial_of(item)) and not trial.checked:
            trial.check()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not self.trials or self._only_listing() or session.testsfailed:
            return (yield)
        with running.sigterm_as_interrupt():
            try:
                schedule = self._schedule()
                if not isinstance(schedule.executor, Inline):
                    schedule.start(_certain_to_run(session.items))
                return (yield)
            except BadInput as error:
                self._refuse(error)
                raise
            except pytest.exit.Exception:
                if self.refusal:
                    self._refuse(self.refusal)
                raise
            finally:
                self._stop()

    def _only_listing(self) -> bool:
        return any(self.config.getoption(name, False) for name in ("collectonly", "setuponly"))

    def _schedule(self) -> Schedule:
        if self.schedule is None:
            executor = running.executor_for(self.config, self.request)
            self.schedule = Schedule(executor, self.heartbeat.tick)
        return self.schedule

    def _stop(self) -> None:
        schedule, self.schedule = self.schedule, None
        try:
            if schedule:
                schedule.close()
        except BadInput as error:
            self.refusal = self.refusal or error

    def wait(self, tasks: Sequence[Task]) -> None:
        self.heartbeat.reset()
        try:
            self._schedule().wait(tasks)
        except BadInput as error:
            self.refusal = error
            if running.is_xdist_worker(self.config):
                raise
            pytest.exit(str(error))  # the one exception that leaves a test without failing it

    def conclude(self, trial: Trial) -> None:
        __tracebackhide__ = True
        executor = self._schedule().executor
        if self.config.getoption("usepdb", False) and isinstance(executor, Inline):  # noqa: SIM102
            if error := executor.errors.get(trial.key):
                raise error  # so that the debugger opens where the model failed
        outcome = trial.suite.outcome(trial.key, self.wait)
        if outcome.kind == "fail":
            pytest.fail(printable(outcome.message, keep="\n"), pytrace=False)
        if outcome.kind != "pass":
            getattr(pytest, outcome.kind)(printable(outcome.message))

    def _score(self, trial: Trial) -> float:
        self.wait([trial.task])
        if not trial.task.results[0].measured:
            self.conclude(trial)
        return trial.task.results[0].score

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" and (trial := trial_of(item)) and (found := trial.task.results):
            report.duration = sum(result.fit_seconds + result.predict_seconds for result in found)
            if running.is_xdist_worker(self.config):
                report.__dict__["featbench_results"] = msgspec.json.encode(found).decode()
        return report

    def receive(self, encoded: str) -> None:
        self.received += msgspec.json.decode(encoded, type=list[Result])

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._stop()
        if running.is_xdist_worker(self.config) or self._only_listing():
            return
        own = [result for task in self.tasks for result in task.results]
        found = list({(r.key, r.seed): r for r in self.received + own}.values())
        try:
            if found or (self.trials and not self.refusal):
                self._finish(session, found)
            elif self.request.job and session.exitstatus == pytest.ExitCode.OK:
                self.summary.append(Text(NO_CASES.format(job=self.request.job)))
                session.exitstatus = int(Exit.NOT_MEASURED)
        except BadInput as error:
            self.summary.append(Text(f"ERROR: {error}"))
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def _finish(self, session: pytest.Session, found: list[Result]) -> None:
        ended_early = session.exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        complete = not (ended_early or session.shouldfail or session.shouldstop or self.refusal)
        found += [result for suite in self.suites for result in suite.derived()]
        if self.request.json:
            results.write(self.request.json, found, complete)
        if not self.request.job and found:
            self.summary += scores.run_summary(found)
        if not complete:
            self.summary += self._stopped_early()
        elif self.request.job:
            for suite in self.suites:
                blocks, status = suite.finish()
                self.summary += blocks
                others_failed = session.testsfailed > len(suite.failures)
                if status is not Exit.OK and not others_failed:
                    session.exitstatus = int(status)
        elif _measured_nothing(session, found):
            self.summary.append(Text("Nothing was measured, so this run fails."))
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if self.request.markdown:
            files.write_text(self.request.markdown, as_markdown(self.summary))

    def _stopped_early(self) -> list[Block]:
        if not self.request.job:
            return [Text("The run stopped early.")]
        failures = [Code(message) for suite in self.suites for message in suite.failures[:3]]
        return [*failures, Text("The run stopped early, so no baseline or band was changed.")]

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.summary and not self.config.option.no_summary:
            terminalreporter.section("featbench")
            terminalreporter.write_line(as_text(self.summary))


def _certain_to_run(items: list[pytest.Item]) -> list[Task]:
    """Tests that pytest may skip start their own fits, if they do run."""
    return [
        trial.task
        for item in items
        if (trial := trial_of(item)) and not any(map(item.get_closest_marker, ("skip", "skipif")))
    ]


def _measured_nothing(session: pytest.Session, found: list[Result]) -> bool:
    expected = bool(found) or all(map(subject, session.items))
    return expected and not any(result.measured for result in found)
