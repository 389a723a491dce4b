"""The text files of the original LargeVis tool: vectors below a shape header, and edge lists."""

import csv
import re
import warnings
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._option_names import format_option
from .._types import DataMatrix, Float64Array, IndexArray
from ._input_file import SAMPLE_LINE_COUNT, InputFile, TextFile
from ._number_parsing import PLAIN_NUMBER

SHAPE_HEADER = re.compile(r"(\d+)\s+(\d+)")
COMMENT = re.compile(r"[#%]+(\s.*)?")  # a name may begin with "#" too, but then no space follows
INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")
EDGE_HEADER = re.compile(
    r'"?(source|src|from)\W+(target|dst|to)(\W+weight)?"?',
    re.IGNORECASE,
)
SPACED_EDGE = re.compile(rf"(\S*[^\s,;] +){{2}}(?![,;]){PLAIN_NUMBER.pattern}")  # "Smith,J Lee 1"
EDGE_WITH_DECIMAL_COMMA = re.compile(r"[^\s,;]+ +[^\s,;]+ +\d+,\d+")


def detect_largevis_format(file: InputFile) -> str | None:
    """Return "vectors", "edges", "words" or None. Raise ValueError if it could also be a table."""
    path, suffix = file.path, file.suffix
    if suffix == ".edges":
        return "edges"
    lines = _read_sample_lines(file.text)[1]
    if EDGE_HEADER.fullmatch(lines[0]):
        return "edges"
    if suffix != ".txt":
        return None
    if EDGE_WITH_DECIMAL_COMMA.fullmatch(lines[0]):
        return _raise_ambiguous_format(path)
    if any(delimiter in lines[0] for delimiter in ",;"):
        return None
    widths = {len(line.split()) for line in lines}
    if shape := SHAPE_HEADER.fullmatch(lines[0]):
        is_unambiguous = widths != {2} or (int(shape[2]) == 2 and "\t" not in lines[0])
        is_words = (
            any(not PLAIN_NUMBER.fullmatch(line.split()[0]) for line in lines)
            and int(shape[2]) > 16
        )
        return (
            ("words" if is_words else "vectors")
            if is_unambiguous
            else _raise_ambiguous_format(path)
        )
    if len(lines[0].split()) == 3 and all(_could_be_edge(line.split()) for line in lines[:5]):
        return _raise_ambiguous_format(path) if "\t" in lines[0] else "edges"
    return None


def read_vectors(file: TextFile) -> tuple[Float64Array, list[str] | None]:
    """Return the rows, and their names if each line begins with one."""
    path, (skipped_count, lines) = file.path, _read_sample_lines(file)
    if not (shape := SHAPE_HEADER.fullmatch(lines[0])) or len(lines) < 2:
        raise ValueError(f"{path} must begin with the header 'ROWS COLUMNS', followed by the rows")
    row_count, column_count = map(int, shape.groups())
    width = len(lines[1].split())
    if width - column_count not in (0, 1) or column_count == 0:
        raise ValueError(f"{path} declares {column_count} columns, but its first row has {width}")
    has_names = width > column_count
    frame = _read_cells(file, r"\s+", width, [0] * has_names, skipped_count + 1, is_quoted=False)
    if len(frame) != row_count:
        raise ValueError(
            f"{path} declares {row_count:,} rows, but holds {len(frame):,}; it is truncated, or "
            f"has another format (see {format_option('format')})"
        )
    values = np.column_stack(
        [_parse_numbers(frame[index], path) for index in range(has_names, width)]
    )
    return values, frame[0].tolist() if has_names else None


def read_edges(file: TextFile) -> tuple[DataMatrix, list[str]]:
    """Return the adjacency matrix, in which repeated edges are summed, and the vertex names.

    Vertices that are all integers are sorted, as a file of their labels would be. Others are in
    order of first occurrence.
    """
    from scipy.sparse import csr_array

    path, (skipped_count, lines) = file.path, _read_sample_lines(file)
    delimiter = _detect_edge_delimiter(lines)
    width = len(next(csv.reader(lines, delimiter=delimiter)) if delimiter else lines[0].split())
    if width not in (2, 3):
        raise ValueError(
            f"{path}: line {skipped_count + 1} must be 'SOURCE TARGET [WEIGHT]'; got {width} fields"
        )
    skipped_count += EDGE_HEADER.fullmatch(lines[0]) is not None
    is_quoted = delimiter in (",", ";")
    frame = _read_cells(
        file, delimiter or r"\s+", width, [0, 1], skipped_count, is_quoted=is_quoted
    )
    endpoints = np.column_stack([frame[0].str.strip(), frame[1].str.strip()])
    if (is_incomplete := (endpoints == "").any(axis=1)).any():
        raise ValueError(f"{path}: line {frame.index[is_incomplete.argmax()]} lacks a vertex")
    weights = _parse_numbers(frame[2], path) if width == 3 else np.ones(len(frame))
    if (weights < 0).any():
        raise ValueError(f"{path}: line {frame.index[weights.argmin()]} has a negative weight")
    codes, names = pd.factorize(endpoints.ravel())
    _reject_non_edge_lines(path, frame.index, codes, names)
    if all(map(INTEGER.fullmatch, names)):
        order = np.argsort(names.astype(np.int64))
        codes, names = np.argsort(order)[codes], names[order]
    matrix = csr_array((weights, (codes[::2], codes[1::2])), shape=(len(names), len(names)))
    return matrix, list(names)


