"""junit.xml, valid against Jenkins's junit-10.xsd."""

from collections import defaultdict
from xml.etree import ElementTree

from junit_xml import TestCase, TestSuite

from crossload.core.results import Report, Result
from crossload.core.verdicts import Verdict
from crossload.reports import text
from crossload.util.printable import printable

_LOG_LINES = 60
_LOG_CHARACTERS = 6000


def render(report: Report) -> str:
    suites = defaultdict(list)
    for result in report.results:
        suites[result.cell.case.name].append(_test(report, result))
    for entry in report.obsolete:
        test = TestCase(printable(", ".join(entry.cells)), "known.obsolete")
        test.add_failure_info(printable(text.obsolete(entry)), failure_type="obsolete-known")
        suites["known"].append(test)
    if report.unanswered:
        test = TestCase("what was asked is tested", "run.scope")
        test.add_error_info(printable(report.unanswered), error_type="no-answer")
        suites["run"].append(test)
    root = ElementTree.Element("testsuites", name="crossload")
    for name, tests in suites.items():
        suite = TestSuite(name, tests).build_xml_doc()
        # The schema has no `disabled`, and allows three decimals.
        del suite.attrib["disabled"]
        suite.set("time", f"{float(suite.get('time')):.3f}")
        root.append(suite)
    for total in ("tests", "failures", "errors"):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _test(report: Report, result: Result) -> TestCase:
    cell = result.cell
    # Jenkins takes what is before the last dot as a package.
    parts = (part.replace(".", "_") for part in (cell.case.name, cell.format))
    test = TestCase(f"{cell.writer.name} -> {cell.reader.name}", ".".join(parts), result.seconds)
    if result.verdict is Verdict.MATCH and not result.waiver:
        test.stdout = _describe_match(result)
        return test
    # This is never empty: junit-xml would write a failure with no text as a pass.
    message = f"{result.verdict}: {text.brief(result)}"
    if result.waiver:
        reason = printable(f"known {result.verdict}: {result.waiver.reason}")
        test.add_skipped_info(reason, _details(report, result))
    elif result.verdict is Verdict.SKIPPED:
        test.add_skipped_info(message)
    elif result.verdict.is_error:
        test.add_error_info(message, _details(report, result), result.verdict)
    else:
        test.add_failure_info(message, _details(report, result), result.verdict)
    return test


def _describe_match(result: Result) -> str:
    # A suite's scopes and warnings would be most of the file. results.json has them.
    if result.cell.case.member:
        return printable(result.message)
    saving = [text.saving(result.cache)] if result.cache else []
    lines = [result.message, *text.scope(result), *saving, *text.remarks(result)]
    return printable("\n".join(lines).strip())


def _details(report: Report, result: Result) -> str:
    lines = [*text.lead(result), result.message, *text.scope(result), *text.remarks(result)]
    lines += ["", f"rerun: {text.rerun(report, result)}"]
    if log := printable(result.log).strip():
        tail = "\n".join(text.shorten(line, 500) for line in log.splitlines()[-_LOG_LINES:])
        lines += ["", "end of the log:", tail[-_LOG_CHARACTERS:]]
    return printable("\n".join(lines))
