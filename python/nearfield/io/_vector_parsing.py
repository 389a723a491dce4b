"""Parsing cells that hold vectors, as Python, JSON, NumPy, PyTorch and PostgreSQL print them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ._cells import Cells, is_filled, split_vectors
from ._number_parsing import is_missing_marker

MIN_EMBEDDING_DIMENSION = 8  # shorter lists are coordinates, ranges or sets of identifiers
SAMPLE_SIZE = 5
# Calls such as "np.float32(" and "tensor(", and their keyword arguments.
CALL_SYNTAX = (
    r"\b(?:(?:np|numpy|torch)\.\w+|array|tensor)\("
    r"|\b(?:dtype|device|grad_fn|requires_grad)=[^,)]*|\bshape=\([^)]*\)"
)
# The brackets must match, since "(18, 25]" is an interval.
BRACKETED = re.compile(r"\[.*\]|\(.*\)|\{.*\}|(?:array|tensor)\(.*\)", re.DOTALL)
NUMBER_LIST = re.compile(r"(?:[-+.\deE,\s\[\](){}]++|nan|inf)*+")
EMPTY_VECTOR = re.compile(r"(?:array|tensor)?[\[({\s]++[\])}].{0,30}|None")


def has_vector_syntax(cells: Cells) -> bool:
    """Return whether the first values of the trimmed `cells` are lists of numbers."""
    filled = cells if len(cells) and len(cells[0].as_py()) else cells.filter(is_filled(cells))
    texts = (text for cell in filled if not _is_missing(text := cell.as_py()))
    sample = [text for _, text in zip(range(SAMPLE_SIZE), texts, strict=False)]
    return bool(sample) and all(map(_is_vector, sample))


def parse_vectors(cells: Cells) -> NDArray[np.object_] | None:
    """Return an array per row, or None if the trimmed `cells` are not vectors of one length.

    Raise ValueError if they are embeddings, but truncated or of different lengths.
    """
    if not has_vector_syntax(cells):
        return None
    is_present = is_filled(cells)
    for row_index in np.flatnonzero(is_present & (pc.binary_length(cells).to_numpy() < 40)):
        is_present[row_index] = not _is_missing(cells[row_index].as_py())
    texts = cells.take(np.flatnonzero(is_present))
    if re.search(CALL_SYNTAX, texts[0].as_py()):
        texts = pc.replace_substring(pc.replace_substring_regex(texts, CALL_SYNTAX, ""), ")", "")
    texts = pc.ascii_trim(pc.replace_substring(texts, ",", " "), "[]{}() \t\r\n")
    items = pc.ascii_split_whitespace(texts)
    lengths = pc.list_value_length(items).to_numpy()
    is_truncated = pc.any(pc.match_substring(texts, "...")).as_py()
    try:
        if is_truncated:
            raise ValueError(
                "its vectors were truncated with '...' when they were printed; save them with "
                "tolist(), or as Parquet"
            )
        if np.ptp(lengths) > 0:
            raise ValueError(f"its vectors have from {lengths.min()} to {lengths.max()} numbers")
        numbers = items.flatten().cast(pa.float64()).to_numpy()
    except ValueError as error:
        is_nested = pc.any(pc.match_substring_regex(texts, r"[\[({]")).as_py()
        if is_nested or (np.median(lengths) < MIN_EMBEDDING_DIMENSION and not is_truncated):
            return None
        if isinstance(error, pa.ArrowInvalid):
            raise ValueError(f"a vector is corrupt ({error})") from None
        raise
    return split_vectors(numbers.reshape(len(texts), -1).copy(), is_present)


def _is_missing(cell: str) -> bool:
    return len(cell) < 40 and (is_missing_marker(cell) or bool(EMPTY_VECTOR.fullmatch(cell)))


def _is_vector(cell: str) -> bool:
    if not BRACKETED.fullmatch(cell):
        return False
    numbers = re.sub(CALL_SYNTAX, "", cell)
    return bool(
        NUMBER_LIST.fullmatch(numbers) and re.search(r"[\d.nf]\)?[,\s]++[-+.\dni]", numbers)
    )
