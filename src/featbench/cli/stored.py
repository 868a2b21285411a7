"""The commands that read results files and never train."""

from argparse import Namespace

from ..errors import BadInput
from ..judge import comparison
from ..judge.comparison import Exit
from ..report import changes
from ..report.document import Text, as_html, as_markdown, as_text
from ..store import files, results


def compare(arguments: Namespace) -> int:
    paths = arguments.before, arguments.after
    files.require_writable([arguments.markdown], paths)
    results.require_not_results(arguments.markdown)
    before, after = map(results.read, paths)
    comparison.require_comparable(before.cases, after.cases)
    compared = comparison.compare(before.cases, after.cases, arguments.max_slowdown)
    compared.complete = before.complete and after.complete
    blocks = changes.summary(compared)
    if not compared.complete:
        blocks.append(Text("One of the runs stopped early, so this comparison cannot pass."))
    print(as_text(blocks))
    if arguments.markdown:
        files.write_text(arguments.markdown, as_markdown(blocks))
    return compared.exit


def report(arguments: Namespace) -> int:
    from ..report import page

    outputs = arguments.html, arguments.markdown, arguments.heat_map
    files.require_writable(outputs, arguments.results)
    results.require_not_results(*outputs)
    distinct = len({path.name for path in arguments.results}) == len(arguments.results)
    runs = [
        (path.name if distinct else str(path), results.read(path)) for path in arguments.results
    ]
    if not any(run.cases for _, run in runs):
        raise BadInput("the results files hold no cases")
    blocks = page.report(runs, charts=bool(arguments.html))
    if arguments.html:
        files.write_text(arguments.html, as_html(blocks))
    if arguments.markdown:
        files.write_text(arguments.markdown, as_markdown(blocks))
    if arguments.heat_map:
        files.write_text(arguments.heat_map, page.heat_map(runs))
    if not any(outputs):
        print(as_text(blocks))
    return Exit.OK
