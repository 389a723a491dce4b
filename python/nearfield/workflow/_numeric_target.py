"""Whether the labels of a column are quantities to regress, and how to write their predictions."""

import re
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._types import Float64Array
from ..io._cells import make_cells
from ..io._number_parsing import parse_numeral
from ..io._table import parse_table
from ..tables._roles import format_names
from ._label_column import LabelColumn

if TYPE_CHECKING:
    from ..semi_supervised._labeling_features import LabelingFeatures

MAX_SCALE_SIZE = 12  # a rating scale has at most this many values
MIN_DISTINCT_FRACTION = 0.8
MAX_COMPARED_ROWS = 1000
MAX_EQUAL_FRACTION, MIN_RANK_CORRELATION = 0.25, 0.3
SIGNIFICANT_DIGIT_COUNT = 4  # of the standard deviation
AFFIXES = re.compile(r"-?(?P<prefix>[^\d.,(+-]*)[\d.,' ]*\d(?P<suffix>[^\d.,)-]*)")


def parse_continuous_target(
    column: LabelColumn, features: "LabelingFeatures"
) -> Float64Array | None:
    """Return each row's number, or NaN, if the labels are clearly continuous; otherwise None.

    Raise ValueError if they are continuous except for a few labels that are not numbers.
    """
    if len(column.classes) <= MAX_SCALE_SIZE or column.classes.str.match(r"0\d").any():
        return None
    numbers = _parse_numbers(list(column.classes), column.decimal_mark)
    is_valid = np.isfinite(numbers)
    if len(np.unique(numbers[is_valid])) <= MAX_SCALE_SIZE:
        return None
    values = np.append(numbers, np.nan)[column.class_indices]
    min_fraction = MIN_DISTINCT_FRACTION if (numbers[is_valid] % 1 == 0).all() else 0.5
    is_mostly_distinct = is_valid.sum() > min_fraction * np.isfinite(values).sum()
    if not (is_mostly_distinct or _varies_smoothly(values, features)):
        return None
    if not is_valid.all():
        raise ValueError(
            f"column {column.cells.name!r} holds numbers to regress, but also "
            f"{format_names(column.classes[~is_valid])}; replace those labels by numbers, or empty "
            "their cells"
        )
    return values


def _parse_numbers(cells: list[str], decimal_mark: str | None) -> Float64Array:
    """Return NaN for an invalid cell, and for all cells if they are text or mix decimal marks."""
    values = parse_table({"": make_cells(cells)}, default_decimal=decimal_mark).values[""]
    return values.to_numpy(np.float64) if values.dtype.kind == "f" else np.full(len(cells), np.nan)


def _varies_smoothly(values: Float64Array, features: "LabelingFeatures") -> bool:
    """Return whether similar rows have close values, like ages, and not equal ones, like codes."""
    from ..semi_supervised._kernel_ridge import compute_squared_distances

    rows = np.random.default_rng(features.seed).permutation(np.flatnonzero(np.isfinite(values)))
    rows = rows[:MAX_COMPARED_ROWS]
    distances = compute_squared_distances(features.rows[rows], features.rows[rows])
    np.fill_diagonal(distances, np.inf)
    ranks = pd.Series(values[rows]).rank().to_numpy()
    neighbor_ranks = ranks[distances.argmin(axis=1)]
    is_different = ranks != neighbor_ranks
    if 1 - is_different.mean() > MAX_EQUAL_FRACTION:
        return False
    covariance = np.cov(ranks[is_different], neighbor_ranks[is_different])[0, 1]
    return bool(covariance > max(MIN_RANK_CORRELATION, 3 / len(rows) ** 0.5) * ranks.var())


def count_decimals(scale: float) -> int:
    """Return the number of decimals to write for values whose standard deviation is `scale`."""
    return max(0, SIGNIFICANT_DIGIT_COUNT - 1 - int(np.floor(np.log10(scale))))


def format_numbers(values: Float64Array, column: LabelColumn, scale: float) -> list[str]:
    """Return `values` with the labels' decimal mark and unit, and decimals to suit `scale`."""
    cells = list(column.classes)
    prefix, suffix = _find_unit(cells)
    factor = 100 if "%" in suffix else 1
    numbers = _parse_numbers(cells, column.decimal_mark) * factor
    is_integral = np.allclose(numbers, numbers.round(), rtol=1e-12, atol=0)
    decimal_count = 0 if is_integral else count_decimals(scale * factor)
    decimal_mark = _find_decimal_mark(cells) or column.decimal_mark or "."

    def format_number(value: float) -> str:
        digits = f"{value * factor:z.{decimal_count}f}".replace(".", decimal_mark)
        return "-" * digits.startswith("-") + prefix + digits.removeprefix("-") + suffix

    return list(map(format_number, values))


def _find_unit(cells: list[str]) -> tuple[str, str]:
    """Return the most frequent prefix and suffix, or none if a suffix may be a factor, like K."""
    if any(numeral and numeral.magnitude for numeral in map(parse_numeral, cells)):
        return "", ""
    matches = filter(None, map(AFFIXES.fullmatch, cells))
    counts = Counter((match["prefix"], match["suffix"]) for match in matches)
    return max(counts, key=counts.__getitem__, default=("", ""))


def _find_decimal_mark(cells: list[str]) -> str | None:
    """Return the mark of the first cell that is valid under only one."""
    numerals = filter(None, map(parse_numeral, cells))
    return next((min(numeral.values) for numeral in numerals if len(numeral.values) == 1), None)
