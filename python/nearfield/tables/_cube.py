"""Data cubes: the aggregates of a table under every subset of its dimension columns."""

import enum
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._extras import require_extra
from .._runtime import open_execution_context
from .._types import BoolArray, Int32Array, Int64Array
from .._validation import check_choice, check_integer

with require_extra("app"):
    import pandas as pd

    from ._factorize import factorize_strings, sort_uniques

AGGREGATES = ("count", "sum", "min", "max", "mean")
MAX_DIMENSIONS = 64


class All(enum.Enum):
    """The wildcard in a cell key, for all values of a dimension. It equals no data value or NaN."""

    ALL = "ALL"

    def __repr__(self) -> str:
        return "ALL"

    __str__ = __repr__


ALL = All.ALL


class Cube:
    """The result of `cube`. ``cube[key]`` returns the aggregates of one cell, as a dict.

    Parameters
    ----------
    cells : DataFrame
        The value of the `cells` attribute.
    dimensions : sequence of hashable
        The names of the dimension columns of `cells`.

    Attributes
    ----------
    cells : DataFrame
        One row per cell: a categorical column for each dimension, followed by the aggregates.
    dimensions : tuple
        The dimension names, in key order.
    """

    def __init__(self, cells: pd.DataFrame, dimensions: Sequence[Hashable]) -> None:
        self.cells = cells
        self.dimensions = tuple(dimensions)

    __iter__ = None  # disables iteration through __getitem__; iterate over `cells` instead

    def __len__(self) -> int:
        return len(self.cells)

    def __repr__(self) -> str:
        return f"Cube of {len(self):,} cells\n{self.cells}"

    def __contains__(self, key: Hashable) -> bool:
        return bool(self._match_cells(self._parse_key(key)).any())

    def __getitem__(self, key: Hashable) -> dict[str, Any]:
        """Return the aggregates for `key`: a value, None (missing) or ALL for each dimension."""
        cells = self.slice(self._parse_key(key)).cells
        if len(cells) == 0:
            raise KeyError(key)
        return dict(cells.to_dict("records")[0])

    def slice(self, values: Mapping[Any, Hashable] | None = None, /, **named: Hashable) -> "Cube":
        """Return the cube of the rows with the specified values, over the remaining dimensions.

        Parameters
        ----------
        values : mapping, default=None
            Maps dimension names to values.
        **named : hashable
            Further values, with the dimension names as keywords.

        Returns
        -------
        Cube
            The matching cells, without the fixed dimensions.
        """
        fixed_values = {**(values or {}), **named}
        cells = (
            self.cells[self._match_cells(fixed_values)]
            .drop(columns=list(fixed_values))
            .reset_index(drop=True)
        )
        return Cube(cells, [name for name in self.dimensions if name not in fixed_values])

    def roll_up(self, *dimensions: Hashable) -> "Cube":
        """Return the cube aggregated over `dimensions`.

        Parameters
        ----------
        *dimensions : hashable
            The names of the dimensions to remove.

        Returns
        -------
        Cube
            The cells that have ALL in those dimensions.
        """
        return self.slice(dict.fromkeys(dimensions, ALL))

    def group_by(self, *dimensions: Hashable) -> pd.DataFrame:
        """Return the aggregates grouped by exactly `dimensions`.

        Parameters
        ----------
        *dimensions : hashable
            The names of the dimensions to group by.

        Returns
        -------
        DataFrame
            The cells that have a value in those dimensions and ALL in the others.
        """
        self._check_dimensions(dimensions)
        rolled_up = self.roll_up(*(name for name in self.dimensions if name not in dimensions))
        mask = np.ones(len(rolled_up), bool)
        for name in dimensions:
            mask &= ~rolled_up._match_cells({name: ALL})
        cells = rolled_up.cells[mask].reset_index(drop=True)
        for name in dimensions:
            cells[name] = cells[name].cat.remove_unused_categories()
        return cells

    def _parse_key(self, key: Hashable) -> dict[Hashable, Hashable]:
        values = key if isinstance(key, tuple) else (key,)
        if len(self.dimensions) == 1 != len(values):  # the tuple is the only dimension's value
            values = (key,)
        if len(values) != len(self.dimensions):
            raise KeyError(
                f"key must have a value or ALL for each of {self.dimensions}; got {key!r}"
            )
        return dict(zip(self.dimensions, values, strict=True))

    def _check_dimensions(self, names: Iterable[Hashable]) -> None:
        if unknown := [name for name in names if name not in self.dimensions]:
            raise KeyError(f"{unknown[0]!r} is not among the dimensions {self.dimensions}")

    def _match_cells(self, fixed_values: Mapping[Hashable, Hashable]) -> BoolArray:
        self._check_dimensions(fixed_values)
        matches = np.ones(len(self), bool)
        for name, value in fixed_values.items():
            column = self.cells[name].array
            if pd.isna(value) is True:
                matches &= column.isna()
            else:
                is_category = value in column.categories
                matches &= is_category and column.codes == column.categories.get_loc(value)
        return matches


