"""Suggested rows and their sheet, confidence for new classes, and numeric targets."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearfield.cli import main
from nearfield.workflow import DatasetMap

CLASSES = np.arange(600) % 6
POINTS = 8 * np.eye(6)[CLASSES] + np.random.default_rng(0).normal(size=(600, 6))
TABLE = pd.DataFrame(POINTS.round(3), columns=list("abcdef"))
NAMES = np.array(list("pqrstu"))[CLASSES]
OPTIONS = "in.csv --target team --ignore secret -q"


def mask_labels(labels, rows):
    return [label if row in rows else None for row, label in enumerate(labels.tolist())]


def run_command(arguments):
    assert main(arguments.split()) == 0


def read_cells(path):
    return pd.read_csv(path, dtype=str, na_filter=False)


def complete_sheet(path):
    sheet = read_cells(path)
    sheet["label"] = NAMES[sheet["row"].astype(int) - 1]
    return sheet.sample(frac=1, random_state=0)


def test_suggestions_cover_every_class_and_then_the_missing_ones():
    dataset_map = DatasetMap().fit(POINTS)
    assert set(CLASSES[dataset_map.suggest_rows(6)]) == set(range(6))
    labels = mask_labels(CLASSES, np.flatnonzero(CLASSES < 3)[:60])
    assert set(CLASSES[dataset_map.suggest_rows(3, labels)]) == {3, 4, 5}


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from([None, None, "a", "b"])), min_size=2),
    st.integers(1, 12),
    st.booleans(),
)
def test_suggestions_are_distinct_unlabeled_rows(rows, count, random):
    points, labels = zip(*rows, strict=True)
    dataset_map = DatasetMap(n_jobs=1).fit(np.array(points, float)[:, None])
    suggested = dataset_map.suggest_rows(count, labels, random=random)
    assert len(set(suggested)) == len(suggested) == min(count, labels.count(None))
    assert all(labels[row] is None for row in suggested)


def test_sheets_carry_labels_through_rounds(capsys):
    table = TABLE.assign(secret="private", row="x")
    table.to_csv("in.csv", index=False)
    run_command(f"suggest {OPTIONS} --count 12 -o first.csv")
    assert "private" not in Path("first.csv").read_text()
    complete_sheet("first.csv").to_parquet("first.parquet")
    run_command(f"suggest {OPTIONS} --count 20 --random --labels first.parquet -o second.csv")
    assert (read_cells("second.csv")["label"] != "").tolist() == [False] * 20 + [True] * 12
    complete_sheet("second.csv").to_csv("second.csv", index=False)
    run_command(f"suggest {OPTIONS} --count 5 --labels second.csv -o third.xlsx")
    table[::-1].to_csv("in.csv", index=False)
    run_command(f"label {OPTIONS} --labels third.xlsx -o out.csv")
    report = capsys.readouterr().out
    assert "32 given" in report
    assert "measured on the 20 random rows, at any confidence: accuracy 100.0%" in report
    assert read_cells("out.csv")["team"].tolist() == NAMES[::-1].tolist()
    assert main(f"suggest {OPTIONS} --labels third.xlsx -o third.xlsx".split()) == 1
    assert "is an input" in capsys.readouterr().err


def test_sheet_matches_a_table_of_mostly_equal_rows():
    table = pd.DataFrame({"size": CLASSES * 1.5, "secret": np.arange(600)})
    table.to_csv("in.csv", index=False)
    run_command(f"suggest {OPTIONS} --count 24 --random -o sheet.csv")
    complete_sheet("sheet.csv").to_csv("sheet.csv", index=False)
    run_command(f"label {OPTIONS} --labels sheet.csv -o out.csv")
    assert (read_cells("out.csv")["team_predicted"] == "").sum() == 24


def test_rows_of_unlabeled_classes_are_listed_and_left_empty(capsys):
    team = mask_labels(NAMES, np.flatnonzero(CLASSES < 2)[:60])
    TABLE.assign(secret=0, team=team).to_csv("in.csv", index=False)
    run_command(f"label {OPTIONS} -o out.csv")
    report = capsys.readouterr().out
    for part in "cannot be estimated", "--random", "possible new classes":
        assert part in report
    run_command(f"label {OPTIONS} --min-confidence 0.6 -o out.csv")
    assert "estimated accuracy" in capsys.readouterr().out
    output = read_cells("out.csv")
    assert set(output["team"][CLASSES >= 2]) == {""}
    assert np.mean(output["team"][CLASSES < 2] == NAMES[CLASSES < 2]) > 0.85
    output.loc[[2, 8], "team"] = "r"
    output.to_csv("in.csv", index=False)
    run_command(f"label {OPTIONS} -o out.csv")
    assert "60 given, 0 corrected, 2 confirmed" in capsys.readouterr().out


def test_min_confidence_is_validated_and_leaves_none():
    dataset_map, labels = DatasetMap().fit(POINTS), mask_labels(CLASSES, [0, 1, 6, 7, 12, 13])
    filled = dataset_map.fill_labels(labels, min_confidence=0.5)
    assert set(filled.labels[CLASSES >= 2]) == {None}
    assert "at least 20 labels" in dataset_map.describe_labels()
    with pytest.raises(ValueError, match="min_confidence"):
        dataset_map.fill_labels(labels, min_confidence=90)


@pytest.mark.parametrize("decimal_count", [0, 2])
def test_continuous_target_is_regressed_in_every_round(capsys, decimal_count):
    expected = (40 + 3 * POINTS[:, 0] - 2 * POINTS[:, 1]).round(decimal_count)
    TABLE.assign(secret=0, team=mask_labels(expected, range(200))).to_csv("in.csv", index=False)
    for _ in range(2):
        run_command(f"label {OPTIONS} -o out.csv")
        assert "200 given, 0 corrected, 0 confirmed, 400 predicted" in capsys.readouterr().out
        Path("out.csv").replace("in.csv")
    error = np.abs(pd.read_csv("in.csv")["team"] - expected)[200:].mean()
    filled = DatasetMap().fit(TABLE).fill_labels(mask_labels(expected, range(200)))
    assert error < 0.1 * expected.std()
    unrounded_error = np.abs(filled.labels - expected)[200:].mean()
    assert filled.mean_absolute_error == pytest.approx(unrounded_error, rel=0.5)


@pytest.mark.parametrize(("class_count", "step"), [(10, 0.5), (40, 1)])
def test_ratings_and_integer_codes_stay_classes(class_count, step):
    codes = np.arange(600) % class_count
    points = 10 * codes[:, None] + POINTS[:, :1] / 10
    filled = DatasetMap().fit(points).fill_labels(mask_labels(step * codes, range(120)))
    assert len(filled.classes) == class_count


def test_class_names_are_examples_for_a_pretrained_encoder():
    class FirstLetterEncoder:
        def encode(self, texts):
            return np.array([[text[0] == letter for letter in "pqrstu"] for text in texts], float)

    texts = [f"{name}ing is the topic of this row" for name in NAMES[:120]]
    dataset_map = DatasetMap(encoder=FirstLetterEncoder()).fit(texts)
    assert "class names" in dataset_map.fill_labels(mask_labels(NAMES[:120], range(12))).methods
