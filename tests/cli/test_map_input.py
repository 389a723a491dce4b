from pathlib import Path

import numpy as np
import pytest

from nearfield.workflow import DatasetMap

DATA_ROWS = "1.5,20\n-3,0.1\n7,5\n2,9\n"
PLAIN_CSV = "a,b\n" + DATA_ROWS


def write_file(text, name="in.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


def prepend_column(cells, table=PLAIN_CSV):
    return "".join(f"{cell},{line}\n" for cell, line in zip(cells, table.split(), strict=True))


def load_features_and_colors(path, color=None):
    """Return the features and the values of the color column."""
    dataset_map = DatasetMap(color=color).fit(path)
    pipeline = dataset_map._pipeline
    table = pipeline.color_table or pipeline.dataset.table
    return dataset_map.features_, color and table.values[pipeline.color_name]


@pytest.mark.parametrize(
    "text",
    [
        DATA_ROWS,
        PLAIN_CSV.replace("\n", ",\n"),
        prepend_column(["", 8, 3, 4, 1]),
        prepend_column(["user_id", 8, 3, 4, 1]),
        prepend_column(["row", 1, 2, 3, 4]),
        prepend_column(["zip", "10115", "01067", "20095", "80331"]),
        prepend_column(["note", '"x;y\nz"', '"p,q"', '5" nail', ""]),
        prepend_column(["id", "cat", "dog", "cow"], DATA_ROWS),
    ],
)
def test_identifier_columns_are_not_features(text):
    np.testing.assert_array_equal(
        load_features_and_colors(write_file(text))[0],
        load_features_and_colors(write_file(PLAIN_CSV))[0],
    )


def test_color_column_is_not_a_feature():
    features, colors = load_features_and_colors(
        write_file(prepend_column(["k", 3, "NA", 1, 3])), "k"
    )
    np.testing.assert_array_equal(features, load_features_and_colors(write_file(PLAIN_CSV))[0])
    np.testing.assert_array_equal(colors, [3, np.nan, 1, 3])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\ny\nx\ny\n\n", ["x", "y", "x", "y"]),
        ("kind\nx\n\nx\ny\n", ["x", "?", "x", "y"]),
        ('kind\nx\ny\nx\n""\n', ["x", "y", "x", "?"]),
        ("0\n5\n0\n2.5\n1\n", [5, 0, 2.5, 1]),
        ("01\n1\n02\n2\n", ["01", "1", "02", "2"]),
    ],
)
def test_color_file_yields_one_value_per_row(text, expected):
    write_file(text, "color.txt")
    colors = load_features_and_colors(write_file(PLAIN_CSV), "color.txt")[1]
    assert colors.fillna("?").tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n2\n3\n4\n5\n", "5 values, but there are 4 rows"),
        ("kind\n1\n2\n3\n", "3 values below 'kind'"),
        ("kind\nx\n\ny\nx\ny\n", "1 of them blank"),
        (PLAIN_CSV, "must have one column"),
    ],
)
def test_color_file_with_wrong_shape_is_rejected(run_failing_map, text, cause):
    write_file(PLAIN_CSV)
    write_file(text, "color.txt")
    assert cause in run_failing_map("in.csv --color color.txt -o out.png")


def test_arrays_are_flattened_and_colored():
    np.save("in.npy", np.arange(12).reshape(3, 2, 2))
    np.save("kind.npy", ["x", "y", "x"])
    features, colors = load_features_and_colors("in.npy", "kind.npy")
    np.testing.assert_array_equal(features, np.arange(12).reshape(3, 4))
    assert colors.tolist() == ["x", "y", "x"]


@pytest.mark.parametrize(
    ("array", "length", "cause"),
    [
        (np.eye(9), 0, "not a valid .npy"),
        (np.eye(9), 200, "not a valid .npy"),
        (np.array([{}, {}]), None, "plain values"),
        (np.array([["a"], ["b"]]), None, "must contain numbers"),
        (np.zeros((0, 3)), None, "0 sample(s)"),
        (np.array([[1], [np.nan]]), None, "row 1 of in.npy contains NaN"),
    ],
)
def test_invalid_arrays_are_rejected(run_failing_map, array, length, cause):
    np.save("in.npy", array)
    write_file(Path("in.npy").read_bytes()[:length], "in.npy")
    assert cause in run_failing_map("in.npy -o out.csv")