def cube(
    frame: pd.DataFrame,
    dimensions: Sequence[Hashable],
    measure: Hashable | None = None,
    *,
    min_count: int = 1,
    aggregates: Sequence[str] | None = None,
    max_cells: int = 20_000_000,
    n_jobs: int | None = -1,
) -> Cube:
    """Aggregate `measure` grouped by every subset of `dimensions`.

    Parameters
    ----------
    frame : DataFrame
        The fact table.
    dimensions : sequence of column names
        The columns to group by. Missing values form a group.
    measure : column name, default=None
        The column to aggregate. If None, rows are only counted. Integers are summed exactly.
        Missing values are excluded from all aggregates except "count", which counts rows.
    min_count : int, default=1
        The minimum row count of a cell (an iceberg cube). Smaller cells are never computed.
    aggregates : sequence of {"count", "sum", "min", "max", "mean"}, default=None
        The aggregates to return. None selects all of them.
    max_cells : int, default=20_000_000
        A larger cube raises ValueError. A cell takes about 150 bytes during the computation.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses every CPU available to the process.

    Returns
    -------
    Cube
        The cells and their aggregates.

    Examples
    --------
    >>> sales = pd.DataFrame({"city": ["Rome", "Rome", "Oslo"], "year": [5, 6, 5], "n": [1, 2, 4]})
    >>> cube(sales, ["city", "year"], "n")[ALL, 5]
    {'count': 2, 'sum': 5, 'min': 1, 'max': 4, 'mean': 2.5}
    """
    table = pd.DataFrame(frame)
    names = list[Hashable]([dimensions] if isinstance(dimensions, str) else dimensions)
    available_aggregates = AGGREGATES[: 1 if measure is None else None]
    if isinstance(aggregates, str):
        aggregates = [aggregates]
    requested_aggregates = available_aggregates if aggregates is None else aggregates
    _check_names(
        table,
        names,
        measure,
        [check_choice("aggregates", name, available_aggregates) for name in requested_aggregates],
    )
    min_count = check_integer("min_count", min_count, 1)
    max_cells = check_integer("max_cells", max_cells, 1, 2**62)
    if min_count == 1 and 2 ** len(names) > max_cells:
        raise ValueError(
            f"the cube has more than max_cells={max_cells} cells; "
            "increase min_count, or use fewer dimensions"
        )

    codes = np.empty((len(names), len(table)), np.int32)
    categories_by_dimension = []
    for dimension_codes, name in zip(codes, names, strict=True):
        dimension_codes[:], uniques = _factorize_dimension(table[name])
        if dimension_codes.min() < 0:
            # The core requires non-negative codes.
            dimension_codes[dimension_codes < 0] = len(uniques)
        categories_by_dimension.append(
            np.append(np.asarray(uniques.astype(object)), np.array([ALL]))
        )
    measure_values, is_missing = _extract_measure(table, measure)
    with open_execution_context(n_jobs) as execution:
        keys, *statistics = _core.compute_cube(
            execution, codes, measure_values, is_missing, min_count, max_cells
        )

    columns = {}
    for name, key, categories in zip(
        names, keys.reshape(-1, len(names)).T, categories_by_dimension, strict=True
    ):
        last_code = len(categories) - 1  # the core's code for a missing value, and pandas's for ALL
        pandas_codes = np.where(key == last_code, -1, np.where(key < 0, last_code, key))
        columns[name] = pd.Categorical.from_codes(
            pandas_codes, pd.Index(categories, object, tupleize_cols=False)
        )
    aggregate_columns = _build_aggregate_columns(*statistics)
    return Cube(
        pd.DataFrame(
            columns | {name: aggregate_columns[name] for name in requested_aggregates}, copy=False
        ),
        names,
    )


