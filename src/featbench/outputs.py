"""The files that a command writes its summary and its results to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from .core.errors import BadInput
from .report.document import Block, Heading, Text, as_html, as_markdown
from .store import files, results, settings
from .store.results import Run

Paths = Sequence[Path | None]


@dataclass(frozen=True)
class Outputs:
    """The files that the user asked for, and the folder of the project that they must not harm."""

    json: Path | None = None
    markdown: Path | None = None
    html: Path | None = None
    folder: Path = Path()

    def write(self, blocks: list[Block], run: Run | None = None) -> None:
        if self.json and run:
            results.write(self.json, run)
        for path, render in ((self.markdown, as_markdown), (self.html, as_html)):
            if path:
                files.write_text(path, render(blocks))

    def refuse(self, error: BadInput) -> None:
        """Write the reason why the command could not run, in place of its summary."""
        self.write([Heading("Could not run"), Text(str(error))])

    @contextmanager
    def guarding(self, inputs: Paths = (), others: Paths = ()) -> Iterator[None]:
        """Check the outputs before any work, and make any refusal the summary.

        `inputs` are files that the command reads, and `others` are any more that it writes.
        """
        try:
            self._require_safe(inputs, others)
        except BadInput as error:
            with suppress(BadInput):  # unless a summary's file is itself what was refused
                replace(self, json=None)._require_safe([*inputs, self.json, *others])
                self.refuse(error)
            raise
        self._withdraw()
        try:
            yield
        except BadInput as error:
            self.refuse(error)
            raise

    def _require_safe(self, inputs: Paths, others: Paths = ()) -> None:
        named = settings.files_named(self.folder)
        results.require_outputs([self.markdown, self.html], self.json, others, [*inputs, *named])

    def _withdraw(self) -> None:
        """Overwrite an earlier run's summary, which must not outlive this run however it ends."""
        markdown, html = (
            path if path and path.is_file() and not files.is_stream(path) else None
            for path in (self.markdown, self.html)
        )
        Outputs(None, markdown, html).write([Heading("This run did not finish")])
