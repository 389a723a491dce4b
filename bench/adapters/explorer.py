"""Interactions with the HTML explorer in headless Chromium, without a GPU."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..case import Workloads
from ..environment import limit_size

if TYPE_CHECKING:
    from playwright.sync_api import Page

STAGES = "load", "redraw", "recolor", "open row", "sort", "lasso", "first search", "search"
CENTER_X, CENTER_Y, LASSO_RADIUS = 640, 300, 180
WAIT_FOR_PAINT = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


def prepare_interactions(path: Path, n_jobs: int) -> Workloads:
    """Yield a workload for each of STAGES. Each ends when the result of its action is painted."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})

        def run_action(action: Callable[..., object], *arguments: object) -> Callable[[], int]:
            action(*arguments)
            page.evaluate(WAIT_FOR_PAINT)
            return lambda: _get_selected_count(page)

        def load_page() -> None:
            page.goto(path.as_uri())
            page.wait_for_function("document.getElementById('status').textContent.endsWith('rows')")

        yield lambda: run_action(load_page)
        page.focus("#map")
        yield lambda: run_action(page.keyboard.press, "ArrowLeft")
        page.focus("#color")
        yield lambda: run_action(page.keyboard.press, "Home")
        yield lambda: run_action(page.keyboard.press, "j")
        page.locator("#table th button").nth(1).focus()
        yield lambda: run_action(page.keyboard.press, "Enter")
        _draw_lasso(page)
        yield lambda: run_action(page.mouse.up)
        page.focus("#search")
        yield lambda: run_action(page.keyboard.insert_text, "water")
        yield lambda: run_action(page.keyboard.insert_text, " OR fire")


def _draw_lasso(page: Page) -> None:
    """Drag along a circle without releasing the button."""
    page.click("#lasso")
    page.mouse.move(CENTER_X + LASSO_RADIUS, CENTER_Y)
    page.mouse.down()
    for angle in np.linspace(0, 2 * np.pi, limit_size(120, 12)):
        page.mouse.move(
            CENTER_X + LASSO_RADIUS * np.cos(angle), CENTER_Y + LASSO_RADIUS * np.sin(angle)
        )


def _get_selected_count(page: Page) -> int:
    """Return the first number in the status line."""
    return int(re.findall(r"\d[\d,]*", page.inner_text("#status"))[0].replace(",", ""))
