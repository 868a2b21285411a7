"""What a finished job hands to whoever called it: the command, pytest or a program."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..core.errors import Exit
from ..core.result import Key, Result
from ..store.results import Run
from .document import Block, as_html, as_text


class Ruling(NamedTuple):
    """How one case's test ends under pytest, and the message to show with that."""

    kind: Literal["pass", "fail", "skip", "xfail"] = "pass"
    message: str = ""


def rulings_of(results: Iterable[Result]) -> dict[Key, Ruling]:
    """Rule on the cases of a job that asks only for a score on every seed."""
    rulings: dict[Key, Ruling] = {}
    for result in results:
        if result.measured:
            rulings.setdefault(result.key, Ruling("pass"))  # unless another seed had no score
        elif result.status in ("skipped", "unsupported"):
            rulings[result.key] = Ruling("skip", result.message)
        else:
            message = f"{result.message} [{result.key.id}]\n{result.traceback}"
            rulings[result.key] = Ruling("fail", message)
    return rulings


@dataclass(repr=False)
class Outcome:
    """The result of a job, such as `featbench.record` or `featbench.check`.

    It is true if the job succeeded. It prints as the job's summary, and shows as HTML in a
    notebook.

    Attributes
    ----------
    ok : bool
        Whether the job succeeded.
    exit : Exit
        The command's exit code: 0 for success, 1 for a regression or a broken model, and 125 if
        something could not be measured.
    blocks : list of Block
        The summary, as headings, paragraphs, tables and charts.
    run : Run
        The measurements. `run.cases` holds a result for each case on each seed.
    rulings : dict
        For each case's key, whether its test passes, fails or is skipped under pytest.

    Examples
    --------
    >>> import tempfile
    >>> import featbench
    >>> from sklearn.linear_model import Ridge
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     outcome = featbench.record(
    ...         "baseline.json",
    ...         models={"ridge": Ridge()},
    ...         features="summation",
    ...         conditions="clean",
    ...         folder=folder,
    ...     )
    >>> outcome.ok, int(outcome.exit)
    (True, 0)
    >>> outcome.run.cases[0].model
    'ridge'
    >>> outcome.assert_ok()
    """

    exit: Exit
    blocks: list[Block]
    run: Run = field(default_factory=lambda: Run([]))
    rulings: dict[Key, Ruling] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        """Whether the job succeeded, so that the command would exit with 0."""
        return self.exit is Exit.OK

    def assert_ok(self) -> None:
        """Fail a test, with the summary as its message, unless the job succeeded.

        Raises
        ------
        AssertionError
            If `ok` is false.
        """
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(repr(self))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return as_text(self.blocks)

    def _repr_html_(self) -> str:
        return as_html(self.blocks, whole_page=False)