def _factorize_dimension(column: pd.Series) -> tuple[NDArray[Any], NDArray[Any] | pd.Index]:
    """Return codes and unique values: sorted if comparable, else in order of first occurrence."""
    if strings := factorize_strings(column):
        return sort_uniques(*strings)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        low, high = int(column.min()), int(column.max())
        if high - low < len(column):  # a direct lookup table avoids hashing
            offsets = np.subtract(
                column.to_numpy(), np.array(low, column.dtype), dtype=np.int64, casting="unsafe"
            )
            is_present = np.bincount(offsets) > 0
            ranks = np.cumsum(is_present, dtype=np.int32) - 1
            return ranks.take(offsets), np.flatnonzero(is_present).astype(object) + low
    try:
        codes, uniques = pd.factorize(column, sort=True)
    except TypeError:
        codes, uniques = pd.factorize(column)
    return codes, uniques


def _check_names(
    table: pd.DataFrame, names: list[Hashable], measure: Hashable | None, aggregate_names: list[str]
) -> None:
    if not 1 <= len(names) <= MAX_DIMENSIONS or len(set(names)) < len(names):
        raise ValueError(
            f"dimensions must name 1 to {MAX_DIMENSIONS} distinct columns; got {names!r}"
        )
    if len(table) == 0:
        raise ValueError("frame has no rows")
    for name in names if measure is None else [*names, measure]:
        if (match_count := list(table.columns).count(name)) != 1:
            raise ValueError(f"frame has {match_count or 'no'} columns named {name!r}")
    if conflicts := [name for name in names if name in aggregate_names]:
        raise ValueError(f"dimension {conflicts[0]!r} has the name of an aggregate; rename it")


def _extract_measure(
    table: pd.DataFrame, name: Hashable | None
) -> tuple[NDArray[Any], BoolArray | None]:
    if name is None:
        return np.zeros(len(table), np.int64), None
    column = table[name]
    if (kind := column.dtype.kind) not in "biuf":
        raise ValueError(f"measure {name!r} must be numeric; got dtype {column.dtype}")
    is_missing = column.isna().to_numpy()
    if kind == "u" and (column > 2**63 - 1).any():
        raise OverflowError(
            f"a sum of measure {name!r} does not fit in 64 bits; convert the column to float"
        )
    measure_values = column.to_numpy(np.float64 if kind == "f" else np.int64, na_value=0)
    if kind == "f" and not (is_finite := np.isfinite(measure_values)).all():
        raise ValueError(f"row {is_finite.argmin()} of measure {name!r} is infinite")
    return measure_values, is_missing if is_missing.any() else None


def _build_aggregate_columns(
    row_counts: Int64Array, value_counts: Int32Array, sums: NDArray[Any], *extrema: NDArray[Any]
) -> dict[str, Any]:
    """Return the columns by name.

    As in pandas, a cell without measure values has sum 0 and a missing min, max and mean.
    """
    is_empty = value_counts == 0

    def mask_empty_cells(values: NDArray[Any]) -> NDArray[Any] | pd.arrays.IntegerArray:
        if not is_empty.any():
            return values
        is_float = values.dtype.kind == "f"
        return (
            np.where(is_empty, np.nan, values)
            if is_float
            else pd.arrays.IntegerArray(values, is_empty.copy())
        )

    mean = mask_empty_cells(sums / np.maximum(value_counts, 1))
    return dict(
        zip(AGGREGATES, (row_counts, sums, *map(mask_empty_cells, extrema), mean), strict=True)
    )
