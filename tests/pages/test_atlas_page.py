"""The atlas in headless Chromium, from disk."""

import pytest
from playwright.sync_api import expect

from crossload.cli import main
from crossload.reports import json
from reported import MARKUP
from reported_suites import suite_report


def build(folder, *reports):
    for number, report in enumerate(reports):
        (folder / f"{number}.json").write_text(json.render(report))
    assert main(["atlas", *map(str, sorted(folder.glob("*.json"))), "-o", str(folder)]) == 0
    return (folder / "index.html").as_uri()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("atlas")
    return build(folder, suite_report(folder, 120), suite_report(folder, 4, suite=MARKUP))


@pytest.fixture
def page(browser, address):
    """Nothing may go wrong in it, or be fetched."""
    page, complaints, fetched = browser.new_page(), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("dialog", lambda dialog: complaints.append(dialog.message))
    page.on("request", lambda asked: fetched.append(asked.url))
    page.goto(address)
    yield page
    page.close()
    assert complaints == []
    assert all(url.endswith("/index.html") for url in fetched)


def names(page):
    return page.locator("#list summary strong")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_silent_changes_come_first_with_their_boundary(page):
    assert names(page).all_inner_texts()[:5] == [*["Drifts", "Drifts-fast"] * 2, "Toy0"]
    assert "1.9 → 1.10 · by up to 0.25" in page.locator("#list summary").first.inner_text()
    assert page.locator("#totals dd").all_inner_texts() == ["786", "2", "62", "30"]


def test_a_class_is_found_and_reproduced_by_keyboard(page):
    press(page, "/")
    page.keyboard.type("toy116")
    expect(names(page)).to_have_text(["Toy116"])
    press(page, "Enter", "Enter")
    expect(page.locator("#list pre")).to_contain_text("toys.Toy116 has no attribute")
    press(page, "Tab")
    focused = page.locator(":focus")
    assert focused.evaluate("e => getComputedStyle(e).outlineStyle") == "solid"
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Enter")
    expect(focused).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == (
        "crossload run -f 'my matrix.yaml' --cell all-Toy116/custom/numpy-1.8/numpy-1.10"
    )


def test_a_square_filters_the_list_and_the_address_keeps_the_state(page):
    page.get_by_label("Framework").select_option("toys")
    page.get_by_label("Outcome").select_option("error")
    page.get_by_label("Outcome").focus()
    press(page, "Tab", "Tab", "Tab", "ArrowDown", "ArrowRight", "Enter")
    square = page.locator(":focus")
    assert square.get_attribute("aria-label").startswith("numpy-1.9 to numpy-1.10. silent change")
    expect(square).to_have_attribute("aria-pressed", "true")
    expect(names(page)).to_have_count(30)
    names(page).nth(20).click()
    page.wait_for_url("**/*open=*")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("From numpy-1.9 to numpy-1.10. 30 members")
    expect(page.locator("#list [open] code")).to_contain_text(["numpy-1.9/numpy-1.10"])
    page.go_back()
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("status")).to_contain_text("136 members")


def test_users_text_stays_text(page):
    page.get_by_label("Framework").select_option(MARKUP)
    expect(page.locator(".framework:visible h3")).to_have_text(MARKUP)
    names(page).first.click()
    expect(page.locator("#list pre")).to_contain_text(MARKUP)
    assert (page.locator("img, b").count(), page.locator("script").count()) == (0, 2)


def test_coverage_and_what_was_not_tested_are_there(page):
    card = page.locator(".framework").last
    assert "Coverage: 123 of 125 subjects in 1.9" in card.inner_text()
    card.get_by_text("Left out").click()
    expect(card.get_by_text("it is a base class")).to_be_visible()


CONTRASTS = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
  };
  return [...document.querySelectorAll("body *")]
    .map((e) => light(getComputedStyle(e).color) / light(behind(e)))
    .map((ratio) => Math.max(ratio, 1 / ratio));
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks(page, scheme):
    page.emulate_media(color_scheme=scheme)
    names(page).first.click()
    assert min(page.evaluate(CONTRASTS)) >= 4.5


def test_a_phone_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 390, "height": 800})
    names(page).first.click()
    expect(page.locator("#list pre")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_of_thirty_thousand_cells_only_those_in_view_are_drawn(page, tmp_path):
    page.goto(build(tmp_path, suite_report(tmp_path, 1070, [f"1.{n}" for n in range(7)])))
    assert page.locator("#totals dd").first.inner_text() == "30,065"
    assert page.locator("*").count() < 1500
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator("#list summary").nth(50)).to_be_focused()
