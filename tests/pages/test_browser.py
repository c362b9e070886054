"""index.html in headless Chromium: from disk, and as Jenkins serves it."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crossload.reports import files
from reported import MARKUP, report_of
from reported_suites import suite_report

JENKINS = "sandbox; default-src 'none'; img-src 'self'; style-src 'self';"


class Jenkins(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Security-Policy", JENKINS)
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(params=["disk", "jenkins"])
def open_report(request, browser, tmp_path):
    """Gives the page. Nothing may be refused, or fetched from elsewhere."""
    folder, complaints, fetched = tmp_path / "reports", [], []
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Jenkins, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home = folder.as_uri() if request.param == "disk" else f"http://127.0.0.1:{server.server_port}"
    page = browser.new_page()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("dialog", lambda dialog: complaints.append(dialog.message))
    page.on("request", lambda asked: fetched.append(asked.url))

    def open_report(*size, make=report_of):
        files.write(make(tmp_path, *size), folder)
        page.goto(f"{home}/index.html")
        return page

    yield open_report
    page.close()
    server.shutdown()
    server.server_close()
    # There is no favicon, and the sandbox also blocks the timers that Playwright puts in.
    assert [text for text in complaints if "404" not in text and "allow-scripts" not in text] == []
    assert all(url.startswith(home) for url in fetched)


def test_ten_cells_with_markup_in_their_texts(open_report):
    page = open_report(2, 5)
    marks = page.locator(".grid td a")
    assert marks.count() == 10
    # No two verdicts are told apart by colour alone.
    assert marks.all_inner_texts()[:5] == [
        "✓ match",
        "✗ mismatch",
        "✗ load-error",
        "? env-error",
        "~ weak match",
    ]
    assert page.locator("td.failure").first.evaluate("e => getComputedStyle(e).fontWeight") == "700"

    marks.nth(1).click()
    cell = page.locator("section:target")
    assert "case-0/custom/numpy-1.0/numpy-1.1" in cell.locator("h3").inner_text()
    assert cell.locator(".cause").inner_text() == MARKUP
    assert cell.locator("svg rect").count() == 4
    assert cell.locator("table").inner_text().split()[-3:] == ["numpy", "1.0", "1.1"]
    assert "crossload explain case-0/" in cell.locator(".commands").inner_text()
    cell.get_by_text("Log", exact=True).click()
    assert cell.locator("details pre").inner_text() == f"log {MARKUP}"
    assert page.locator("script, img, b, [style], style").count() == 0


def test_five_thousand_cells(open_report):
    page = open_report(250, 20)
    marks = page.locator(".grid td a")
    assert marks.count() == 5000
    assert page.locator("section").count() == 250
    marks.nth(4980).click()
    assert "case-249/custom/numpy-1.0/numpy-1.0" in page.locator("section:target h3").inner_text()
    page.locator("section:target").get_by_text("back to the grids").click()
    assert marks.first.is_visible()


def test_a_phone_does_not_scroll_sideways(open_report):
    page = open_report(2, 20)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_suite_is_a_grid_of_counts_that_leads_to_its_causes(open_report):
    page = open_report(400, make=suite_report)
    assert "100 load-error" in page.locator("table.counts").inner_text()
    page.get_by_role("link", name="100 members, 200 cells").click()
    cause = page.locator("section:target")
    cause.get_by_text("Alike in 100 members").click()
    assert cause.get_by_text("all-Toy396").is_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
