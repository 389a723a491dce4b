import csv
import gzip
import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import get_data_path, load_sms
from nearfield.io._delimited import DelimitedText
from nearfield.io._grid import RaggedGrid
from nearfield.io._input_file import InputFile
from nearfield.tables import read
from nearfield.text import WordVectors

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DATA_ROWS = "1.5,20\n-3,0.1\n7,5\n2,9\n"
PLAIN_CSV = "a,b\n" + DATA_ROWS
EXPECTED_VALUES = [[1.5, 20], [-3, 0.1], [7, 5], [2, 9]]


def prepend_column(cells, table=PLAIN_CSV):
    return "".join(f"{cell},{line}\n" for cell, line in zip(cells, table.split(), strict=True))


def format_test_id(value):
    return repr(value)[:40]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN_CSV,
        DATA_ROWS,
        DATA_ROWS.replace(",", " "),
        "\ufeff" + DATA_ROWS,
        "0,1\n" + DATA_ROWS,
        PLAIN_CSV.strip(),
        PLAIN_CSV.encode("utf-16"),
        PLAIN_CSV.encode("utf-16-be"),
        *(PLAIN_CSV.replace("\n", ending) for ending in ("\r\n", "\r", ",\n", "\n \n", "\n,\n")),
        *(PLAIN_CSV.replace(",", delimiter) for delimiter in (";", "\t", "|", " , ")),
        PLAIN_CSV.replace(",", ";").replace(".", ","),
        "sep=;\n" + PLAIN_CSV.replace(",", ";"),
        "a,b\n" + DATA_ROWS.replace("\n", ",\n"),
        "Report\n" + PLAIN_CSV,
        "Report,\n,\n" + PLAIN_CSV,
        "# made on Monday, by hand\n" + PLAIN_CSV,
        "Exported,2024-05-01\nRows,4\n\n" + PLAIN_CSV,
        "a,b\n---,---\n" + DATA_ROWS,
        PLAIN_CSV + "\nSource: the register\n",
        PLAIN_CSV.replace("7,5", "a,b\n7,5"),
    ],
    ids=format_test_id,
)
def test_dialects_and_layouts_yield_equal_values(read_content, content):
    assert read_content(content).to_numpy().tolist() == EXPECTED_VALUES


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1 234,5", "1\u202f000", "1'000'000"], [1234.5, 1000, 1e6]),
        (["1,250", "640", "12,34,567"], [1250, 640, 1234567]),
        (["$3", "($1,200.50)", "-$4"], [3, -1200.5, -4]),
        (["3,5 €", "\u22122 €", "4-"], [3.5, -2, -4]),
        (["5%", "0.5", "1e2"], [0.05, 0.5, 100]),
        (["12 kg", "3.5 kg", "\uff14"], [12, 3.5, 4]),
        (["#N/A", "NA", "", "inf", "#DIV/0!", "2"], [np.nan] * 5 + [2]),
        (["5k", "300", "20", "7"], [5000, 300, 20, 7]),
    ],
    ids=format_test_id,
)
def test_formatted_numbers_are_parsed(read_content, cells, expected):
    frame = read_content("name\tvalue\n" + "".join(f"x\t{cell}\n" for cell in cells), "in.tsv")
    np.testing.assert_array_equal(frame["value"], expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["10115", "01067", "20095"],
        ["12345678901234567", "12345678901234568", "3"],
        ["01.02.2024", "03.04.2024", "05.06.2024"],
        ["NA", "US", "None"],
        ["12A", "3B", "7C"],
    ],
    ids=format_test_id,
)
def test_codes_are_read_as_strings(read_content, cells):
    assert (
        read_content("code,x\n" + "".join(f"{cell},1.5\n" for cell in cells))["code"].tolist()
        == cells
    )


def test_ambiguous_decimal_mark_is_resolved_by_other_columns_or_parameter(read_content):
    assert read_content("a;b\n1.250;3,5\n640;9\n")["a"].tolist() == [1250, 640]
    assert read_content("a;b\n1.250;3\n640;9\n", decimal=".")["a"].tolist() == [1.25, 640]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of data"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not text"),
        ("a;b\n1.250;3\n640;9\n", "thousands or for decimals"),
        ('a,b\n"1,250",3\n"7,125",9\n', "thousands or for decimals"),
        ("a;b\n1.5;3\n2,5;9\n", "mixes decimal marks"),
        ("Report,\n" + DATA_ROWS, "could be a title or data"),
        ("a,b\nkg,cm\n" + DATA_ROWS, "units or a second header"),
        (PLAIN_CSV + "7.5,34.1\n", "row 6 looks like a row of totals"),
        (prepend_column(["k", "x", "y", "z", "Total"]), "row 5 looks like a row of totals"),
        ("country,capital\nFrance,Paris\nItaly,Rome\n", "header=True or header=False"),
        ("2019,2020\n" + DATA_ROWS, "header=True or header=False"),
        ('k,a\n"x,1\n"y, z",2\n', "quotation mark"),
        (PLAIN_CSV + DATA_ROWS * 60 + "1,2,3\n", "row 246 has 3 cells"),
        ('v,a\n"[1, 2, ... 9]",1\n"[1, 2, ... 8]",3\n', "truncated"),
    ],
    ids=format_test_id,
)
def test_invalid_or_ambiguous_table_is_rejected(read_content, content, cause):
    with pytest.raises(ValueError, match=rf"in\.csv.*{cause}"):
        read_content(content)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (prepend_column("kwxyz") + "Total,7.5,34.1\n", "the totals in row 6"),
        ("Sales in May\n\n" + prepend_column("kwxyz"), "row 1 above"),
        (
            "Any news?\n" + "".join(f"the parcel {letter} is late\n" for letter in "abcd"),
            "as the header",
        ),
        (PLAIN_CSV.replace("7,", "seven,"), "'seven' in row 4"),
    ],
    ids=format_test_id,
)
def test_skipped_rows_and_cells_produce_a_warning(read_content, content, note):
    with pytest.warns(UserWarning, match=note):
        assert len(read_content(content)) == 4


