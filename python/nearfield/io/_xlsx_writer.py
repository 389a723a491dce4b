"""Writing a worksheet in which text is never a formula, a link or a number."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pyarrow as pa
from xlsxwriter import Workbook

from ._column_types import EXACT_DIGIT_COUNT, TypedColumn
from ._spool import Batch

MAX_ROWS = 2**20 - 1  # below the header
MAX_COLUMNS = 2**14
MAX_CELL_LENGTH = 2**15 - 1  # in UTF-16 code units
MIN_DATE = date(1900, 3, 1)  # Excel counts a February 29 in 1900
DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
ESCAPED_TEXT = re.compile(r"[\0-\b\v-\x1f\ufffe\uffff]|_x[0-9a-fA-F]{4}_")
WIDTH_SAMPLE_SIZE = 1000
MAX_WIDTH, EMPTY_WIDTH = 80, 24  # in characters; an empty column is there to be filled in
REMEDY = "write .parquet or .csv instead"


def check_sheet_size(row_count: int, column_count: int) -> None:
    for count, limit, noun in (row_count, MAX_ROWS, "rows"), (column_count, MAX_COLUMNS, "columns"):
        if count > limit:
            raise ValueError(f"a worksheet holds at most {limit:,} {noun} of data; {REMEDY}")


def write_xlsx(file: BinaryIO, batches: Iterable[Batch], titles: Mapping[str, str]) -> None:
    """Write `batches` below a header. `titles` gives the header cell of renamed columns."""
    with TemporaryDirectory() as directory:
        options = {"constant_memory": True, "tmpdir": directory, "use_zip64": True}
        workbook = Workbook(file, options)
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # for reproducible bytes
        sheet = SheetWriter(workbook)
        try:
            for index, batch in enumerate(batches):
                names = list(batch)
                columns = list(map(_convert_column, batch.values()))
                if index == 0:
                    header = [titles.get(name, name) for name in names]
                    sheet.set_widths(header, columns)
                    sheet.append_row(header, names)
                for row in zip(*columns, strict=True):
                    sheet.append_row(row, names)
        finally:
            workbook.close()


class SheetWriter:
    def __init__(self, workbook: Workbook) -> None:
        self._sheet, self._row_index = workbook.add_worksheet(), 0
        self._sheet.freeze_panes(1, 0)
        self._formats = {
            key: workbook.add_format({"num_format": code}) for key, code in DATE_FORMATS.items()
        }

    def set_widths(self, header: list[str], columns: list[list[Any]]) -> None:
        """Fit each column to its title and its first cells, since a spreadsheet clips the rest."""
        for index, (title, values) in enumerate(zip(header, columns, strict=True)):
            sample = [value for value in values[:WIDTH_SAMPLE_SIZE] if value is not None]
            length = max(len(str(value)) for value in sample) if sample else EMPTY_WIDTH
            self._sheet.set_column(index, index, min(max(length, len(title), 8) + 1, MAX_WIDTH))

    def append_row(self, values: Iterable[Any], names: list[str]) -> None:
        sheet, row = self._sheet, self._row_index
        for column, value in enumerate(values):
            if value is None:
                continue
            if isinstance(value, str) or not _is_representable(value):
                self._write_text(column, str(value), names[column])
            elif isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif isinstance(value, int | float | Decimal):
                sheet.write_number(row, column, value)
            else:
                key = next(key for key in DATE_FORMATS if isinstance(value, key))
                sheet.write_datetime(row, column, value, self._formats[key])
                sheet.set_column(column, column, len(DATE_FORMATS[key]) + 1)  # or it shows ####
        self._row_index += 1

    def _write_text(self, column: int, text: str, name: str) -> None:
        if (length := len(text.encode("utf-16-le")) // 2) > MAX_CELL_LENGTH:
            raise ValueError(
                f"row {self._row_index + 1} of column {name[:50]!r} has {length:,} characters, but "
                f"a cell holds at most {MAX_CELL_LENGTH:,}; {REMEDY}"
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would not escape it
            if ESCAPED_TEXT.search(text):  # XlsxWriter escapes these twice in rich text
                raise ValueError(
                    f"row {self._row_index + 1} of column {name[:50]!r} has a control character "
                    f"between <r> and </r>; {REMEDY}"
                )
            self._sheet.write_rich_string(self._row_index, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row_index, column, text)


def _convert_column(column: TypedColumn) -> list[Any]:
    values = column.values
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.type in (pa.float16(), pa.float32()):  # through text, 0.1 stays 0.1
        values = values.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    is_native = pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type)
    if not is_native and not pa.types.is_union(values.type):
        values = column.format_text()
    return list(values.to_pylist())


def _is_representable(value: object) -> bool:
    """Return whether a cell that is not text can store `value`."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return bool(abs(value) < 10**EXACT_DIGIT_COUNT)
    if isinstance(value, Decimal):
        return Decimal(f"{float(value):.{EXACT_DIGIT_COUNT}g}") == value
    if isinstance(value, timedelta):
        return value >= timedelta(0) and value.microseconds % 1000 == 0
    if isinstance(value, date) and value.toordinal() < MIN_DATE.toordinal():
        return False
    if isinstance(value, datetime | time):
        has_fraction = value.microsecond % 1000 or getattr(value, "nanosecond", 0)
        return value.tzinfo is None and not has_fraction
    return isinstance(value, date)
