import pytest
from playwright.sync_api import expect

from likelier import Study
from tests.service.serving import sales, token

MARKUP = '<img src=x onerror="document.title=1"> & é'
expect.set_options(timeout=240_000)


@pytest.fixture
def page(browser, http):
    """Signed in. Nothing may be fetched from elsewhere, and no script may fail."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(http) or faults.append(request.url))
        page.goto(http)
        page.get_by_label("Token").fill(token())
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Studies", exact=True)).to_be_visible()
        yield page
    assert not faults


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_study_is_run_by_hand(page, http):
    page.get_by_role("navigation", name="Main").get_by_role("link", name="New study").click()
    page.get_by_label("Name", exact=True).fill(MARKUP)
    for row, name in enumerate([MARKUP, "sugar"]):
        for field, text in (("parameter", name), ("low", "10"), ("high", "5"), ("step", "5")):
            page.locator(f"#{field}-{row}").fill(text)
    page.get_by_role("button", name="Create the study").click()
    expect(page.get_by_role("alert").first).to_contain_text("reversed")
    for row in range(2):
        page.locator(f"#high-{row}").fill("60")
    page.get_by_role("button", name="Create the study").click()

    expect(page.get_by_role("heading", name="No trials yet")).to_be_visible()
    page.get_by_label("Next trials").fill("4")
    page.get_by_role("button", name="Ask").click()
    for number, typed in enumerate(["7", "4.5", "failed", "about 3"]):
        page.get_by_label(f"Value of trial {number}").fill(typed)
    page.get_by_role("button", name="Record the results").click()
    expect(page.locator("#value0-3-fault")).to_contain_text("Type a number")
    page.get_by_label("Value of trial 3").fill("6")
    page.get_by_role("button", name="Record the results").click()
    expect(page.locator(".best strong")).to_have_text("4.5")

    page.locator(".best").get_by_role("link", name="trial 1").click()
    page.get_by_label("Value", exact=True).fill("45")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Back to the study").click()
    expect(page.locator(".best strong")).to_have_text("6")
    expect(page.locator("[data-chart$=progress] svg").first).to_be_attached()

    study = Study.open(MARKUP, http)
    assert [trial.value for trial in study.trials] == [7, 45, None, 6]
    study.tell(study.ask(), 1.25)
    expect(page.locator(".best strong")).to_have_text("1.25")
    page.locator("#sort-v0").click()
    expect(page.locator(".trials tbody tr").first).to_contain_text("1.25")
    assert (page.inner_text("h1"), page.locator("main img").count()) == (MARKUP, 0)
    assert fits_a_phone(page)


def test_a_file_becomes_a_report(page, tmp_path):
    (tmp_path / "notes.csv").write_text("nothing,of\nany,use\n")
    sales().rename(columns={"south": MARKUP}).to_csv(tmp_path / "sales.csv", sep=";", decimal=",")
    page.get_by_role("navigation", name="Main").get_by_role("link", name="New analysis").click()
    for file in ("notes.csv", "sales.csv"):
        page.get_by_label("File", exact=True).set_input_files(tmp_path / file)
        page.get_by_role("button", name="Upload").click()
        expect(page.locator(".chart svg" if file == "sales.csv" else "#file-fault").first).to_be_attached()

    page.get_by_label("Response").select_option("north")
    page.get_by_label("The change began on").fill("2027-03-16")
    page.get_by_role("button", name="Get the report").click()
    expect(page.locator("#start-fault")).to_contain_text("2026-01-01")
    page.get_by_label("The change began on").fill("2026-03-16")
    page.get_by_role("button", name="Get the report").click()

    report = page.frame_locator("iframe.report")
    expect(report.locator(".answer")).to_contain_text("north")
    expect(report.locator("body")).to_contain_text(MARKUP)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    assert "<svg" in download.value.path().read_text("utf-8")
    assert fits_a_phone(page)
