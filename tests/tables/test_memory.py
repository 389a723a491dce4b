import gc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearfield.tables import memory_report, shrink


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([-128, 127], "int64", "int8"),
        ([0, 128], "int64", "int16"),
        ([0, 2**63 - 1], "int64", "int64"),
        ([0, 255], "uint64", "uint8"),
        ([None, 40_000], "Int64", "Int32"),
        ([0.5, np.nan, -np.inf], "float64", "float32"),
        ([0.5, None], "Float64", "Float32"),
        ([1, 1e-50], "float64", "float64"),
        ([1, 0.1], "float64", "float64"),
        ([1, 1e300], "float64", "float64"),
        ([2.0**24 + 1], "float64", "float64"),
        (["yes", "no", np.nan], "object", "category"),
        (["yes", None], "string", "category"),
        (["yes", None, np.nan], "object", "object"),
        ([1, "1", True, 1.0], "object", "object"),
        ([[1], [2]], "object", "object"),
        (["2020-01-01"], "datetime64[ns]", "datetime64[ns]"),
    ],
)
def test_shrink_downcasts_only_losslessly(values, dtype, expected):
    frame = pd.DataFrame({"a": pd.Series(values * 100, dtype=dtype)})
    actual = shrink(frame)
    assert (actual.a.dtype, frame.a.dtype) == (expected, dtype)
    assert list(map(repr, actual.a.astype(dtype))) == list(map(repr, frame.a))


@given(
    st.one_of(
        *(
            st.lists(strategy, max_size=5)
            for strategy in (st.floats(), st.floats(width=32), st.integers(), st.text("a\0\ud800"))
        )
    )
)
def test_shrink_preserves_arbitrary_values(values):
    frame = pd.DataFrame(
        {
            "a": pd.Series(
                values * 50, dtype=object if values and isinstance(values[0], str) else None
            )
        }
    )
    assert list(map(repr, shrink(frame).a.tolist())) == list(map(repr, frame.a.tolist()))


def test_shrink_preserves_unique_text_duplicate_names_and_index():
    frame = pd.DataFrame([[f"id{row}", row] for row in range(100)], [5] * 100, ["a", "a"])
    actual = shrink(frame)
    assert actual.dtypes.tolist() == [frame.dtypes.iloc[0], np.int8]
    pd.testing.assert_frame_equal(actual, frame, check_dtype=False)


def test_memory_report_measures_columns_and_process():
    report = memory_report(pd.DataFrame({"a": np.arange(1000), "b": np.full(1000, 0.1)}))
    assert report.columns.to_numpy().tolist() == [
        ["int64", 8000, "int16", 2000],
        ["float64", 8000, "float64", 8000],
    ]
    assert 16_000 <= report.total < 17_000
    gc.collect()
    initial_rss = memory_report().process
    allocation = np.ones(20_000_000)
    final_report = memory_report()
    assert final_report.peak >= final_report.process > initial_rss + allocation.nbytes / 2
