"""Inferring a column's role: how it becomes features, or the reason to exclude it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ..io._cells import RawColumn, make_cells, trim_cells
from ..io._frames import (
    convert_categorical,
    convert_to_cells,
    find_first_vector,
    is_ordered_categorical,
)
from ..io._header import IDENTIFIER_NAME
from ..io._number_parsing import is_missing_marker
from ..io._table import parse_table
from ..io._vector_parsing import MIN_EMBEDDING_DIMENSION, has_vector_syntax
from ..text._segmentation import UNSPACED
from ._categories import MAX_CATEGORIES, encode_categories
from ._factorize import factorize_strings
from ._option_sets import find_options
from ._ordinal import find_ranks

FEATURE_ROLES = ("number", "ordinal", "category", "set", "text", "vector")
TEXT_ROLES = ("text", "covered by the vectors")
MAX_LISTED_NAMES = 8
MIN_NAME_SIMILARITY = 0.75  # two swapped letters in a name of four
SAMPLE_SIZE = 1000
DATE = re.compile(
    r"(\d{1,4}[-/. ]+(\d{1,2}|[^\W\d_]{3,9}\.?)[-/., ]+\d{1,4}|[^\W\d_]{3,9}\.? \d{1,2},? \d{4})"
    r"([T ,]+\d{1,2}:\d\d.{0,20})?|\d{1,2}:\d\d(:[\d.]+)?( ?[AaPp][Mm])?"
)
DATE_NAME = re.compile(r"(?i)(.*[_ ])?(date|timestamp)|date[_ ].*")
CUMULATIVE_NAME = re.compile(r"(?i).+[_ ]to[_ ]date")
EVENT_NAME = re.compile(r"(?i).*ed([_ ]?(at|on))?|(.*[_ ])?(due|start|end|time|day|when)")
CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
# About the years 2000 to 2039: in a spreadsheet, as YYYYMMDD, and in Unix seconds or milliseconds.
RECENT_DATE_RANGES = ((36_526, 51_136), (2000_01_01, 2039_12_31), (9.4e8, 2.2e9), (9.4e11, 2.2e12))
MIN_DATE_SERIAL = 10_000  # the year 1927 in a spreadsheet
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")  # about half a word


def parse_column(column: pd.Series) -> pd.Series:
    """Return floats, text, an ordered categorical or vectors. Text is parsed as in `read`."""
    column = column.reset_index(drop=True)
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan))
    if column.dtype.kind in "Mm" or contains_vectors(column):
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        return convert_categorical(column)
    name = str(column.name)
    table = parse_table({name: _convert_to_cells(column)})
    table.check_columns([name])
    return table.values[name]


def _convert_to_cells(column: pd.Series) -> RawColumn:
    if strings := factorize_strings(column):  # faster than converting each cell
        codes, uniques = strings
        return make_cells([*uniques, ""]).take(codes % (len(uniques) + 1))
    return convert_to_cells(column)


def contains_vectors(column: pd.Series) -> bool:
    return find_first_vector(column) is not None


def contains_vector_text(column: pd.Series) -> bool:
    """Return whether `column` contains vectors, or their printed form."""
    if contains_vectors(column):
        return True
    sample = column.iloc[:SAMPLE_SIZE].dropna().astype(str)
    return has_vector_syntax(
        trim_cells(make_cells([cell.encode(errors="replace") for cell in sample]))
    )


def is_embedding(column: pd.Series) -> bool:
    """Return whether a column of vectors can represent its rows, unlike a pair of coordinates."""
    vector = find_first_vector(column)
    if vector is None or vector.size < MIN_EMBEDDING_DIMENSION:
        return False
    sample = column.iloc[:: 1 + len(column) // SAMPLE_SIZE]
    filled_count = sum(not np.all(pd.isna(item)) for item in sample)
    return 2 * filled_count >= len(sample)


def normalize_categories(values: pd.Series) -> pd.Series:
    column = encode_categories(values)
    keys = pd.array(column.keys, "string")
    return pd.Series(keys.take(column.codes, allow_fill=True), values.index)


def infer_role(name: str, values: pd.Series) -> str:
    """Return one of FEATURE_ROLES, or the reason to exclude the parsed column `values`."""
    filled = values.dropna() if values.hasnans else values
    if not len(filled):
        return "empty"
    if contains_vectors(values):
        return "vector"
    if values.dtype.kind in "Mm" or (values.dtype.kind == "f" and _is_date_serial(name, filled)):
        return "date"
    if IDENTIFIER_NAME.fullmatch(name):
        return "identifier"
    if values.dtype.kind == "f":
        if filled.min() == filled.max():
            return "constant"
        return "identifier" if _is_row_counter(values) else "number"
    return _infer_string_role(values, filled)


def _infer_string_role(values: pd.Series, filled: pd.Series) -> str:
    """Return the role of a column of strings, of which `filled` are the non-missing cells."""
    sample = Counter(np.asarray(filled.array[:: 1 + len(filled) // SAMPLE_SIZE], object).tolist())
    if all(map(is_missing_marker, sample)):
        return "empty"
    date_count = sum(count for cell, count in sample.items() if DATE.fullmatch(cell))
    if 2 * date_count > sample.total() and not is_ordered_categorical(values):
        return "date"
    column = encode_categories(filled)
    category_count = len(column.keys)
    if category_count == 1 and len(filled) == len(values):
        return "constant"
    if category_count > 1 and find_ranks(values, column):
        return "ordinal"
    if find_options(column):
        return "set"
    word_counts = [len(cell.split()) + len(UNSPACED_CHARACTER.findall(cell)) / 2 for cell in sample]
    mean_word_count = np.dot(word_counts, list(sample.values())) / sample.total()
    coverage = np.sort(column.counts[column.counts > 1])[-MAX_CATEGORIES:].sum() / len(filled)
    if coverage >= 0.9 or (coverage >= 0.5 and mean_word_count < 3):
        return "category"
    if mean_word_count >= 3:
        return "text" if 2 * len(filled) >= len(values) else "mostly empty"
    return "identifier" if category_count > 0.9 * len(filled) else "too many different values"


def _is_date_serial(name: str, numbers: pd.Series) -> bool:
    """Return whether the name and the values suggest days or seconds since an epoch."""
    name = CAMEL_CASE_BOUNDARY.sub("_", name)
    has_date_name = DATE_NAME.fullmatch(name)
    if not has_date_name and not EVENT_NAME.fullmatch(name):
        return False
    low, high = numbers.min(), numbers.max()
    if not has_date_name:
        return any(start <= low <= high <= end for start, end in RECENT_DATE_RANGES)
    if low >= MIN_DATE_SERIAL and high < 2 * low:
        return True
    return bool(high > 1) and not CUMULATIVE_NAME.fullmatch(name)


def _is_row_counter(values: pd.Series) -> bool:
    """Return whether `values` count up or down in steps of 1, apart from a few larger steps."""
    steps = np.diff(values.to_numpy())
    is_monotonic = len(steps) > 2 and ((steps >= 1).all() or (steps <= -1).all())
    return bool(is_monotonic and (steps % 1 == 0).all() and np.mean(np.abs(steps) == 1) > 0.7)


def require_columns(
    names: Sequence[str], frame: pd.DataFrame, source: object = "the table"
) -> None:
    if not (unknown := [name for name in names if name not in frame.columns]):
        return
    others = f", nor {format_names(unknown[1:])}" * (len(unknown) > 1)
    similar_name = find_similar_name(unknown[0], [name for name in frame if name not in names])
    hint = f"; did you mean {similar_name!r}?" * (similar_name is not None)
    raise ValueError(
        f"{source} has no column {unknown[0]!r}{others}; its columns are "
        f"{format_names(frame.columns)}{hint}"
    )


def find_similar_name(name: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that differs from `name` only in case or by a typo, if any."""
    by_key = {str(candidate).casefold(): candidate for candidate in candidates}
    keys = get_close_matches(str(name).casefold(), by_key, 1, MIN_NAME_SIMILARITY)
    return by_key[keys[0]] if keys else None


def format_names(names: Sequence[str]) -> str:
    remainder = f" and {len(names) - MAX_LISTED_NAMES} more" * (len(names) > MAX_LISTED_NAMES)
    return ", ".join(map(repr, names[:MAX_LISTED_NAMES])) + remainder


def join_text_columns(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    columns = [frame[name].astype("string").fillna("").tolist() for name in names]
    return columns[0] if len(columns) == 1 else list(map("\n".join, zip(*columns, strict=True)))
