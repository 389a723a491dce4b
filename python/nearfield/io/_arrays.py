"""Reading NumPy arrays, SciPy sparse matrices and word vectors."""

import io
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from .._types import DataMatrix
from .._validation import as_data, as_matrix, check_finite
from ._cells import RawColumn, make_cells
from ._input_file import InputFile


def load_array(file: InputFile) -> NDArray[Any]:
    """Load an .npy file, memory-mapped unless it is compressed. Pickled objects are rejected."""
    content = None if file.path.suffix.lower() == ".npy" else io.BytesIO(file.read_bytes())
    try:
        if content is None:
            return np.asarray(np.lib.format.open_memmap(file.path, mode="r"))
        return np.lib.format.read_array(content)
    except ValueError as error:
        raise ValueError(
            f"{file.path} is not a valid .npy file of plain values ({error})"
        ) from None


def read_array_columns(file: InputFile) -> dict[str, RawColumn]:
    """Flatten all axes but the first, so that a stack of images has a row per image."""
    array, name = load_array(file), str(file.path)
    matrix = as_matrix(array.reshape(len(array), -1) if array.size > 1 else array, name, min_rows=1)
    check_finite(name, matrix)
    return {"vector": matrix}


def read_word_columns(file: InputFile) -> dict[str, RawColumn]:
    from ..text import WordVectors

    vectors = WordVectors.load(file.path)
    return {"word": make_cells(vectors.words), "vector": vectors.matrix}


def read_sparse_matrix(path: Path) -> DataMatrix:
    from scipy.sparse import load_npz

    try:
        with path.open("rb") as file:
            matrix = load_npz(file)
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # converting a corrupt matrix could crash
    except (ValueError, TypeError, KeyError, EOFError, BadZipFile, zlib.error):
        raise ValueError(f"{path} is not a valid file from scipy.sparse.save_npz") from None
    return as_data(matrix, str(path))
