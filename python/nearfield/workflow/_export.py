"""Writing a map in the format of a file name's suffix."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

import numpy as np
import pandas as pd

from .._atomic_write import open_atomic
from .._extras import require_extra
from .._files import FilePath, check_output_path
from .._logging import log_info
from .._option_names import format_option
from .._validation import check_choice, is_sparse
from ..io._largevis import check_names, write_edges, write_vectors
from ..io._table_writer import TABLE_SUFFIXES, open_table_writer
from ._labeling import LabelingRound
from ._page import build_page, check_page_options
from ._pipeline import Pipeline

PICTURE_SUFFIXES = (".png", ".svg")
SUFFIXES = (".html", *PICTURE_SUFFIXES, *TABLE_SUFFIXES, ".npy", ".txt", ".edges")
FEATURE_SUFFIXES = (".npy", *TABLE_SUFFIXES)
ADDITIONS = ("coordinates", "clusters", "labels")


def export_files(
    pipeline: Pipeline,
    labeling_round: LabelingRound | None,
    paths: Sequence[Path],
    additions: Sequence[str] | None,
    shown_names: list[str],
) -> None:
    """Validate all `paths`, and then write each. See `DatasetMap.export`."""
    if additions is None:
        additions = ["coordinates" if labeling_round is None else "labels"]
    for addition in additions:
        check_choice("add", addition, ADDITIONS)
    if "labels" in additions and labeling_round is None:
        raise ValueError("add='labels' requires a call of fill_labels first")
    if shown_names and not any(path.suffix.lower() == ".html" for path in paths):
        raise ValueError(f"{format_option('show')} applies only to an output that ends in .html")
    input_paths = [
        *pipeline.list_input_paths(),
        labeling_round.page_labels_path if labeling_round else None,
    ]
    for path in paths:
        check_export_path(path, pipeline.settings.n_components, input_paths)
        if path.suffix.lower() in (".txt", ".edges"):
            check_names(pipeline.dataset.row_names, path)
        elif path.suffix.lower() == ".html":
            check_page_options(pipeline, shown_names)
    for path in dict.fromkeys(paths):
        if path.suffix.lower() in TABLE_SUFFIXES:
            is_map = "coordinates" in additions and path.suffix.lower() != ".csv"
            names = [*additions, "clusters"] if is_map else additions
            _write_table(pipeline, _build_cells(pipeline, labeling_round, names), path)
        else:
            _write_file(pipeline, labeling_round, shown_names, path)
        log_info(pipeline.settings.verbose, f"wrote {path}")


def _write_file(
    pipeline: Pipeline, labeling_round: LabelingRound | None, shown_names: list[str], path: Path
) -> None:
    with open_atomic(path) as file:
        match path.suffix.lower():
            case ".npy":
                np.save(file, pipeline.embedding)
            case ".txt":
                write_vectors(file, pipeline.embedding, pipeline.dataset.row_names)
            case ".edges":
                _write_graph(pipeline, file)
            case ".html":
                file.write(build_page(pipeline, labeling_round, shown_names, "file").encode())
            case suffix:
                _import_picture().write_picture(pipeline, suffix[1:], file)


def export_features(pipeline: Pipeline, paths: Sequence[Path]) -> None:
    """Validate all `paths`, and then write each. See `DatasetMap.export_features`."""
    for path in paths:
        _check_suffix(path, FEATURE_SUFFIXES)
        check_output_path(path, pipeline.list_input_paths())
    if is_sparse(pipeline.dataset.matrix):
        raise ValueError(
            f"{pipeline.dataset.name} is sparse or a network, and has no dense vectors"
        )
    table = pipeline.dataset.table
    for path in dict.fromkeys(paths):
        features = pipeline.features
        if path.suffix.lower() == ".npy":
            with open_atomic(path) as file:
                np.save(file, features)
        else:
            column = {choose_column_name("vector", table.cells.columns): list(features)}
            _write_table(pipeline, table.cells.assign(**column), path)
        log_info(pipeline.settings.verbose, f"wrote {path}")


def _check_suffix(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        choices = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise ValueError(f"cannot write {path}: its name must end in {choices}")


def choose_column_name(name: str, used_names: Sequence[str]) -> str:
    while name in used_names:
        name += "_"
    return name


def check_export_path(
    path: Path, dimension_count: int, input_paths: Sequence[FilePath | None]
) -> None:
    """Raise if `path` cannot be written, or its format needs a package that is not installed."""
    suffix = path.suffix.lower()
    _check_suffix(path, SUFFIXES)
    if suffix == ".html" and dimension_count != 2:
        raise ValueError(f"cannot write {path}: a page shows 2 dimensions")
    if suffix in PICTURE_SUFFIXES:
        if dimension_count > 3:
            raise ValueError(f"cannot write {path}: a picture shows at most 3 dimensions")
        _import_picture()
    check_output_path(path, input_paths)


def _import_picture() -> ModuleType:
    with require_extra("app"):
        return import_module("._picture", __package__)


def _write_graph(pipeline: Pipeline, file: BinaryIO) -> None:
    graph = pipeline.graph
    write_edges(file, pipeline.embedder._compute_affinity_graph(graph), pipeline.dataset.row_names)


def _write_table(pipeline: Pipeline, cells: pd.DataFrame, path: Path) -> None:
    with open_table_writer(path) as write:
        write(pipeline.dataset.table, cells)


def _build_cells(
    pipeline: Pipeline, labeling_round: LabelingRound | None, additions: Sequence[str]
) -> pd.DataFrame:
    cells = pipeline.dataset.table.cells.copy(deep=False)
    if pipeline.color_table is not None:
        cells = cells.join(pipeline.color_table.cells)
    if labeling_round is not None and "labels" in additions:
        cells = labeling_round.add_columns(cells)
    if "clusters" in additions:
        for name, column in pipeline.named_clusters.build_columns().items():
            cells[choose_column_name(name, cells.columns)] = column
    if "coordinates" in additions:
        names = name_axes(pipeline.settings.n_components, cells.columns)
        cells = cells.assign(**dict(zip(names, pipeline.embedding.T, strict=True)))
    return cells


def name_axes(axis_count: int, used_names: Sequence[str]) -> list[str]:
    names = (
        list("xyz"[:axis_count]) if axis_count <= 3 else [f"x{n + 1}" for n in range(axis_count)]
    )
    while not set(names).isdisjoint(used_names):
        names = [f"map_{name}" for name in names]
    return names
