"""JSON layouts, nested Parquet, and the sheets of workbooks."""

import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from nearfield.tables import read
from workbooks import write_encrypted_workbook, write_xlsb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

COLUMNS = {"body": ["late again", "lost", "paid twice", "fine"], "score": [3, 1, 4.5, 1]}
FRAME = pd.DataFrame(COLUMNS)
RECORDS = FRAME.to_dict("records")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
@pytest.mark.parametrize("index", [range(4), [7, 3, 9, 4], list("wxyz")])
def test_pandas_json_layouts_give_the_frame(read_content, orient, indent, index):
    actual = read_content(FRAME.set_axis(index).to_json(orient=orient, indent=indent), "in.json")
    assert actual[list(COLUMNS)].to_dict("list") == COLUMNS
    if orient != "records" and index != range(4):
        assert actual["index"].tolist() == index


@pytest.mark.parametrize(
    "document",
    [
        {"tickets": RECORDS, "count": 4},
        {"response": {"page": {"docs": RECORDS}}, "links": [{"rel": "next"}]},
        {"data": RECORDS, "included": [{"user": index} for index in range(9)]},
        COLUMNS,
    ],
)
def test_records_are_found_inside_an_envelope(read_content, document):
    assert read_content(json.dumps(document, indent=1), "in.json").to_dict("list") == COLUMNS


def test_concatenated_indented_objects_are_records(read_content):
    content = "\n".join(json.dumps(record, indent=2) for record in RECORDS)
    assert read_content(content, "in.json").to_dict("list") == COLUMNS


def test_two_arrays_of_like_records_are_ambiguous(read_content):
    with pytest.raises(ValueError, match="records in both 'train' and 'test'"):
        read_content(json.dumps({"train": RECORDS, "test": RECORDS[:1]}), "in.json")


def test_json_error_names_the_line(read_content):
    with pytest.raises(ValueError, match="line 3 is not JSON"):
        read_content('{"a": 1}\n\n{"a": oops}\n{"a": 3}\n', "in.jsonl")


def test_nested_parquet_equals_nested_json(read_content):
    records = [
        {"user": {"plan": "free", "profile": {"age": age}}, "items": [{"count": age}]}
        for age in (20, 31)
    ]
    parquet.write_table(pa.Table.from_pylist(records), "in.parquet")
    expected = {
        "user.plan": ["free", "free"],
        "user.profile.age": [20, 31],
        "items": ['[{"count": 20}]', '[{"count": 31}]'],
    }
    assert read("in.parquet").to_dict("list") == expected
    assert read_content(json.dumps(records), "in.json").to_dict("list") == expected


@pytest.fixture
def workbook():
    result = openpyxl.Workbook()
    for row in [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]:
        result.active.append(row)
    return result


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheet_is_read_only_by_name(workbook, state):
    """A page would publish the content of a hidden sheet."""
    hidden = workbook.create_sheet("salaries")
    hidden.sheet_state = state
    for row in [["name", "salary"], *([f"p{index}", index**2] for index in range(50))]:
        hidden.append(row)
    workbook.save("in.xlsx")
    assert read("in.xlsx").to_dict("list") == COLUMNS
    assert len(read("in.xlsx", sheet="salaries")) == 50


def test_default_sheet_has_the_most_filled_cells(workbook):
    notes = workbook.create_sheet("notes", 0)
    notes["A1"], notes["M40"] = "Notes", "v2"
    workbook.save("in.xlsx")
    assert read("in.xlsx").to_dict("list") == COLUMNS


def test_chart_sheet_is_skipped():
    rows = [["id", "comment"], *([str(n), text] for n, text in enumerate(COLUMNS["body"]))]
    write_xlsb("in.xlsb", rows, ["worksheet", "chartsheet"])
    assert read("in.xlsb")["comment"].tolist() == COLUMNS["body"]
    with pytest.raises(ValueError, match="no worksheet 'chartsheet2'"):
        read("in.xlsb", sheet="chartsheet2")


def test_error_for_encrypted_workbook_mentions_the_password():
    write_encrypted_workbook("in.xlsx")
    with pytest.raises(ValueError, match=r"in\.xlsx is encrypted.*password"):
        read("in.xlsx")


def test_out_of_range_duration_raises_value_error(workbook):
    workbook.active["B3"], workbook.active["B3"].number_format = 3e9, "[h]:mm:ss"
    workbook.save("in.xlsx")
    with pytest.raises(ValueError, match=r"in\.xlsx"):
        read("in.xlsx")


def test_spreadsheet_error_is_kept_as_text_and_is_a_missing_number(workbook):
    workbook.active["B3"] = "#N/A"
    workbook.save("in.xlsx")
    assert read("in.xlsx", as_typed=True)["score"][1] == "#N/A"
    assert read("in.xlsx")["score"].isna().tolist() == [False, True, False, False]
