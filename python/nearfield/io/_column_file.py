"""Reading a file that has one value for each row of another file."""

from pathlib import Path

from ._arrays import load_array
from ._delimited import DelimitedText
from ._dialect import detect_delimiter
from ._header import find_numeric_columns
from ._input_file import InputFile, TextFile
from ._number_parsing import PLAIN_NUMBER


def read_column_file(path: Path, row_count: int) -> list[str]:
    """Return `row_count` cells from an .npy file, or from text with an optional header."""
    file = InputFile(path)
    values = _read_array(file) if file.suffix == ".npy" else _read_lines(file.text, row_count)
    if len(values) != row_count:
        blank = f" ({values.count(''):,} of them blank)" if "" in values else ""
        raise ValueError(
            f"{path} has {len(values):,} values{blank}, but there are {row_count:,} rows"
        )
    return values


def _read_array(file: InputFile) -> list[str]:
    array = load_array(file)
    if array.ndim == 0 or array.size != len(array) or array.dtype.kind == "V":
        raise ValueError(
            f"{file.path} must hold one value for each row; it holds {array.dtype}, shape "
            f"{array.shape}"
        )
    return list(map(str, array.ravel().astype(str)))


def _read_lines(file: TextFile, row_count: int) -> list[str]:
    """Return the values. A blank line is a missing value, since skipping it would shift rows."""
    rows = list(DelimitedText(file, detect_delimiter(file).delimiter).read_rows())
    for number, row in enumerate(rows, 1):
        if any(map(str.strip, row[1:])):
            raise ValueError(
                f"{file.path} must have one column, but row {number} has {len(row)} cells"
            )
    while not rows[-1] or rows[-1][0].isspace():  # but a final "" is a value
        rows.pop()
    first, *rest = [row[0].strip() if row else "" for row in rows]
    is_name = first != "" and first not in rest and not PLAIN_NUMBER.fullmatch(first)
    if len(rest) == row_count and (is_name or first in ("", "0")):  # pandas names a column 0
        return rest
    if (
        len(rows) == row_count
        and is_name
        and (find_numeric_columns([[cell] for cell in rest]) or 2 * len(set(rest)) < len(rest))
    ):
        raise ValueError(
            f"{file.path} has {len(rest):,} values below {first!r}, but there are {row_count:,} "
            "rows; if that is a value too, add a header line"
        )
    return [first, *rest]
