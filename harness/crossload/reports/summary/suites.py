"""A suite in a summary: its causes, a grid of counts for each format, and its coverage."""

from collections.abc import Iterator, Sequence

from crossload.reports import suites, text
from crossload.reports.grids import Count, suite_grids
from crossload.reports.suites import SuiteRun
from crossload.reports.summary.page import Page, code, table

_MAX_CAUSES = 10
_MAX_REASONS = 10
_MAX_NAMES = 600


def list_problems(run: SuiteRun) -> Iterator[str]:
    shown, rest = run.first_causes(_MAX_CAUSES)
    for alike in shown:
        first = alike[0]
        names = code(text.shorten(suites.name_members(alike), _MAX_NAMES))
        yield f"- **{first.verdict}** in {suites.describe_extent(alike)}: {names}"
        yield f"  - {code(first.cell.id)}: {code(text.headline(first.quotable or first.message))}"
    yield from (f"- {code(line)}" for line in suites.describe_rest(rest))


def add_counts(page: Page, run: SuiteRun) -> None:
    for grid in suite_grids(run):
        title = f"{grid.title} ({grid.family})" if grid.family else grid.title
        head = [f"{code(title)}: writer \\\\ reader", *map(code, grid.readers)]
        rows = ([code(writer), *map(_counts, row)] for writer, row in grid.rows)
        page.add(table(head, rows), "writers")
    found = run.survey
    rows = ([code(own.writer), found.describe(own)] for own in found.coverage)
    page.add(table([f"{code(run.case)}: writer", "whose control matched"], rows), "writers")
    for title, omissions in zip(
        suites.count_omissions(found), found.omissions.values(), strict=True
    ):
        lines = [f"- {len(o.members)}: {code(o.reason)}" for o in omissions[:_MAX_REASONS]]
        page.fold(title, [*lines, "- index.html names them all."], "reasons")


def _counts(counts: Sequence[Count] | None) -> str:
    said = ((f"{c.members:,} {c.mark}", c.example.is_problem) for c in counts or ())
    return ", ".join(f"**{words}**" if is_problem else words for words, is_problem in said)
