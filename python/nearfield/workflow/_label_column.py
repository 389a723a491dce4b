"""Which labels of a table to learn from and which cells to fill. Nothing here does I/O."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._types import BoolArray, Float64Array, IndexArray
from ..tables._roles import FEATURE_ROLES, format_names, normalize_categories
from ._label_cells import ParsedLabels, parse_labels, parse_verbatim_labels
from ._prediction_columns import LabelProvenance, infer_provenance


class LabelColumn(NamedTuple):
    cells: pd.Series  # the target column, including the imported labels
    parsed: ParsedLabels
    provenance: LabelProvenance
    classes: pd.Index  # sorted
    class_indices: IndexArray  # per row; -1 where the row is not a training example
    fill_mask: BoolArray  # the cells to predict
    decimal_mark: str | None = None  # for ambiguous numbers, if the table determines it

    def describe_unverified(self) -> str:
        target, names = self.cells.name, format_names(self.provenance.unpaired_columns)
        return (
            f"{self.provenance.is_unverified.sum():,} cells of {target!r} with a value in {names} "
            "may be predictions or corrections, so they are neither learned from nor replaced; "
            f"empty the cells of {target!r} that are unchecked predictions, then delete or rename "
            f"{names}"
        )


def prepare_label_column(
    cells: pd.DataFrame,
    target: str,
    imported_labels: Iterable[tuple[int, str, str]] = (),
    *,
    is_verbatim: bool = False,
) -> LabelColumn:
    """Split column `target` of the DataFrame of strings `cells` into examples and cells to fill.

    `imported_labels` holds (row index, label, location for error messages). These labels replace
    predictions. Raise ValueError if one conflicts with any other label.
    With `is_verbatim`, missing-value markers and case variants are classes.
    """
    parse = parse_verbatim_labels if is_verbatim else parse_labels
    column, parsed = cells[target], parse(cells[target])
    if parsed.is_na_ambiguous:
        raise ValueError(
            f"column {target!r} has both empty cells and {parsed.marker_counts['NA']:,} cells of "
            "'NA'; empty those cells if they are missing labels, or rename the class if it is one"
        )
    provenance = infer_provenance(cells, target, parsed.labels)
    if imported_labels := [item for item in imported_labels if item[1]]:
        column, provenance = _merge_labels(column, parsed.labels, provenance, imported_labels)
        parsed = parse(column)
        is_missing = parsed.labels.isna().to_numpy()
        for row, label, location in imported_labels:
            if is_missing[row]:
                raise ValueError(f"{location}: {label!r} marks a missing label; rename the class")
    fill_mask = parsed.labels.isna().to_numpy() | provenance.is_predicted
    training_labels = parsed.labels.mask(fill_mask | provenance.is_unverified)
    class_indices, classes = training_labels.factorize(sort=True)
    return LabelColumn(column, parsed, provenance, classes, class_indices, fill_mask)


def _merge_labels(
    column: pd.Series,
    labels: pd.Series,
    provenance: LabelProvenance,
    imported_labels: list[tuple[int, str, str]],
) -> tuple[pd.Series, LabelProvenance]:
    values, keys = column.tolist(), normalize_categories(labels).fillna("").tolist()
    imported_keys = normalize_categories(pd.Series([label for _, label, _ in imported_labels]))
    is_predicted, is_corrected, is_confirmed, is_unverified = (
        mask.copy() for mask in provenance[1:5]
    )
    for (row, label, location), key in zip(imported_labels, imported_keys, strict=True):
        if is_predicted[row]:
            (is_confirmed if key == keys[row] else is_corrected)[row] = True
        elif keys[row] and key != keys[row]:
            raise ValueError(
                f"{location}: that row already has the label {values[row].strip()!r}, not "
                f"{label!r}; empty its cell, or choose another target column"
            )
        if key != keys[row]:
            values[row], keys[row] = label, key
        is_predicted[row] = is_unverified[row] = False
    return pd.Series(values, column.index, column.dtype, column.name), provenance._replace(
        is_predicted=is_predicted,
        is_corrected=is_corrected,
        is_confirmed=is_confirmed,
        is_unverified=is_unverified,
    )


def validate_label_column(column: LabelColumn) -> None:
    """Raise ValueError if there is nothing to learn from, or only unverified cells to fill."""
    if not len(column.classes):
        problem = "has no given labels; label a few rows of each class"
    elif not column.fill_mask.any() and column.provenance.is_unverified.any():
        problem = "has no empty cell to fill"
    elif len(column.classes) < 2:
        problem = f"has only the label {column.classes[0]!r}; label rows of a second class"
    else:
        return
    if column.provenance.is_unverified.any():
        problem += f"; {column.describe_unverified()}"
    raise ValueError(f"column {column.cells.name!r} {problem}")


def find_empty_rows(values: pd.DataFrame, roles: Mapping[str, str]) -> BoolArray:
    """Return a mask of the rows of `values` that are null in every feature column."""
    names = [name for name, role in roles.items() if role in FEATURE_ROLES]
    is_empty = np.full(len(values), bool(names))
    for name in names:
        if roles[name] == "vector":
            is_empty[is_empty] = [np.isnan(vector).all() for vector in values[name][is_empty]]
        else:
            is_empty &= values[name].isna().to_numpy()
    return is_empty


def build_output_table(
    cells: pd.DataFrame,
    column: LabelColumn,
    predictions: NDArray[np.object_],
    confidence: Float64Array,
) -> pd.DataFrame:
    """Return a copy of `cells` with `predictions` in the target and its prediction columns.

    `predictions` is "" for a cell that is not filled. A cell that is left empty still shows its
    confidence, unless all are: the two columns would then not be recognized in the next round.
    """
    names, mask = column.provenance.columns, column.fill_mask
    confidences = np.full(len(cells), "", object)
    if any(predictions):
        confidences[mask] = [f"{value:.3f}" for value in confidence[mask]]
    output = cells.copy(deep=False)
    for name, values in (
        (names.target, np.where(mask, predictions, column.cells.to_numpy(object))),
        (names.confidence, confidences),
        (names.predicted, predictions),
    ):
        output[name] = pd.array(values, column.cells.dtype)
    return output
