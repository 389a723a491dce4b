"""Delimiters, quoting, encodings and compression of text tables."""

import csv
import io
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearfield.io._delimited import BLOCK_BYTES
from nearfield.tables import read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = [f"the parcel was {'very ' * index}late again" for index in range(40)]
TICKETS = pd.DataFrame({"id": range(1, 41), "body": TEXTS, "team": ["post", "bills"] * 20})


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("line", "row_step", "line_count"),
    [
        ("\tat com.acme.Foo.bar(Foo.java:12)", 1, 10),
        ("\tat com.acme.Foo.bar(Foo.java:12)", 1000, 3000),
        ("10:11 | INFO | started job", 1, 10),
        ("int x = f(a, b);", 1, 10),
    ],
    ids=["stack-traces", "one-long-stack-trace", "logs", "code"],
)
def test_delimiter_is_not_detected_inside_quoted_cells(
    read_content, line, row_step, line_count, delimiter
):
    """Only characters outside quoted cells count, however many lines a cell has."""
    expected = TICKETS.astype(str)
    expected.loc[::row_step, "body"] += f"\n{line}" * line_count
    actual = read_content(expected.to_csv(index=False, sep=delimiter), as_typed=True)
    assert actual.to_numpy().tolist() == expected.to_numpy().tolist()


def test_delimiter_parameter_overrides_detection(read_content):
    content = "name:size\na,b;c:1\nd,e;f:2\n"
    assert read_content(content, "in.txt", delimiter=":")["name"].tolist() == ["a,b;c", "d,e;f"]
    with pytest.raises(ValueError, match="delimiter must be one character"):
        read_content(content, delimiter="::")


