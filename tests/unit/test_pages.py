"""index.html and summary.md, as text. tests/pages opens the first in a browser."""

import re
from dataclasses import replace
from html.parser import HTMLParser

from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.reports import files, html, markdown
from reported import MARKUP, report_of


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(content)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)

    def values(self, wanted):
        return [value for name, value in self.attributes if name == wanted]


def test_users_text_stays_text_and_every_link_leads_somewhere(tmp_path):
    rendered = dict(html.render(report_of(tmp_path, 60, 10)))
    pages = {name: Page(content) for name, content in rendered.items() if name.endswith(".html")}
    assert list(pages) == ["index.html", "cells-2.html", "cells-3.html"]
    ids = {name: set(page.values("id")) for name, page in pages.items()}
    for name, page in pages.items():
        assert not page.tags & {"script", "style", "img", "b"}
        assert not page.values("style")
        assert {MARKUP, f"log {MARKUP}"} <= set(page.texts)
        for target, _, anchor in (link.partition("#") for link in page.values("href")):
            assert anchor in ids[target or name] if anchor else target in rendered


def test_a_smaller_run_leaves_no_page_of_a_larger_one(tmp_path):
    files.write(report_of(tmp_path, 60, 10), tmp_path / "reports")
    files.forget(tmp_path / "reports")
    assert not list((tmp_path / "reports").iterdir())


def test_the_summary_says_where_each_model_can_go(tmp_path):
    report = report_of(tmp_path, 1, 7, writer="numpy-1.5")
    waiver = Waiver(("*",), Verdict.LOAD_ERROR, "", "")
    changes = {2: {"waiver": waiver}, 6: {"verdict": Verdict.MATCH, "synthetic": True}}
    results = [replace(result, **changes.get(n, {})) for n, result in enumerate(report.results)]
    head, _, row = markdown.render(replace(report, results=results)).splitlines()[-3:]
    assert dict(zip(*(line.strip("| ").split(" | ") for line in (head, row)), strict=True)) == {
        "model": "`case-0/custom/numpy-1.5`",
        "safe to upgrade to": "`numpy-1.6` (synthetic inputs)",
        "safe to roll back to": "`numpy-1.0`",
        "not safe in": "`numpy-1.1` (mismatch), `numpy-1.2` (known load-error)",
        "no answer in": "`numpy-1.3` (env-error), `numpy-1.4` (weak match)",
    }


def test_the_summary_fits_a_comment_and_keeps_markup_in_code_spans(tmp_path):
    summary = markdown.render(report_of(tmp_path, 400, 20))
    assert len(summary) < 65_536
    assert re.search(r"index.html has \d+ more models", summary)
    assert f"`` {MARKUP} ``" in summary
    assert "<" not in summary.replace(f"`` {MARKUP} ``", "")
