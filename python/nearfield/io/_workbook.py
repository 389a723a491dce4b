"""Reading a sheet of an Excel or OpenDocument workbook, with calamine."""

import io
import zipfile
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from .._option_names import format_option
from ._cells import MAX_EXACT_INTEGER, RawColumn, TypedCells, format_value, get_bytes
from ._grid import RaggedGrid
from ._input_file import InputFile

Rows = list[list[Any]]

ENCRYPTED_STREAM_NAME = "EncryptedPackage".encode("utf-16-le")  # in an OLE compound file


class SheetGrid(RaggedGrid):
    def __init__(self, rows: Rows) -> None:
        super().__init__(
            [cell if type(cell) is str else _format_cell(cell) for cell in row] for row in rows
        )
        self._rows = rows
        types = map(type, chain(chain.from_iterable(rows), [""]))
        self._is_float = np.fromiter(types, object) == np.array(float, object)

    @property
    def is_ascii(self) -> bool:
        return bool(get_bytes(self._cells).min(initial=0) >= 0)

    def get_values(self, column_index: int, row_numbers: NDArray[Any]) -> pd.Series:
        """Return the cells of a column as Python objects, with None for an empty one."""
        cells = [self._rows[number - 1][column_index] for number in row_numbers.tolist()]
        return pd.Series(list(map(_convert_cell, cells)), dtype=object)

    def get_column(self, column_index: int, row_indices: NDArray[Any]) -> RawColumn:
        indices = self._locate_cells(column_index, row_indices)
        cells, is_float = self._cells.take(indices), self._is_float[indices]
        if not is_float.any():
            return cells
        has_point = pc.match_substring(cells, ".").to_numpy(zero_copy_only=False)
        return TypedCells(cells, is_float & has_point)


def _convert_cell(value: object) -> object:
    if type(value) is float and value.is_integer() and abs(value) <= MAX_EXACT_INTEGER:
        return int(value)
    return value.value if type(value) is CellError else None if value == "" else value


def _format_cell(value: object) -> str:
    return value.value if type(value) is CellError else format_value(value)


def read_sheet(file: InputFile, sheet: str | None) -> tuple[SheetGrid, list[str]]:
    """Return the named sheet, or the visible worksheet with the most filled cells, and notes."""
    path, content = file.path, io.BytesIO(file.read_bytes())
    with suppress(zipfile.BadZipFile, NotImplementedError, UnicodeError):  # calamine reports these
        file.check_expansion(sum(item.file_size for item in zipfile.ZipFile(content).infolist()))
    content.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(content)
        name, rows = _select_largest_sheet(workbook, _list_candidates(workbook, sheet))
    except CalamineError as error:
        if isinstance(error, PasswordError) or ENCRYPTED_STREAM_NAME in content.getvalue():
            raise ValueError(f"{path} is encrypted; save a copy without its password") from None
        if "limit exceeded" in str(error):
            raise ValueError(
                f"{path} has a sheet that is too large ({error}); delete any distant cell"
            ) from None
        raise ValueError(f"{path} is not a valid workbook ({error})") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path}: {error}") from None
    sheet_count = len(workbook.sheet_names)
    return SheetGrid(rows), [f"read the sheet {name!r}, of {sheet_count}"] * (sheet_count > 1)


def _list_candidates(workbook: CalamineWorkbook, sheet: str | None) -> list[str]:
    worksheets = [item for item in workbook.sheets_metadata if item.typ == SheetTypeEnum.WorkSheet]
    names = [item.name for item in worksheets]
    if sheet is not None:
        if sheet not in names:
            raise ValueError(f"it has no worksheet {sheet!r}; it has {names}")
        return [sheet]
    if visible := [item.name for item in worksheets if item.visible == SheetVisibleEnum.Visible]:
        return visible
    raise ValueError(
        f"it has no visible worksheet; select one of {names} with {format_option('sheet')}"
    )


def _select_largest_sheet(workbook: CalamineWorkbook, names: list[str]) -> tuple[str, Rows]:
    best_name, best_rows, best_count = names[0], list[list[Any]](), 0
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height * sheet.width > best_count:
            rows = _read_rows(sheet)
            filled_count = sum(len(row) - row.count("") for row in rows) if len(names) > 1 else 1
            if filled_count > best_count:
                best_name, best_rows, best_count = name, rows, filled_count
    return best_name, best_rows


def _read_rows(sheet: CalamineSheet) -> Rows:
    # One distant cell creates a million blank rows, whose cells need not be kept.
    rows = [
        row if row.count("") < len(row) else [] for row in sheet.to_python(preserve_errors=True)
    ]
    return [[]] * (sheet.start or (0, 0))[0] + rows
