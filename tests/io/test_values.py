"""Parsing the numbers and vectors in cells."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet

from nearfield.tables import read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EMBEDDINGS = np.random.default_rng(0).normal(size=(12, 16)).astype(np.float32)


@pytest.fixture
def read_cells(read_content):
    def read_column(cells, **options):
        content = pd.DataFrame({"name": "x", "value": cells}).to_csv(index=False)
        return read_content(content, **options)["value"]

    return read_column


def write_typed_columns(path, columns):
    rows = list(zip(*columns.values(), strict=True))
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in [list(columns), *rows]:
            workbook.active.append(row)
        workbook.save(path)
    elif path.suffix == ".parquet":
        parquet.write_table(pa.table(columns), path)
    else:
        path.write_text("\n".join(json.dumps(dict(zip(columns, row, strict=True))) for row in rows))
    return path


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl"])
@pytest.mark.parametrize(("text", "value"), [("1,5", 1.5), ("n/a", np.nan), ("2 kg", np.nan)])
def test_text_cell_does_not_change_typed_numbers(suffix, text, value):
    masses = [1.234, 2.345, 640, 3.125]
    path = write_typed_columns(Path(f"in.{suffix}"), {"id": list("abcde"), "kg": [*masses, text]})
    assert_array_equal(read(path)["kg"], [*masses, value])


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet"])
def test_decimal_parameter_applies_only_to_text_cells(suffix):
    columns = {"kg": [1.234, 2.5, 3.125], "price": ["1,250", "2,500", "3,750"]}
    frame = read(write_typed_columns(Path(f"in.{suffix}"), columns), decimal=",")
    assert frame.to_dict("list") == {"kg": columns["kg"], "price": [1.25, 2.5, 3.75]}


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_json_floats_are_read_exactly(tmp_path_factory, numbers):
    path = write_typed_columns(tmp_path_factory.getbasetemp() / "in.jsonl", {"value": numbers})
    assert read(path, decimal=",")["value"].tolist() == numbers


def test_parquet_numbers_of_every_type_become_float64():
    columns = {
        "single": pa.array([0.1, None], pa.float32()),
        "decimal": [Decimal("1.234"), None],
        "count": pa.array([7, None], pa.uint8()),
        "key": [2**60 + 1, None],
    }
    path = write_typed_columns(Path("in.parquet"), columns)
    assert read(path).iloc[0].tolist() == [0.1, 1.234, 7, str(2**60 + 1)]
    assert read(path).iloc[1].isna().all()
    assert read(path, as_typed=True).iloc[0].tolist() == ["0.1", "1.234", "7", str(2**60 + 1)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["850", "1.1K", "15k"], [850, 1100, 15_000]),
        (["$920K", "$1.2M", "$3bn", "($2.5m)"], [920e3, 1.2e6, 3e9, -2.5e6]),
        (["1,2 Mio. €", "850 Tsd. €", "15 k€"], [1.2e6, 850e3, 15e3]),
        (["1.2 million", "3 billion", "7"], [1.2e6, 3e9, 7]),
        (["2.5B", "300M", "12K"], [2.5e9, 3e8, 12e3]),
        (["273 K", "300.5 K"], [273, 300.5]),
        (["1.5m", "20m"], [1.5, 20]),
        (["0.5 M", "2 M"], [0.5, 2]),
        (["3 mm", "4.5 mm"], [3, 4.5]),
        (["$3", "$4", "$5", "$6 pp"], [3, 4, 5, np.nan]),
    ],
)
def test_magnitude_suffix_is_a_factor_unless_it_is_the_unit(read_cells, cells, expected):
    assert_array_equal(read_cells(cells), expected)


def test_none_is_an_answer_on_a_scale_and_missing_among_measurements(read_cells):
    assert read_cells(["None", "1", "2", "3"]).tolist() == ["None", "1", "2", "3"]
    with pytest.warns(UserWarning, match="treated 'None' in row 2 as missing"):
        assert_array_equal(read_cells(["None", "None", "None", "2.5"]), [np.nan] * 3 + [2.5])


def join_values(vector, template="{}"):
    return ", ".join(template.format(str(value)) for value in vector)


@pytest.mark.parametrize(
    "format_vector",
    [
        str,
        repr,
        lambda vector: repr(vector[None]),
        lambda vector: f"[{join_values(vector, 'np.float32({})')}]",
        lambda vector: f"[{join_values(vector, 'tensor({})')}]",
        lambda vector: f"tensor([{join_values(vector)}])",
        lambda vector: f"tensor([{join_values(vector)}], device='cuda:0', grad_fn=<Div0>)",
        lambda vector: f"{{{join_values(vector)}}}",
    ],
)
@pytest.mark.parametrize("missing", ["", "[]", "NA", "None"])
def test_printed_embeddings_are_parsed(read_cells, format_vector, missing):
    actual = np.stack(read_cells([missing, *map(format_vector, EMBEDDINGS)]))
    assert np.isnan(actual[0]).all()
    assert_allclose(actual[1:], EMBEDDINGS, atol=1e-6)


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
@pytest.mark.parametrize("missing_index", [0, 7])
def test_empty_list_is_a_missing_embedding(suffix, missing_index):
    cells, expected = EMBEDDINGS.tolist(), EMBEDDINGS.copy()
    cells[missing_index], expected[missing_index] = [], np.nan
    path = write_typed_columns(Path(f"in.{suffix}"), {"id": range(12), "vector": cells})
    assert_array_equal(np.stack(read(path)["vector"]), expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["(18, 25]", "(25, 40]"],
        ["[1, 2]", "[1, 2, 3]"],
        ["[[1, 2], [3, 4]]", "[[5, 6], [7, 8]]"],
        ["[" + "0.12345, " * 100_000, "[1, 2]"],  # quadratic backtracking would take minutes
    ],
    ids=["intervals", "lists", "matrices", "unterminated"],
)
def test_other_bracketed_cells_stay_text(read_cells, cells):
    assert read_cells(cells).tolist() == [cell.strip() for cell in cells]


def test_truncated_embeddings_are_rejected_unless_read_as_text(read_cells):
    """NumPy prints an array of over 1,000 values with an ellipsis."""
    cells = [str(np.arange(1536) / 7)] * 3
    with pytest.raises(ValueError, match=r"'value': its vectors were truncated.*as_typed=True"):
        read_cells(cells)
    assert read_cells(cells, as_typed=True).tolist() == cells


def test_long_decimal_keys_in_parquet_are_read_exactly():
    keys = ["12345678901234567890", "12345678901234567891"]
    columns = {"key": list(map(Decimal, keys)), "count": [Decimal(3), Decimal(4)]}
    actual = read(write_typed_columns(Path("in.parquet"), columns))
    assert actual.to_dict("list") == {"key": keys, "count": [3, 4]}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_rectangular_nested_lists_are_arrays(suffix):
    images = EMBEDDINGS.astype(float).reshape(-1, 4, 4)
    columns = {"image": [*images.tolist(), None], "ragged": [[[1, 2], [3]]] * 13}
    actual = read(write_typed_columns(Path(f"in.{suffix}"), columns))
    assert_array_equal(np.stack(actual["image"]), [*images, np.full((4, 4), np.nan)])
    assert actual["ragged"][0] == "[[1, 2], [3]]"


def test_columns_with_empty_cells_keep_their_other_cells(read_content):
    """The columns are slices of Arrow arrays, below the header."""
    frame = read_content("team,count\nbilling,12\npost,\n,345\n'=x,6\n")
    assert frame["team"].fillna("").tolist() == ["billing", "post", "", "=x"]
    assert_array_equal(frame["count"], [12, np.nan, 345, 6])
    frame = read_content("team,count\nbilling,12\npost,\n,345\nlogin,6\n")
    assert frame["team"].fillna("").tolist() == ["billing", "post", "", "login"]
    assert_array_equal(frame["count"], [12, np.nan, 345, 6])
