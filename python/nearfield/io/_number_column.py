"""Deciding whether a column of cells is numeric, and under which decimal mark and unit."""

import re
from collections import Counter
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import BoolArray, Float64Array
from ._cells import (
    Cells,
    convert_to_list,
    get_bytes,
    get_first_bytes,
    get_offsets,
    is_filled,
    mask_cells,
    replace_empty_with_null,
)
from ._number_parsing import (
    CURRENCY,
    MAGNITUDE_EXPONENTS,
    PLAIN_NUMBER,
    Numeral,
    is_missing_marker,
    parse_numeral,
)

CODE = r"^(0\d+|\+\d{9,}|\d{16,})$"  # digits that a float would alter: 007, a phone, a long key
SCALE_POINT = re.compile(r"^(\d\d?)( ?[-\N{EN DASH}=:] | \()[^\W\d]\D*$")  # "5 - Very likely"
ANSWER_SCALE = frozenset(map(str, range(1, 11)))
SAMPLE_SIZE = 300


class NumberColumn:
    """The numeric readings of a column, before its decimal mark is chosen.

    Parameters
    ----------
    cells : Arrow array
        Trimmed.
    decimal : {".", ","}, optional
        If it is given, a cell that requires the other mark is invalid.
    is_fraction : boolean array, optional
        The cells that the file stores as numbers, to which no decimal mark applies.
    """

    def __init__(
        self, cells: Cells, decimal: str | None, is_fraction: BoolArray | None = None
    ) -> None:
        self.is_numeric = False
        self.required_marks: dict[str, str] = {}  # a decimal mark, and a cell that requires it
        self.invalid_cells: list[str] = []  # neither numbers nor missing-value markers
        self._ambiguous_cells: list[str] = []  # their value depends on the decimal mark
        self._decimal = decimal
        self._plain_values: Float64Array | None = None
        self._fraction_rows, self._fractions = np.empty(0, np.intp), np.empty(0)
        if is_fraction is not None and is_fraction.any():
            self._fraction_rows = np.flatnonzero(is_fraction)
            self._fractions = cells.take(self._fraction_rows).cast(pa.float64()).to_numpy()
            cells = mask_cells(cells, is_fraction).fill_null("")
        filled_rows = np.flatnonzero(is_filled(cells))
        if not len(filled_rows):
            self.is_numeric = len(self._fractions) > 0
            self._plain_values = np.full(len(cells), np.nan)
            return
        step = 1 + len(filled_rows) // SAMPLE_SIZE
        sample = cells.take(filled_rows[::step])
        if decimal != "," and self._parse_plain(cells, sample):
            return
        texts = [text for text in convert_to_list(sample) if not _is_absent(text)]
        numeral_count = sum(parse_numeral(text) is not None for text in texts)
        if 2 * numeral_count + len(self._fractions) / step >= len(texts):
            self._parse_formatted(cells)

    def _parse_plain(self, cells: Cells, sample: Cells) -> bool:
        """Try Arrow's cast, which needs no Python call per cell. Return whether it applies."""
        if not PLAIN_NUMBER.fullmatch(sample[0].as_py()):
            return False
        try:
            sample.cast(pa.float64())  # a failing cast is slow, so try the sample first
            values = replace_empty_with_null(cells).cast(pa.float64())
        except pa.ArrowInvalid:
            return False
        has_dots = (get_bytes(cells) == ord(".")).any()
        numerals = filter(None, map(parse_numeral, convert_to_list(sample) if has_dots else []))
        has_point = any(list(numeral.values) == ["."] for numeral in numerals)
        if has_dots and not has_point and pc.any(pc.match_substring(cells, ".")).as_py():
            return False
        self._plain_values = values.to_numpy(zero_copy_only=False)
        self.is_numeric = has_point or len(self._fractions) > 0 or not _has_code(cells)
        self.required_marks = {".": "1.5"} if has_point else {}
        return True

    def _parse_formatted(self, cells: Cells) -> None:
        encoded = cells.dictionary_encode()
        self._codes, texts = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
        counts = np.bincount(self._codes).tolist()
        numerals = _resolve_magnitudes(
            [
                None if re.match(CODE, text) else parse_numeral(SCALE_POINT.sub(r"\1", text))
                for text in texts
            ]
        )
        unit_counts = Counter({"": len(self._fractions)})
        for numeral, count in zip(numerals, counts, strict=True):
            if numeral:
                unit_counts[numeral.unit] += count
        # A column has one unit. Letters that only a few cells have may change the value.
        unit = max(unit_counts, key=lambda unit: unit_counts[unit] * bool(unit))
        if unit[-1:].isalpha() and 2 * unit_counts[unit] < unit_counts.total():
            unit = ""
        self._readings = [
            numeral.values
            if numeral and numeral.unit in ("", unit) and self._decimal in (None, *numeral.values)
            else {}
            for numeral in numerals
        ]
        invalid_count = 0
        for text, readings, count in zip(texts, self._readings, counts, strict=True):
            if len(readings) == 1:
                self.required_marks.setdefault(min(readings), text)
            elif len(set(readings.values())) == 2:
                self._ambiguous_cells.append(text)
            elif not readings and not is_missing_marker(text):
                self.invalid_cells.append(text)
                invalid_count += count * (not _is_absent(text))
        has_fractions = self.required_marks or len(self._fractions)
        is_code = not has_fractions and any(re.match(CODE, text) for text in self.invalid_cells)
        # Beside 1, 2, 3 and no 0, "None" is an answer and not Python's missing value.
        has_none_answer = any(map(_is_absent, self.invalid_cells)) and all(
            text in ANSWER_SCALE for text, row in zip(texts, self._readings, strict=True) if row
        )
        self.is_numeric = (
            not is_code
            and not (has_none_answer and not has_fractions)
            and 2 * invalid_count < sum(unit_counts[key] for key in {"", unit})
        )

    def choose_decimal_mark(self, table_mark: str | None, delimiter: str | None) -> str:
        """Return the column's decimal mark, or raise ValueError if it is ambiguous."""
        if len(self.required_marks) == 2:
            examples = self.required_marks.values()
            raise ValueError("it mixes decimal marks, in {!r} and {!r}".format(*examples))
        if self.required_marks or not self._ambiguous_cells:
            return next(iter(self.required_marks), table_mark or ".")
        if table_mark:
            return table_mark
        # With fixed decimals every cell would have a mark, so 640 beside 1,250 implies thousands.
        has_hundreds = any(
            abs(row["."]) >= 100 and row["."] == row[","] for row in self._readings if row
        )
        has_commas = any("," in cell for cell in self._ambiguous_cells)
        if has_hundreds if has_commas else not has_hundreds and delimiter != ";":
            return "."
        raise ValueError(
            f"the mark in {self._ambiguous_cells[0]!r} may stand for thousands or for decimals"
        )

    def get_values(self, decimal: str) -> Float64Array:
        """Return the numbers, with NaN for a cell that is not a finite number."""
        values: Float64Array
        if self._plain_values is None:
            values = np.array([row.get(decimal, np.nan) for row in self._readings])[self._codes]
        else:
            values = self._plain_values.copy()
        values[self._fraction_rows] = self._fractions
        values[np.isinf(values)] = np.nan
        return values


