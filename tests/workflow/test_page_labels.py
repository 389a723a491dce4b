"""Labels that a page exports attach to the rows that were labeled, or are rejected."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nearfield import tables
from nearfield.cli import main
from nearfield.io._input_file import InputFile
from nearfield.io._read import ReadOptions, read_table
from nearfield.plot import explore
from nearfield.workflow._page_labels import read_page_labels
from page_data import decode_page

FIXTURES = Path(__file__).parent / "fixtures"
GREETING = "Dear customer support team, I am writing because "
TOPIC_WORDS = {
    "billing": "invoice refund charged twice payment card overdue receipt",
    "-login": "crash login error server timeout password screen update",
    "shipping": "parcel late courier tracking delivery address lost box",
}
RNG = np.random.default_rng(0)
TOPICS = list(TOPIC_WORDS) * 20
TICKETS = pd.DataFrame(
    {
        "id": [f"{index:03}" for index in range(60)],
        "body": [
            GREETING + " ".join(RNG.choice(TOPIC_WORDS[topic].split(), 6)) + "\nThanks, café"
            for topic in TOPICS
        ],
        "team": [*TOPICS[:6], *[None] * 54],
    }
)
NUMBERS = pd.DataFrame(RNG.normal(size=(3000, 3)) * [1, 1e3, 1e6], columns=["a", "b", "c"])
LABELS = {index: TOPICS[index] for index in range(10, 40)}


def export_labels(frame, labels):
    """Write labels.csv from the data in a page, in the format of its Download button."""
    points = np.arange(2.0 * len(frame)).reshape(-1, 2)
    content = decode_page(explore(points, frame).html)
    hashes = pd.Series(content["rowHashes"])
    records = {
        "row": [index + 1 for index in labels],
        "label": list(labels.values()),
        "row_hash": ("h" + hashes[list(labels)]).tolist(),
        "copies": hashes.map(hashes.value_counts())[list(labels)].tolist(),
        "hashed_columns": json.dumps(content["hashedColumns"]),
        "order_hash": content["orderHash"],
    }
    pd.DataFrame(records).to_csv("labels.csv", index=False)
    return content["hashedColumns"]


def match_labels(frame, labels_path="labels.csv", **csv_options):
    """Return the labels by `frame.index`, which is the row's index in the original table."""
    frame.to_csv("current.csv", index=False, **csv_options)
    labels = read_page_labels(
        Path(labels_path), read_table(InputFile(Path("current.csv")), ReadOptions(header=True))
    )
    return {frame.index[label.row_index]: label.label for label in labels}


def shuffle_rows(frame):
    return frame.sample(frac=1, random_state=0)


def write_prefix_labels(frame, labels):
    prefixes = frame["body"][list(labels)].str[:40].tolist()
    records = {"row": np.add(list(labels), 1), "label": list(labels.values()), "begins": prefixes}
    pd.DataFrame(records).to_csv("labels.csv", index=False)


@pytest.mark.parametrize("read", [tables.read, pd.read_csv])
@pytest.mark.parametrize("frame", [TICKETS, NUMBERS[:60]], ids=["text", "numbers"])
def test_labels_follow_sorted_and_appended_rows(frame, read):
    frame[:50].to_csv("in.csv", index=False)
    export_labels(read("in.csv"), LABELS)
    assert match_labels(frame) == LABELS
    assert match_labels(shuffle_rows(frame).iloc[:, ::-1]) == LABELS


@pytest.mark.parametrize("read", [tables.read, pd.read_csv])
@pytest.mark.parametrize(
    ("original", "resaved"),
    [
        (["007", "010", "123"], ["7", "10", "123"]),
        (["1.50", "-2.0", "1e3"], ["1.5", "-2", "1,000.00"]),
        (["True", "False", "NA"], ["TRUE", "FALSE", "#N/A"]),
        (["=a b", " c\nd", "cafe\u0301"], ["'=a b", "c\r\nd ", "café"]),
        (["x", "y", "2.50"], ["x", "y", "2.5"]),
    ],
)
def test_hash_ignores_cell_formatting(original, resaved, read):
    pd.DataFrame({"name": original, "unit": "kg"}).to_csv("in.csv", index=False)
    labels = dict(enumerate("abc"))
    assert export_labels(read("in.csv"), labels) == ["name"]
    assert match_labels(pd.DataFrame({"name": resaved, "unit": "kg"})[::-1]) == labels