def write_vectors(file: BinaryIO, rows: NDArray[Any], names: Sequence[str] | None) -> None:
    file.write("{} {}\n".format(*rows.shape).encode())
    _write_lines(file, [*([] if names is None else [names]), *rows.T])


def write_edges(file: BinaryIO, matrix: DataMatrix, names: Sequence[str] | None) -> None:
    edges = matrix.tocoo()
    endpoints = [
        indices if names is None else np.array(names, object)[indices] for indices in edges.coords
    ]
    _write_lines(file, [*endpoints, edges.data])


def check_names(names: Sequence[str] | None, path: Path) -> None:
    if invalid_name := next((name for name in names or () if len(name.split()) != 1), None):
        raise ValueError(
            f"cannot write {path}: the name {invalid_name!r} contains a space; write a .csv"
        )


def _write_lines(file: BinaryIO, columns: list[Any]) -> None:
    pd.DataFrame(dict(enumerate(columns))).to_csv(
        file, sep=" ", header=False, index=False, quoting=csv.QUOTE_NONE, lineterminator="\n"
    )


def _raise_ambiguous_format(path: Path) -> NoReturn:
    raise ValueError(
        f"{path} has an ambiguous format; pass {format_option('format', 'table')}, "
        f"{format_option('format', 'vectors')} or {format_option('format', 'edges')}"
    )


def _detect_edge_delimiter(lines: list[str]) -> str | None:
    """Return None for whitespace. A delimiter that only a few lines have is part of a name."""
    if EDGE_WITH_DECIMAL_COMMA.fullmatch(lines[0]) or all(map(SPACED_EDGE.fullmatch, lines)):
        return None
    for delimiter in "\t;,":
        if delimiter in lines[0] and 2 * sum(delimiter in line for line in lines) > len(lines):
            return delimiter
    return None


def _reject_non_edge_lines(
    path: Path, line_numbers: pd.Index, codes: IndexArray, names: NDArray[Any]
) -> None:
    """Reject a header or a comment that parses as an edge, and so would add two vertices."""
    is_isolated = len(names) > 2 and codes[1] == 1 and codes[2:].min() > 1
    if (
        is_isolated
        and not any(map(INTEGER.fullmatch, names[:2]))
        and all(map(INTEGER.fullmatch, names[2:]))
    ):
        raise ValueError(
            f"{path}: line {line_numbers[0]} looks like a header; delete it, or begin it with '# '"
        )
    for code, name in enumerate(names):
        if COMMENT.fullmatch(name) and code not in codes[1::2]:
            raise ValueError(
                f"{path}: line {line_numbers[(codes[::2] == code).argmax()]} looks like a comment; "
                "delete it, or move it to the top"
            )


def _could_be_edge(fields: list[str]) -> bool:
    is_measurement = [
        bool(PLAIN_NUMBER.fullmatch(field)) and not field.isdecimal() for field in fields
    ]
    return len(fields) != 3 or (
        bool(PLAIN_NUMBER.fullmatch(fields[2])) and not any(is_measurement[:2])
    )


def _read_sample_lines(file: TextFile) -> tuple[int, list[str]]:
    """Return the number of leading blank lines and comments, and the first lines after them."""
    with file.open() as text:
        lines = map(str.strip, text)
        for skipped_count, line in enumerate(lines):
            if line and not COMMENT.fullmatch(line):
                return skipped_count, [line, *islice(filter(None, lines), SAMPLE_LINE_COUNT)]
    raise ValueError(f"{file.path} is empty")


def _read_cells(
    file: TextFile,
    delimiter: str,
    width: int,
    text_columns: list[int],
    skipped_count: int,
    *,
    is_quoted: bool,
) -> pd.DataFrame:
    """Return the non-empty lines after the first `skipped_count`, indexed by line number."""
    try:
        with file.open() as text, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # it warns when it drops cells
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame = pd.read_csv(
                text,
                sep=delimiter,
                names=range(width),
                dtype=dict.fromkeys(text_columns, str),
                skiprows=skipped_count,
                skip_blank_lines=False,
                na_filter=False,
                index_col=False,
                quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        reason = str(error).rpartition("C error:")[2]
        raise ValueError(
            f"{file.path} has rows of unequal length or an unpaired quote: {reason}"
        ) from None
    if is_quoted and any(frame[index].str.contains("\n").any() for index in text_columns):
        raise ValueError(f"{file.path} has an unpaired quotation mark")
    frame.index += skipped_count + 1
    short_rows = frame[frame[width - 1] == ""].itertuples()
    return frame.drop([line for line, *cells in short_rows if not "".join(map(str, cells)).strip()])


def _parse_numbers(column: pd.Series, path: Path) -> Float64Array:
    numbers = np.asarray(pd.to_numeric(column, errors="coerce"), np.float64)
    if not (is_finite := np.isfinite(numbers)).all():
        line = column.index[is_finite.argmin()]
        problem = (
            f"has {str(column[line])!r} instead of a number"
            if column[line] != ""
            else "is too short"
        )
        raise ValueError(f"{path}: line {line} {problem}")
    return numbers
