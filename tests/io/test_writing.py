from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from nearfield.io import _xlsx_writer
from nearfield.io._dataset import load_dataset
from nearfield.io._read import ReadOptions
from nearfield.io._table_writer import open_table_writer
from nearfield.tables import read

TYPED = pa.table(
    {
        "count": pa.array([1, None, 3], pa.int16()),
        "key": [2**60, 2, None],
        "price": [Decimal("1.10"), Decimal("2.25"), None],
        "flag": [True, None, False],
        "day": [date(2024, 1, 2), None, date(1800, 1, 1)],
        "moment": [datetime(2024, 1, 2, 3, 4, 5), None, None],
        "size": pa.DictionaryArray.from_arrays(
            pa.array([1, 0, None], "int32"), ["S", "L"], ordered=True
        ),
        "code": ["12", "13", ""],
        "tags": [["a"], [], None],
        "vector": pa.array([[0.5, 1], None, [2, 3]], pa.list_(pa.float32())),
    }
)


def load_table(source):
    return load_dataset(source, ReadOptions()).table


def load_text(content):
    Path("in.csv").write_text(content, "utf-8")
    return load_table("in.csv")


def write_tables(path, *tables, **columns):
    with open_table_writer(Path(path)) as write:
        for table in tables:
            write(table, table.cells.assign(**columns))


def read_sheet_rows(path):
    return list(openpyxl.load_workbook(path).active.values)


@pytest.mark.parametrize("is_file", [True, False])
def test_parquet_keeps_the_types_of_selected_rows(is_file):
    parquet.write_table(TYPED, "in.parquet")
    table = load_table("in.parquet" if is_file else TYPED)
    with open_table_writer(Path("out.parquet")) as write:
        write(table, table.cells.iloc[[2, 0]])
        write(table, table.cells.iloc[[1]])
    actual = parquet.read_table("out.parquet")
    assert actual.schema == parquet.read_schema("in.parquet")
    assert actual.to_pylist() == TYPED.take([2, 0, 1]).to_pylist()


def test_xlsx_keeps_the_types_that_a_cell_can_store():
    parquet.write_table(TYPED, "in.parquet")
    write_tables("out.xlsx", load_table("in.parquet"))
    _, first, _, last = read_sheet_rows("out.xlsx")
    moments = datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5)
    assert first == (1, str(2**60), 1.1, True, *moments, "L", "12", '["a"]', "[0.5, 1.0]")
    assert last[4] == "1800-01-01"


def test_workbook_keeps_the_type_of_each_cell():
    rows = [("name", "n", "code", "day"), ("a", 1, "12", datetime(2024, 1, 2))]
    rows += [("b", "NA", "13", datetime(2024, 1, 2, 3)), ("c", 2.5, None, None)]
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save("in.xlsx")
    write_tables("out.xlsx", load_table("in.xlsx"))
    assert read_sheet_rows("out.xlsx") == rows
    write_tables("out.parquet", load_table("in.xlsx"))
    assert parquet.read_table("out.parquet")["n"].to_pylist() == ["1", "NA", "2.5"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_text_file_is_read_back_unchanged(suffix):
    table = load_text(
        "code;key;n;price;cost;section;text;vector\n"
        "001;12345678901234567890;1;1.234,5;$3;1,1;=1+1;[1, 2]\n"
        '002;2;;2,25;$4;1,10;"<r>a&b</r>";\n'
        '003;3;-7;;$5;2;"http://a.example\r\n\x01_x0041_";[3, 4.5]\n'
    )
    write_tables(f"out{suffix}", table)
    pd.testing.assert_frame_equal(read(f"out{suffix}"), table.values)
    if suffix == ".parquet":
        types = list(map(str, parquet.read_schema("out.parquet").types[:7]))
        assert types == ["large_string"] * 2 + ["int64", "double"] + ["large_string"] * 3
    elif suffix == ".xlsx":
        cells = openpyxl.load_workbook("out.xlsx").active[2]
        assert "".join(cell.data_type for cell in cells) == "ssnnssss"


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_types_that_differ_between_batches_lose_nothing(suffix):
    first, second = load_text("a,b,c\n1.50,1,\n2,2,\n"), load_text("a,b,c\n007,2.5,3\nx,4,4\n")
    write_tables(f"out{suffix}", first, second, flag=[True, False], score=[0.5, np.nan], rank=1)
    actual = read(f"out{suffix}", as_typed=True).to_dict("list")
    assert actual.pop("a") == ["1.50", "2", "007", "x"]
    assert [cell.lower() for cell in actual.pop("flag")] == ["true", "false"] * 2
    assert actual == {
        "b": ["1", "2", "2.5", "4"],
        "c": ["", "", "3", "4"],
        "score": ["0.5", ""] * 2,
        "rank": ["1"] * 4,
    }


@pytest.mark.parametrize(
    ("column", "label", "expected"),
    [
        (pd.array([1, None], "Int8"), "2", pd.array([1, 2], "Int8")),
        (pd.array([1, None], "Int8"), "02", ["1", "02"]),
        (pd.array([0.5, None]), "0.870", [0.5, 0.87]),
        (pd.cut([1, np.nan], [0.5, 2.5]), "", ["(0.5, 2.5]", None]),
        (pd.array([True, None]), "False", [True, False]),
        (pd.Categorical(["b", None], ["b", "a"]), "c", pd.Categorical(["b", "c"], ["b", "a", "c"])),
    ],
)
def test_filled_labels_keep_the_type_if_they_fit(column, label, expected):
    table = load_table(pd.DataFrame({"label": column}))
    write_tables("out.parquet", table, label=table.cells["label"].replace("", label))
    actual, expected = parquet.read_table("out.parquet")["label"], pa.array(expected)
    assert actual.to_pylist() == expected.to_pylist()
    assert pa.types.is_dictionary(actual.type) == pa.types.is_dictionary(expected.type)


def test_table_beyond_the_limits_of_a_sheet_is_rejected(monkeypatch):
    table = load_table({"text": ["a", "b" * 32_768]})
    with pytest.raises(ValueError, match="row 3 of column 'text' has 32,768 characters"):
        write_tables("out.xlsx", table)
    monkeypatch.setattr(_xlsx_writer, "MAX_ROWS", 3)
    with pytest.raises(ValueError, match="at most 3 rows"):
        write_tables("out.xlsx", table, table)
    assert not list(Path().iterdir())
