from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from nearfield.cli import main
from nearfield.neighbors import knn_graph
from nearfield.semi_supervised._label_errors import LeaveOneOutScorer
from nearfield.workflow import DatasetMap


def find_duplicate_pairs(data, **parameters):
    duplicates = DatasetMap(encoder=None, **parameters).fit(data).find_duplicates()
    return dict(zip(duplicates.row, duplicates.duplicate_of, strict=True))


def make_texts(count):
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (80, 6))
    words = np.random.default_rng(1).choice(list(map("".join, letters)), (count, 9))
    return list(map(" ".join, words))


def make_blobs(row_count=300):
    labels = np.arange(row_count) % 3
    return np.random.default_rng(0).normal(size=(row_count, 6)) + 9 * np.eye(6)[labels], labels


@settings(max_examples=15, deadline=None)
@given(st.lists(st.integers(0, 11), min_size=2, max_size=150), st.booleans())
def test_every_copy_refers_to_its_first_occurrence(indices, is_sparse):
    X = np.eye(12)[indices]
    expected = {row: indices.index(i) for row, i in enumerate(indices) if indices.index(i) < row}
    assert find_duplicate_pairs(csr_array(X) if is_sparse else X) == expected


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "correlation"])
def test_near_duplicates_are_found_between_large_groups_of_copies(metric):
    X = np.random.default_rng(0).normal(size=(60, 30))
    X = np.vstack([X, np.tile(X[0], (120, 1)), np.tile(X[0] + 0.01 * X[1], (120, 1))])
    expected = dict.fromkeys(range(60, 181), 0) | dict.fromkeys(range(181, 300), 180)
    assert find_duplicate_pairs(X, metric=metric) == expected


def test_large_group_of_near_duplicates_keeps_one_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 30))
    X[250:] = X[0] + rng.normal(scale=1e-5, size=(150, 30))
    assert set(find_duplicate_pairs(X)) == set(range(250, 400))


@pytest.mark.parametrize("column_count", [1, 2, 4])
def test_distinct_rows_of_low_dimension_are_rarely_flagged(column_count):
    values = np.random.default_rng(0).lognormal(size=(1000, column_count))
    assert len(find_duplicate_pairs(pd.DataFrame(values).add_prefix("size"))) <= 5


def test_edited_texts_are_duplicates_and_empty_texts_are_not():
    texts = make_texts(60)
    edits = [texts[0].upper(), texts[1] + "?!", "x" + texts[2][1:], texts[3] + " please", texts[4]]
    actual = find_duplicate_pairs([*texts, *edits, "", " ", ""])
    assert actual == {60 + row: row for row in range(5)}


def test_equal_texts_with_different_values_are_not_duplicates():
    table = pd.DataFrame({"note": make_texts(60), "price": np.arange(60) * 7 % 60 + 0.5})
    table.loc[60], table.loc[61] = (table.note[0], 55.5), (table.note[1] + "!", table.price[1])
    assert find_duplicate_pairs(table) == {61: 1}


@pytest.mark.parametrize(("convert", "step"), [(np.asarray, 1), (csr_array, 1), (np.asarray, 5)])
def test_changed_labels_rank_first(convert, step):
    X, y_true = make_blobs()
    labels, changed = np.full(len(X), None), [10, 50, 90]
    labels[::step], labels[changed] = y_true[::step], (y_true[changed] + 1) % 3
    errors = DatasetMap().fit(convert(X)).find_label_errors(labels)
    assert sorted(errors.row) == list(range(0, len(X), step))
    assert errors.score.is_monotonic_decreasing
    flagged = errors[errors.score > 0.5].sort_values("row")
    assert flagged.row.tolist() == changed
    assert flagged.label.tolist() == labels[changed].tolist()
    assert flagged.suggested_label.tolist() == y_true[changed].tolist()


def test_labels_that_the_features_do_not_predict_are_not_flagged():
    labels = np.random.default_rng(1).random(300) < 0.08
    errors = DatasetMap().fit(make_blobs()[0]).find_label_errors(labels)
    assert (errors.score > 0.5).sum() <= 3


def test_scores_of_a_row_do_not_depend_on_its_label():
    X, labels = make_blobs(60)
    expected, actual = (
        LeaveOneOutScorer(knn_graph(X), np.arange(60), y).compute_scores(np.array([0]))
        for y in (labels, np.append(1, labels[1:]))
    )
    np.testing.assert_allclose(actual[..., :-1], expected[..., :-1], atol=1e-9)


def write_labeled_table():
    X, y = make_blobs(90)
    table = pd.DataFrame(X).add_prefix("size").assign(kind=np.array(["a", "b", "c"])[y])
    table.loc[90] = table.loc[3]
    table.loc[[6, 7, 8], "kind"] = "b", "rare", ""
    table.assign(duplicate_of="none").to_csv("table.csv", index=False)


def test_command_adds_findings_with_the_row_numbers_of_the_file(capsys):
    write_labeled_table()
    main(["audit", "table.csv", "--target", "kind", "-o", "out.csv", "-q"])
    source, output = (
        pd.read_csv(name, dtype=str, keep_default_na=False) for name in ("table.csv", "out.csv")
    )
    pd.testing.assert_frame_equal(output[source.columns], source)
    assert output.duplicate_of_[output.duplicate_of_ != ""].to_dict() == {90: "5"}
    assert output.kind_suggested_[output.kind_suggested_ != ""].to_dict() == {6: "a"}
    report = capsys.readouterr().out
    assert "1 of 91 rows repeat an earlier row (1 exactly, 0 nearly)" in report
    assert "1 of 89 checked are probably wrong" in report
    assert "classes with one row were not checked: 'rare'" in report


def test_earlier_predictions_are_not_checked():
    write_labeled_table()
    main(["label", "table.csv", "--target", "kind", "-o", "filled.csv", "-q"])
    errors = DatasetMap().fit("filled.csv").find_label_errors("kind")
    assert set(range(91)) - set(errors.row) == {7, 8}


def test_export_audit_does_not_overwrite_its_input():
    write_labeled_table()
    expected = Path("table.csv").read_bytes()
    with pytest.raises(ValueError, match=r"table\.csv"):
        DatasetMap().fit("table.csv").export_audit("table.csv")
    assert Path("table.csv").read_bytes() == expected
