"""`label` and `classifier` on tables: missing labels, repeated runs and row alignment."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nearfield.cli import main
from nearfield.workflow._label_cells import parse_labels
from nearfield.workflow._label_column import prepare_label_column
from nearfield.workflow._prediction_columns import (
    find_prediction_columns,
    list_prediction_column_names,
)

TOPIC_WORDS = {
    "billing": "refund invoice charged payment receipt price",
    "login": "password account locked reset email code",
    "delivery": "parcel courier late tracking damaged address",
}
LABEL = "label in.csv --text body --target team -o out.csv"
TRAIN = "classifier train in.csv --text body --target team -o model.nf"


def make_tickets(row_count=90, labeled_count=30, missing="", classes=tuple(TOPIC_WORDS)):
    rng = np.random.default_rng(0)
    topics = [words.split() for words in TOPIC_WORDS.values()]
    bodies = [" ".join(rng.choice(topics[index % 3], 5)) for index in range(row_count)]
    expected = pd.Series([classes[index % 3] for index in range(row_count)])
    team = expected.where(expected.index < labeled_count, missing)
    return pd.DataFrame({"body": bodies, "expected": expected, "team": team})


def make_cells(**columns):
    return pd.DataFrame({name: cells.split("|") for name, cells in columns.items()}, dtype="string")


@pytest.fixture
def run_command(capsys):
    """Write `table` to in.csv and run a command. Return out.csv, if any, and the printed text."""

    def run(arguments, table, expected_status=0):
        table.to_csv("in.csv", index=False)
        assert main(arguments.split()) == expected_status
        has_output = Path("out.csv").exists()
        output = pd.read_csv("out.csv", dtype=str, na_filter=False) if has_output else None
        return output, capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "marker", ["NA", "N/A", "NULL", "nan", "\\N", "#N/A", "#NV", "#REF!", "#DIV/0!", "Err:502"]
)
def test_missing_value_markers_are_not_labels(marker):
    parsed = parse_labels(make_cells(team=f"a|{marker}| {marker} |b")["team"])
    assert parsed.labels.isna().tolist() == [False, True, True, False]
    assert parsed.marker_counts == {marker: 2}


@pytest.mark.parametrize("label", ["None", "none", "Na", "#AI", "#1", "-", "?", "-1"])
def test_labels_that_resemble_markers_are_classes(label):
    assert parse_labels(make_cells(team=f"a|{label}|")["team"]).labels[1] == label


@pytest.mark.parametrize(("marker", "other_cells"), [("NA", "NA"), ("#N/A", "")])
def test_label_fills_and_counts_marker_cells(run_command, marker, other_cells):
    table = make_tickets(missing=other_cells)
    table.loc[30:70, "team"] = marker
    output, printed = run_command(LABEL + " -q", table)
    assert output["team"].tolist() == table["expected"].tolist()
    assert f"treated {(table['team'] == marker).sum()} cells as missing" in printed.out


def test_na_is_a_class_among_regions_in_every_round(run_command):
    output = table = make_tickets(classes=("NA", "EU", "APAC"))
    for _ in range(2):
        output, printed = run_command(LABEL, output)
        assert output["team"].tolist() == table["expected"].tolist()
        assert "30 given, 0 corrected, 0 confirmed, 60 predicted" in printed.out


def test_na_beside_empty_cells_is_rejected_as_ambiguous(run_command):
    output, printed = run_command(LABEL, make_tickets(classes=("NA", "US", "DE")), 1)
    assert output is None
    assert "both empty cells and 10 cells of 'NA'" in printed.err


def test_classifier_skips_and_counts_marker_cells(run_command):
    table = make_tickets(missing="NA")
    assert "3 labels" in run_command(TRAIN, table)[1].err
    printed = run_command("classifier test model.nf in.csv --text body --target team", table)[1]
    assert "texts\t30\n" in printed.out
    assert "treated 60 cells as missing labels: 60 NA" in printed.err


def test_label_on_its_unedited_output_reproduces_it(run_command):
    """Predictions are neither training examples nor features, so the estimate is unchanged."""
    table = make_tickets().drop(columns="expected")
    table.loc[:5, "team"] = "login"
    first, first_printed = run_command("label in.csv --target team -o out.csv", table)
    second, second_printed = run_command("label in.csv --target team -o out.csv", first)
    pd.testing.assert_frame_equal(second, first)
    assert second_printed.out.split("filled", 1)[1] == first_printed.out.split("filled", 1)[1]


def test_corrections_and_confirmations_survive_sorting_and_resaving(run_command):
    table = run_command(LABEL, make_tickets())[0]
    table.loc[30, "team"] = "login"
    table.loc[31, "team_predicted"] = table.loc[32, "team_confidence"] = ""
    table.loc[33, "team"] = ""
    table.loc[34, "team"] = " LOGIN"
    table["team_confidence"] = table["team_confidence"].str.rstrip("0").str.rstrip(".")
    table["team_confidence"] = table["team_confidence"].str.replace(".", ",")
    table = table.sample(frac=1, random_state=0)
    output, printed = run_command(LABEL, table)
    assert "30 given, 1 corrected, 2 confirmed, 57 predicted" in printed.out
    assert list(output) == list(table)
    output = output.set_index(table.index).sort_index()
    assert output.loc[30:33, "team"].tolist() == ["login", "login", "delivery", "billing"]
    assert (output.loc[:32, ["team_predicted", "team_confidence"]] == "").all(axis=None)
    assert "33 given, 0 corrected, 0 confirmed, 57 predicted" in run_command(LABEL, output)[1].out


@pytest.mark.parametrize(
    "user_columns",
    [
        {"team_confidence": "high"},
        {"team_predicted": "billing"},
        {"team_predicted": "billing", "team_confidence": "0.9"},
    ],
)
def test_user_columns_with_the_same_names_are_preserved(run_command, user_columns):
    output = table = make_tickets().assign(**user_columns)
    for _ in range(2):
        output, printed = run_command(LABEL, output)
        assert list(output) == [*table, "team_confidence_", "team_predicted_"]
        assert all((output[name] == value).all() for name, value in user_columns.items())
        assert "30 given, 0 corrected, 0 confirmed, 60 predicted" in printed.out


@pytest.mark.parametrize("deleted_column", ["team_predicted", "team_confidence"])
def test_cells_with_half_a_record_are_neither_learned_nor_replaced(run_command, deleted_column):
    table = run_command(LABEL, make_tickets())[0]
    table.loc[30, ["team", "team_predicted"]] = "other"
    table = table.drop(columns=deleted_column)
    assert "then delete or rename" in run_command(LABEL, table, 1)[1].err
    table.loc[80:, "team"] = ""
    for _ in range(2):
        table, printed = run_command(LABEL, table)
        assert "30 given, 0 corrected, 0 confirmed, 10 predicted" in printed.out
        assert "50 cells of 'team'" in printed.out
        assert table.loc[30, "team"] == "other"


def test_imported_labels_replace_predictions_but_not_given_labels():
    cells = make_cells(t="a|b|a|a|a|NULL", t_predicted="||a|a|a|", t_confidence="||0.9|0.9|0.9|")
    column = prepare_label_column(cells, "t", [(2, "b", ""), (3, "A", ""), (5, "b", "")])
    assert column.cells.tolist() == ["a", "b", "b", "a", "a", "b"]
    assert column.class_indices.tolist() == [0, 1, 1, 0, -1, 1]
    assert np.flatnonzero(column.provenance.is_corrected).tolist() == [2]
    with pytest.raises(ValueError, match="row 7: that row already has the label 'a', not 'b'"):
        prepare_label_column(cells, "t", [(0, "b", "row 7")])
    with pytest.raises(ValueError, match="row 7: 'N/A' marks a missing label"):
        prepare_label_column(cells, "t", [(2, "N/A", "row 7")])


def test_prediction_columns_are_found_after_r_rewrites_empty_cells():
    cells = make_cells(
        t="a|b|a", t_predicted="NA|NA|a", t_confidence="NA|NA|87%", u="a|b|a", u_confidence="||0.5"
    ).assign(consumer_confidence="0.5")
    assert find_prediction_columns(cells) == [("t", "t_predicted", "t_confidence")]
    assert list_prediction_column_names(cells) == ["t_predicted", "t_confidence", "u_confidence"]
    assert prepare_label_column(cells, "t").fill_mask.tolist() == [False, False, True]


def test_label_distinguishes_error_codes(run_command):
    table = make_tickets(150, 45, classes=("403", "500", "404"))
    pages = np.random.default_rng(0).choice(["login", "checkout", "search", "upload"], 150)
    table["body"] = "server returned error " + table["expected"] + " on page " + pages
    assert run_command(LABEL, table)[0]["team"].tolist() == table["expected"].tolist()


def test_rows_without_content_get_the_class_prior(run_command):
    table = make_tickets()
    table["body"] += " thanks for your help"
    table.loc[80:, "body"] = ["", " ", "?!", "xyzzy", *[""] * 6]
    assert set(run_command(LABEL, table)[0].loc[80:, "team_confidence"]) == {"0.333"}
    noise = np.random.default_rng(0).normal(size=90)
    table = table[["team"]].assign(id=range(90), size=10 * (table.index % 3) + noise)
    table.loc[89, "size"] = np.nan
    output = run_command("label in.csv --target team -o out.csv", table)[0]
    assert output.loc[89, "team_confidence"] == "0.333"


def test_predict_prints_one_line_per_row_without_control_characters(run_command, capsys):
    table = make_tickets(labeled_count=90, classes=("a\nb", "c\td", "e\x1b[2J\u2028f"))
    run_command(TRAIN, table)
    bodies = table["body"]
    Path("new.csv").write_text(f'body\n{bodies[0]}\n""\n\n"{bodies[1]}\n\nreset"\n{bodies[2]}\n')
    assert main(["classifier", "predict", "model.nf", "new.csv", "--text", "body"]) == 0
    assert capsys.readouterr().out.splitlines() == [r"a\nb", "", "", r"c\td", r"e\x1b[2J\u2028f"]
