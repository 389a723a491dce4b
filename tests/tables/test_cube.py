import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearfield.tables import ALL, cube

SALES = pd.DataFrame(
    [
        ("Sydney", 2005, "PS2", 1400),
        ("Sydney", 2006, "PS2", 1500),
        ("Sydney", 2006, "Wii", 500),
        ("Melbourne", 2005, "XBox", 1700),
    ],
    columns=["city", "year", "item", "sold"],
)
DIMENSIONS = ["city", "year", "item"]


def replace_missing_with_none(rows):
    return [tuple(None if pd.isna(cell) else cell for cell in row) for row in rows]


def get_cells_by_key(result):
    rows = replace_missing_with_none(result.cells.itertuples(index=False))
    dimension_count = len(result.dimensions)
    cells = {row[:dimension_count]: row[dimension_count:] for row in rows}
    assert len(cells) == len(rows)
    return cells


def test_cube_matches_reference_example():
    full, iceberg = (cube(SALES, DIMENSIONS, "sold", min_count=count) for count in (1, 2))
    assert (len(full), full[ALL, ALL, ALL]["sum"], len(iceberg)) == (22, 5100, 7)
    assert (iceberg["Sydney", ALL, "PS2"]["sum"], iceberg[ALL, 2005, ALL]["sum"]) == (2900, 3100)
    assert ("Sydney", ALL, "Wii") in full
    assert ("Sydney", ALL, "Wii") not in iceberg
    with pytest.raises(KeyError):
        full["Perth", ALL, ALL]
    assert len(cube(SALES, DIMENSIONS, "sold", min_count=5)) == 0


@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["a", "ALL", None]),
            st.integers(-1, 3),
            st.booleans(),
            st.none() | st.integers(-(2**50), 2**50),
        ),
        min_size=1,
        max_size=60,
    ),
    dtype=st.sampled_from(["Int64", "float64"]),
    min_count=st.integers(1, 4),
)
def test_cube_matches_duckdb(rows, dtype, min_count):
    duckdb = pytest.importorskip("duckdb")
    table = pd.DataFrame(rows, columns=list("abcm")).astype({"m": dtype, "a": "string"})
    duckdb_rows = duckdb.sql(
        "SELECT grouping(a), grouping(b), grouping(c), a, b, c, count(*), coalesce(sum(m), 0), "
        f'min(m), max(m), avg(m) FROM "table" GROUP BY CUBE (a, b, c) '
        f"HAVING count(*) >= {min_count}"
    ).fetchall()
    expected = {
        tuple(ALL if row[index] else row[3 + index] for index in range(3)): row[6:]
        for row in duckdb_rows
    }
    actual = get_cells_by_key(cube(table, list("abc"), "m", min_count=min_count))
    assert actual.keys() == expected.keys()
    for key, cell in actual.items():
        np.testing.assert_allclose(
            np.array(cell, float), np.array(expected[key], float), rtol=1e-12
        )


def test_cube_matches_pandas_groupby_for_any_thread_count():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.minimum(rng.zipf(1.4, (30_000, 4)), 5000), columns=list("abcd"))
    table["m"] = rng.normal(size=len(table))
    actual, multithreaded = (
        cube(table, list("abcd"), "m", min_count=3, n_jobs=n_jobs) for n_jobs in (1, 5)
    )
    assert actual.cells.equals(multithreaded.cells)
    for names in (["a"], ["d"], ["b", "d"], list("abcd")):
        expected = table.groupby(names)["m"].agg(["count", "sum", "min", "max", "mean"])
        expected = expected[expected["count"] >= 3].reset_index()
        np.testing.assert_allclose(actual.group_by(*names).astype(float), expected, atol=1e-9)


def test_roll_up_and_slice_match_cubes_of_reduced_tables():
    full = pickle.loads(pickle.dumps(cube(SALES, DIMENSIONS, "sold")))
    assert get_cells_by_key(full.roll_up("year")) == get_cells_by_key(
        cube(SALES, ["city", "item"], "sold")
    )
    sydney = cube(SALES[SALES.city == "Sydney"], ["year", "item"], "sold")
    assert get_cells_by_key(full.slice(city="Sydney")) == get_cells_by_key(sydney)
    with pytest.raises(KeyError, match="'month'"):
        full.roll_up("month")