@pytest.mark.parametrize(("header", "first_rows"), [(True, []), (False, [[2019, 2020]])])
def test_header_parameter_overrides_detection(read_content, header, first_rows):
    assert (
        read_content("2019,2020\n" + DATA_ROWS, header=header).to_numpy().tolist()
        == first_rows + EXPECTED_VALUES
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encoding_is_detected_from_non_ascii_last_row(read_content, encoding):
    last_text = "Größe für Müller: 5 € \u2013 „übermäßig schön“"
    text = "text,x\n" + "a plain row of text,1.5\n" * 20_000 + f"{last_text},2\n"
    assert read_content(text.encode(encoding))["text"].iloc[-1] == last_text


def test_header_true_reads_non_numeric_second_row_as_data(read_content):
    assert len(read_content("a,b\nlost,lost\n" + DATA_ROWS, header=True)) == 5


def test_encoding_parameter_overrides_detection(read_content):
    assert read_content("name,x\nЯ,1.5\n".encode("cp866"), encoding="cp866")["name"][0] == "Я"
    with pytest.raises(ValueError, match="is not utf-8 text"):
        read_content("name,x\né,1.5\n".encode("cp1252"), encoding="utf-8")


@given(
    st.lists(st.text('ab ,;"\t\n=é', min_size=1).filter(str.strip), min_size=2, max_size=8),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_as_typed_round_trips_arbitrary_cells(tmp_path_factory, cells, delimiter, quoting):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "any.csv"
    rows = [["x", "note"], *([index * index + 0.5, cell] for index, cell in enumerate(cells))]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    path.write_bytes(text.getvalue().encode("utf-8-sig"))
    assert read(path, as_typed=True)["note"].tolist() == cells


def test_unpaired_quotes_in_tsv_do_not_merge_rows():
    frame, (texts, labels) = read(get_data_path("sms.tsv"), as_typed=True), load_sms()
    assert len(frame) == 5574
    assert (frame["1"].tolist(), frame["2"].tolist()) == (labels.tolist(), texts)


def test_all_file_formats_yield_equal_tables(tmp_path):
    frame = pd.DataFrame(
        {"code": ["001", "002", "010"], "x": [1.125, np.nan, 2.125], "note": ["é, a", None, "@b"]}
    )
    frame["v"] = [[0.5, 1.0], [2.0, 3.0], [4.0, -5.0]]
    frame.to_csv(tmp_path / "t.csv.gz", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "t.json", orient="records", indent=2)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as writer:
        pd.DataFrame({"about": ["this book"]}).to_excel(writer, sheet_name="About", index=False)
        frame.to_excel(writer, sheet_name="Data", index=False, startrow=2)
    (tmp_path / "t.xlsx.gz").write_bytes(gzip.compress((tmp_path / "t.xlsx").read_bytes()))
    for path in tmp_path.iterdir():
        actual = read(path)
        assert actual["code"].tolist() == ["001", "002", "010"]
        assert actual["note"].fillna("").tolist() == ["é, a", "", "@b"]
        np.testing.assert_array_equal(actual["x"], frame["x"])
        np.testing.assert_array_equal(np.stack(actual["v"]), frame["v"].tolist())
    assert list(read(tmp_path / "t.xlsx", sheet="About", header=True)) == ["about"]


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.jsonl", "t.npy", "t.vec", "t.csv.gz"])
def test_corrupt_file_error_contains_file_name(read_content, name):
    with pytest.raises(ValueError, match=name):
        read_content("this is not one", name)


def test_json_lines_keep_spelling_and_flatten_objects(read_content):
    rows = [{"id": 12345678901234567890, "user": {"age": 30}}, {"id": 2, "tags": ["a", "b"]}]
    frame = read_content("\n".join(map(json.dumps, rows)), "in.jsonl", as_typed=True)
    assert frame.to_numpy().tolist() == [
        ["12345678901234567890", "30", ""],
        ["2", "", '["a", "b"]'],
    ]


def test_txt_format_is_detected_as_lines_table_or_word_vectors(read_content, tmp_path):
    lines = ["Well, it works", '"No, it does not', "Yes, it does"]
    assert read_content("\n\n".join(lines), "in.txt")["text"].tolist() == lines
    assert read_content(PLAIN_CSV, "in.txt").to_numpy().tolist() == EXPECTED_VALUES
    vectors = WordVectors(["cat", "dog"], np.arange(16).reshape(2, 8) / 2)
    for name in "w.txt", "w.bin", "w.nf", "w.vec.gz":
        vectors.save(tmp_path / name)
        frame = read(tmp_path / name)
        assert frame["word"].tolist() == ["cat", "dog"]
        np.testing.assert_array_equal(np.stack(frame["vector"]), vectors.matrix)


def test_plain_csv_produces_no_warning(read_content):
    with warnings.catch_warnings(action="error"):
        read_content(PLAIN_CSV)


def test_text_cells_in_a_workbook_do_not_inherit_its_decimal_point(tmp_path):
    pd.DataFrame({"a": ["2.521", "406"], "b": ["3,5", "1,25"]}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    with pytest.raises(ValueError, match="thousands or for decimals"):
        read(tmp_path / "t.xlsx")


TEXTS = [f"the parcel was {'very ' * count}late again" for count in range(12)]


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (["title", "genres"], [[text, "Comedy|Drama"] for text in TEXTS]),
        (["body", "Which apply?"], [[text, "Web;Phone"] for text in TEXTS]),
        (["comment"], [[f"{text}, and so I left"] for text in TEXTS]),
        (["comment"], [[text] for text in TEXTS] + [["it was late, and so I left"]]),
        (
            ["What did you like?", "What went wrong?", "Any other thoughts at all"],
            [[text] * 3 for text in TEXTS],
        ),
        (["kg"], [["3,5"], ["4,25"], ["12,0"]]),
        (["Please tell us what we could do better"], [[text] for text in TEXTS]),
        (["# of rooms", "area"], [["3", "70"], ["1", "25"], ["2", "61"], ["2", "48"]]),
        (["rating", "body"], [["***", ""], *(["*", text] for text in TEXTS), ["****", ""]]),
        (["name", "kg"], [["a", "1.5"], [], ["b", "NA"], *(["c", digit] for digit in "31415")]),
        (
            ["name", "kg"],
            [["a", "1"], ["a", "2"], [], ["b", "lost"], *(["c", digit] for digit in "31415")],
        ),
        (
            ["body", "team", "by"],
            [*([text, "a", "b"] for text in TEXTS), [], *[[TEXTS[0], "", ""]] * 3],
        ),
    ],
    ids=format_test_id,
)
def test_irregular_content_preserves_all_rows_and_cells(read_content, names, rows):
    frame = read_content("".join(",".join(row) + "\n" for row in [names, *rows]), as_typed=True)
    assert (list(frame), frame.to_numpy().tolist()) == (names, [row for row in rows if row])


def test_rare_label_in_first_row_makes_header_ambiguous(read_content):
    with pytest.raises(ValueError, match="header=True or header=False"):
        read_content(
            "billing,I was charged twice today\n" + "".join(f"post,{text}\n" for text in TEXTS)
        )


def test_labeled_scale_endpoints_are_parsed_as_numbers(read_content):
    frame = read_content("score\n3\n1 - Bad\n2\n5 (Very good)\n4\n")
    assert frame["score"].tolist() == [3, 1, 2, 5, 4]


def test_long_integers_in_workbook_are_read_exactly(tmp_path):
    keys = [1234567890123451, 1234567890123467]
    pd.DataFrame({"id": keys}).to_excel(tmp_path / "t.xlsx", index=False)
    assert read(tmp_path / "t.xlsx", as_typed=True)["id"].tolist() == list(map(str, keys))


CELL = st.sampled_from(
    ["", " ", "1", " 2.5", "é", '"a,\tb"', '""', '"x\r\ny"', '"q""q"', 'in"ch', "\0"]
)


@settings(max_examples=300)
@given(
    st.integers(1, 3).flatmap(
        lambda width: st.lists(st.lists(CELL, min_size=width, max_size=width) | st.just([]))
    ),
    st.sampled_from(",\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_rectangular_grid_equals_ragged_grid(tmp_path_factory, rows, delimiter, ending):
    path = tmp_path_factory.getbasetemp() / "split.csv"
    path.write_bytes(ending.join(map(delimiter.join, rows)).encode())
    file = InputFile(path, "utf-8").text
    text = DelimitedText(file, delimiter)
    try:
        expected = RaggedGrid(text.read_rows())
        assert file.sample_lines
    except ValueError:
        with pytest.raises(ValueError, match=r"unpaired|empty"):
            text.read_grid()
        return
    actual, rows = text.read_grid(), np.arange(len(expected))
    for name in ("row_numbers", "widths", "filled_counts", "extents"):
        assert getattr(actual, name).tolist() == getattr(expected, name).tolist()
    assert actual.last_row_number == expected.last_row_number
    assert list(map(actual.get_row, rows)) == list(map(expected.get_row, rows))
    for index in range(expected.widths.max(initial=0)):
        assert actual.get_cells(index, rows) == expected.get_cells(index, rows)
