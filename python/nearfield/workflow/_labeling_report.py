"""The report of `nearfield label`."""

from typing import TYPE_CHECKING

import numpy as np

from .._logging import shorten_to_line
from .._option_names import format_option
from ._label_learning import get_labeling_features
from ._pipeline import Pipeline

if TYPE_CHECKING:
    from ._labeling import LabelingRound

MIN_ESTIMATE_LABELS = 20
MAX_LISTED_NOVEL_ROWS = 5


def describe_round(labeling: "LabelingRound", pipeline: Pipeline) -> str:
    lines = [*_describe_counts(labeling), *_describe_estimate(labeling)]
    if labeling.numbers is None:
        lines += ["", *_describe_classes(labeling)]
    lines += [*_describe_novel_rows(labeling, pipeline), "", "check these next:"]
    lines += [
        f"  {shorten_to_line(labeling.predicted_cells[row], 30)} "
        f"({labeling.filled.confidence[row]:.0%})?  {pipeline.format_row(row)}"
        for row in labeling.filled.to_check()
    ]
    return "\n".join(lines)


def _describe_counts(labeling: "LabelingRound") -> list[str]:
    column, provenance = labeling.column, labeling.column.provenance
    corrected_count, confirmed_count = provenance.is_corrected.sum(), provenance.is_confirmed.sum()
    given_count = np.sum(column.class_indices >= 0) - corrected_count - confirmed_count
    filled_count = labeling.is_filled.sum()
    lines = [
        f"labels: {given_count:,} given, {corrected_count:,} corrected, "
        f"{confirmed_count:,} confirmed, {filled_count:,} predicted"
    ]
    if count := provenance.is_predicted.sum():
        lines.append(
            f"predicted again, and not learned from: {_format_count(count, 'earlier prediction')}"
        )
    if column.parsed.marker_counts:
        lines.append(column.parsed.describe_markers())
    if provenance.is_unverified.any():
        lines.append(column.describe_unverified())
    methods = ", ".join(
        f"{name} {weight:.0%}"
        for name, weight in labeling.filled.methods.items()
        if weight >= 0.005
    )
    fallback = "the commonest label" if labeling.numbers is None else "the mean"
    lines.append(f"filled {_format_count(filled_count, 'cell')} by {methods or fallback}")
    if count := column.fill_mask.sum() - filled_count:
        cells = _format_count(count, "cell")
        lines.append(f"left {cells} empty, with a confidence below {labeling.min_confidence}")
    return lines


def _describe_estimate(labeling: "LabelingRound") -> list[str]:
    filled, numbers, rows = labeling.filled, labeling.numbers, labeling.fit.held_out_rows
    sample_lines = _describe_random_sample(labeling)
    if not labeling.is_filled.any():
        return sample_lines
    has_novel_predictions = labeling.is_filled[list(filled.novel_rows)].any()
    if len(rows) < MIN_ESTIMATE_LABELS:
        reason = f"it needs at least {MIN_ESTIMATE_LABELS} labels"
    elif not filled.is_representative and has_novel_predictions:
        reason = "the labeled rows cover only part of the data"
    elif numbers is not None:
        baseline = np.abs(numbers[rows] - np.median(numbers[rows])).mean()
        return [
            f"regressed the target; mean absolute error on held-out labels: "
            f"{filled.mean_absolute_error:.4g}",
            f"always predicting the median: {baseline:.4g}",
            *sample_lines,
        ]
    else:
        return [
            f"estimated accuracy: {_format_accuracy(filled.accuracy, filled.interval)}, "
            "for the filled cells",
            f"always predicting the commonest label: {filled.baseline:.1%} of the labeled rows",
            *sample_lines,
        ]
    option = format_option("random", True, flag="--random")
    offer = f"to measure it, label the random sample that `suggest` writes with {option}"
    return [f"the accuracy cannot be estimated: {reason}", *(sample_lines or [offer])]


def _describe_random_sample(labeling: "LabelingRound") -> list[str]:
    from ..semi_supervised._fill_labels import compute_wilson_interval

    is_sampled = np.isin(labeling.fit.held_out_rows, labeling.random_rows)
    rows = labeling.fit.held_out_rows[is_sampled]
    if not len(rows):
        return []
    y_pred = labeling.fit.held_out_predictions[is_sampled]
    if labeling.numbers is not None:
        score = f"mean absolute error {np.abs(y_pred - labeling.numbers[rows]).mean():.4g}"
    else:
        accuracy = float(np.mean(y_pred == labeling.column.class_indices[rows]))
        score = (
            f"accuracy {_format_accuracy(accuracy, compute_wilson_interval(accuracy, len(rows)))}"
        )
    sample = _format_count(len(rows), "random row")
    return [f"measured on the {sample}, at any confidence: {score}"]


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def _format_accuracy(accuracy: float, interval: tuple[float, float]) -> str:
    return f"{accuracy:.1%} (95% interval: {interval[0]:.1%} to {interval[1]:.1%})"


def _describe_classes(labeling: "LabelingRound") -> list[str]:
    filled, names = labeling.filled, [shorten_to_line(name, 30) for name in labeling.column.classes]
    name_width = max(5, *map(len, names))
    lines = [
        "precision and recall are those of the labeled rows, each held out:",
        f"{'label':{name_width}}    given   filled  precision  recall",
    ]
    filled_counts = np.bincount(filled.labels[labeling.is_filled], minlength=len(names))
    for name, given_count, filled_count, *scores in zip(
        names, filled.given, filled_counts, filled.precision, filled.recall, strict=True
    ):
        precision, recall = ("-" if np.isnan(score) else f"{score:.2f}" for score in scores)
        counts = f"{given_count:8,} {filled_count:8,}"
        lines.append(f"{name:{name_width}} {counts} {precision:>10} {recall:>7}")
    return lines


def _describe_novel_rows(labeling: "LabelingRound", pipeline: Pipeline) -> list[str]:
    from ..semi_supervised._row_selection import select_representatives

    if not (rows := labeling.filled.novel_rows):
        return []
    features = get_labeling_features(pipeline)
    examples = select_representatives(
        features, np.array(rows), np.ones(features.row_count), MAX_LISTED_NOVEL_ROWS
    )
    subject = "possible new classes" if labeling.numbers is None else "extrapolated values"
    return [
        "",
        f"{subject}, from {_format_count(len(rows), 'row')} unlike every labeled row:",
        *(f"  {pipeline.format_row(row)}" for row in examples),
    ]
