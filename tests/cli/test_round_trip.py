"""A command's CSV output keeps the input's data, and unused columns do not block a run."""

import codecs
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import make_topic_texts
from nearfield.cli import main
from nearfield.io._csv_writer import write_csv
from nearfield.tables import read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = make_topic_texts(30)[0]
NUMBERS = np.random.default_rng(0).normal(size=30).round(4)


def run_map(path, *options):
    assert main(["map", path, *options, "-o", "out.csv", "-q", "--jobs", "1"]) == 0
    return Path("out.csv").read_bytes()


@given(st.lists(st.text("'=+-@ 5°Ca\t", min_size=1), min_size=2, max_size=6))
def test_any_cells_are_read_back_unchanged(tmp_path_factory, cells):
    """Reading removes exactly the apostrophes that writing adds to formulas."""
    expected = pd.DataFrame({"name": "row", "@user": cells}, dtype="string")
    content, path = io.BytesIO(), tmp_path_factory.getbasetemp() / "written.csv"
    write_csv(content, expected, {}, byte_order_mark=True)
    path.write_bytes(content.getvalue())
    assert read(path, as_typed=True).to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize(
    "content",
    [
        "t;@user\n" + "".join(f"{index % 9 - 4} °C;={index % 2}\n" for index in range(30)),
        "count;kg\n" + "".join(f"{1 + index % 7}.250;{index % 5},5\n" for index in range(30)),
        "".join(f"{number},{number**2}\n" for number in NUMBERS),
    ],
    ids=["formulas", "decimal-commas", "no-header"],
)
def test_output_has_the_values_of_the_input(content):
    Path("in.csv").write_text(content, "utf-8")
    run_map("in.csv")
    pd.testing.assert_frame_equal(read("out.csv").drop(columns=["x", "y"]), read("in.csv"))


@pytest.mark.parametrize(
    ("encoding", "has_mark"),
    [("utf-8", False), ("utf-8-sig", True), ("utf-16", True), ("cp1252", True)],
)
def test_byte_order_mark_is_written_for_spreadsheet_input(encoding, has_mark):
    """Excel decodes a CSV file that has no byte order mark with the system code page."""
    frame = pd.DataFrame({"note": "le reçu a été payé", "value": NUMBERS})
    frame.to_csv("in.csv", index=False, encoding=encoding)
    assert run_map("in.csv").startswith(codecs.BOM_UTF8) == has_mark
    assert read("out.csv")["note"][0] == "le reçu a été payé"


def test_repeated_column_names_are_kept():
    """Jira repeats a column for each value of a field, and imports by those names."""
    rows = "".join(f"{number},web,urgent\n" for number in NUMBERS)
    Path("in.csv").write_text("Points,Labels,Labels\n" + rows)
    assert run_map("in.csv").startswith(b"Points,Labels,Labels,x,y")


def test_json_lists_are_written_unchanged():
    lists = {"zip": ["02134", "10001"], "keys": [2**60 + 1, 7], "items": [{"count": 2, "kg": 0.1}]}
    Path("in.jsonl").write_text("\n".join(json.dumps({"kg": kg} | lists) for kg in NUMBERS))
    run_map("in.jsonl")
    row = pd.read_csv("out.csv").iloc[0]
    assert {name: json.loads(row[name]) for name in lists} == lists


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([str(np.arange(1536) / 7)] * 30, "truncated"),
        (["1.5", "2,5"] * 15, "mixes decimal marks"),
    ],
    ids=["truncated-embeddings", "mixed-decimal-marks"],
)
def test_unparsable_column_fails_only_if_it_is_used(run_failing_map, cells, cause):
    pd.DataFrame({"body": TEXTS, "other": cells}).to_csv("in.csv", index=False)
    message = run_failing_map("in.csv -o out.csv")
    assert cause in message
    assert "--ignore" in message
    for options in ["--text", "body"], ["--ignore", "other"]:
        run_map("in.csv", *options)
        assert pd.read_csv("out.csv", dtype=str)["other"].tolist() == cells


def test_text_option_rejects_a_vector_column(run_failing_map):
    pd.DataFrame({"v": np.eye(12).tolist(), "body": TEXTS[:12]}).to_csv("in.csv", index=False)
    assert "contains vectors, not text; without --text" in run_failing_map(
        "in.csv --text v -o out.csv"
    )


def test_delimiter_option_accepts_tab():
    Path("in.csv").write_text("a,b\tc\n" + "".join(f"p,q\t{number}\n" for number in NUMBERS))
    assert run_map("in.csv", "--delimiter", "tab").startswith(b'"a,b",c,x,y')


def test_error_names_flags_and_has_no_terminal_escape(run_failing_map):
    Path("in.csv").write_text("\x1b[31mab,cd\nef,gh\nij,kl\n")
    message = run_failing_map("in.csv -o out.csv")
    assert "pass --header or --no-header" in message
    assert "\x1b" not in message


@pytest.mark.parametrize("empty_index", [0, 4, 29])
@pytest.mark.parametrize("columns", [["body"], ["body", "team"]])
def test_predict_prints_a_line_for_an_empty_row_at_any_index(capsys, columns, empty_index):
    frame = pd.DataFrame({"body": TEXTS, "team": ["a", "b"] * 15})
    frame.to_csv("train.csv", index=False)
    train = "classifier train train.csv --text body --target team -o m.nf --buckets 99 -q"
    assert main(train.split()) == 0
    frame.loc[empty_index] = ""
    frame[columns].to_csv("in.csv", index=False)
    assert main(["classifier", "predict", "m.nf", "in.csv", "--text", "body", "-q"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [not line for line in lines] == [index == empty_index for index in range(30)]