@given(st.lists(st.text('ab ,"\\\n', min_size=1).filter(str.strip), min_size=1, max_size=6))
def test_backslash_escapes_are_decoded(tmp_path_factory, texts):
    """Spark quotes a cell that has special characters, and escapes quotes and backslashes in it."""
    expected = ['it says "later" now', *texts]
    escaped = [text.replace("\\", "\\\\").replace('"', '\\"') for text in expected]
    path = tmp_path_factory.getbasetemp() / "spark.csv"
    path.write_text("id,body\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(escaped)))
    assert read(path, as_typed=True)["body"].tolist() == expected


def test_backslash_before_closing_quote_is_text_in_rfc_4180(read_content):
    assert read_content('path,size\n"C:\\a\\",1\n"D:\\",2\n')["path"].tolist() == [
        "C:\\a\\",
        "D:\\",
    ]


@pytest.mark.parametrize("delimiter", ["\t", " ", ","])
def test_r_row_names_become_index_column(read_content, delimiter):
    """`write.table` writes one header cell fewer than each data row has."""
    rows = [['"height"', '"note"'], *([f'"r{n}"', f"{n}.5", f'"a b {n}"'] for n in range(9))]
    frame = read_content("".join(delimiter.join(row) + "\n" for row in rows), "in.txt")
    assert list(frame) == ["index", "height", "note"]
    assert frame.iloc[2].tolist() == ["r2", 2.5, "a b 2"]


def test_unquoted_comma_in_every_row_is_not_a_row_name(read_content):
    with pytest.raises(ValueError, match=r"has 3 cells|title or data|holds names or data"):
        read_content("name,city\nSmith, John,Paris\nLee, Ann,Rome\nDiaz, Bo,Oslo\n", header=None)


def test_quoted_crlf_at_block_boundary_is_preserved(read_content):
    row = b'a,"' + b"x" * 994 + b'"\r\n'
    prefix = b"name,text\r\n" + row * (BLOCK_BYTES // 1000 - 4) + b'b,"'
    cell = b"y" * (BLOCK_BYTES - 1 - len(prefix)) + b"\r\nsecond"
    frame = read_content(prefix + cell + b'"\r\n' + row, as_typed=True)
    assert frame["text"].iloc[-2] == cell.decode()


def test_large_cell_is_read_after_delimiter_declaration(read_content):
    previous_limit = csv.field_size_limit(131_072)  # the default of the csv module
    try:
        content = f'sep=;\nname;text\na;"{"x y " * 50_000}"\nb;"p;q"\nc;z\n'
        assert read_content(content, as_typed=True)["text"].str.len().tolist() == [200_000, 3, 1]
    finally:
        csv.field_size_limit(previous_limit)


@pytest.mark.parametrize("row_index", [0, 5, 39])
def test_quoted_empty_cell_in_single_column_is_a_row(read_content, row_index):
    """pandas writes a missing value as "" so that it differs from a blank line."""
    expected = TICKETS[["body"]].copy()
    expected.loc[row_index, "body"] = ""
    actual = read_content(expected.to_csv(index=False) + "\n", as_typed=True)
    assert actual["body"].tolist() == expected["body"].tolist()


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850", "cp1252"])
def test_excel_code_pages_are_detected(read_content, encoding):
    rows = "Müller;Die Größe der Straße ist schön\nSchäfer;Wir können für Köln zwölf Äpfel kaufen\n"
    assert read_content(f"name;text\n{rows * 5}".encode(encoding))["name"][0] == "Müller"


@pytest.mark.parametrize(
    ("text", "invalid_text"),
    [
        ("très bien déjà vu à côté", "café au lait".encode("cp1252")),
        ("今天快递包裹觉得物流非常", "今天快递".encode()[:-1]),
    ],
    ids=["cp1252-row", "truncated-character"],
)
def test_invalid_byte_in_utf8_is_reported_with_its_line(read_content, text, invalid_text):
    """One invalid byte must not cause the valid rows to be decoded with a code page."""
    lines = [b"id,body", *(f"{index},{text}".encode() for index in range(200))]
    lines[50] = b"49," + invalid_text
    with pytest.raises(ValueError, match=r"line 51 is not utf-8 text.*encoding='cp1252'"):
        read_content(b"\n".join(lines))


def compress_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_zip_and_zstd_are_decompressed(read_content):
    """The format of an archive's content follows from the name of its only data file."""
    text, records = TICKETS.to_csv(index=False), TICKETS.to_json(orient="records")
    for name, content in {
        "a.csv.zst": pa.compress(text.encode(), "zstd", asbytes=True),
        "a.csv.zip": compress_zip({"a.csv": text, "__MACOSX/._a.csv": "x", "README.md": "x"}),
        "export.zip": compress_zip({"data/": "", "data/a.json": records}),
        "table.zip": compress_zip({"a.parquet": TICKETS.to_parquet()}),
    }.items():
        assert read_content(content, name)["body"].tolist() == TEXTS
        with pytest.raises(ValueError, match=f"{name} is not a valid"):
            read_content(content[:-30], name)


def test_zip_with_several_data_files_is_rejected(read_content):
    with pytest.raises(ValueError, match=r"2 data files \['train.csv', 'test.csv'\]; extract"):
        read_content(compress_zip({"train.csv": "a\n1\n", "test.csv": "a\n2\n"}), "a.zip")


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_arrow_readers_get_no_python_buffer(monkeypatch, name):
    """A worker thread that releases a Python object during interpreter exit aborts the process."""
    sources = []

    def record_source(function):
        def wrapper(source, *arguments):
            sources.append(source)
            return function(source, *arguments)

        return wrapper

    TICKETS.to_parquet("in.parquet")
    Path("in.csv").write_text(TICKETS.to_csv(index=False))
    read(name)  # imports the reader
    monkeypatch.setattr(pa.csv, "read_csv", record_source(pa.csv.read_csv))
    monkeypatch.setattr(pa, "BufferReader", record_source(pa.BufferReader))
    read(name)
    # A buffer that wraps bytes is immutable; one from Arrow's allocator is mutable.
    assert [source.is_mutable for source in sources] == [True]