@pytest.mark.parametrize("float_format", ["%.10g", "%.8g"])
def test_labels_survive_spreadsheet_export_of_both_files(float_format):
    labels = dict(enumerate(TOPICS * 50))
    export_labels(NUMBERS[["a", "b"]], labels)
    options = {"sep": ";", "decimal": ",", "lineterminator": "\r\n", "encoding": "utf-8-sig"}
    shuffle_rows(pd.read_csv("labels.csv")).to_csv("labels.csv", index=False, **options)
    assert match_labels(shuffle_rows(NUMBERS), float_format=float_format, **options) == labels


def test_hash_format_is_stable():
    """Exported files contain these hashes, so they must not change between versions."""
    frame = pd.DataFrame({"name": ["café", "b"], "mass": [-0.5, 123456.0]})
    assert decode_page(explore(np.eye(2), frame).html)["rowHashes"] == [
        "acb2c2bf602ec24a",
        "af080e7bd634e2b6",
    ]


def test_label_accepts_reordered_table_and_its_own_output():
    frame = pd.concat([TICKETS, TICKETS[:1].assign(team=None)], ignore_index=True)
    assert export_labels(frame, LABELS) == ["body"]
    frame.sort_values("body").to_csv("sorted.csv", index=False)
    arguments = "label sorted.csv --text body --target team --labels labels.csv -q -o out.csv"
    assert main(arguments.split()) == 0
    output = pd.read_csv("out.csv")
    assert output["team"].str.lstrip("'").tolist() == [TOPICS[index] for index in output["id"]]
    assert match_labels(output.set_index("id", drop=False)) == LABELS


@pytest.mark.parametrize("names", [["a", "b", "total"], ["1,5", "1.5", "1,000"], ["007"], []])
def test_labels_are_read_verbatim(names):
    export_labels(TICKETS, labels := dict(enumerate(names)))
    assert match_labels(TICKETS) == labels


def test_labels_fill_new_column():
    export_labels(TICKETS, LABELS)
    TICKETS.to_csv("in.csv", index=False)
    arguments = "label in.csv --labels labels.csv --text body -o out.csv"
    assert main(arguments.split()) == 0
    assert pd.read_csv("out.csv")["label"].str.lstrip("'").tolist() == TOPICS


def test_label_that_conflicts_with_target_is_rejected(capsys):
    export_labels(TICKETS, {2: "billing"})
    TICKETS.to_csv("in.csv", index=False)
    arguments = "label in.csv --labels labels.csv --target team -o out.csv"
    assert main(arguments.split()) == 1
    assert "already has the label 'shipping'" in capsys.readouterr().err


def test_labels_of_deleted_rows_are_skipped_with_warning():
    export_labels(TICKETS, LABELS)
    with pytest.warns(UserWarning, match="10 of 30 labels match no row's 'body'"):
        assert match_labels(TICKETS[20:]) == {index: TOPICS[index] for index in range(20, 40)}


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (TICKETS.replace(TICKETS["body"][10], "edited"), r"1 of 30 .*labels.csv, row 2\).* edited"),
        (TICKETS[40:], "30 of 30 labels match no row"),
        (TICKETS.rename(columns={"body": "text"}), "identified by the column 'body'"),
    ],
)
def test_edited_table_is_rejected(frame, cause):
    export_labels(TICKETS, LABELS)
    with pytest.raises(ValueError, match=cause):
        match_labels(frame)


