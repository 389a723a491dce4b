"""Applying a `MapModel` to a table in memory, to a Dask DataFrame or to a file of any size."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._dask import is_dask
from .._files import check_output_path
from .._logging import log_info, shorten_to_line
from ..io._batches import iterate_datasets
from ..io._dataset import Dataset
from ..io._frames import convert_like
from ..io._read import ReadOptions
from ..io._table_writer import check_table_suffix, open_table_writer
from ..tables._categories import SKIP_MARKERS, encode_categories
from ..tables._roles import require_columns
from ._clustering import build_title_columns
from ._export import choose_column_name, name_axes
from ._map_model import MapModel
from ._numeric_target import count_decimals
from ._pipeline import log_notes

ROWS_PER_BATCH = 10_000
NOVELTY_THRESHOLD = 0.99


def predict_table(model: MapModel, table: Any, options: ReadOptions, min_confidence: float) -> Any:
    if is_dask(table):
        return _predict_partitions(model, table, min_confidence)
    datasets = _iterate_batches(table, options, verbose=False)
    predictions = [model.predict(dataset, min_confidence) for dataset in datasets]
    return convert_like(pd.concat(predictions, ignore_index=True), table)


def _predict_partitions(model: MapModel, frame: Any, min_confidence: float) -> Any:
    from dask import delayed

    if not hasattr(frame, "map_partitions"):
        raise TypeError("table must be a Dask DataFrame; convert an array with to_dask_dataframe")
    frame = frame if frame.ndim == 2 else frame.to_frame()
    require_columns(model.list_column_names(), frame._meta.rename(columns=str))
    model.index.prepare(model.neighbor_count, model.n_jobs)  # once, instead of on every worker
    meta = model.predict_features(model.features[:1], [""], min_confidence).iloc[:0]
    meta.index = frame._meta.index
    return frame.map_partitions(
        _predict_partition,
        delayed(model, traverse=False),
        min_confidence,
        meta.dtypes.to_dict(),
        meta=meta,
    )


def _predict_partition(
    frame: pd.DataFrame, model: MapModel, min_confidence: float, dtypes: dict[str, Any]
) -> pd.DataFrame:
    if len(frame):
        return predict_table(model, frame, ReadOptions(), min_confidence)
    return pd.DataFrame(index=frame.index, columns=list(dtypes)).astype(dtypes)


def _iterate_batches(source: Any, options: ReadOptions, verbose: bool) -> Iterator[Dataset]:
    """Yield the batches of `source`, and report what the reader skipped or assumed."""
    for dataset in iterate_datasets(source, options, ROWS_PER_BATCH):
        log_notes(dataset, verbose)
        yield dataset


def export_predictions(
    model: MapModel,
    source: Any,
    paths: Sequence[Path],
    options: ReadOptions,
    min_confidence: float,
    verbose: bool,
) -> str:
    """Write the rows of `source` with their predictions, batch by batch, and return a report."""
    for path in paths:
        check_table_suffix(path)
        check_output_path(path, [source] if isinstance(source, str | os.PathLike) else [])
    row_count = novel_count = unlabeled_count = 0
    unknown_counts, unknown_examples = Counter[str](), dict[str, str]()
    with ExitStack() as stack:
        writers = [stack.enter_context(open_table_writer(path)) for path in dict.fromkeys(paths)]
        for dataset in _iterate_batches(source, options, verbose):
            predictions = model.predict(dataset, min_confidence)
            cells = _add_predictions(model, dataset.table.cells, predictions)
            for write_rows in writers:
                write_rows(dataset.table, cells)
            for name, category, count in _find_unknown_categories(model, dataset.table.cells):
                unknown_counts[name] += count
                unknown_examples.setdefault(name, category)
            row_count += len(predictions)
            novel_count += np.sum(predictions["novelty"] > NOVELTY_THRESHOLD)
            unlabeled_count += predictions["label"].isna().sum() if "label" in predictions else 0
            log_info(verbose, f"predicted {row_count:,} rows")
    for path in paths:
        log_info(verbose, f"wrote {path}")
    lines = [
        f"{row_count:,} rows; {novel_count:,} ({novel_count / max(row_count, 1):.1%}) have a "
        f"novelty above {NOVELTY_THRESHOLD}; about 1% is normal"
    ]
    if unlabeled_count:
        lines.append(
            f"{unlabeled_count:,} labels are empty: their confidence is below {min_confidence}"
        )
    lines += [
        f"column {name!r}: {count:,} of the rows have a category that the model does not know, "
        f"such as {shorten_to_line(unknown_examples[name], 30)!r}"
        for name, count in unknown_counts.items()
    ]
    return "\n".join(lines)


def _find_unknown_categories(
    model: MapModel, cells: pd.DataFrame
) -> Iterator[tuple[str, str, int]]:
    """Yield the column, spelling and row count of each category that is not a feature."""
    for name, keys in ({} if model.vectorizer is None else model.vectorizer._categories).items():
        column, known_keys = encode_categories(cells[name]), {*keys, *SKIP_MARKERS}
        for key, spelling, count in zip(column.keys, column.spellings, column.counts, strict=True):
            if key not in known_keys:
                yield name, spelling, int(count)


def _add_predictions(
    model: MapModel, cells: pd.DataFrame, predictions: pd.DataFrame
) -> pd.DataFrame:
    """Return `cells` with the predictions as the other commands write them."""
    columns = {name: predictions[name] for name in ("label", "confidence") if name in predictions}
    columns["novelty"] = predictions["novelty"]
    for name in columns.keys() & {"confidence", "novelty"}:
        columns[name] = columns[name].round(3)
    if model.label_model is not None and not len(model.label_model.classes):
        columns["label"] = columns["label"].round(count_decimals(model.label_model.target_scale))
    level_names = [name for name in predictions if name.startswith("cluster_level")] or ["cluster"]
    levels = [predictions[name].to_numpy() for name in level_names]
    columns |= build_title_columns(model.cluster_names, levels, model.level)
    cells = cells.copy(deep=False)
    for name, column in columns.items():
        cells[choose_column_name(name, cells.columns)] = column.array
    dimension_count = model.embedding.shape[1]
    for index, name in enumerate(name_axes(dimension_count, cells.columns)):
        cells[name] = predictions.iloc[:, index].to_numpy()
    return cells
