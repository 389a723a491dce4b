"""Labeling in the offline page, in Chromium."""

import numpy as np
import pandas as pd

from browser_helpers import (
    CLUSTERS,
    FRAME,
    MARKUP,
    POINTS,
    assert_prompts_before_closing,
    download_csv,
    draw_lasso,
    get_selected_count,
    label_matches,
    press_keys,
    read_texts,
    reload_page,
    type_label,
    type_text,
)
from nearfield import tables
from nearfield.cli import main
from nearfield.io._input_file import InputFile
from nearfield.io._read import ReadOptions, read_table
from nearfield.plot import explore
from nearfield.workflow._page_labels import read_page_labels


def download_labels(page, tmp_path):
    """Return a dict from row indices to the label cells of labels.csv."""
    return {int(row[0]) - 1: row[1] for row in download_csv(page, tmp_path / "labels.csv")[1:]}


def import_file(page, path):
    """Return the page's report."""
    with page.expect_file_chooser() as chooser:
        page.click("#import")
    page.evaluate("document.getElementById('message').replaceChildren()")
    chooser.value.set_files(path)
    return page.wait_for_selector("#message:visible").inner_text()


def test_rows_are_labeled_by_keyboard_alone(page, tmp_path):
    press_keys(page, "1", "Delete", "j")  # without a row or a selection, keys label nothing
    for label in "fruit", MARKUP, "FRUIT":
        type_label(page, label)
    press_keys(
        page, "2", "1", "1", "z", "k", "Delete", "j", "j", "l", "i", "m", "ArrowDown", "Enter"
    )
    assert read_texts(page, "#label-choices .name") == ["fruit", MARKUP]
    assert download_labels(page, tmp_path) == {
        0: "fruit",
        1: MARKUP,
        2: "fruit",
        3: MARKUP,
        6: MARKUP,
    }


def test_stray_keys_lose_no_label(page):
    label_matches(page, "red", "fruit")
    assert page.inner_text("#message") == "Labeled 20 rows. Z undoes it."
    press_keys(page, "l", "Enter", "ControlOrMeta+Shift+z")  # an empty label, and redo
    press_keys(page, "Escape", "l", *"pizza", "Enter", "Escape")  # without a selection
    assert page.inner_text("#storage").startswith("20 labels")
    press_keys(page, "j")
    for label in "abcdefghij":
        type_label(page, label)
    choices = read_texts(page, "#label-choices .name")
    press_keys(page, "3", "3", "3")
    assert read_texts(page, "#label-choices .name") == choices == list("bcdefghij")
    for _ in range(3):
        page.keyboard.down("z")  # all but the first are repeats
    page.keyboard.up("z")
    labels = read_texts(page, "#table td:nth-child(3)")
    assert labels[:13] == [*"abcdefghijdd", "fruit"]


def test_filter_on_labels_follows_new_labels(page, tmp_path):
    label_matches(page, "red", "fruit")
    page.keyboard.press("Escape")
    page.click("#facets .bar-item:has-text('(missing)')")
    press_keys(page, "j", "1", "1")
    assert (get_selected_count(page), page.inner_text("#details h2")) == (38, "Row 23")
    assert list(download_labels(page, tmp_path)) == list(range(22))


def test_enter_and_escape_belong_to_the_input_method_during_composition(page):
    type_text(page, "#search", "red")
    page.click("#label")
    session = page.context.new_cdp_session(page)
    for key in "Escape", "Enter":
        composition = {"text": "か", "selectionStart": 1, "selectionEnd": 1}
        session.send("Input.imeSetComposition", composition)
        page.keyboard.press(key)
        assert get_selected_count(page) == 20
        assert page.is_disabled("#download")
    page.keyboard.insert_text("果物")
    page.keyboard.press("Enter")
    assert read_texts(page, "#label-choices .name") == ["果物"]


def test_download_escapes_labels_and_reflects_undo(page, tmp_path):
    for left, right, label in (0.01, 0.3, '=SUM("a", b)'), (0.7, 0.99, "café"), (0.01, 0.99, "x"):
        draw_lasso(page, left, right)
        type_label(page, label)
    page.click("#undo")
    header, *rows = download_csv(page, tmp_path / "labels.csv")
    assert ",".join(header) == "row,label,preview,row_hash,copies,hashed_columns,order_hash"
    assert [int(row[0]) for row in rows] == [*range(1, 21), *range(41, 61)]
    assert rows[0][:3] == ["1", '\'=SUM("a", b)', "'=red apples number 0"]
    assert rows[-1][1] == "café"


