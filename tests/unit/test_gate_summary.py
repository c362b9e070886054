"""summary.md where each model goes from one environment to one other."""

import re
from dataclasses import replace

import pytest

from crossload.core.costs import Costs, Samples
from crossload.core.findings import Effect
from crossload.core.scope import Scope
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.reports import markdown
from reported import MARKUP, report_of

CHANGED = {"pandas": ("2.2.3", "3.0.0"), "idna": ("3.6", "3.7")}
LOADS_PANDAS = Scope(["predict"], 300, [], CHANGED, ["idna"])


@pytest.fixture
def summarise(tmp_path):
    def summarise(*changes, before=Verdict.MATCH):
        report = report_of(tmp_path, len(changes), 2)
        sound = {"verdict": Verdict.MATCH, "weak": False, "message": "", "scope": LOADS_PANDAS}
        left = iter(changes)
        results = [
            replace(one, **sound | ({"verdict": before} if one.cell.is_control else next(left)))
            for one in report.results
        ]
        return markdown.render(replace(report, results=results))

    return summarise


def test_a_reviewer_sees_the_packages_and_a_verdict_for_each_model(summarise):
    error = "the reader cannot open '/home/ci/.cache/crossload/refs/9f/a.pkl'"
    summary = summarise(
        {"costs": Costs(*[Samples([1, 1], [2, 2])] * 3)},
        {"scope": replace(LOADS_PANDAS, not_loaded=list(CHANGED))},
        {"verdict": Verdict.LOAD_ERROR, "message": error},
        {"verdict": Verdict.MISMATCH, "effect": Effect(["168 of 300 rows change their class"])},
        {"weak": True},
        {"verdict": Verdict.CRASH, "waiver": Waiver(("*",), Verdict.CRASH, "", "")},
    )
    assert summary.startswith(
        "### crossload: 6 models: 2 fail, 1 accepted as broken, 1 with no clear answer, 2 pass\n"
    )
    for row in (
        "`pandas` | `2.2.3 -> 3.0.0` | `case-2`, `case-3`, `case-4`, `case-5`, `case-0` |",
        "`idna` | `3.6 -> 3.7` | no model |",
        "`case-0` | same answers | latency 1 s",
        "`case-1` | not affected |",
        "`case-2` | **does not load** |",
        "`case-3` | **different answers**: `168 of 300 rows change their class` |",
        "`case-4` | same answers, but a **weak match**",
        "`case-5` | crashes (accepted under `known`) |",
    ):
        assert f"| {row}" in summary
    assert "cannot open 'a.pkl'" in summary
    assert not re.search(r"writer|reader|control|cell|/custom/|cache", summary)


def test_a_model_that_was_broken_before_is_not_blamed_on_the_change(summarise):
    summary = summarise({"verdict": Verdict.LOAD_ERROR}, before=Verdict.LOAD_ERROR)
    assert "**does not load, even in `numpy-1.0`**" in summary


def test_it_fits_a_comment_and_users_text_stays_text(summarise):
    broken = {"verdict": Verdict.MISMATCH, "message": MARKUP, "effect": Effect([MARKUP])}
    summary = summarise(*[broken] * 500)
    assert len(summary) <= 60_000
    assert re.search(r"index.html has \d+ more models", summary)
    rows = [line for line in summary.splitlines() if line.startswith("| `case-")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {3}
    outside = re.sub(r"`` .*? ``|`.*?`", "", summary)
    assert re.findall("<.*?>", outside) == ["<details>", "<summary>", "</summary>", "</details>"]
