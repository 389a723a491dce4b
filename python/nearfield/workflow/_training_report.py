"""The report of `nearfield label` for a target column that has no cell to fill."""

from typing import TYPE_CHECKING

import numpy as np

from .._option_names import format_option
from ._labeling_report import MIN_ESTIMATE_LABELS, _describe_classes, _format_accuracy

if TYPE_CHECKING:
    from ._labeling import LabelingRound


def describe_training(labeling: "LabelingRound") -> str:
    column = labeling.column
    option = format_option("save", flag="--save-model").replace("=", "()")
    lines = [
        f"labels: {np.sum(column.class_indices >= 0):,} learned from, and no empty cell to fill; "
        f"use {option} to keep the model for new rows"
    ]
    if "NA" in column.classes:
        lines.append("treated 'NA' as a class, not as a missing label")
    lines += _describe_held_out_score(labeling)
    if labeling.numbers is None:
        lines += ["", *_describe_classes(labeling)]
    return "\n".join(lines)


def _describe_held_out_score(labeling: "LabelingRound") -> list[str]:
    rows, filled = labeling.fit.held_out_rows, labeling.filled
    if len(rows) < MIN_ESTIMATE_LABELS:
        return [f"the accuracy cannot be estimated: it needs at least {MIN_ESTIMATE_LABELS} labels"]
    if labeling.numbers is not None:
        y_true = labeling.numbers[rows]
        return [
            "regressed the target; cross-validated mean absolute error: "
            f"{filled.mean_absolute_error:.4g}",
            f"always predicting the median: {np.abs(y_true - np.median(y_true)).mean():.4g}",
        ]
    return [
        f"cross-validated accuracy: {_format_accuracy(filled.accuracy, filled.interval)}",
        f"always predicting the commonest label: {filled.baseline:.1%}",
    ]
