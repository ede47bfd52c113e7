import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is missing: apt install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page and waits for its charts. Any error in it, or request to another place, fails the test."""
    troubles, pages = [], []

    def note(message):
        # A live page keeps asking a server that has gone.
        if message.type == "error" and not message.location["url"].endswith("/version"):
            troubles.append(message.text)

    def open_page(address, *, charts=True, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(40_000)
        page.on("pageerror", troubles.append)
        page.on("console", note)
        page.on("request", lambda request: request.url.startswith(address) or troubles.append(request.url))
        page.goto(address)
        page.wait_for_selector("body[data-drawn]" if charts else "body")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not troubles
