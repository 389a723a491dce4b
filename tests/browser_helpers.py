"""A sample table for the explorer, and actions on its page by real key and mouse events."""

import csv
import re

import numpy as np
import pandas as pd

MARKUP = '</script><img src="//example.invalid/a" onerror="window.ran = 1">{{script}}'
# Three clusters of 20 rows on a horizontal line. Each has a lower and an upper half.
POINTS = np.column_stack([np.repeat([0, 5, 10], 20), np.tile(np.repeat([-0.5, 0.5], 10), 3)])
POINTS = POINTS + np.random.default_rng(0).normal(0, 0.02, POINTS.shape)
TOPICS = np.repeat(["=red apples", MARKUP, "Blue Café"], 20)
FRAME = pd.DataFrame(
    {
        "body": [f"{words} number {index}" for index, words in enumerate(TOPICS)],
        MARKUP: np.linspace(0, 1, 60) ** 2,
    }
)
CLUSTERS = np.repeat(["fruit", MARKUP, "coffee"], 20)


def get_frame(page):
    """Return the explorer's frame, which is the last one of a notebook."""
    return page.frames[-1]


def wait_for_paint(page):
    get_frame(page).evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def wait_until_ready(page):
    get_frame(page).wait_for_selector("#status:has-text('row')")
    wait_for_paint(page)


def reload_page(page):
    page.reload()
    wait_until_ready(page)


def read_texts(page, selector):
    wait_for_paint(page)
    return get_frame(page).locator(selector).all_text_contents()


def get_selected_count(page):
    return int(re.match(r"\d+", get_frame(page).inner_text("#status"))[0])


def list_table_rows(page):
    """Return the row indices in the current page of the table."""
    return [int(text) - 1 for text in read_texts(page, "#table td:first-child")]


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def type_text(page, selector, text):
    get_frame(page).click(selector)
    press_keys(page, "ControlOrMeta+a", "Backspace")
    page.keyboard.type(text)


def type_label(page, label):
    """Label the open row or the selection. The focus must not be in a text field."""
    page.keyboard.press("l")
    page.keyboard.insert_text(label)
    page.keyboard.press("Enter")


def label_matches(page, query, label):
    type_text(page, "#search", query)
    page.keyboard.press("Enter")
    type_label(page, label)


def choose_color_option(page, index):
    page.click("#search")
    press_keys(page, "Tab", "Home", *["ArrowDown"] * index)


def get_map_position(page, x, y):
    """Convert fractions of the map's width and height to pixels."""
    box = get_frame(page).locator("#map").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag_pointer(page, *positions):
    page.mouse.move(*positions[0])
    page.mouse.down()
    for position in positions[1:]:
        page.mouse.move(*position, steps=2)
    page.mouse.up()


def draw_lasso(page, left, right):
    """Enclose the part of the map between two fractions of its width."""
    corners = (left, 0.15), (right, 0.15), (right, 0.98), (left, 0.98)
    page.keyboard.down("Shift")
    drag_pointer(page, *(get_map_position(page, *corner) for corner in corners))
    page.keyboard.up("Shift")


def download_csv(page, path, button="#download"):
    with page.expect_download() as download:
        get_frame(page).click(button)
    download.value.save_as(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def assert_prompts_before_closing(page):
    with page.expect_event("dialog") as dialog:
        page.close(run_before_unload=True)
    assert dialog.value.type == "beforeunload"
    dialog.value.dismiss()
