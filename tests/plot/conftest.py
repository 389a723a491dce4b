"""Chromium, for the tests of the explorer."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

from browser_helpers import CLUSTERS, FRAME, MARKUP, POINTS, wait_until_ready
from nearfield.plot import explore

VIEWPORT = {"width": 1280, "height": 720}
TIMEOUT = 120_000  # milliseconds; reached only by a defect, even on a loaded machine


# Playwright's event loop would conflict with those of other tests if it outlived the module.
@pytest.fixture(scope="module")
def browser():
    if "NEARFIELD_SANITIZER" in os.environ:
        pytest.skip("Chromium cannot start with a sanitizer's library preloaded")
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def context(browser):
    context = browser.new_context(viewport=VIEWPORT)
    context.set_default_timeout(TIMEOUT)
    yield context
    context.close()


@pytest.fixture(scope="module")
def shared_tab(context, tmp_path_factory):
    """A new tab costs more CPU time than most tests. This one always has a file's localStorage."""
    path = tmp_path_factory.mktemp("tab") / "blank.html"
    path.touch()
    page = context.new_page()
    page.goto(path.as_uri())
    return page


@pytest.fixture
def open_tab(context, shared_tab):
    """Opens a path or URL. A script error, executed markup or a foreign request fails the test."""
    errors, api_prefixes = [], []

    def check_request(request):
        if not (request.is_navigation_request() or request.url.startswith(tuple(api_prefixes))):
            errors.append(request.url)

    listeners = {
        "weberror": lambda error: errors.append(error.error),
        "console": lambda message: "Policy" in message.text and errors.append(message.text),
        "request": check_request,
    }

    def open_location(location, init_script="", page=None):
        url = location if isinstance(location, str) else location.as_uri()
        api_prefixes.append(f"http://{urlsplit(url).netloc}/api/")
        if page is None:
            page = context.new_page()
            page.add_init_script(init_script)
        page.goto(url)
        wait_until_ready(page)
        return page

    for event, listener in listeners.items():
        context.on(event, listener)
    yield open_location
    frames = [frame for page in context.pages for frame in page.frames]
    has_markup = any(frame.evaluate("window.ran || document.images.length") for frame in frames)
    for event, listener in listeners.items():
        context.remove_listener(event, listener)
    for page in set(context.pages) - {shared_tab}:
        page.close()
    shared_tab.evaluate("localStorage.clear()")
    shared_tab.mouse.move(0, 0)
    shared_tab.set_viewport_size(VIEWPORT)
    shared_tab.emulate_media(media="null", color_scheme="light")
    assert not has_markup
    assert errors == []


@pytest.fixture
def open_map(open_tab, shared_tab, tmp_path):
    """Opens the page of `explore` for the given arguments."""

    def open_explorer(*arguments, **options):
        explore(*arguments, **options).save(tmp_path / "map.html")
        return open_tab(tmp_path / "map.html", page=shared_tab)

    return open_explorer


@pytest.fixture
def page(open_map):
    return open_map(POINTS, FRAME, clusters=CLUSTERS, title=MARKUP)
