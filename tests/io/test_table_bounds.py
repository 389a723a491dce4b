"""Headers, titles and footers around a table."""

import json

import pytest

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = [f"the parcel was {'very ' * index}late again" for index in range(30)]


def format_rows(rows):
    def quote(cell):
        return '"{}"'.format(cell.replace('"', '""')) if '"' in cell else cell

    return "".join(",".join(map(quote, map(str, row))) + "\n" for row in rows)


@pytest.mark.parametrize("header", [None, True])
def test_surveymonkey_options_become_column_names(read_content, header):
    """The second row names the options of a question, and is not a respondent."""
    rows = [
        ["Respondent ID", "Order again?", "Which apps?", "", "Any comments?"],
        ["", "Response", "Android", "iOS", "Open-Ended Response"],
        *([1182000 + 37 * n, "Yes", "Android" * (n % 2), "", t] for n, t in enumerate(TEXTS)),
    ]
    frame = read_content(format_rows(rows), header=header)
    assert list(frame)[1:] == [
        "Order again?",
        "Which apps?: Android",
        "Which apps?: iOS",
        "Any comments?",
    ]
    assert frame["Any comments?"].tolist() == TEXTS


@pytest.mark.parametrize("header_row_count", [2, 3])
def test_qualtrics_export_has_one_row_per_respondent(read_content, header_row_count):
    """CSV exports have a third header row of import identifiers, and workbooks do not."""
    header = [
        ["StartDate", "Duration (in seconds)", "ResponseId", "Q2"],
        ["Start Date", "Duration (in seconds)", "Response ID", "What went wrong?"],
        [json.dumps({"ImportId": name}) for name in ("startDate", "duration", "_id", "QID2")],
    ]
    rows = [["2025-03-01 09:30:00", 40 + n * n, f"R_{n}", text] for n, text in enumerate(TEXTS)]
    frame = read_content(format_rows(header[:header_row_count] + rows))
    assert list(frame) == header[0]
    assert frame["Q2"].tolist() == TEXTS
    assert frame["Duration (in seconds)"][2] == 44


@pytest.mark.parametrize("blank_row_count", [0, 1])
@pytest.mark.parametrize("column_index", range(4))
def test_title_in_any_column_is_skipped(read_content, column_index, blank_row_count):
    title = ["Complaints register 2025" * (index == column_index) for index in range(4)]
    header = ["Code", "Region", "Owner", "Description"]
    rows = [[f"A-{n}", "North", ["Ana", "Bo"][n % 2], text] for n, text in enumerate(TEXTS)]
    frame = read_content(format_rows([title, *[[""] * 4] * blank_row_count, header, *rows]))
    assert (list(frame), len(frame)) == (header, 30)


def test_header_with_untitled_index_is_not_a_title(read_content):
    frame = read_content(format_rows([["", "body"], *enumerate(TEXTS)]))
    assert (list(frame), len(frame)) == (["index", "body"], 30)


@pytest.mark.parametrize("header", [None, True])
def test_first_name_may_start_with_hash(read_content, header):
    rows = [["# text", "team"], *([text, "ab"[n % 2]] for n, text in enumerate(TEXTS))]
    frame = read_content(format_rows(rows), header=header)
    assert (list(frame), len(frame)) == (rows[0], 30)
    commented = format_rows([["# by hand", " on Monday"], ["text", "team"], *rows[1:]])
    assert list(read_content(commented, header=header)) == ["text", "team"]


@pytest.mark.parametrize("padding", [[], ["", ""]], ids=["ragged", "padded"])
@pytest.mark.parametrize(
    ("first_column", "appended", "is_data"),
    [
        (TEXTS, ["refund charged twice on card"], True),
        (TEXTS, ["refund charged twice", "parcel lost by the courier"], True),
        (TEXTS, ["Source: the register"], False),
        (TEXTS, ["Exported on Monday", "by the night shift"], False),
        (range(30), ["31"], True),
        (range(30), ["figures are preliminary"], False),
        (["Oslo", "New York"] * 15, ["Rome"], True),
        (["Oslo", "New York"] * 15, ["all figures are preliminary"], False),
    ],
)
def test_rows_after_blank_row_are_data_unless_they_are_footnotes(
    read_content, first_column, appended, is_data, padding
):
    rows = [["name", "team", "by"], *([cell, "a", "b"] for cell in first_column), padding]
    frame = read_content(format_rows(rows + [[cell, *padding] for cell in appended]), as_typed=True)
    assert frame["name"].tolist()[30:] == appended * is_data


@pytest.mark.parametrize(
    ("content", "options", "remedy"),
    [
        ("2019,2020\n1.5,2\n3,4\n", {}, "header=True or header=False"),
        ("a;b\n1.250;3\n640;9\n", {}, "decimal="),
        ("a,b\n1,2\n3,4\n5,6\n7,8,9\n", {}, "delimiter="),
        ("a,b\né,1\n".encode("cp1252"), {"encoding": "utf-8"}, "encoding="),
    ],
)
def test_errors_name_python_parameters(read_content, content, options, remedy):
    with pytest.raises(ValueError, match=remedy) as error:
        read_content(content, **options)
    assert " --" not in str(error.value)
