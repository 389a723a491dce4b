"""Reading the observations and the matrix of an AnnData file, in the layout of anndata 0.7+."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._extras import require_extra
from .._types import DataMatrix
from .._validation import as_data, compute_max_magnitude
from ._frames import parse_frame
from ._header import make_unique_names
from ._input_file import InputFile
from ._table import Table
from ._variables import Variables

with require_extra("app"):
    import h5py

PCA_KEY = "obsm/X_pca"
SYMBOL_KEYS = "feature_name", "gene_symbols"  # of CELLxGENE and Scanpy, where the index holds IDs
CELLS_PER_BLOCK = 2**23


def read_observations(file: InputFile) -> Table:
    """Return `obs`, with the observation names as the first column."""
    with _open_hdf5(file) as root:
        return _read_obs(root["obs"])


def read_annotated_matrix(file: InputFile) -> tuple[Table, DataMatrix, Variables | None]:
    """Return `obs`; the principal components if the file has them, or else X; and X's variables."""
    with _open_hdf5(file) as root:
        table = _read_obs(root["obs"])
        key = PCA_KEY if PCA_KEY in root else "X"
        if key not in root:
            raise ValueError("it has neither X nor obsm['X_pca']")
        matrix = as_data(_read_matrix(root[key]), key, min_rows=1)
        compute_max_magnitude(matrix)  # rejects NaN
        if matrix.shape[0] != len(table.row_numbers):
            raise ValueError(f"{key} has {matrix.shape[0]} rows; obs has {len(table.row_numbers)}")
        names = _read_variable_names(root, matrix.shape[0])
    table.notes.append(
        "the features are obsm['X_pca'], not X"
        if key == PCA_KEY
        else "the features are X, without normalization, since there is no obsm['X_pca']"
    )
    if names is None:
        return table, matrix, None
    if key == "X":
        return table, matrix, Variables(names, partial(_split_rows, matrix))
    return table, matrix, Variables(names, partial(_stream_x, file, (matrix.shape[0], len(names))))


def _read_variable_names(root: h5py.File, row_count: int) -> list[str] | None:
    """Return None unless `var` has a name for each column of X."""
    if "X" not in root or not isinstance(group := root.get("var"), h5py.Group):
        return None
    key = next((key for key in SYMBOL_KEYS if key in group), None) or group.attrs["_index"]
    names = list(map(str, _read_column(group[key])))
    return names if _get_shape(root["X"]) == (row_count, len(names)) else None


def _get_shape(node: Any) -> tuple[int, ...]:
    return tuple(node.shape if isinstance(node, h5py.Dataset) else node.attrs.get("shape", ()))


def _split_rows(matrix: Any) -> Iterator[DataMatrix]:
    block_size = 1 + CELLS_PER_BLOCK // max(matrix.shape[1], 1)
    for start in range(0, matrix.shape[0], block_size):
        yield matrix[start : start + block_size]


def _stream_x(file: InputFile, shape: tuple[int, int]) -> Iterator[DataMatrix]:
    """Yield blocks of rows of X, which can be far larger than its principal components."""
    with _open_hdf5(file) as root:
        node = root["X"]
        if _get_shape(node) != shape:
            raise ValueError(f"the shape of X changed from {shape} to {_get_shape(node)}")
        if isinstance(node, h5py.Dataset):
            yield from _split_rows(node)
        elif node.attrs["encoding-type"] == "csr_matrix":
            yield from _split_rows(_StoredCsrMatrix(node))
        else:
            yield from _split_rows(_read_matrix(node).tocsr())


class _StoredCsrMatrix:
    """Reads slices of rows from an HDF5 group."""

    def __init__(self, group: h5py.Group) -> None:
        self._group, self.shape = group, _get_shape(group)

    def __getitem__(self, rows: slice) -> DataMatrix:
        from scipy.sparse import csr_array

        offsets = self._group["indptr"][rows.start : rows.stop + 1]
        arrays = [self._group[key][offsets[0] : offsets[-1]] for key in ("data", "indices")]
        matrix = csr_array((*arrays, offsets - offsets[0]), (len(offsets) - 1, self.shape[1]))
        matrix.check_format()
        return matrix


@contextmanager
def _open_hdf5(file: InputFile) -> Iterator[h5py.File]:
    with file.path.open("rb") as stream:
        source = io.BytesIO(file.read_bytes()) if file.is_compressed else stream
        try:
            with h5py.File(source, "r") as root:
                yield root
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"cannot read {file.path} as an AnnData file ({error})") from None


def _read_matrix(node: Any) -> DataMatrix:
    if isinstance(node, h5py.Dataset):
        return node[()]
    from scipy.sparse import csc_array, csr_array

    constructor = {"csr_matrix": csr_array, "csc_matrix": csc_array}[node.attrs["encoding-type"]]
    arrays = tuple(node[key][()] for key in ("data", "indices", "indptr"))
    matrix = constructor(arrays, shape=tuple(node.attrs["shape"]))
    matrix.check_format()  # converting a corrupt matrix could crash
    return matrix


def _read_obs(group: Any) -> Table:
    if not isinstance(group, h5py.Group):
        raise ValueError("it predates anndata 0.7; save it again with a newer version")
    index_key, keys = group.attrs["_index"], list(group.attrs["column-order"])
    keys = [key for key in keys if key != index_key]
    *names, index_name = make_unique_names(
        [*keys, "obs_names" if index_key == "_index" else index_key]
    )
    columns = zip([index_name, *names], [index_key, *keys], strict=True)
    return parse_frame(pd.DataFrame({name: _read_column(group[key]) for name, key in columns}))


def _read_column(node: Any) -> Any:
    if isinstance(node, h5py.Dataset):
        if "categories" in node.attrs:  # anndata 0.7 stores a reference
            categories = node.file[node.attrs["categories"]]
            is_ordered = bool(categories.attrs.get("ordered", False))
            return pd.Categorical.from_codes(node[()], _read_column(categories), is_ordered)
        return node.asstr()[()] if h5py.check_string_dtype(node.dtype) else node[()]
    if "codes" in node:
        categories, is_ordered = _read_column(node["categories"]), bool(node.attrs["ordered"])
        return pd.Categorical.from_codes(node["codes"][()], categories, is_ordered)
    values = pd.array(_read_column(node["values"]))
    values[np.asarray(node["mask"], bool)] = pd.NA
    return values
