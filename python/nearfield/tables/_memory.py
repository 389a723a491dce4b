"""Measuring and reducing a table's memory usage."""

import resource
import sys
from dataclasses import dataclass

import numpy as np

from .._extras import require_extra

with require_extra("app"):
    import pandas as pd
    import psutil

    from ._factorize import factorize_strings, sort_uniques

SAMPLE_SIZE = 20_000


def shrink(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a DataFrame with the same values in smaller dtypes.

    Integers are downcast to the smallest dtype of the same signedness. Floats become float32 only
    if every value is exactly representable. Text becomes categorical if that uses less memory.
    Arithmetic on a downcast column uses the smaller dtype too, and may overflow.

    Parameters
    ----------
    frame : DataFrame
        The table to convert. It is not modified.

    Returns
    -------
    DataFrame
        A table with the same index, column names and values.

    Examples
    --------
    >>> frame = pd.DataFrame({"a": [1, 300], "b": [0.5, 2.0], "c": [0.1, 2.0]})
    >>> [str(dtype) for dtype in shrink(frame).dtypes]
    ['int16', 'float32', 'float64']
    """
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"frame must be a pandas DataFrame; got {type(frame).__name__}")
    if frame.shape[1] == 0:
        return frame.copy()
    # Concatenate by position, because column names and index labels may repeat.
    columns = [_shrink_column(column.reset_index(drop=True)) for _, column in frame.items()]
    result = pd.concat(columns, axis=1, ignore_index=True)
    result.index, result.columns, result.attrs = frame.index, frame.columns, dict(frame.attrs)
    return result


def _shrink_column(column: pd.Series) -> pd.Series:
    dtype = column.dtype
    is_masked = isinstance(column.array, pd.arrays.IntegerArray | pd.arrays.FloatingArray)
    if isinstance(dtype, np.dtype) or is_masked:
        if dtype.kind in "iu":
            return pd.to_numeric(column, downcast="integer" if dtype.kind == "i" else "unsigned")
        if dtype.kind == "f" and dtype.itemsize == 8:
            with np.errstate(over="ignore", under="ignore"):
                downcast_column = column.astype("Float32" if is_masked else np.float32)
            return downcast_column if downcast_column.astype(dtype).equals(column) else column
    return (
        _convert_to_categorical(column) if pd.api.types.infer_dtype(column) == "string" else column
    )


def _convert_to_categorical(column: pd.Series) -> pd.Series:
    """Convert text if that saves memory. Skip a column with None, which would become NaN."""
    if len(column) > SAMPLE_SIZE and column.sample(SAMPLE_SIZE, random_state=0).is_unique:
        return column
    if column.dtype != object:
        categorical = column.astype("category")
        return categorical if _count_bytes(categorical) < _count_bytes(column) else column
    strings = factorize_strings(column)
    if strings is None or set(map(type, column[strings[0] < 0])) - {float}:
        return column
    codes, uniques = sort_uniques(*strings)
    categorical = pd.Series(pd.Categorical.from_codes(codes, pd.Index(uniques, object)))
    sizes = np.array([sys.getsizeof(value) + 8 for value in (*uniques, np.nan)])
    return categorical if _count_bytes(categorical) < sizes.take(codes).sum() else column


def _count_bytes(column: pd.Series) -> int:
    return int(column.memory_usage(index=False, deep=True))


@dataclass(frozen=True, eq=False, repr=False)
class MemoryReport:
    """The result of `memory_report`. All sizes are in bytes.

    Attributes
    ----------
    columns : DataFrame
        Each column's `dtype` and `bytes`, and its `shrunk_dtype` and `shrunk_bytes` after `shrink`.
    total : int
        The size of the columns and the index.
    process : int
        The current resident set size of this process.
    peak : int
        The peak resident set size of this process.
    """

    columns: pd.DataFrame
    total: int
    process: int
    peak: int

    def __repr__(self) -> str:
        sizes = {"table": self.total, "process": self.process, "peak": self.peak}
        summary = ", ".join(f"{name} {size / 1e6:,.1f} MB" for name, size in sizes.items())
        return f"{self.columns}\n{summary}" if len(self.columns) else summary


def memory_report(frame: pd.DataFrame | None = None) -> MemoryReport:
    """Report the memory usage of this process, and of each column of `frame`.

    Parameters
    ----------
    frame : DataFrame, default=None
        The table to measure. If None, only the process is measured.

    Returns
    -------
    MemoryReport
        The sizes in bytes.
    """
    process = int(psutil.Process().memory_info().rss)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    table = pd.DataFrame() if frame is None else frame
    sizes: dict[str, list[str] | list[int]] = {}
    for prefix, variant in (("", table), ("shrunk_", shrink(table))):
        sizes[f"{prefix}dtype"] = [str(dtype) for dtype in variant.dtypes]
        sizes[f"{prefix}bytes"] = [_count_bytes(column) for _, column in variant.items()]
    total = 0 if frame is None else int(table.memory_usage(deep=True).sum())
    return MemoryReport(pd.DataFrame(sizes, table.columns), total, process, max(peak, process))
