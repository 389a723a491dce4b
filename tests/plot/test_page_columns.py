"""Which columns a page contains, and how omitted columns are reported."""

from pathlib import Path
from xml.dom import minidom

import numpy as np
import pandas as pd
import pytest

from nearfield.cli import main
from nearfield.plot import explore
from nearfield.workflow import DatasetMap
from page_data import decode_page

NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 45))).add_prefix("c")
NARROW = NUMBERS.iloc[:, :3]


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_page(frame, options=""):
    frame.to_csv("in.csv", index=False)
    assert main(f"map in.csv -o map.html {options}".split()) == 0
    return Path("map.html").read_text("utf-8")


def get_column_names(html):
    return [column["name"] for column in decode_page(html)["columns"]]


@pytest.mark.parametrize("name", ["ssn", "cluster"])
def test_ignored_column_does_not_affect_page(name, capsys):
    """The page is the same as without the column, even if only that column distinguishes rows."""
    frame = pd.concat([NARROW, NARROW[:5]])
    secrets = [f"078-05-{1000 + index}" for index in range(len(frame))]
    html = build_page(frame.assign(**{name: secrets}), f"--ignore {name}")
    assert (
        f"omitted from the page (ignored; --show includes one): {name!r}" in capsys.readouterr().err
    )
    assert decode_page(html) == decode_page(build_page(frame))
    assert "078-05" not in html


def test_ignored_text_does_not_name_clusters_of_vectors():
    notes = [
        f"confidential diagnosis {'flu' if index < 20 else 'cold'} {index}" for index in range(40)
    ]
    vectors = (np.repeat(np.eye(2, 16), 20, axis=0) * 20 + NUMBERS.iloc[:, :16]).to_numpy()
    frame = pd.DataFrame({"embedding": vectors.tolist(), "note": notes})
    content = decode_page(build_page(frame, "--ignore note"))
    assert content == decode_page(build_page(frame[["embedding"]]))


def test_ignored_target_is_not_in_page_after_fill_labels():
    frame = NARROW.assign(diagnosis=pd.Series(["flu", "cold"] * 5))
    dataset_map = DatasetMap(ignore="diagnosis").fit(frame)
    dataset_map.fill_labels("diagnosis")
    dataset_map.export("map.html")
    assert get_column_names(Path("map.html").read_text("utf-8")) == [*NARROW, "cluster"]


def test_show_includes_ignored_column():
    html = build_page(NARROW, "--ignore c0 --ignore c1 --show c1 --color c1")
    assert get_column_names(html) == ["c1", "c2", "cluster"]


def test_color_file_is_not_hashed():
    Path("group.txt").write_text("a\nb\n" * 20)
    content = decode_page(build_page(NARROW[["c0", "c1"]], "--color group.txt"))
    assert (content["color"], sorted(content["hashedColumns"])) == ("group", ["c0", "c1"])


def test_command_reports_columns_beyond_limit(capsys):
    names = get_column_names(build_page(NUMBERS, "--show c44"))
    assert names == [*NUMBERS.columns[:38], "c44", "cluster"]
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "c43" in line]
    assert line.endswith(
        "40 columns; --show includes one): 'c38', 'c39', 'c40', 'c41', 'c42', 'c43'"
    )


def test_explore_reports_columns_beyond_limit():
    frame = NUMBERS.assign(vector=list(np.eye(40)))
    with pytest.warns(UserWarning, match="omits 'c39', 'c40', 'c41', 'c42', 'c43'; .* show"):
        page = explore(NUMBERS.iloc[:, :2], frame, show="c44")
    assert page.omitted_columns == ("c39", "c40", "c41", "c42", "c43", "vector")
    assert get_column_names(page.html) == [*NUMBERS.columns[:39], "c44"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o map.html --ignore c0 --color c0", "add --show c0"),
        ("-o map.html --ignore c0 --text c0", "add --show c0"),
        ("-o map.html --show absent", "no column 'absent'"),
        ("-o map.png --show c0", "only to an output that ends in .html"),
    ],
)
def test_invalid_page_options_are_rejected(options, cause, capsys):
    NARROW.to_csv("in.csv", index=False)
    assert main(f"map in.csv {options}".split()) == 1
    assert cause in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_vectors_in_text_cells_are_omitted():
    frame = NARROW.assign(vector=list(map(str, NUMBERS.to_numpy().tolist())))
    assert explore(NUMBERS.iloc[:, :2], frame).omitted_columns == ("vector",)


def test_pages_without_columns_have_distinct_storage_keys():
    first, second = (decode_page(explore(NUMBERS.iloc[:, [0, index]]).html) for index in (1, 2))
    assert first["datasetId"] != second["datasetId"]


def test_svg_is_well_formed_with_control_character_in_column_name():
    name = "kind\x1bcode"
    NARROW.assign(**{name: ["a", "b"] * 20}).to_csv("in.csv", index=False)
    assert main(["map", "in.csv", "--color", name, "-o", "map.svg", "-q"]) == 0
    assert "kind code" in minidom.parse("map.svg").toxml()