def test_all_differs_from_missing_value_and_string():
    counts = cube(pd.DataFrame({"a": ["ALL", None, np.nan, "x"]}), "a")
    assert [counts[key] for key in (ALL, "ALL", None)] == [{"count": 4}, {"count": 1}, {"count": 2}]


def test_strings_are_compared_beyond_nul():
    texts = ["a\0b", "a\0c", "a", "a\0b", None]
    counts = cube(pd.DataFrame({"a": pd.Series(texts, dtype=object)}), "a")
    assert [counts[text]["count"] for text in texts] == [2, 1, 1, 2, 1]


def test_cube_supports_any_dimension_dtype_and_sums_integers_exactly():
    day = pd.Timestamp("2020-01-02")
    table = pd.DataFrame(
        {
            "day": [day, day, pd.NaT],
            "kind": pd.Categorical(["u", "v", "u"], ["v", "w", "u"]),
            7: [1, "1", 1],
            "m": [2**62, 1, -(2**62)],
        }
    )
    actual = cube(table, ["day", "kind", 7], "m", aggregates=["sum"])
    assert [actual[day, ALL, ALL], actual[ALL, "u", 1], actual[None, ALL, ALL]] == [
        {"sum": 2**62 + 1},
        {"sum": 0},
        {"sum": -(2**62)},
    ]
    with pytest.raises(OverflowError, match="64 bits"):
        cube(table.assign(m=2**62), ["day"], "m")


@pytest.mark.parametrize(
    ("table", "arguments", "options", "message"),
    [
        (SALES, (["town"],), {}, "no columns named 'town'"),
        (SALES, (["city", "city"],), {}, "distinct"),
        (SALES, (["year"], "city"), {}, "must be numeric"),
        (SALES[:0], (["year"],), {}, "no rows"),
        (SALES.assign(count=1), (["count"],), {}, "name of an aggregate"),
        (SALES.assign(sold=np.inf), (["year"], "sold"), {}, "row 0 "),
        (SALES, (DIMENSIONS,), {"max_cells": 21}, "max_cells=21 cells"),
        (pd.DataFrame(np.ones((2, 60))), (range(60),), {}, "increase min_count"),
        (
            pd.DataFrame(np.ones((2, 60))),
            (range(60),),
            {"min_count": 2, "max_cells": 999},
            "max_cells=999",
        ),
    ],
)
def test_cube_rejects_invalid_arguments(table, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        cube(table, *arguments, **options)


def test_dimension_accepts_tuples_and_unorderable_values():
    totals = cube(pd.DataFrame({"k": [(1, 2), "a", 3, (1, 2)], "n": [1, 2, 4, 8]}), "k", "n")
    assert [totals[key]["sum"] for key in [(1, 2), "a", (3,), ALL]] == [9, 2, 4, 15]


@pytest.mark.parametrize("min_count", [1, 150])
@pytest.mark.parametrize("dtype", ["int8", "uint64", "float64"])
def test_preaggregated_cube_matches_pandas_groupby(dtype, min_count):
    rng = np.random.default_rng(0)
    extremes = [-128, 0, 127] if dtype == "int8" else [2**64 - 1, 2**64 - 5]
    frame = pd.DataFrame(
        {
            "word": rng.choice(["é", "a", "東"], 1000).astype(object),
            "number": rng.choice(np.array(extremes, dtype), 1000),
            "m": np.where(rng.random(1000) < 0.1, np.nan, rng.integers(9, size=1000)),
        }
    )
    actual = cube(frame, ["word", "number"], "m", min_count=min_count)
    for names in ["word"], ["number"], ["word", "number"]:
        expected = frame.groupby(names).m.agg(["size", "sum", "min", "max", "mean"])
        expected = expected[expected["size"] >= min_count].reset_index()
        assert (
            actual.group_by(*names).to_numpy().tolist()
            == expected.astype(object).to_numpy().tolist()
        )
