"""Loading any input of a map: a table, a matrix or a network, from a file or from memory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._types import DataMatrix
from .._validation import as_data, is_sparse
from ._arrays import read_array_columns, read_sparse_matrix, read_word_columns
from ._cells import make_cells
from ._frames import convert_to_frame, import_arrow_data, parse_frame
from ._input_file import InputFile
from ._largevis import read_edges, read_vectors
from ._read import ReadOptions, read_table, resolve_format
from ._table import Table, parse_table
from ._variables import Variables


@dataclass
class Dataset:
    name: str
    table: Table
    matrix: DataMatrix | None = None  # the rows as vectors, or the adjacency matrix of a network
    metric: str = "euclidean"  # "adjacency" for a network
    row_names: list[str] | None = None  # words, or the names in a LargeVis file
    text_columns: list[str] = field(default_factory=list)  # known from the format
    path: Path | None = None
    index_columns: list[str] = field(default_factory=list)  # the named levels of a frame's index
    variables: Variables | None = None  # the original columns behind `matrix`, if they have names

    @property
    def row_count(self) -> int:
        return len(self.table.row_numbers)

    @property
    def is_network(self) -> bool:
        return self.metric == "adjacency"

    def describe_size(self) -> str:
        if self.matrix is None:
            column_count = len(self.table.raw_columns)
            return f"{self.row_count:,} rows, {column_count:,} column{'s' * (column_count != 1)}"
        if self.is_network:
            edge_count = (
                self.matrix.nnz if is_sparse(self.matrix) else np.count_nonzero(self.matrix)
            )
            return f"a network of {self.row_count:,} vertices, {edge_count:,} directed edges"
        return f"{self.row_count:,} rows, {self.matrix.shape[1]:,} features"


def load_dataset(source: Any, options: ReadOptions) -> Dataset:
    """Load a path, a DataFrame, an Arrow table, a matrix, or a sequence of texts or records."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return replace(_read_dataset(InputFile(path, options.encoding), options), path=path)
    source = import_arrow_data(source)
    if isinstance(source, pa.Table):
        dataset = _wrap_frame(convert_to_frame(source))
        dataset.table.source_columns |= dict(zip(source.column_names, source.columns, strict=True))
        return dataset
    if isinstance(source, Mapping) and source and all(map(pd.api.types.is_scalar, source.values())):
        source = [source]  # one record
    if hasattr(source, "columns") or isinstance(source, Mapping):
        return _wrap_frame(convert_to_frame(source))
    if not is_sparse(source) and not hasattr(source, "__len__"):
        raise TypeError(
            f"table must be a path, a DataFrame, a matrix or a list of texts; got {type(source)}"
        )
    if isinstance(source, pa.ChunkedArray):
        source = source.to_numpy()
    first_item = None if is_sparse(source) else _find_first_item(source)
    if isinstance(first_item, Mapping):
        return _wrap_frame(convert_to_frame(list(source)))
    if isinstance(first_item, str):
        table = parse_frame(convert_to_frame({"text": list(source)}))
        return Dataset("texts", table, text_columns=["text"])
    return _wrap_matrix("matrix", as_data(source, "table", min_rows=1), {})


def _find_first_item(items: Iterable[object]) -> object:
    """Return the first item that is not a number or a missing value, or None."""
    return next(
        (item for item in items if not isinstance(item, Number) and pd.isna(item) is not True), None
    )


def load_demo_dataset() -> Dataset:
    from sklearn.datasets import load_digits

    images, digits = load_digits(return_X_y=True)
    name = "handwritten digits (UCI; Alpaydin and Kaynak)"
    return _wrap_matrix(name, images, {"digit": list(map(str, digits))})


def _read_dataset(file: InputFile, options: ReadOptions) -> Dataset:
    name, file_format = file.path.name, resolve_format(file, options, tables_only=False)
    if file_format == "sparse":
        return _wrap_matrix(name, read_sparse_matrix(file.path), {})
    if file_format == "array":
        return _wrap_matrix(name, read_array_columns(file)["vector"], {})
    if file_format == "h5ad":
        from ._h5ad import read_annotated_matrix

        table, matrix, variables = read_annotated_matrix(file)
        row_names = table.cells.iloc[:, 0].tolist()
        return Dataset(name, table, matrix, row_names=row_names, variables=variables)
    if file_format == "words":
        columns: dict[str, Any] = read_word_columns(file)
        words = columns["word"].to_pylist()
        dataset = _wrap_matrix(name, columns["vector"], {"word": words})
        return replace(dataset, metric="cosine", row_names=words, text_columns=["word"])
    if file_format in ("vectors", "edges"):
        matrix, row_names = (read_edges if file_format == "edges" else read_vectors)(file.text)
        dataset = _wrap_matrix(name, matrix, {} if row_names is None else {"name": row_names})
        metric = "adjacency" if file_format == "edges" else "euclidean"
        return replace(dataset, metric=metric, row_names=row_names)
    return Dataset(name, read_table(file, replace(options, format=file_format)))


def _wrap_frame(frame: pd.DataFrame) -> Dataset:
    """Convert the named levels of the index to columns, so that the output identifies its rows."""
    levels = {
        str(name): frame.index.get_level_values(level)
        for level, name in enumerate(frame.index.names)
        if name is not None and str(name) not in frame
    }
    if levels:
        frame = pd.concat([pd.DataFrame(levels), frame.reset_index(drop=True)], axis=1)
    return Dataset("table", parse_frame(frame), index_columns=list(levels))


def _wrap_matrix(name: str, matrix: DataMatrix, columns: Mapping[str, Sequence[str]]) -> Dataset:
    cells = {column_name: make_cells(column) for column_name, column in columns.items()}
    table = parse_table(cells, np.arange(1, matrix.shape[0] + 1), default_decimal=".")
    return Dataset(name, table, matrix)
