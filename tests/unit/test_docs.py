"""The docs' links lead somewhere, and the manual stays short."""

import re

import pytest

from support import ROOT

MANUAL = sorted(ROOT.glob("docs/*.md"))
FOLDERS = ("tests", "benchmarks", "examples/*", "atlas", "harness/*/*", "harness/*/*/*")
PAGES = [*MANUAL, *ROOT.glob("*.md"), *(p for f in FOLDERS for p in ROOT.glob(f"{f}/README.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_manual_is_under_15_000_words():
    written = (page for page in MANUAL if page.name != "silent-changes.md")  # The atlas makes it.
    tokens = (token for page in written for token in page.read_text().split())
    assert sum(any(map(str.isalnum, token)) for token in tokens) < 15_000
