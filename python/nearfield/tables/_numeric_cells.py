"""Reading a column of new rows that was numeric in fit."""

import re
import warnings

import numpy as np
import pandas as pd

from .._types import Float64Array
from ..io._number_column import CODE
from ..io._number_parsing import is_number
from ._ordinal import parse_scale_point
from ._roles import format_names, parse_column


def convert_to_numbers(name: str, values: pd.Series) -> Float64Array:
    """Return the parsed column `values` as floats, or raise ValueError if it has only text.

    A few rows can parse as text although the whole column would be numeric. Their invalid cells
    are then missing, as they would be in a larger batch.
    """
    if values.dtype.kind == "f":
        return np.asarray(values)
    codes, cells = values.astype("string").factorize()
    numbers = {cell: np.nan if cell == "None" else parse_scale_point(cell) for cell in cells}
    if numerals := [cell for cell in cells if is_number(cell) and not re.match(CODE, cell)]:
        parsed = parse_column(pd.Series(numerals, name=name))
        if parsed.dtype.kind == "f":
            numbers |= dict(zip(numerals, parsed, strict=True))
    result = np.array([*numbers.values(), np.nan], np.float64)  # None becomes NaN
    if invalid_cells := [cell for cell, number in numbers.items() if number is None]:
        if np.isnan(result).all():
            raise ValueError(
                f"column {name!r} was numeric in fit, but contains {invalid_cells[0]!r}"
            )
        warnings.warn(
            f"column {name!r}: treated {format_names(invalid_cells)} as missing", stacklevel=2
        )
    return np.asarray(result.take(codes))
