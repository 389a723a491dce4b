"""What the page shows for a set of labels: predictions, their accuracy, and the rows to label."""

from base64 import b64encode
from typing import Any

import numpy as np
from scipy.special import softmax

from ..._types import IndexArray
from ...semi_supervised import _row_selection as selection
from ...semi_supervised._fill_labels import MAX_CLASSES, compute_wilson_interval
from ...semi_supervised._label_fit import LabelFit
from ...semi_supervised._labeling_features import LabelingFeatures
from .._label_column import LabelColumn
from .._labeling import LabelingRound
from .._labeling_report import MIN_ESTIMATE_LABELS

QUEUE_LENGTH, MAX_CANDIDATES = 30, 9
MAX_SAMPLED_ROWS = 5000  # for the k-means of the suggestions, which bounds its latency


def can_predict(column: LabelColumn) -> bool:
    return 2 <= len(column.classes) <= MAX_CLASSES


def describe_predictions(
    features: LabelingFeatures, column: LabelColumn, labeling: LabelingRound | None
) -> dict[str, Any]:
    """Return the body of /api/predictions, except for the revision.

    A labeled row has the code of its label, and full confidence.
    """
    codes, confidence = column.class_indices, (column.class_indices >= 0).astype(np.float64)
    fit = None if labeling is None else labeling.fit
    if fit is not None:
        codes = np.where(column.fill_mask, fit.predictions, codes)
        confidence = np.where(column.fill_mask, fit.confidence, confidence)
    accuracy, text = _estimate_accuracy(column, labeling)
    classes, queues = column.classes.tolist(), {}
    for name, rows in _select_queues(features, column, fit).items():
        candidates = _rank_candidates(features, fit, rows)
        queues[name] = [
            {"row": row, "candidates": [[classes[code], value] for code, value in ranking]}
            for row, ranking in zip(rows.tolist(), candidates, strict=True)
        ]
    return {
        "classes": classes,
        "codes": b64encode(codes.astype("<i4").tobytes()).decode(),
        "confidence": b64encode(np.rint(255 * confidence).astype(np.uint8).tobytes()).decode(),
        "estimate": {"accuracy": accuracy, "text": text},
        "queues": queues,
    }


def _select_queues(
    features: LabelingFeatures, column: LabelColumn, fit: LabelFit | None
) -> dict[str, IndexArray]:
    if fit is None:
        labeled_rows = np.flatnonzero(column.class_indices >= 0)
        weights = selection.compute_coverage_weights(features, labeled_rows)
    else:
        weights = selection.compute_uncertainty_weights(fit)
    unlabeled_rows = np.flatnonzero(column.fill_mask)
    if len(unlabeled_rows) > MAX_SAMPLED_ROWS:  # a new sample each time, so that no row is excluded
        rng = np.random.default_rng([features.seed, len(unlabeled_rows)])
        unlabeled_rows = rng.choice(unlabeled_rows, MAX_SAMPLED_ROWS, replace=False)
    permutation = np.random.default_rng([features.seed, 1]).permutation(features.row_count)
    return {
        "suggested": selection.select_representatives(
            features, unlabeled_rows, weights, QUEUE_LENGTH
        ),
        "random": permutation[column.fill_mask[permutation]][:QUEUE_LENGTH],
    }


def _rank_candidates(
    features: LabelingFeatures, fit: LabelFit | None, rows: IndexArray
) -> list[list[tuple[int, float]]]:
    """Return each row's likeliest class indices with their probabilities, the prediction first."""
    if fit is None or not len(rows):
        return [[] for _ in rows]
    scorer, words = fit.model.scorer, features.words
    scores, _ = scorer.compute_scores(
        features.rows[rows],
        features.rows[scorer.center_indices],
        None if words is None else (words.occurrences[rows], words.tf_idf[rows]),
    )
    distributions = softmax((scores + fit.model.graph_scores[rows]).astype(np.float64), axis=1)
    rankings = []
    for row, probabilities in zip(rows, distributions, strict=True):
        prediction, confidence = int(fit.predictions[row]), float(fit.confidence[row])
        order = np.argsort(-probabilities, kind="stable")
        others = order[order != prediction]
        # Only the prediction is calibrated. The others keep their ratio to it, up to a sum of 1.
        ratios = probabilities[others] / probabilities.max()
        scale = min(confidence, (1 - confidence) / max(ratios.sum(), 1e-12))
        alternatives = zip(others.tolist(), (scale * ratios).tolist(), strict=True)
        rankings.append([(prediction, confidence), *alternatives][:MAX_CANDIDATES])
    return rankings


def _estimate_accuracy(
    column: LabelColumn, labeling: LabelingRound | None
) -> tuple[float | None, str]:
    if not column.fill_mask.any():
        return None, "Every row has a label."
    if labeling is None:
        if len(column.classes) > MAX_CLASSES:
            return None, f"Predictions support at most {MAX_CLASSES} classes."
        return None, "Label rows of at least two classes to get predictions."
    fit, filled = labeling.fit, labeling.filled
    is_sampled = np.isin(fit.held_out_rows, labeling.random_rows)
    if (sample_size := int(is_sampled.sum())) >= MIN_ESTIMATE_LABELS:
        is_correct = fit.held_out_predictions == column.class_indices[fit.held_out_rows]
        accuracy = float(is_correct[is_sampled].mean())
        score = _format_accuracy(accuracy, compute_wilson_interval(accuracy, sample_size))
        return accuracy, f"Accuracy on {sample_size:,} random rows: {score}."
    if len(fit.held_out_rows) < MIN_ESTIMATE_LABELS:
        return None, f"An accuracy estimate needs at least {MIN_ESTIMATE_LABELS} labels."
    if not filled.is_representative and filled.novel_rows:
        return None, (
            "The labels cover only part of the data. To measure the accuracy, label "
            f"{MIN_ESTIMATE_LABELS - sample_size} more from the random queue."
        )
    score = _format_accuracy(filled.accuracy, filled.interval)
    return filled.accuracy, f"Estimated accuracy: {score}."


def _format_accuracy(accuracy: float, interval: tuple[float, float]) -> str:
    return f"{accuracy:.0%} (95% interval: {interval[0]:.0%} to {interval[1]:.0%})"
