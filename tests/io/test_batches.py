import csv
import gzip
import io
import json
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import feather, parquet

from nearfield.io import _text_stream
from nearfield.io._batches import iterate_datasets
from nearfield.io._dataset import load_dataset
from nearfield.io._read import ReadOptions

ROW_COUNT = 900  # a block has at least 200 lines


def assert_batches_equal_whole(path, batch_size=150, block_bytes=256, **options):
    expected = load_dataset(path, ReadOptions(**options)).table
    with (
        patch.object(_text_stream, "BLOCK_BYTES", block_bytes),
        patch("nearfield.io._batches.load_dataset", side_effect=AssertionError("not streamed")),
    ):
        tables = [item.table for item in iterate_datasets(path, ReadOptions(**options), batch_size)]
    assert max(len(table.row_numbers) for table in tables) <= batch_size
    row_numbers = np.concatenate([table.row_numbers for table in tables])
    np.testing.assert_array_equal(row_numbers, expected.row_numbers)
    for name in "cells", "values":
        actual = pd.concat([getattr(table, name) for table in tables], ignore_index=True)
        pd.testing.assert_frame_equal(actual, getattr(expected, name))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    texts=st.lists(st.text('ab é"\n\r,;\t', max_size=8), min_size=1, max_size=7),
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    batch_size=st.integers(100, 300),
    block_bytes=st.integers(200, 2000),
)
def test_batches_of_delimited_text_equal_the_whole_file(
    tmp_path_factory, texts, delimiter, newline, encoding, batch_size, block_bytes
):
    content = io.StringIO()
    writer = csv.writer(content, delimiter=delimiter, lineterminator=newline)
    writer.writerow(["id", "text", "price"])
    for index in range(ROW_COUNT):
        writer.writerow([f"{index:03}", f"x{texts[index % len(texts)]}", index % 7 + 0.5])
        content.write(newline * (index % 97 == 50))
    path = tmp_path_factory.getbasetemp() / "batches.csv"
    path.write_bytes(content.getvalue().encode(encoding))
    assert_batches_equal_whole(path, batch_size, block_bytes, delimiter=delimiter)


def join_rows(header, format_row, footer=""):
    return header + "".join(f"{format_row(index)}\n" for index in range(ROW_COUNT)) + footer


CONTENTS = {
    "title_and_totals.csv": join_rows("Sales\n\nshop,n\n", lambda i: f"s{i},2", "Total,1800\n"),
    "footnote.csv": join_rows("a,b,c\n", lambda i: f"{i},2,x", "\nSource: the shop\n"),
    "repeated_header.csv": join_rows("shop,n\n", lambda i: f"s,{i}" if i != 500 else "shop,n"),
    "decimal.csv": join_rows("shop;n\n", lambda i: "s;1,5" if i < 9 else "s;1,250"),
    "late_utf8.csv": join_rows("shop,n\n", lambda i: f"{'Zürich' if i > 700 else 'Rome'},{i}"),
    "backslash.csv": join_rows("text,n\n", lambda i: f'"a \\"b\\",\nc",{i}'),
    "inches.tsv": join_rows("text\tn\n", lambda i: f'5" disk\t{i}'),
    "single.csv": join_rows("text\n", lambda i: f"word{i}" if i % 5 else '""'),
    "headerless.csv": join_rows("", lambda i: f"{i},{i % 3}.5"),
    "lines.txt": join_rows("", lambda i: f"this is line {i}" * (i % 9 > 0)),
    "late_key.jsonl": join_rows(
        "", lambda i: json.dumps({"n": i} | ({"s": "x"} if i > 800 else {}))
    ),
}


@pytest.mark.parametrize("name", CONTENTS)
def test_start_and_end_of_file_apply_to_all_batches(name):
    Path(name).write_text(CONTENTS[name], "utf-8")
    assert_batches_equal_whole(name)


def test_compressed_text_is_streamed():
    content = CONTENTS["footnote.csv"].encode()
    Path("in.csv.gz").write_bytes(gzip.compress(content))
    Path("in.csv.zst").write_bytes(pa.compress(content, "zstd", asbytes=True))
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("in.csv", content)
    for name in "in.csv.gz", "in.csv.zst", "in.zip":
        assert_batches_equal_whole(name)


def test_arrow_formats_are_streamed():
    table = pa.table({"n": range(50), "text": ["a", None] * 25})
    parquet.write_table(table, "in.parquet", row_group_size=11)
    feather.write_feather(table, "in.feather", chunksize=3)
    with pa.ipc.new_stream("in.arrows", table.schema) as writer:
        writer.write_table(table)
    for name in "in.parquet", "in.feather", "in.arrows":
        assert_batches_equal_whole(name, batch_size=7)


def test_array_is_sliced():
    np.save("in.npy", matrix := np.arange(30.0).reshape(10, 3))
    batches = list(iterate_datasets("in.npy", ReadOptions(), 4))
    np.testing.assert_array_equal(np.vstack([batch.matrix for batch in batches]), matrix)
    assert batches[-1].table.row_numbers.tolist() == [7, 8, 9, 10]


@pytest.mark.parametrize(
    ("row", "message"), [(b"a,1,2\n", "row 902 has 3 cells"), (b"\xff,1\n", "line 902 is not")]
)
def test_error_in_a_later_batch_names_the_row_in_the_file(row, message, monkeypatch):
    monkeypatch.setattr(_text_stream, "BLOCK_BYTES", 256)
    Path("in.csv").write_bytes(join_rows("shop,n\n", lambda i: f"s,{i}").encode() + row)
    with pytest.raises(ValueError, match=message):
        list(iterate_datasets("in.csv", ReadOptions(encoding="utf-8"), 100))
