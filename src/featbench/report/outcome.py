"""What a finished job hands to whoever called it: the command, pytest or a program."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..core.errors import Exit
from ..core.result import Key, Result
from ..store.results import Run
from .document import Block, as_html, as_text


class Ruling(NamedTuple):
    """What becomes of one case's test under pytest."""

    kind: Literal["pass", "fail", "skip", "xfail"] = "pass"
    message: str = ""


def rulings_of(results: Iterable[Result]) -> dict[Key, Ruling]:
    """For a job whose cases pass once they have a score."""
    rulings = {}
    for result in sorted(results, key=lambda result: not result.measured):
        told = f"{result.message} [{result.key.id}]\n{result.traceback}"
        excused = result.status in ("skipped", "unsupported")
        failure = Ruling("skip", result.message) if excused else Ruling("fail", told)
        rulings[result.key] = Ruling() if result.measured else failure
    return rulings


@dataclass(repr=False)
class Outcome:
    exit: Exit
    blocks: list[Block]
    run: Run = field(default_factory=lambda: Run([]))
    rulings: dict[Key, Ruling] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.exit is Exit.OK

    def assert_ok(self) -> None:
        """Raise AssertionError with the summary, unless the command would exit 0."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(repr(self))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return as_text(self.blocks)

    def _repr_html_(self) -> str:
        return as_html(self.blocks, whole_page=False)
