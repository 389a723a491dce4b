"""The search, linked charts, table and summary of the page, in Chromium, compared with pandas."""

import numpy as np
import pandas as pd
import pytest

from browser_helpers import (
    MARKUP,
    choose_color_option,
    download_csv,
    drag_pointer,
    draw_lasso,
    get_selected_count,
    list_table_rows,
    press_keys,
    read_texts,
    type_text,
)

ROW_COUNT = 120
RNG = np.random.default_rng(0)
WORDS = ["card", "lost", "Top", "up", "fee", "Café", "退款", "c++", "-5"]
TABLE = pd.DataFrame(
    {
        "body": [" ".join(RNG.choice(WORDS, 4)) for _ in range(ROW_COUNT)],
        "team": RNG.choice(["north", "south", MARKUP, None], ROW_COUNT),
        "amount": np.append(RNG.permutation(115) - 15.0, [np.nan] * 5),
        "opened": pd.date_range("2024-01-01", periods=ROW_COUNT, freq="6D").strftime("%d.%m.%Y"),
    }
)
THEMES = np.where(np.arange(ROW_COUNT) < 50, "old", np.resize(["new", "new", MARKUP], ROW_COUNT))
POINTS = np.column_stack([np.arange(ROW_COUNT) // 60 * 10, RNG.random(ROW_COUNT)])


@pytest.fixture
def page(open_map):
    return open_map(POINTS, TABLE, clusters=THEMES)


def assert_selection(page, mask):
    assert get_selected_count(page) == np.sum(mask)
    assert list_table_rows(page) == np.flatnonzero(mask)[:50].tolist()


def has_text(text):
    return TABLE["body"].str.lower().str.contains(text, regex=False)


def get_facet(page, name):
    return page.locator(f"#facets details:has(summary:text-is('{name}'))")


def test_search_operators(page):
    card, lost, fee = map(has_text, ["card", "lost", "fee"])
    for query, expected in {
        "CARD lost": card & lost,
        "card AND lost": card & lost,
        '"top  up"': has_text("top up"),
        "“top up": has_text("top up"),
        "card lost OR fee": card & lost | fee,
        "card (lost OR fee)": card & (lost | fee),
        'card -lost NOT "top up"': card & ~lost & ~has_text("top up"),
        "-(card OR fee": ~(card | fee),
        "card) OR": card,
        "CAFE\u0301 退": has_text("café") & has_text("退"),
        "c++ north": has_text("c++") & (TABLE["team"] == "north"),
        "-5 card": (has_text("-5") | (TABLE["amount"] == -5)) & card,
        "card or": card & (TABLE["team"].isin(["north", MARKUP])),
        "zebra": card & ~card,
    }.items():
        page.click("#search")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(query)
        assert_selection(page, expected)
    page.keyboard.press("Escape")
    assert (page.input_value("#search"), page.inner_text("#status")) == ("", "120 rows")


def test_charts_search_and_lasso_combine(page):
    team = get_facet(page, "team")
    for name in "north", "(missing)":
        team.locator(f"button:has(.name:text-is('{name}'))").click()
    in_team = (TABLE["team"] == "north") | TABLE["team"].isna()
    assert_selection(page, in_team)

    bins = get_facet(page, "amount").locator(".histogram div")  # of width 5, from -15
    boxes = [bins.nth(index).bounding_box() for index in (18, 3)]
    drag_pointer(page, *((box["x"] + box["width"] / 2, box["y"] + 9) for box in boxes))
    assert read_texts(page, "#chips button") == ["team: 2 values", "amount: 0 to 79"]
    type_text(page, "#search", "-fee")
    draw_lasso(page, 0.01, 0.5)
    others = TABLE["amount"].between(0, 79) & ~has_text("fee") & (TABLE.index < 60)
    assert_selection(page, in_team & others)
    # A chart counts the rows that pass the other filters.
    names, counts = (team.locator(part).all_text_contents() for part in (".name", ".count"))
    expected_counts = TABLE["team"][others].fillna("(missing)").value_counts().to_dict()
    assert dict(zip(names, map(int, counts), strict=True)) == expected_counts
    page.click("#chips button")
    assert_selection(page, others)


def test_histograms_select_dates_and_missing_values_by_keyboard(page):
    get_facet(page, "opened").locator("summary").focus()
    press_keys(page, "Tab", "ArrowRight", "ArrowRight", "Shift+ArrowRight")
    assert read_texts(page, "#chips button") == ["opened: 2024-02 to 2024-03"]
    assert_selection(page, TABLE["opened"].str.contains(r"0[23]\.2024"))
    press_keys(page, "Backspace", "Shift+Tab", "Shift+Tab", "Enter")
    assert_selection(page, TABLE["amount"].isna())


def test_any_column_colors_the_map(page):
    images = set()
    for index in range(len(TABLE.columns) + 1):
        choose_color_option(page, index)
        assert index == 4 or read_texts(page, "#facets summary")[0] == TABLE.columns[index]
        read_texts(page, "#status")
        images.add(page.evaluate("document.getElementById('points').toDataURL()"))
    assert len(images) == 5
    body = get_facet(page, "body")
    body.locator("button:has-text('more')").click()
    assert body.locator(".bar-item").count() == min(110, TABLE["body"].nunique())


def test_table_sorts_pages_and_exports(page, tmp_path):
    header = page.locator("#table th button:has-text('amount')")
    for is_ascending in True, False:
        header.press("Enter")
        order = TABLE["amount"].sort_values(ascending=is_ascending, kind="stable").index.tolist()
        assert list_table_rows(page) == order[:50]
    press_keys(page, "t", "PageDown", "ArrowDown", "ArrowUp")
    assert page.inner_text("#details h2") == f"Row {order[49] + 1}"
    page.click("#next-page")
    page.click("#next-page")
    assert list_table_rows(page) == order[100:]

    page.click("#table th button:has-text('opened')")
    type_text(page, "#search", "card")
    header, *rows = download_csv(page, tmp_path / "rows.csv", "#export-selection")
    assert header == ["row_id", *TABLE.columns, "cluster", "your label"]
    expected = TABLE[has_text("card")]
    assert [int(row[0]) - 1 for row in rows] == expected.index.tolist()
    assert [row[1] for row in rows] == expected["body"].str.replace("^-", "'-", regex=True).tolist()
    assert [float(row[3] or "nan") for row in rows] == pytest.approx(
        expected["amount"].tolist(), nan_ok=True
    )


def test_summary_has_sizes_examples_and_trends(page):
    page.locator("#open-summary").press("Enter")
    assert page.inner_text("#summary-caption").startswith("120 rows in 3 themes.")
    assert read_texts(page, "#themes strong") == ["old", "new", MARKUP]
    assert read_texts(page, "#themes td:nth-child(2)") == ["50 (41.7%)", "46 (38.3%)", "24 (20.0%)"]
    is_early = TABLE["opened"].str.endswith("2024")
    old, new = (
        f"{np.mean(THEMES[is_early] == name):.1%} → {np.mean(THEMES[~is_early] == name):.1%}"
        for name in ("old", "new")
    )
    assert read_texts(page, "#themes td:nth-child(3)")[:2] == [
        f"{old} ▼ falling",
        f"{new} ▲ rising",
    ]
    examples = read_texts(page, "#themes tbody tr:first-child li")
    assert len(examples) == 3
    assert set(examples) <= set(TABLE["body"][:50])
    page.emulate_media(media="print")
    assert page.is_hidden("#print")
    assert page.is_hidden("#map")
    assert page.is_visible("#themes")
    page.emulate_media(media="screen")

    page.click("#summary-caption")
    page.keyboard.press("Escape")
    type_text(page, "#search", "north")
    page.click("#open-summary")
    north = TABLE["body"][TABLE["team"] == "north"]
    assert page.inner_text("#summary-caption").startswith(
        f"{len(north)} rows in 3 themes. Selected"
    )
    assert set(read_texts(page, "#themes li")) <= set(north)

    press_keys(page, "Escape", "/")
    page.keyboard.insert_text("13.01.2024 OR .2025")  # one row in the first half
    page.click("#open-summary")
    assert read_texts(page, "#themes b") == ["", "", ""]