def test_labels_persist_per_data_set(page, open_tab, tmp_path):
    """Labels survive a reload and a new layout, and are merged between tabs."""
    explore(POINTS[::-1], FRAME, title="New layout").save(tmp_path / "regenerated.html")
    second_tab = open_tab(tmp_path / "regenerated.html")
    label_matches(page, "red", "fruit")
    second_tab.wait_for_selector("#storage:has-text('20 labels')")
    label_matches(second_tab, "blue", "drink")
    page.wait_for_selector("#storage:has-text('40 labels')")
    reload_page(page)
    assert read_texts(page, "#label-choices .name") == ["fruit", "drink"]
    assert "apples" not in page.evaluate("JSON.stringify(localStorage)")

    explore(POINTS, FRAME.assign(**{MARKUP: 1.5}), title=MARKUP).save(tmp_path / "map.html")
    reload_page(page)
    assert page.is_disabled("#download")

    second_tab.once("dialog", lambda dialog: dialog.accept())
    second_tab.click("#clear")
    assert second_tab.is_disabled("#download")
    assert second_tab.evaluate("localStorage.length") == 0


def test_full_storage_is_reported_and_labels_remain_available(open_tab, tmp_path):
    fill_storage = """
        for (let size = 1 << 23, index = 0; size; ) {
            try { localStorage.setItem(index++, "x".repeat(size)); } catch { size >>= 1; }
        }"""
    explore(POINTS, FRAME).save(tmp_path / "map.html")
    page = open_tab(tmp_path / "map.html", fill_storage)
    label_matches(page, "red", "a")
    label_matches(page, "blue", "b")
    assert page.inner_text("#storage").startswith("40 labels, not stored")
    assert_prompts_before_closing(page)


def test_notebook_iframe_works_without_storage(open_tab, tmp_path):
    cell_html = explore(POINTS, FRAME, color=CLUSTERS)._repr_html_()
    (tmp_path / "cell.html").write_text(cell_html, "utf-8")
    page = open_tab(tmp_path / "cell.html")
    assert "unavailable" in read_texts(page, "#storage")[0]
    label_matches(page, "red", "a")
    assert len(download_labels(page, tmp_path)) == 20
    label_matches(page, "blue", "b")
    assert_prompts_before_closing(page)


def test_downloaded_labels_attach_to_shuffled_table(open_tab, shared_tab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("in.csv", index=False)
    assert main(["map", "in.csv", "--text", "body", "-q", "-o", "map.html"]) == 0
    page = open_tab(tmp_path / "map.html", page=shared_tab)
    for query, label in ("apples 1", "-fruit"), ("blue 4", "drink"), ("script 2", "markup"):
        label_matches(page, query, label)
    download_labels(page, tmp_path)
    order = np.random.default_rng(0).permutation(60)
    FRAME.iloc[order].to_csv("shuffled.csv", index=False)
    arguments = "label shuffled.csv --text body --labels labels.csv -q -o out.csv"
    assert main(arguments.split()) == 0
    expected = np.repeat(["-fruit", "markup", "drink"], 20)[order]
    assert tables.read("out.csv")["label"].str.lstrip("'").tolist() == expected.tolist()


def test_download_counts_duplicate_rows(open_map, tmp_path):
    page = open_map(POINTS[:4], ["red car", "blue sky", "red car", "green tea"])
    label_matches(page, "red", "a")
    assert [row[4] for row in download_csv(page, tmp_path / "labels.csv")[1:]] == ["2", "2"]
    (tmp_path / "in.csv").write_text("text,id\nblue sky,1\nred car,2\ngreen tea,3\nred car,4\n")
    labels = read_page_labels(
        tmp_path / "labels.csv", read_table(InputFile(tmp_path / "in.csv"), ReadOptions())
    )
    assert [label.row_index for label in labels] == [1, 3]


def test_imported_labels_follow_their_rows(page, open_map, tmp_path):
    label_matches(page, "red", '=a;"b"')
    download_labels(page, tmp_path)
    resaved = pd.read_csv(tmp_path / "labels.csv")
    resaved.to_csv(tmp_path / "resaved.csv", sep=";", index=False)
    page = open_map(POINTS[2:], FRAME[:1:-1])
    report = import_file(page, tmp_path / "resaved.csv")
    assert report.startswith("Imported 18 labels; skipped 2")
    assert download_labels(page, tmp_path) == dict.fromkeys(range(40, 58), '\'=a;"b"')
    page.click("#undo")
    assert page.is_disabled("#download")


def test_import_reads_released_format_and_rejects_invalid_files(page, tmp_path):
    path = tmp_path / "import.csv"
    for content, cause in {
        b"": 'the columns "row" and "label"',
        b"row,label\n1,a\n61,b\n": "row 3 has no row number from 1 to 60",
        b"row,label\n1,a\n1,b\n": "a second label",
        b'row,label\n1,"a\n2,b\n': "unclosed quote",
        b"row,label\n1,caf\xe9\n": "not UTF-8",
        b"row,label,begins\n1,a,Blue\n": "row 2 is of another table",
        b"row,label,row_hash\n1,a,h0000000000000001\n": "of another table",
    }.items():
        path.write_bytes(content)
        assert cause in import_file(page, path)
        assert page.is_disabled("#download")
    path.write_text('row,label,begins\r\n2,"a","\'=red apples number 1"\r\n')
    assert import_file(page, path) == "Imported 1 label."
    assert download_labels(page, tmp_path) == {1: "a"}
