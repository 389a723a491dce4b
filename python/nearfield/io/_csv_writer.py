"""Writing CSV that is safe to open in a spreadsheet, and that `read` reads back unchanged."""

import csv
import io
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ._column_types import is_missing_vector, is_vector_column
from ._formulas import escape_formula

ROWS_PER_BATCH = 5000
NEVER_ESCAPED = r"^([^\pZ\pC'=+@-]|-[0-9]+(\.[0-9]+)?$|$)"


def write_csv(
    file: BinaryIO,
    frame: pd.DataFrame,
    titles: Mapping[str, str],
    byte_order_mark: bool,
    has_header: bool = True,
) -> None:
    """Write `frame` as UTF-8. `titles` gives the header cell of columns that were renamed."""
    text = io.TextIOWrapper(file, "utf-8-sig" if byte_order_mark else "utf-8", newline="")
    writer = csv.writer(text)
    if has_header:
        writer.writerow(escape_formula(titles.get(name, name)) for name in frame.columns)
    for start in range(0, len(frame), ROWS_PER_BATCH):
        columns = frame.iloc[start : start + ROWS_PER_BATCH].items()
        writer.writerows(zip(*(_format_cells(column) for _, column in columns), strict=True))
    text.detach()


def _format_cells(column: pd.Series) -> list[str]:
    if is_vector_column(column):
        return [
            "" if is_missing_vector(item) else str(np.asarray(item).tolist()) for item in column
        ]
    if column.dtype.kind == "f":
        return ["" if np.isnan(value) else str(value) for value in column.to_numpy(na_value=np.nan)]
    # `astype` would convert Arrow strings to Python objects and back.
    strings = column if isinstance(column.dtype, pd.StringDtype) else column.astype("string")
    cells = pa.array(strings).fill_null("")
    texts: list[str] = cells.to_numpy(zero_copy_only=False).tolist()  # faster than to_pylist
    for index in np.flatnonzero(pc.invert(pc.match_substring_regex(cells, NEVER_ESCAPED))):
        texts[index] = escape_formula(texts[index])
    return texts
