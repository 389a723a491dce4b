import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mode

from helpers import get_data_path, load_sms, make_blobs
from nearfield.cli import main
from nearfield.neighbors import knn_graph
from nearfield.text import WordVectors

TOPIC_WORDS = {
    "billing": "refund invoice charged payment receipt price",
    "-login": "password account locked reset email code",
    "delivery": "parcel courier late tracking damaged address",
}
RNG = np.random.default_rng(0)
EXPECTED_LABELS = list(TOPIC_WORDS) * 60
ROWS = [
    [
        f"{index:03}",
        "I have the " + " ".join(RNG.choice(TOPIC_WORDS[topic].split(), 5)),
        f"{index % 7},5",
    ]
    for index, topic in enumerate(EXPECTED_LABELS)
]


def write_csv(name, rows, **options):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **options).writerows(rows)


def read_csv(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def run_command(capsys):
    def run_and_capture(arguments, expected_status=0):
        assert main(arguments.split()) == expected_status
        return capsys.readouterr()

    return run_and_capture


@pytest.fixture(autouse=True)
def _write_tickets(_use_temporary_directory):
    partial_labels = ["Billing ", *EXPECTED_LABELS[1:30], *[" "] * 150]
    rows = [[*row, label] for row, label in zip(ROWS, partial_labels, strict=True)]
    write_csv(
        "in.csv", [["Tickets in May"], [], ["id", "body", "hours", "team"], *rows], delimiter=";"
    )


def test_log_lists_skipped_rows_and_column_roles(run_command):
    lines = run_command("map in.csv --color team -o out.npy").err.splitlines()
    assert lines[:6] == [
        "in.csv: 180 rows, 4 columns",
        "  skipped row 1 above the table",
        "  numbers: 'hours'",
        "  text: 'body'",
        "  left out (identifier): 'id'",
        "  left out (the color): 'team'",
    ]


def test_clusters_are_counted_named_and_added_to_the_table(run_command):
    stdout = run_command("cluster in.csv --text body -o out.csv").out
    header, *rows = read_csv("out.csv")
    assert [name for name in header if "_level_" not in name] == [
        "id",
        "body",
        "hours",
        "team",
        "cluster",
    ]
    assert [row[:3] for row in rows] == ROWS
    pairs = {(topic, row[-1]) for topic, row in zip(EXPECTED_LABELS, rows, strict=True)}
    assert len(pairs) == 3
    assert stdout.startswith("3 clusters, with clear gaps")
    for topic, name in pairs:
        assert set(name[3:].split(", ")) <= set(TOPIC_WORDS[topic].split())
        assert f"{name}  (60 rows, 33%)\n    row " in stdout
    assert run_command("cluster in.csv --clusters 5 -o out.csv").out.startswith("5 clusters")


def test_label_output_is_valid_classifier_training_data(run_command):
    stdout = run_command("label in.csv --target team -o out.csv").out
    header, *rows = read_csv("out.csv")
    assert header == ["id", "body", "hours", "team", "team_confidence", "team_predicted"]
    assert [row[:3] for row in rows] == ROWS
    assert rows[0][3:] == ["Billing ", "", ""]
    assert [row[3] for row in rows[1:]] == [
        label.replace("-", "'-") for label in EXPECTED_LABELS[1:]
    ]
    assert all(0.5 < float(row[4]) <= 1 for row in rows[30:])
    for part in (
        f"accuracy: {np.mean([float(row[4]) for row in rows[30:]]):.1%} (95% interval: ",
        "commonest label: 33.3%",
        "recall",
        "next:",
    ):
        assert part in stdout
    run_command("classifier train out.csv --text body --target team -o model.nf")
    assert (
        "precision\t1.0000"
        in run_command("classifier test model.nf in.csv --text body --target team").out
    )
    assert (
        run_command("classifier predict model.nf in.csv --text body").out.split() == EXPECTED_LABELS
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("label in.csv -o out.csv", "--target"),
        ("label in.csv --target tema -o out.csv", "no column 'tema'"),
        ("label in.csv --target team --text team -o out.csv", "both the text and the target"),
        ("label in.csv --target team -o in.csv", "is an input"),
        ("cluster in.csv -o in.csv", "is an input"),
        ("cluster in.csv -o out.ods", "must end in .csv"),
        ("cluster in.csv --clusters 999 -o out.csv", "999"),
        ("classifier train in.csv --text body -o out.nf", "both --text and --target"),
    ],
)
def test_invalid_arguments_produce_one_line_error_and_no_output(run_command, arguments, cause):
    (line,) = run_command(arguments + " -q", 1).err.splitlines()
    assert cause in line
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@pytest.mark.parametrize("name", ["w.vec", "w.bin.gz", "w.txt", "w.parquet", "w.jsonl"])
def test_word_vectors_and_columns_of_embeddings_are_mapped(run_command, name):
    points, classes = make_blobs(120, 20, 3)
    words = [f"w{index}" for index in range(120)]
    frame = pd.DataFrame({"word": words, "embedding": list(points)})
    if name == "w.parquet":
        frame.to_parquet(name)
    elif name == "w.jsonl":
        frame.to_json(name, orient="records", lines=True)
    else:
        WordVectors(words, points).save(name)
    run_command(f"cluster {name} -o out.csv")
    run_command(f"map {name} -o out.html")
    rows = read_csv("out.csv")[1:]
    assert [row[0] for row in rows] == words
    assert len({(topic, row[-1]) for topic, row in zip(classes, rows, strict=True)}) == 3


def test_interrupted_write_leaves_no_file(run_command, monkeypatch):
    def raise_interrupt(column):
        raise KeyboardInterrupt

    monkeypatch.setattr("nearfield.io._csv_writer._format_cells", raise_interrupt)
    run_command("cluster in.csv -o out.csv", 130)
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_report_escapes_terminal_control_sequences(run_command):
    write_csv(
        "in.csv",
        [
            ["text", "x"],
            *([f"\x1b[2Jrow number {index} is\nhere", index % 5] for index in range(40)),
        ],
    )
    assert "\x1b" not in run_command("cluster in.csv --encoding utf-8 -o out.csv").out


def test_sms_embedding_separates_spam_from_ham(run_command):
    run_command(f"map {get_data_path('sms.tsv')} --color 1 -o out.npy")
    is_spam = (load_sms()[1] == "spam").astype(int)
    predictions = mode(is_spam[knn_graph(np.load("out.npy"), 10).indices], axis=1).mode
    assert np.mean(predictions == is_spam) >= 0.97