def test_duplicate_text_is_distinguished_by_another_column():
    frame = TICKETS.assign(body=TICKETS["body"].where(TICKETS.index != 50, TICKETS["body"][10]))
    assert export_labels(frame, LABELS) == ["body", "id"]
    assert match_labels(shuffle_rows(frame)) == LABELS


def test_duplicate_rows_are_matched_only_if_unambiguous():
    """Rows 0 and 5 are equal in the page, and differ in `id`, which the page omits."""
    frame = pd.DataFrame({"body": TICKETS["body"][[0, 1, 2, 3, 4, 0]].tolist(), "id": [*"uvwxyz"]})
    export_labels(frame[["body"]], {0: "a", 5: "a"})
    assert match_labels(shuffle_rows(frame)) == {0: "a", 5: "a"}
    assert match_labels(frame[1:]) == {5: "a"}
    for labels in {5: "a"}, {0: "a", 5: "b"}:
        export_labels(frame[["body"]], labels)
        assert match_labels(frame) == labels
        assert sorted(match_labels(shuffle_rows(frame[["body"]])).values()) == [*labels.values()]
        for changed in shuffle_rows(frame), frame[:5]:
            with pytest.raises(ValueError, match="ambiguous"):
                match_labels(changed)


@pytest.mark.parametrize("columns", [["vector"], ["vector", "group"]])
def test_rows_that_differ_only_in_vectors_need_explicit_row_numbers(columns):
    frame = pd.DataFrame({"vector": RNG.normal(size=(60, 8)).tolist(), "group": sorted(TOPICS)})
    export_labels(frame[columns], LABELS)
    with pytest.raises(ValueError, match="keep only the columns 'row' and 'label'"):
        match_labels(frame)
    pd.read_csv("labels.csv")[["row", "label"]].to_csv("labels.csv", index=False)
    assert match_labels(frame) == LABELS


def test_rows_of_a_plain_matrix_are_matched_by_number():
    frame = pd.DataFrame({"vector": RNG.normal(size=(60, 8)).tolist()})
    export_labels(frame, LABELS)
    assert match_labels(frame) == LABELS
    with pytest.raises(ValueError, match="had 60 rows, but the data has 59"):
        match_labels(frame[1:])


@pytest.mark.parametrize("field", ["row", "row_hash", "copies", "hashed_columns", "order_hash"])
def test_corrupt_field_is_rejected(field):
    export_labels(TICKETS, LABELS)
    records = pd.read_csv("labels.csv")
    records.assign(**{field: "1.2E+15"}).to_csv("labels.csv", index=False)
    with pytest.raises(ValueError, match=f"row 2: .*{field}"):
        match_labels(TICKETS)
    records.drop(columns=field).to_csv("labels.csv", index=False)
    with pytest.raises(ValueError, match="must have the columns"):
        match_labels(TICKETS)


def test_file_from_version_0_1_0_loads():
    frame, path = pd.read_csv(FIXTURES / "tickets.csv"), FIXTURES / "labels-0.1.0.csv"
    names = ["billing", "-login", "café"]
    expected = {index: names[index % 3] for index in range(24) if "1" in str(index)}
    assert match_labels(frame, path) == expected
    with pytest.raises(ValueError, match="the table has changed"):
        match_labels(shuffle_rows(frame), path)
    with pytest.raises(ValueError, match="not a row from 1 to 20"):
        match_labels(frame[:20], path)


def test_shared_prefix_is_rejected_unless_its_rows_have_one_label():
    write_prefix_labels(TICKETS, LABELS)
    with pytest.raises(ValueError, match="30 of 30 labels are ambiguous"):
        match_labels(TICKETS.sort_values("body"))
    frame = pd.DataFrame({"body": [GREETING + "a", GREETING + "b", "thanks", "thanks a lot"]})
    write_prefix_labels(frame, labels := {0: "a", 1: "a", 2: "b"})
    assert match_labels(frame) == labels
    write_prefix_labels(frame.assign(body=""), labels)
    with pytest.raises(ValueError, match="'begins' cannot identify the rows"):
        match_labels(frame)
