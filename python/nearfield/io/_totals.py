"""Detecting a row of totals at the end of a table."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from ._table import Table

TOTALS_LABEL = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|average|mean):?", re.IGNORECASE
)


def has_totals_row(table: Table, previous_sums: Mapping[str, float]) -> bool:
    """Return whether the last row holds column sums. Raise ValueError if that is ambiguous.

    `previous_sums` has the sum of each column over the batches that precede `table`.
    """
    parsed = table.parsed_columns
    arrays = {name: column for name, column in parsed.items() if isinstance(column, np.ndarray)}
    names = [name for name, column in arrays.items() if column.dtype.kind == "f"]
    numeric_columns = [arrays[name] for name in names]
    row_count = len(table.row_numbers)
    if row_count < 3 or not numeric_columns:
        return False
    last_row = np.array([column[-1] for column in numeric_columns])
    with np.errstate(over="ignore", invalid="ignore"):
        sums = [np.nansum(arrays[name][:-1]) + previous_sums.get(name, 0) for name in names]
        is_sum = np.isclose(sums, last_row, rtol=1e-3, atol=0)
    for index in np.flatnonzero(is_sum):
        is_sum[index] = np.count_nonzero(np.nan_to_num(numeric_columns[index][:-1])) > 1
    is_labeled = any(
        TOTALS_LABEL.fullmatch(cells[-1].as_py().strip())
        and pc.sum(pc.equal(cells, cells[-1])).as_py() == 1
        for cells in table.raw_columns.values()
    )
    has_text = [column[-1].is_valid for name, column in parsed.items() if name not in arrays]
    has_only_sums = (
        is_sum.any()
        and (is_sum | (last_row == 0))[np.isfinite(last_row)].all()
        and not any(has_text)
    )
    if (is_labeled and is_sum.any()) or (has_only_sums and has_text):
        return True
    if is_labeled or (has_only_sums and row_count > 3 and (is_sum.sum() > 1 or row_count > 20)):
        raise ValueError(
            f"row {table.row_numbers[-1]} looks like a row of totals; delete it, or move it up if "
            "it is data"
        )
    return False
