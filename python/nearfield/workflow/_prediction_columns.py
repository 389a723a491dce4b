"""The columns that record which cells of a target column are predictions.

A predicted cell is repeated in TARGET_predicted, with its probability in TARGET_confidence. Both
are empty for a given label. The record is per row, so it survives sorting and filtering. If a user
column has either name, both names get trailing underscores.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._types import BoolArray
from ..tables._roles import normalize_categories
from ._label_cells import clean_cells, count_missing_markers

COLUMN_NAME = re.compile(r"(?P<target>.+)_(?P<field>predicted|confidence)(?P<suffix>_*)", re.DOTALL)
# Three decimals, as written or as a spreadsheet saves them: 0.870, 0.87, 0,87 or 87%.
CONFIDENCE = r"0|0?[.,]\d{1,3}|1(?:[.,]0{1,3})?|\d{1,3}(?:[.,]\d{1,2})?\W?%"


class PredictionColumns(NamedTuple):
    target: str
    predicted: str
    confidence: str

    @classmethod
    def from_target(cls, target: str, suffix: str = "") -> "PredictionColumns":
        return cls(target, f"{target}_predicted{suffix}", f"{target}_confidence{suffix}")


class LabelProvenance(NamedTuple):
    """The origin of a target column's cells. A label in none of the masks is a given label."""

    columns: PredictionColumns  # to write; they are either new or from an earlier run
    is_predicted: BoolArray  # equals its recorded prediction
    is_corrected: BoolArray  # differs from its recorded prediction
    is_confirmed: BoolArray  # has only one of its recorded prediction and confidence left
    is_unverified: BoolArray  # may be a prediction or a given label
    unpaired_columns: list[str]  # the reason for `is_unverified`


def find_prediction_columns(cells: pd.DataFrame) -> list[PredictionColumns]:
    """Return the column pairs that `label` wrote in the DataFrame of strings `cells`."""
    return [columns for columns in _list_candidates(cells) if _is_prediction_pair(cells, columns)]


def list_prediction_column_names(cells: pd.DataFrame) -> list[str]:
    """Return the columns of `cells` that record predictions, and so must not be features.

    This includes a column that lacks its counterpart, such as TARGET_confidence alone.
    """
    names = []
    for columns in _list_candidates(cells):
        if _is_prediction_pair(cells, columns):
            names += [columns.predicted, columns.confidence]
        else:
            names += _find_unpaired_rows(cells, columns)
    return names


def infer_provenance(cells: pd.DataFrame, target: str, labels: pd.Series) -> LabelProvenance:
    """Classify the cells of column `target`, whose parsed labels are `labels`."""
    has_label = labels.notna().to_numpy()
    pair, unpaired_rows = None, dict[str, BoolArray]()
    for columns in _list_candidates(cells):
        if columns.target == target and _is_prediction_pair(cells, columns):
            pair = columns
        elif columns.target == target:
            unpaired_rows |= _find_unpaired_rows(cells, columns)
    has_prediction = has_confidence = is_unchanged = is_unverified = np.zeros(len(cells), bool)
    if pair is not None:
        has_confidence = _find_filled_rows(cells[pair.confidence])
        # NA beside a confidence is a predicted class.
        has_prediction = _find_filled_rows(cells[pair.predicted]) | (
            has_confidence & clean_cells(cells[pair.predicted]).notna().to_numpy()
        )
        is_unchanged = _find_equal_rows(cells[target], cells[pair.predicted])
    is_predicted = has_label & is_unchanged & has_confidence
    is_corrected = has_label & has_prediction & ~is_unchanged
    is_recorded = has_prediction | has_confidence
    for mask in unpaired_rows.values():
        is_unverified = is_unverified | (mask & has_label & ~is_recorded)
    return LabelProvenance(
        pair or _choose_unused_names(cells, target),
        is_predicted,
        is_corrected,
        has_label & is_recorded & ~is_predicted & ~is_corrected,
        is_unverified,
        list(unpaired_rows),
    )


def _list_candidates(cells: pd.DataFrame) -> list[PredictionColumns]:
    """Return the name triples of which the target and at least one other column exist."""
    matches = filter(None, map(COLUMN_NAME.fullmatch, cells.columns))
    keys = sorted({(match["target"], match["suffix"]) for match in matches})
    return [
        PredictionColumns.from_target(target, suffix)
        for target, suffix in keys
        if _is_string_column(cells, target)
    ]


def _choose_unused_names(cells: pd.DataFrame, target: str) -> PredictionColumns:
    suffix = ""
    while any(name in cells for name in PredictionColumns.from_target(target, suffix)[1:]):
        suffix += "_"
    return PredictionColumns.from_target(target, suffix)


def _is_prediction_pair(cells: pd.DataFrame, columns: PredictionColumns) -> bool:
    if not all(_is_string_column(cells, name) for name in columns):
        return False
    confidence = cells[columns.confidence]
    is_recorded = _find_filled_rows(cells[columns.predicted]) | _find_filled_rows(confidence)
    # Another model's output covers every row, or only rows without a label.
    is_plausible = not is_recorded.all() and (
        not is_recorded.any() or (is_recorded & _find_filled_rows(cells[columns.target])).any()
    )
    return bool(is_plausible) and _has_confidence_format(confidence)


def _find_unpaired_rows(cells: pd.DataFrame, columns: PredictionColumns) -> dict[str, BoolArray]:
    """Map each column that may be half of a prediction record to the labels that it covers."""
    target, masks = cells[columns.target], {}
    has_label = _find_filled_rows(target)
    if _is_string_column(cells, columns.predicted):
        predicted = cells[columns.predicted]
        if (has_label & ~_find_filled_rows(predicted)).any():
            masks[columns.predicted] = _find_equal_rows(target, predicted)
    if _is_string_column(cells, columns.confidence):
        has_confidence = _find_filled_rows(cells[columns.confidence])
        if (has_label & ~has_confidence).any() and _has_confidence_format(
            cells[columns.confidence]
        ):
            masks[columns.confidence] = has_label & has_confidence
    return {name: mask for name, mask in masks.items() if mask.any()}


def _is_string_column(cells: pd.DataFrame, name: str) -> bool:
    return name in cells and bool(cells[name].dtype == "string")


def _find_filled_rows(column: pd.Series) -> BoolArray:
    cells = clean_cells(column)
    return np.asarray(cells.notna() & ~cells.isin(list(count_missing_markers(cells))), bool)


def _find_equal_rows(left: pd.Series, right: pd.Series) -> BoolArray:
    is_equal = normalize_categories(clean_cells(left)) == normalize_categories(clean_cells(right))
    return np.asarray(is_equal.fillna(False), bool)


def _has_confidence_format(column: pd.Series) -> bool:
    values = column[_find_filled_rows(column)].unique()
    return all(re.fullmatch(CONFIDENCE, value.strip()) for value in values)
