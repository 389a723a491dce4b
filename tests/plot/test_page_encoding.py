"""How a page encodes cells, bins, dates and colors."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearfield.plot import _page_payload, explore
from nearfield.plot._histogram_bins import MAX_NUMBER_BINS, bin_numbers
from nearfield.plot._page_colors import assign_palette_indices
from nearfield.workflow import DatasetMap
from page_data import decode_page

DAYS = pd.date_range("2024-01-30", "2024-03-02")


def encode_column(cells, name="column"):
    points = np.arange(2.0 * len(cells)).reshape(-1, 2)
    return decode_page(explore(points, pd.DataFrame({name: cells})).html)["columns"][0]


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0[")), min_size=1))
def test_cells_round_trip(cells):
    column = encode_column(cells)
    assert [column["entries"][code] for code in column["codes"]] == cells


def test_long_cells_and_null_characters_do_not_shift_other_cells():
    column = encode_column(["a\0b", "é" * 10_001, "z"])
    assert column["entries"] == ["a b", "z", "é" * 10_000 + "…"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["10", "", "9", "-2", "n/a"], ["-2", "9", "10", "", "n/a"]),
        (["type 10", "Type 2", None, "a"], ["a", "Type 2", "type 10", ""]),
        (pd.Categorical(["high", "low"], ["low", "high"], ordered=True), ["low", "high"]),
        (["13/01/2024", "02/02/2023", "01/12/2023"], ["02/02/2023", "01/12/2023", "13/01/2024"]),
        ([2**60 + 1, 2**60], [str(2**60), str(2**60 + 1)]),
    ],
)
def test_entries_are_sorted_by_value(cells, expected):
    assert encode_column(cells)["entries"] == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([10, 9, -1], ["10", "9", "-1"]),
        ([True, False, True], ["True", "False", "True"]),
        ([1.5, np.inf, np.nan], ["1.5", "inf", ""]),
        (pd.Categorical([2, 1, 2]), ["2", "1", "2"]),
        (pd.array([2, None, 1], "int64[pyarrow]"), ["2", "", "1"]),
        (pd.array(DAYS.date[:3], "date32[pyarrow]"), ["2024-01-30", "2024-01-31", "2024-02-01"]),
        (np.array(["a\ud800", None, "b"], object), ["a?", "", "b"]),
        (np.array(["1,5", "1.5", None], object), ["1,5", "1.5", ""]),
    ],
)
def test_any_dtype_is_valid_as_data_values_and_clusters(cells, expected):
    cells = pd.Series(cells, dtype=getattr(cells, "dtype", None))
    frame = pd.DataFrame({("level", "name"): cells})
    values = None if cells.dtype == object else frame.set_axis(["('level', 'name')"], axis=1)
    page = explore(np.eye(3, 2), frame, clusters=cells, values=values)
    columns = decode_page(page.html)["columns"]
    assert [[item["entries"][code] for code in item["codes"]] for item in columns] == [expected] * 2


def test_sentinel_dates_are_missing():
    column = encode_column(np.array(["0001-01-01", "2024-05-06", "9999-12-31"], "datetime64[s]"))
    assert (column["validCount"], column["bins"]["lows"]) == (1, ["2024-05-06"])


@given(st.lists(st.floats(-1e300, 1e300) | st.integers(-50, 50), min_size=1, max_size=300))
def test_numbers_are_within_the_limits_of_their_bins(numbers):
    values, counts = np.unique(np.array(numbers, float), return_counts=True)
    starts, lows, highs, _ = bin_numbers(values, counts)
    assert len(starts) <= MAX_NUMBER_BINS + 2
    for members, low, high in zip(np.split(values, starts[1:]), lows, highs, strict=True):
        tolerance = 1e-5 * np.abs(members)
        assert (float(low) <= members + tolerance).all()
        assert (members - tolerance <= float(high)).all()


def test_outlier_does_not_collapse_the_histogram():
    bins = encode_column([*np.linspace(0, 1, 999), 1e9])["bins"]
    assert (bins["lows"][:4], bins["highs"][-1]) == (["0", "0.05", "0.1", "0.15"], "1000000000")


@pytest.mark.parametrize(
    "cells",
    [
        DAYS,
        DAYS.tz_localize("Asia/Tokyo"),
        *(DAYS.strftime(pattern) for pattern in ("%Y-%m-%d", "%m/%d/%Y", "%d/%m/%y", "%b %d, %Y")),
        DAYS.strftime("%Y-%m-%dT10:30:00+02:00"),
        DAYS.strftime("%Y%m%d").astype(int),
        (DAYS - pd.Timestamp("1899-12-30")).days,
        (DAYS - pd.Timestamp("1970-01-01")).total_seconds(),
    ],
)
def test_dates_in_any_format_are_binned_by_day(cells):
    column = encode_column(pd.Series(cells), "date")
    assert (column["kind"], column["codes"]) == ("date", list(range(len(DAYS))))
    assert column["bins"]["lows"] == DAYS.strftime("%Y-%m-%d").tolist()
    assert column["bins"]["starts"] == column["codes"]


def test_ambiguous_dates_and_times_of_day_get_no_trend():
    assert encode_column(["01/02/2024", "03/04/2024", "05/06/2024"])["kind"] == "category"
    assert encode_column(["10:30", "11:45", "12:00"])["kind"] == "category"
    assert encode_column(["01.02.2024", "03.04.2024"])["bins"]["lows"][0] == "2024-02-01"


@pytest.mark.parametrize("side", [4, 9, 40])
def test_adjacent_clusters_have_different_colors(side):
    rng = np.random.default_rng(side)
    grid = rng.permutation(side**2).reshape(side, side)
    cells = np.repeat(np.argwhere(grid >= 0), 10, axis=0)
    colors = assign_palette_indices(cells + rng.normal(0, 0.1, cells.shape), grid[*cells.T])[grid]
    assert (colors[1:] != colors[:-1]).all()
    assert (colors[:, 1:] != colors[:, :-1]).all()


def test_page_after_fill_labels_shows_them_and_identifies_the_same_rows(tmp_path):
    frame = pd.DataFrame({"kg": np.arange(30) % 2 * 20 + np.arange(30) / 30, "kind": None})
    frame.loc[:5, "kind"] = ["cat", "dog"] * 3
    dataset_map = DatasetMap(target="kind").fit(frame)
    dataset_map.export(tmp_path / "before.html")
    dataset_map.fill_labels()
    dataset_map.export(tmp_path / "after.html")
    before, after = (
        decode_page((tmp_path / f"{name}.html").read_text("utf-8")) for name in ("before", "after")
    )
    (column,) = [column for column in after["columns"] if column["name"] == after["color"]]
    assert [column["entries"][code] for code in column["codes"]] == ["cat", "dog"] * 15
    assert (after["datasetId"], after["rowHashes"]) == (before["datasetId"], before["rowHashes"])
    assert after["neighbors"] == dataset_map.graph_.indices[:, :8].ravel().tolist()


def test_page_beyond_the_size_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(_page_payload, "MAX_PAGE_BYTES", 1000)
    with pytest.raises(ValueError, match="fewer rows or columns"):
        explore(np.eye(300, 2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"embedding": np.eye(3)}, "2 columns"),
        ({"data": ["one"]}, "60 rows"),
        ({"color": "absent"}, "color: data has no column 'absent'"),
        ({"show": "absent"}, "show: data has no column 'absent'"),
        ({"clusters": [0, 1]}, "clusters must have a value for each of 60 rows"),
        ({"neighbors": np.eye(60)}, "neighbors must be a KnnGraph or integers with 60 rows"),
        ({"neighbors": np.full((60, 2), 60)}, "neighbors has the index 60"),
    ],
)
def test_invalid_arguments_raise(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        explore(**{"embedding": np.eye(60, 2), **arguments})


def test_clusters_of_a_matrix_are_named_by_the_categories_of_the_color(tmp_path):
    X = np.repeat(np.eye(2) * 50, 30, axis=0) + np.random.default_rng(0).normal(size=(60, 2))
    color = ["cat"] * 28 + ["dog"] * 20 + ["fox"] * 12
    DatasetMap(color=color, n_clusters=2).fit(X).export(tmp_path / "map.html")
    level = decode_page((tmp_path / "map.html").read_text("utf-8"))["levels"][0]
    assert sorted(level["names"]) == ["cat", "dog, fox"]
