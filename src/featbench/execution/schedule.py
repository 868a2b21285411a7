"""Running each case on its first seed, and on the others only if that result calls for them."""

import queue
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from ..measure.case import Case
from ..store.results import Result
from .executors import Executor


@dataclass(eq=False)
class Task:
    cases: Sequence[Case]  # one per seed
    receive: Callable[[Result], Result] = lambda result: result
    needs_more: Callable[[Result], bool] = lambda first: first.measured
    results: list[Result] = field(default_factory=list)
    submitted: int = 0

    @property
    def done(self) -> bool:
        return len(self.results) == self.submitted > 0 or not self.cases


class Schedule:
    def __init__(self, executor: Executor, on_tick: Callable[[], None] = lambda: None) -> None:
        self.executor = executor
        self._on_tick = on_tick
        self._finished: queue.SimpleQueue[tuple[Task, Future[Result]]] = queue.SimpleQueue()

    def start(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if not task.submitted:
                self._submit(task, task.cases[:1])

    def _submit(self, task: Task, cases: Sequence[Case]) -> None:
        for case in cases:
            task.submitted += 1
            self.executor.submit(case).add_done_callback(lambda f: self._finished.put((task, f)))

    def wait(self, tasks: Sequence[Task]) -> None:
        """Take in results of any task until these are done. Bad input is raised as it arrives."""
        self.start(tasks)
        for awaited in tasks:
            while not awaited.done:
                self._on_tick()
                try:
                    task, future = self._finished.get(timeout=1)
                except queue.Empty:
                    continue
                _take(task, future)
                if task.submitted == 1 and task.needs_more(task.results[0]):
                    self._submit(task, task.cases[1:])

    def close(self) -> None:
        """Keep what has finished, and stop the rest."""
        arrived = [self._finished.get() for _ in range(self._finished.qsize())]
        self.executor.close()
        for task, future in arrived:
            if future.exception() is None:
                _take(task, future)


def _take(task: Task, future: Future[Result]) -> None:
    task.results.append(task.receive(future.result()))
    task.results.sort(key=lambda result: result.seed)