def _is_absent(cell: str) -> bool:
    """Return whether `cell` is no evidence for or against a numeric column."""
    return is_missing_marker(cell) or cell.lower() == "none"


def _has_code(cells: Cells) -> bool:
    lengths = np.diff(get_offsets(cells))
    candidates = np.flatnonzero(
        (lengths > 9) | ((lengths > 1) & (get_first_bytes(cells) == ord("0")))
    )
    return bool(
        len(candidates) and pc.any(pc.match_substring_regex(cells.take(candidates), CODE)).as_py()
    )


def _resolve_magnitudes(numerals: list[Numeral | None]) -> list[Numeral | None]:
    """Apply each suffix that is a factor, and turn the others into units."""
    suffixes = {numeral.magnitude for numeral in numerals if numeral}
    if suffixes <= {""}:
        return numerals
    letters = {suffix.strip().lower() for suffix in suffixes}
    units = {numeral.unit for numeral in numerals if numeral}
    is_money = any(map(CURRENCY.fullmatch, units))

    def is_factor(suffix: str) -> bool:
        if is_money or len(suffix.strip()) > 2 or suffix.strip().lower() in ("bn", "mn"):
            return True
        if units != {""}:  # "500 m" beside "2 km"
            return False
        if suffix in ("k", "K", "M"):
            return True
        # Alone, these are kelvins, meters, molarities or seats.
        return suffix.strip() != "mm" and len(letters & {"k", "m", "b"}) > 1

    def resolve(numeral: Numeral) -> Numeral:
        if not is_factor(numeral.magnitude):
            return Numeral(numeral.values, numeral.magnitude.strip() + numeral.unit, "")
        exponent = MAGNITUDE_EXPONENTS[numeral.magnitude.strip().lower()]
        # Scaling in decimal keeps 1.1K exactly 1100.
        values = {
            mark: float(Decimal(repr(value)).scaleb(exponent))
            for mark, value in numeral.values.items()
        }
        return Numeral(values, numeral.unit, "")

    return [resolve(item) if item and item.magnitude else item for item in numerals]
