import pytest

pytestmark = pytest.mark.service

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=OFFLINE)
        yield browser.new_page()
        browser.close()


def test_it_requests_nothing_and_runs_nothing(page, report):
    happened = []
    page.on("request", lambda request: happened.append(request.url))
    page.on("dialog", lambda dialog: happened.append(dialog.message) or dialog.dismiss())
    page.on("console", lambda message: happened.append(message.text))
    url = report("--include-content").as_uri()
    page.goto(url)
    page.locator("summary").last.click()
    assert happened == [url]
    assert page.locator("script, img").count() == 0
    assert "onerror=alert(1)>" in page.locator("h3").inner_text()
    assert page.locator("details[open] pre").first.is_visible()


@pytest.mark.parametrize("width", [340, 800, 1400])
def test_it_fits_the_screen(page, report, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(report("--include-content").as_uri())
    page.locator("summary").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_it_follows_the_colour_scheme(page, report):
    page.goto(report().as_uri())
    brightness = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    page.emulate_media(color_scheme="light")
    assert page.evaluate(brightness) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(brightness) < 50
