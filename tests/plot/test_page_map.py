"""The map and the cluster tree of the page, in Chromium."""

import numpy as np
import pandas as pd

from browser_helpers import (
    CLUSTERS,
    FRAME,
    MARKUP,
    POINTS,
    download_csv,
    drag_pointer,
    draw_lasso,
    get_map_position,
    get_selected_count,
    list_table_rows,
    press_keys,
    read_texts,
    reload_page,
    type_text,
    wait_for_paint,
)
from nearfield.neighbors import knn_graph
from nearfield.plot._page_colors import PAGE_PALETTE

HALVES = [f"{name} {half}" for name in "abc" for half in ("low", "high")]
LEVELS = pd.DataFrame({"cluster": CLUSTERS, "fine": np.repeat(HALVES, 10)})
READ_PIXEL = """([x, y]) => {
    const canvas = document.getElementById("points"), context = canvas.getContext("2d");
    return [...context.getImageData(x * canvas.width, y * canvas.height, 1, 1).data.slice(0, 3)];
}"""


def read_pixel(page, x, y):
    wait_for_paint(page)
    return np.array(page.evaluate(READ_PIXEL, [x, y]))


def test_cells_and_names_are_not_parsed_as_markup(page):
    assert page.title() == page.inner_text("header h1") == MARKUP
    assert sorted(read_texts(page, "#tree .name")) == [MARKUP, "coffee", "fruit"]
    assert MARKUP[:42] + "…" in read_texts(page, "#names div")
    assert MARKUP in read_texts(page, "#facets summary")
    x, y = get_map_position(page, 0.5, 0.5)
    page.mouse.click(x, y + 0.05 * (page.locator("#map").bounding_box()["width"] - 48))
    assert page.inner_text("#tooltip").startswith(MARKUP + " number 2")
    assert page.inner_text("#details .main-text").startswith(MARKUP + " number 2")
    assert read_texts(page, "#details dt") == [MARKUP, "cluster"]


def test_points_are_drawn_in_both_color_schemes(open_map):
    page = open_map([[0, 0], [1, 1], [2, 2]], ["red car", "blue sky", "green tea"], color=[0, 1, 2])
    expected = np.array(list(bytes.fromhex(PAGE_PALETTE[1][1:])))
    for scheme, background in ("light", [255, 255, 255]), ("dark", [20, 23, 29]):
        page.emulate_media(color_scheme=scheme)
        wait_for_paint(page)
        assert read_pixel(page, 0.1, 0.5).tolist() == background
        blended = 0.85 * expected + 0.15 * np.array(background)
        np.testing.assert_allclose(read_pixel(page, 0.5, 0.5), blended, atol=2)
    type_text(page, "#search", "car")
    assert np.ptp(read_pixel(page, 0.5, 0.5)) < 20  # an unselected point is gray


def test_lasso_follows_zoom_and_pan(page):
    draw_lasso(page, 0.01, 0.7)
    assert list_table_rows(page) == list(range(40))
    page.mouse.move(*get_map_position(page, 0.5, 0.3))
    page.mouse.wheel(0, -300)
    page.wait_for_function("document.querySelector('#names').children.length === 1")
    draw_lasso(page, 0.01, 0.99)
    assert list_table_rows(page) == list(range(20, 40))
    page.click("#reset")
    drag_pointer(page, get_map_position(page, 0.8, 0.2), get_map_position(page, 0.5, 0.2))
    page.click("#lasso")
    corners = (0.01, 0.2), (0.99, 0.2), (0.99, 0.9), (0.01, 0.9)
    drag_pointer(page, *(get_map_position(page, *corner) for corner in corners))
    assert list_table_rows(page) == list(range(20, 60))


def test_names_and_colors_refine_with_keyboard_zoom(open_map):
    page = open_map(POINTS, FRAME, clusters=LEVELS)
    assert len(read_texts(page, "#names div")) == 3
    press_keys(page, "m", "+")
    assert sorted(read_texts(page, "#names div")) == ["b high", "b low"]
    assert page.input_value("#color") == "fine (6)"
    press_keys(page, *["ArrowRight"] * 7, "v")
    assert list_table_rows(page) == list(range(40, 60))
    press_keys(page, "0")
    assert read_texts(page, "#names div") == ["coffee"]
    page.click("#show-names")
    assert page.is_hidden("#names")


def test_tree_counts_and_selects_by_keyboard(open_map):
    page = open_map(POINTS, FRAME, clusters=LEVELS)
    expected_names = [MARKUP, "b high", "b low", "coffee", "c high", "c low", "fruit"]
    assert read_texts(page, "#tree .name")[:7] == expected_names
    press_keys(page, "c", "ArrowLeft", "ArrowDown", "ArrowDown", "Enter")
    assert list_table_rows(page) == list(range(50, 60))
    press_keys(page, "ArrowDown", "ArrowDown", "Space")
    assert list_table_rows(page) == [*range(20), *range(50, 60)]
    type_text(page, "#search", '"number 5"')
    assert read_texts(page, "#tree .count") == ["0", "10", "10", "0", "1", "0", "1"]
    assert get_selected_count(page) == 11


def test_renamed_cluster_is_stored_exported_and_undone(open_map, tmp_path):
    page = open_map(POINTS, FRAME, clusters=np.repeat(["1: red", "2: tags", "3: blue"], 20))
    page.dblclick("#tree .name:text-is('red')")
    page.keyboard.type("jam 1")  # these are also shortcuts
    page.keyboard.press("Enter")
    press_keys(page, "ArrowDown", "F2")
    page.keyboard.insert_text(MARKUP)
    page.keyboard.press("Enter")
    assert read_texts(page, "#tree .name") == ["jam 1", MARKUP, "blue"]
    press_keys(page, "z", "F2", "x", "Escape")
    reload_page(page)
    assert sorted(read_texts(page, "#names div")) == ["blue", "jam 1", "tags"]
    assert download_csv(page, tmp_path / "rows.csv", "#export-selection")[1][3] == "1: jam 1"


def test_neighbors_come_from_the_graph_or_else_from_the_map(open_map):
    graph = knn_graph(np.random.default_rng(1).normal(size=(60, 3)), 5)
    on_map = np.argsort(np.linalg.norm(POINTS - POINTS[2], axis=1))[1:9]
    for neighbors, expected in (graph, graph.indices[2]), (None, on_map):
        page = open_map(POINTS, FRAME, neighbors=neighbors)
        page.click("#table tr:has-text('apples number 2')")
        assert read_texts(page, "#neighbors button") == FRAME["body"][expected].tolist()
        page.click("#neighbors button")
        assert page.inner_text("#details h2") == f"Row {expected[0] + 1}"


def test_layout_fits_small_windows(page):
    for width, height in (1280, 720), (1024, 600), (700, 900):
        page.set_viewport_size({"width": width, "height": height})
        wait_for_paint(page)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("#points").bounding_box()["width"] > 0.45 * width


def test_page_with_one_row_and_no_columns_opens(open_map):
    page = open_map([[3, 4]])
    page.mouse.click(*get_map_position(page, 0.5, 0.5))
    assert read_texts(page, "#status, #details h2")[:2] == ["1 row", "Row 1"]
    press_keys(page, "?")
    assert page.is_visible("#help")


def test_indices_beyond_16_bits_are_decoded(open_map):
    rows = np.arange(70_000)
    points = np.column_stack(np.divmod(rows, 300))
    page = open_map(points, pd.DataFrame({"mass": rows}), neighbors=rows[::-1, None])
    page.keyboard.press("j")
    assert read_texts(page, "#neighbors button") == ["mass: 69999"]
