"""The notebook widget: its Python side, and its view in JupyterLab."""

import itertools
import json
import os
import secrets
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from browser_helpers import (
    FRAME,
    MARKUP,
    get_frame,
    label_matches,
    list_table_rows,
    press_keys,
    read_texts,
    wait_until_ready,
)
from nearfield.workflow import DatasetMap

pytest.importorskip("anywidget")

TIMEOUT = 300  # seconds; reached only by a defect, even on a loaded machine
CELLS = (
    "from nearfield.workflow import DatasetMap\n"
    "dataset_map = DatasetMap(text='body', n_clusters=3).fit('in.csv')\n"
    "(widget := dataset_map.show(height=520))",
    "print('result:', widget.selection.tolist(), widget.labels.value_counts().to_dict(), "
    "dataset_map.cluster_names_[dataset_map.clusters_.level_][0])",
    "widget.selection = [3, 59]\nwidget.labels = [None] * 59 + ['last']",
)


@pytest.fixture
def jupyter_url(browser, tmp_path):
    """Starts JupyterLab on loopback, with its settings and its notebook in `tmp_path`."""
    pytest.importorskip("jupyterlab")
    FRAME.to_csv(tmp_path / "in.csv", index=False)
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = {"cells": [cell | {"source": source} for source in CELLS]}
    notebook |= {"metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}
    (tmp_path / "test.ipynb").write_text(json.dumps(notebook))
    directories = "JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"
    environment = {name: str(tmp_path / name) for name in directories}
    token = secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        "--LanguageServerManager.autodetect=False",  # it would run npm
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env=os.environ | environment | {"JUPYTER_TOKEN": token},
    ) as process:
        try:
            deadline = time.monotonic() + TIMEOUT
            # The server writes this page after its JSON file is complete.
            while not list(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*-open.html")):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            (info_path,) = tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")
            yield f"{json.loads(info_path.read_text())['url']}lab/tree/test.ipynb?token={token}"
        finally:
            process.terminate()


def run_cell(page, index):
    page.locator(".jp-Cell .cm-content").nth(index).click()
    page.keyboard.press("Control+Enter")


def test_widget_exchanges_selection_and_labels_in_jupyterlab(context, jupyter_url):
    page = context.new_page()
    page.set_viewport_size({"width": 1500, "height": 1100})
    page.goto(jupyter_url)
    page.wait_for_selector(".jp-StatusBar-Widget :text('| Idle')")
    run_cell(page, 0)
    page.frame_locator("iframe[title=Map]").locator("#status:has-text('rows')").wait_for()
    wait_until_ready(page)
    get_frame(page).dblclick("#tree .name")
    page.keyboard.type("Add\n")  # each letter is also a command of the notebook
    label_matches(page, '"number 1"', MARKUP)
    press_keys(page, "j", "Delete")
    get_frame(page).wait_for_selector("#storage:has-text('10 labels')")
    expected, deadline = f"{[1, *range(10, 20)]} { {MARKUP: 10} } Add", time.monotonic() + TIMEOUT
    # ipywidgets buffers changes while the kernel is busy, so a cell can run before they arrive.
    for execution_count in itertools.count(2):
        run_cell(page, 1)
        page.wait_for_selector(f".jp-InputPrompt:text-is('[{execution_count}]:')")
        output = page.wait_for_selector(".jp-OutputArea-output:has-text('result:')").inner_text()
        if output.strip() == f"result: {expected}":
            break
        assert time.monotonic() < deadline, output
    run_cell(page, 2)
    get_frame(page).wait_for_selector("#storage:has-text('1 label,')")
    assert list_table_rows(page) == [3, 59]
    assert read_texts(page, "#label-choices .name") == ["last"]
    assert page.locator(".jp-Cell").count() == 3


def test_widget_labels_start_from_the_target_and_can_be_filled():
    frame = pd.DataFrame({"kg": [3.5, 4, 4.2, 28, 31, 25] * 5, "kind": None})
    frame.loc[:5, "kind"] = ["cat"] * 3 + ["dog"] * 3
    dataset_map = DatasetMap(target="kind").fit(frame)
    widget = dataset_map.show()
    assert widget.labels.tolist() == frame["kind"].tolist()
    assert dataset_map.fill_labels(widget.labels).labels[-4:].tolist() == ["cat"] + ["dog"] * 3
    widget.labels = [1, "", 2] * 10
    assert widget.labels.tolist() == [1, None, 2] * 10
    widget.labels = [1, None, 2] * 10
    widget._annotations["labels"].append(["3", [1, 4]])  # as the page sends a new label
    assert dataset_map.fill_labels(widget.labels).classes.tolist() == [1, 2, 3]
    assert dataset_map.show().labels.tolist() == [1, 3, 2] * 2 + [1, None, 2] * 8
    for rows, expected in ([5, 2, 2], [2, 5]), (np.arange(30) > 27, [28, 29]), ([], []), (None, []):
        widget.selection = rows
        assert widget.selection.tolist() == expected
    with pytest.raises(IndexError, match="30"):
        widget.selection = [30]
    with pytest.raises(ValueError, match="each of 30 rows"):
        widget.labels = ["cat"]
    assert "dog" not in repr(widget)
