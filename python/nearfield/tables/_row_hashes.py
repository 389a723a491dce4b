"""Content hashes that identify a row after its table is sorted, filtered or saved again.

Exported labels files contain these hashes, so the hash function is part of that file format.
"""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._types import Float64Array, IndexArray
from ._roles import infer_role

MAX_CELL_LENGTH = 10_000  # characters of a cell that the page contains
# Less than MAX_CELL_LENGTH, so that changed line endings do not move the truncation point.
MAX_HASHED_BYTES = 5_000
WHITESPACE = b" \t\n\r\f\v"
INITIAL_COLUMN_COUNT = 3
SAMPLE_SIZE = 1000
RELATIVE_BIN_WIDTH = 1e-5
MIN_ROUNDED_TO_INTEGER = 1e4
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# What pandas.read_csv parses as missing, and what spreadsheets write in upper case.
MISSING_PATTERN = r"^(|-?nan|#?n/a|#?na|<na>|null|none)$"
BOOLEAN_PATTERN = r"^(true|false)$"
NUMBER_PATTERN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?$"


def hash_rows(
    values: Mapping[str, pd.Series], names: Sequence[str], bin_offset: float = 0
) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row of the columns `names`, which must not be empty.

    `values` maps names to parsed columns. Numbers are quantized, and `bin_offset` shifts the bin
    edges by that fraction of a bin.
    """
    hashes = np.zeros(len(values[names[0]]), np.uint64)
    for name in names:
        hashes = _mix_bits(hashes) + _hash_cells(values[name], bin_offset)
    return hashes


def format_row_hash(row_hash: int) -> str:
    """Return hexadecimal digits with a prefix, so that spreadsheets do not parse a number."""
    return f"h{row_hash:016x}"


def hash_row_order(hashes: NDArray[np.uint64]) -> str:
    """Return the row count and a digest of the sequence `hashes`, as in "n120-5f0c..."."""
    return f"n{len(hashes)}-{blake2b(hashes.astype('>u8').tobytes(), digest_size=8).hexdigest()}"


def are_mostly_distinct(hashes: NDArray[np.uint64]) -> bool:
    return 2 * len(pd.unique(hashes)) > len(hashes)


def select_hashed_columns(
    values: Mapping[str, pd.Series], row_count: int
) -> tuple[list[str], NDArray[np.uint64]]:
    """Return a small set of columns that distinguishes the rows, and `hash_rows` of that set."""
    text_names, stable_names, unstable_names = _rank_columns(values)
    # A single short column, such as a row number, could match the rows of an unrelated table.
    names = (text_names or stable_names)[:INITIAL_COLUMN_COUNT]
    hashes = hash_rows(values, names) if names else np.zeros(row_count, np.uint64)
    for name in [*text_names, *stable_names, *unstable_names]:
        if name in names:
            continue
        is_duplicate = pd.Series(hashes).duplicated(keep=False).to_numpy()
        if not is_duplicate.any():
            break
        if name in unstable_names and are_mostly_distinct(hashes):
            break
        duplicates = hashes[is_duplicate]
        refined = _mix_bits(duplicates) + _hash_cells(values[name][is_duplicate], 0)
        if len(pd.unique(refined)) > len(pd.unique(duplicates)):
            names.append(name)
            hashes = _mix_bits(hashes) + _hash_cells(values[name], 0)
    return names, hashes


def _rank_columns(values: Mapping[str, pd.Series]) -> tuple[list[str], list[str], list[str]]:
    """Return the text, other stable, and unstable columns, each by descending distinct count.

    Dates are unstable because spreadsheets reformat them, and partly empty columns because
    `nearfield label` fills them.
    """
    text_names, stable_names, unstable_names, sort_keys = [], [], [], {}
    for name, column in values.items():
        sample = sample_rows(column)
        sample_hashes, role = _hash_cells(sample, 0), infer_role(name, sample)
        is_row_number = column.dtype.kind == "f" and role == "identifier"
        sort_keys[name] = is_row_number, -len(pd.unique(sample_hashes)), name
        if role == "text" and are_mostly_distinct(sample_hashes):
            text_names.append(name)
        elif role == "date" or column.hasnans or not sample_hashes.all():
            unstable_names.append(name)
        elif role != "constant":
            stable_names.append(name)
    for names in text_names, stable_names, unstable_names:
        names.sort(key=sort_keys.__getitem__)
    # Partly empty text is still preferable to the other columns if no text column is complete.
    preferred = [name for name in text_names if not values[name].hasnans] or text_names[:1]
    other_text_names = [name for name in text_names if name not in preferred]
    return preferred, stable_names, other_text_names + unstable_names


def sample_rows(column: pd.Series) -> pd.Series:
    return column.iloc[:: 1 + len(column) // SAMPLE_SIZE]


def _mix_bits(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Apply a bijection that maps 0 to 0."""
    for shift in 32, 29:
        hashes = (hashes ^ (hashes >> np.uint64(shift))) * MULTIPLIER
    return hashes


def _hash_cells(column: pd.Series, bin_offset: float) -> NDArray[np.uint64]:
    """Hash each cell. Missing cells hash to 0, and a number hashes like its text form."""
    if column.dtype.kind in "iuf":
        return _hash_numbers(column.to_numpy(np.float64, na_value=np.nan), bin_offset)
    if 2 * sample_rows(column).astype("string").nunique() > min(len(column), SAMPLE_SIZE):
        return _hash_texts(column.astype("string").to_numpy(object, na_value=""), bin_offset)
    codes, uniques = column.astype("string[pyarrow]").factorize()  # hash each category once
    hashes: NDArray[np.uint64] = _hash_texts([*uniques.to_numpy(object), ""], bin_offset)[codes]
    return hashes


def _hash_texts(raw_texts: Iterable[str], bin_offset: float) -> NDArray[np.uint64]:
    texts = [
        normalize("NFKC", text[:MAX_CELL_LENGTH])
        .encode()
        .translate(None, WHITESPACE)
        .lstrip(b"'")[:MAX_HASHED_BYTES]  # the apostrophe escapes a spreadsheet formula
        for text in raw_texts
    ]
    cells = pa.array(texts, pa.large_binary())

    def find_matches(pattern: str) -> IndexArray:
        return np.flatnonzero(pc.match_substring_regex(cells, pattern, ignore_case=True))

    for index in find_matches(BOOLEAN_PATTERN):
        texts[index] = texts[index].lower()
    digests = b"".join([blake2b(text, digest_size=8).digest() for text in texts])
    hashes = np.frombuffer(digests, ">u8").astype(np.uint64)
    hashes[find_matches(MISSING_PATTERN)] = 0
    number_indices = find_matches(NUMBER_PATTERN)
    numbers = np.array([float(texts[index]) for index in number_indices])
    hashes[number_indices] = _hash_numbers(numbers, bin_offset)
    return hashes


def _hash_numbers(numbers: Float64Array, bin_offset: float) -> NDArray[np.uint64]:
    """Quantize to about 5 significant digits, because spreadsheets truncate long fractions.

    Distinct integers remain distinct.
    """
    magnitudes = np.abs(numbers)
    with np.errstate(divide="ignore"):
        log_bins = np.round(np.log(magnitudes) / RELATIVE_BIN_WIDTH + bin_offset)
    # The fractional part encodes the sign, and separates these bins from the integers.
    log_bins += np.where(numbers < 0, 0.25, 0.5)
    bins = np.where(magnitudes < MIN_ROUNDED_TO_INTEGER, log_bins, np.round(numbers))
    return _mix_bits(np.where(np.isfinite(numbers), bins, 0.0).view(np.uint64))
