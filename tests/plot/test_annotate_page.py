"""The page of `nearfield annotate`, in Chromium."""

import signal

import numpy as np
import pandas as pd

from annotate_process import start_annotate
from browser_helpers import MARKUP, choose_color_option, press_keys, read_texts, type_label
from nearfield.workflow import DatasetMap

CLASSES = np.resize(["cat", "dog", MARKUP], 150)
X = 10 * np.resize(np.eye(3), (150, 3)) + np.random.default_rng(0).normal(size=(150, 3))


def get_open_row(page):
    return int(page.wait_for_selector("#details h2").inner_text().split()[1]) - 1


def wait_until_saved(page, label_count):
    page.wait_for_selector(f"#storage:text-matches('^{label_count} labels?, saved on disk')")


def check_other_tab_and_exhausted_queue(page, server):
    """Label all rows correctly: one in the page, and the others as another tab would."""
    page.locator("#facets summary:text-is('a')").focus()
    press_keys(page, "Tab", "ArrowRight", *["Shift+ArrowRight"] * 5, "t", "n")
    row = get_open_row(page)
    server.post_labels({index: label for index, label in enumerate(CLASSES) if index != row})
    type_label(page, CLASSES[row])
    wait_until_saved(page, len(CLASSES))
    page.keyboard.press("n")
    assert page.locator("#details h2").count() == 0
    page.keyboard.press("Delete")  # must not apply to the selection
    assert page.inner_text("#storage").startswith(f"{len(CLASSES)} labels")


def test_round_survives_a_kill_and_ends_in_a_table_and_a_model(open_tab, tmp_path):
    pd.DataFrame(X, columns=["a", "b", "c"]).to_csv(tmp_path / "in.csv", index=False)
    output, model_path = tmp_path / "out.csv", tmp_path / "model.nf"
    arguments = tmp_path / "in.csv", "--target", "kind", "-o", output, "--save-model", model_path
    labels = {}
    with start_annotate(*arguments) as server:
        page = open_tab(server.url)
        while len(labels) < 9 or len(set(labels.values())) < 3:
            row = get_open_row(page)
            labels[row] = CLASSES[row]
            type_label(page, labels[row])
        wait_until_saved(page, len(labels))
        page.wait_for_selector("#label-choices button:has-text('Enter')")
        assert page.input_value("#color") == "prediction"
        skipped_row = get_open_row(page)
        page.keyboard.press("n")
        assert get_open_row(page) != skipped_row
        for _ in range(20):  # one key accepts a correct prediction, and one corrects a wrong one
            row = get_open_row(page)
            labels[row] = CLASSES[row]
            predicted = read_texts(page, "#label-choices button:has-text('Enter') .name")
            key = read_texts(page, "#label-choices .name").index(labels[row]) + 1
            page.keyboard.press("Enter" if predicted == [labels[row]] else str(key))
        row = get_open_row(page)
        press_keys(page, "1", "z")
        assert get_open_row(page) == row
        press_keys(page, "c", "F2", *"Pets", "Enter")
        wait_until_saved(page, len(labels))
        server.stop_server(signal.SIGKILL)
        press_keys(page, "1")
        page.wait_for_selector("#storage:has-text('not all saved')")

    with start_annotate(*arguments) as server:
        assert server.get_labels() == labels
        page = open_tab(server.url)
        page.wait_for_selector("#estimate:has-text('Estimated accuracy')")
        assert read_texts(page, "#tree .name")[0] == "Pets"
        row = get_open_row(page)
        assert read_texts(page, "#label-choices button:has-text('Enter') .name") == [CLASSES[row]]
        page.keyboard.press("Enter")
        type_label(page, "N/A")
        page.wait_for_selector("#message:has-text('rejected')")
        wait_until_saved(page, len(labels) + 1)

        page.locator("#queue-kind").press("ArrowDown")
        random_row = get_open_row(page)
        press_keys(page, "t", "Enter")
        wait_until_saved(page, len(labels) + 2)
        records = pd.read_csv(tmp_path / "out.labels.csv")
        assert records["row"][records["selected_by"] == "random"].tolist() == [random_row + 1]

        choose_color_option(page, read_texts(page, "#color option").index("confidence"))
        assert read_texts(page, "#facets details:first-child .axis span") == ["0%", "100%"]
        check_other_tab_and_exhausted_queue(page, server)
        page.click("#write-output")
        page.wait_for_selector("#message:has-text('Wrote out.csv')")
        assert pd.read_csv(output)["kind"].tolist() == CLASSES.tolist()
        assert page.goto(server.url.partition("?")[0]).status in (401, 403)
        assert server.stop_server()[0] == 0
    assert any("Pets" in names for names in DatasetMap.load(model_path).cluster_names_)
