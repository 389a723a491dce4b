"""One round of filling in the labels of a data set."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from .._option_names import format_option
from .._types import BoolArray, Float64Array
from .._validation import check_number
from ..io._frames import import_arrow_data
from ..io._number_parsing import is_number
from ..tables._roles import require_columns
from ._label_column import (
    LabelColumn,
    build_output_table,
    prepare_label_column,
    validate_label_column,
)
from ._label_learning import fit_labels, get_labeling_features, get_partial_labels
from ._labeling_report import describe_round
from ._numeric_target import MAX_SCALE_SIZE, format_numbers, parse_continuous_target
from ._page_labels import read_page_labels, read_random_rows
from ._pipeline import Pipeline
from ._target_checks import check_target
from ._training_report import describe_training

if TYPE_CHECKING:
    from ..semi_supervised import FilledLabels
    from ..semi_supervised._label_fit import LabelFit
    from ..semi_supervised._label_model import LabelModel

DEFAULT_TARGET = "label"


@dataclass(frozen=True)
class LabelingRound:
    column: LabelColumn
    original_values: dict[str, object]  # by cell, for labels that were passed as values
    numbers: Float64Array | None  # the target of a regression
    fit: "LabelFit"
    min_confidence: float
    page_labels_path: Path | None
    random_rows: list[int]  # the labeled rows of a random sample

    @cached_property
    def is_filled(self) -> BoolArray:
        return self.column.fill_mask & (self.fit.confidence >= self.min_confidence)

    @cached_property
    def filled(self) -> "FilledLabels":
        """The result with indices into `column.classes`, and with every prediction."""
        from ..semi_supervised._fill_labels import summarize_classifier, summarize_regressor

        if self.numbers is None:
            filled = summarize_classifier(self.fit, get_partial_labels(self.column), self.is_filled)
        else:
            filled = summarize_regressor(self.fit, self.numbers)
        return replace(
            filled, confidence=np.where(self.column.fill_mask, filled.confidence, np.nan)
        )

    @cached_property
    def model(self) -> "LabelModel":
        """The model of new rows, with the original label values."""
        from ..semi_supervised._label_model import build_class_array

        if self.numbers is not None:
            return self.fit.model
        classes = [self.original_values.get(name, name) for name in self.column.classes]
        return replace(self.fit.model, classes=build_class_array(classes))

    @cached_property
    def result(self) -> "FilledLabels":
        """`filled` with the original label values, and None or NaN below `min_confidence`."""
        labels, classes = self.filled.labels, self.model.classes
        is_left_empty = self.column.fill_mask & ~self.is_filled
        if self.numbers is not None:
            return replace(self.filled, labels=np.where(is_left_empty, np.nan, labels))
        labels = classes[labels]
        if is_left_empty.any():
            labels = np.where(is_left_empty, np.array(None), labels.astype(object))
        return replace(self.filled, labels=labels, classes=classes)

    @cached_property
    def predicted_cells(self) -> NDArray[np.object_]:
        if self.numbers is None:
            return np.asarray(self.column.classes[self.fit.predictions], object)
        cells = format_numbers(self.fit.predictions, self.column, self.fit.model.target_scale)
        return np.array(cells, object)

    def add_columns(self, cells: pd.DataFrame) -> pd.DataFrame:
        predictions = np.where(self.is_filled, self.predicted_cells, "")
        return build_output_table(cells, self.column, predictions, self.fit.confidence)

    def describe(self, pipeline: Pipeline) -> str:
        if not self.column.fill_mask.any():
            return describe_training(self)
        return describe_round(self, pipeline)


def run_labeling_round(
    pipeline: Pipeline,
    labels: str | ArrayLike | None,
    page_labels_path: Path | None,
    min_confidence: float,
) -> tuple[Pipeline, LabelingRound]:
    """Return a pipeline whose features exclude the label column, and the round."""
    min_confidence = check_number("min_confidence", min_confidence, 0, 1)
    pipeline, _, column, original_values = resolve_labels(pipeline, labels, page_labels_path)
    if page_labels_path and not len(column.classes) and not column.provenance.is_unverified.any():
        raise ValueError(
            f"column {column.cells.name!r} has no given labels; fill in the column 'label' of "
            f"{page_labels_path}, and save the file"
        )
    validate_label_column(column)
    numbers = parse_continuous_target(column, get_labeling_features(pipeline))
    if numbers is None:
        _validate_class_counts(column)
    fit, table = fit_labels(pipeline, column, numbers), pipeline.dataset.table
    random_rows = read_random_rows(page_labels_path, table) if page_labels_path else []
    return pipeline, LabelingRound(
        column, original_values, numbers, fit, min_confidence, page_labels_path, random_rows
    )


def _validate_class_counts(column: LabelColumn) -> None:
    from ..semi_supervised._fill_labels import validate_classes

    try:
        validate_classes(get_partial_labels(column))
    except ValueError as error:
        message = f"column {column.cells.name!r} {str(error).removeprefix('y ')}"
        if all(map(is_number, column.classes)) and len(column.classes) <= MAX_SCALE_SIZE:
            message += f"; a regression needs more than {MAX_SCALE_SIZE} distinct values"
        raise ValueError(message) from None


def resolve_labels(
    pipeline: Pipeline,
    labels: str | ArrayLike | None,
    page_labels_path: Path | None,
    *,
    is_optional: bool = False,
) -> tuple[Pipeline, pd.DataFrame, LabelColumn, dict[str, object]]:
    """Return a pipeline that excludes the labels, its cells with them, and their parsed column.

    The last item maps cells to their original values, if `labels` is an array. The column may have
    no label, or no empty cell. With `is_optional`, it need not be named or exist.
    """
    dataset, settings = pipeline.dataset, pipeline.settings
    if pipeline.is_network:
        raise ValueError("labeling needs rows, not a network; use LabelPropagation for a network")
    cells, original_values = dataset.table.cells.copy(deep=False), dict[str, object]()
    if labels is None or isinstance(labels, str):
        target = labels or settings.target or DEFAULT_TARGET
        if not (labels or settings.target or page_labels_path):
            if not is_optional:
                raise ValueError(
                    f"name the column to fill with {format_option('labels', flag='--target')}, or "
                    f"the page's file with {format_option('page_labels', flag='--labels')}"
                )
            while target in cells:
                target += "_"
        if (page_labels_path or is_optional) and target not in cells:
            cells[target] = pd.array([""] * len(cells), "string")
        require_columns([target], cells, dataset.path or f"the {dataset.name}")
    else:
        name = getattr(labels, "name", None)
        target = DEFAULT_TARGET if name is None else str(name)
        # A Series that is named like a column is an edited copy of that column.
        while target in cells and name is None:
            target += "_"
        cells[target], original_values = _format_labels(labels, len(cells))
    if target != settings.target and target in dataset.table.cells:
        pipeline = pipeline.exclude_target(target)
    if labels is None or isinstance(labels, str):
        check_target(pipeline, target)
    page_labels = read_page_labels(page_labels_path, dataset.table) if page_labels_path else []
    if page_labels_path and not any(item.label for item in page_labels):
        warnings.warn(f"{page_labels_path} has no label in its column 'label'", stacklevel=2)
    is_verbatim = bool(original_values) and target not in dataset.table.cells
    column = prepare_label_column(cells, target, page_labels, is_verbatim=is_verbatim)
    table = dataset.table
    is_numeric = bool(original_values) or (
        target in table.values and table.values[target].dtype.kind == "f"
    )
    decimal_mark = table.decimal_marks.get(target, "." if is_numeric else None)
    return pipeline, cells, column._replace(decimal_mark=decimal_mark), original_values


def _format_labels(
    labels: ArrayLike, row_count: int
) -> tuple[pd.arrays.StringArray, dict[str, object]]:
    """Return `labels` as cells, and the original value of each distinct cell."""
    if isinstance(array := import_arrow_data(labels), pa.ChunkedArray):
        labels = array.to_pylist()  # NumPy would convert integers beside nulls to floats
    if np.shape(labels) != (row_count,):
        raise ValueError(
            f"labels must be a column name, or have a value for each of {row_count:,} rows; its "
            f"shape is {np.shape(labels)}"
        )
    from ..semi_supervised._labels import PartialLabels

    series = pd.Series(labels).infer_objects()
    is_fractional = series.dtype.kind == "f" and (series.dropna() % 1 != 0).any()
    if is_fractional or series.isna().all():  # classifiers reject both
        class_indices, classes = series.factorize(sort=True)
    else:
        classes, class_indices = PartialLabels.from_target(labels, row_count)
    values = {str(value): value for value in classes.tolist()}
    return pd.array(np.array([*values, ""], object)[class_indices], "string"), values
