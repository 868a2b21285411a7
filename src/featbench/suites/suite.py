"""The part that every suite plays in a run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from ..errors import BadInput
from ..execution.schedule import Task
from ..judge.comparison import Exit
from ..measure.case import Case
from ..report.document import Block
from ..store.results import Key, Result
from .request import Request


class Outcome(NamedTuple):
    kind: Literal["pass", "fail", "skip", "xfail"]
    message: str = ""


Wait: TypeAlias = Callable[[Sequence[Task]], None]


class Suite:
    on_request: Sequence[str] = ()  # features that run only when named

    def __init__(self, request: Request) -> None:
        self.request = request
        self.tasks: dict[Key, Task] = {}
        self.selected: list[Key] = []
        self.failures: list[str] = []

    def add(self, case: Case, seeds: Sequence[int]) -> None:
        cases = [replace(case, seed=seed) for seed in seeds]
        self.tasks[case.key] = Task(cases, self.receive, self.needs_more)

    def in_order(self) -> list[tuple[Key, Task]]:
        """Longest first, after one case for each of a user's imports, to find a wrong one soon."""
        longest = sorted(
            self.tasks.items(), key=lambda entry: -entry[1].cases[0].cost if entry[1].cases else 0
        )
        scouts: dict[str, Key] = {}
        for key, task in longest:
            for path in task.cases[0].imports if task.cases else ():
                scouts.setdefault(path, key)
        first = set(scouts.values())
        return sorted(longest, key=lambda entry: entry[0] not in first)

    def select(self, keys: list[Key]) -> None:
        self.selected = keys
        for key in keys:
            for case in self.tasks[key].cases[:1]:
                case.require_feasible()

    def results(self) -> list[Result]:
        return [result for key in self.selected for result in self.tasks[key].results]

    def receive(self, result: Result) -> Result:
        if result.status == "skipped" and self.request.require:
            raise BadInput(f"{result.message} (--featbench-require)")
        return result

    def needs_more(self, first: Result) -> bool:
        return first.measured and not first.probe

    def outcome(self, key: Key, wait: Wait) -> Outcome:
        outcome = self.decide(key, wait)
        if outcome.kind == "fail":
            self.failures.append(outcome.message)
        return outcome

    def decide(self, key: Key, wait: Wait) -> Outcome:
        for result in self.tasks[key].results:
            if result.status == "broken":
                return Outcome("fail", f"{result.message} [{key.id}]\n{result.traceback}")
            if not result.measured:
                return Outcome("skip", result.message)
        return Outcome("pass")

    def derived(self) -> list[Result]:
        """Results that follow from the measured ones."""
        return []

    def finish(self) -> tuple[list[Block], Exit]:
        """Called only after a complete run."""
        return [], Exit.OK
