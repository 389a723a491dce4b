"""Fitting the stack of base learners to classes or to numbers, and predicting the fitted rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from .._types import BoolArray, Float32Array, Float64Array, IndexArray, Int32Array
from ._base_learners import BaseLearners
from ._empty_rows import (
    MIN_LABELED_EMPTY_TEXTS,
    estimate_prior,
    find_empty_texts,
    predict_without_text,
)
from ._label_model import LabelModel
from ._labeling_features import LabelingFeatures
from ._labels import PartialLabels
from ._novelty import NoveltySample, SupportCurve, estimate_importance_weight
from ._parallel import limit_blas_threads
from ._row_scorer import RowScorer
from ._stacking import Calibration, fit_weights

MAX_NOVEL_SUPPORT = 0.5
MAX_RARE_CLASS_LABELS = 2


class LabelFit(NamedTuple):
    """Predictions are class indices or regressed values."""

    model: LabelModel
    predictions: NDArray[Any]  # of every row
    confidence: Float64Array
    novel_rows: tuple[int, ...]
    is_representative: bool
    methods: dict[str, float]
    held_out_rows: IndexArray
    held_out_predictions: NDArray[Any]
    neighbor_indices: Int32Array


class StackedScores(NamedTuple):
    """The weighted sum of the base learners, for every fitted row."""

    weights: dict[str, float]
    scorer: RowScorer
    scores: Float32Array
    novelty: Float32Array
    graph_scores: Float32Array  # the term of `scores` that depends on the neighbors
    graph_novelty: Float32Array


@limit_blas_threads()
def fit_classifier(
    features: LabelingFeatures,
    labels: PartialLabels,
    name_vectors: Float32Array | None = None,
    is_empty: BoolArray | None = None,
) -> LabelFit:
    """`name_vectors` embeds the class names, and `is_empty` marks the rows without content."""
    class_indices, class_counts = labels.class_indices.astype(np.intp), labels.class_counts
    labeled_rows = _shuffle_rows(class_indices >= 0, features.seed)
    centered_indicators = np.eye(len(class_counts), dtype=np.float32) - 1 / len(class_counts)
    learners = BaseLearners(
        features, labeled_rows, centered_indicators[class_indices[labeled_rows]]
    )
    learners.add_iterative_learner(class_indices)
    if name_vectors is not None:
        learners.add_class_names(name_vectors)

    y_true = class_indices[learners.held_out_rows]
    # Leaving a row out of the prior would reveal its class among classes of equal size.
    log_prior = np.log(class_counts + 0.5)
    held_out_scores = [*learners.held_out_scores.values(), log_prior]
    # No learner can predict a class whose only label is held out.
    weights, logits = fit_weights(held_out_scores, y_true, np.flatnonzero(class_counts[y_true] > 1))
    y_pred = logits.argmax(axis=1)
    stack = _stack_learners(learners, weights[:-1], weights[-1] * log_prior)

    is_empty_text, is_varying = find_empty_texts(features)
    is_empty = is_empty_text & ~is_varying.any() | (False if is_empty is None else is_empty)
    row_weights = _compute_calibration_weights(
        class_counts[y_true],
        learners.held_out_novelty,
        stack.novelty[(class_indices < 0) & ~is_empty],
    )
    fit = _build_fit(
        learners,
        stack,
        y_pred,
        is_empty,
        classes=labels.classes,
        calibration=Calibration.from_held_out(logits, y_pred == y_true, row_weights),
        prior=estimate_prior(labels, is_empty).astype(np.float32),
    )
    is_empty_text = is_empty_text & ~is_empty
    if is_empty_text.any() and is_empty_text[labeled_rows].sum() < MIN_LABELED_EMPTY_TEXTS:
        centers = learners.center_indices
        fit.predictions[is_empty_text], fit.confidence[is_empty_text] = predict_without_text(
            features, centers, class_indices[centers], len(class_counts), is_empty_text, is_varying
        )
    return fit


@limit_blas_threads()
def fit_regressor(
    features: LabelingFeatures, values: Float64Array, is_empty: BoolArray
) -> LabelFit:
    """`values` is NaN for an unlabeled row, and must not be constant."""
    labeled_rows = _shuffle_rows(np.isfinite(values), features.seed)
    mean, scale = float(values[labeled_rows].mean()), float(values[labeled_rows].std())
    targets = (values[labeled_rows] - mean) / scale
    learners = BaseLearners(features, labeled_rows, targets[:, None].astype(np.float32))
    scores = np.hstack(list(learners.held_out_scores.values()), dtype=np.float64)
    weights = nnls(scores, targets[: len(scores)])[0]
    is_empty_text, is_varying = find_empty_texts(features)
    return _build_fit(
        learners,
        _stack_learners(learners, weights, np.zeros(1)),
        mean + scale * scores @ weights,
        is_empty | is_empty_text & ~is_varying.any(),
        target_mean=mean,
        target_scale=scale,
    )


def _compute_calibration_weights(
    class_sizes: IndexArray, center_novelty: Float64Array, unlabeled_novelty: Float32Array
) -> Float64Array:
    """Return the weight of each held-out row, given the number of labels of its class.

    Holding out a row of a rare class leaves no label or one, which almost ensures an error. In a
    random sample, such rows represent the classes that do have no label or one (the Good-Turing
    estimate). After a selection for coverage, those classes have far fewer unlabeled rows.
    """
    is_rare = class_sizes <= MAX_RARE_CLASS_LABELS
    rare_novelty = center_novelty[is_rare[: len(center_novelty)]]  # the centers come first
    weight = estimate_importance_weight(rare_novelty, center_novelty, unlabeled_novelty)
    return np.where(is_rare, weight, 1.0)


def _shuffle_rows(mask: BoolArray, seed: int) -> IndexArray:
    return np.random.default_rng(seed).permutation(np.flatnonzero(mask))


def _stack_learners(
    learners: BaseLearners, weights: Float64Array, intercepts: Float64Array
) -> StackedScores:
    features, words = learners.features, learners.features.words
    weight_by_name = dict(zip(learners.held_out_scores, weights.tolist(), strict=True))
    scorer = learners.build_row_scorer(weight_by_name, intercepts)
    graph_scores, graph_novelty = learners.compute_graph_scores(weight_by_name)
    scores, novelty = scorer.compute_scores(
        features.rows,
        features.rows[scorer.center_indices],
        None if words is None else (words.occurrences, words.tf_idf),
        features.n_jobs,
    )
    scores += graph_scores
    novelty += graph_novelty
    return StackedScores(weight_by_name, scorer, scores, novelty, graph_scores, graph_novelty)


def _build_fit(
    learners: BaseLearners,
    stack: StackedScores,
    held_out_predictions: NDArray[Any],
    is_empty: BoolArray,
    **model_fields: Any,
) -> LabelFit:
    features, words = learners.features, learners.features.words
    weight_by_name, scorer, scores, novelty, graph_scores, graph_novelty = stack
    is_candidate = ~is_empty
    is_candidate[learners.labeled_rows] = False
    center_weights = np.ones(len(scorer.center_indices))
    if scores.shape[1] > 1:
        # Otherwise the classes with the most labels would define what is normal for all.
        center_classes = learners.targets[: len(center_weights)].argmax(axis=1)
        predicted_counts = np.bincount(scores.argmax(axis=1), minlength=scores.shape[1])
        center_weights = (predicted_counts[center_classes] + 1) / (
            np.bincount(center_classes)[center_classes] + 2
        )
    sample = NoveltySample(learners.held_out_novelty, center_weights, novelty[is_candidate])
    model = LabelModel(
        neighbor_count=features.graph.n_neighbors,
        scaling=features.scaling,
        scorer=scorer,
        vocabulary=None if words is None else words.vocabulary,
        graph_scores=graph_scores,
        graph_novelty=graph_novelty,
        support_curve=SupportCurve.from_sample(sample),
        isolation_curve=SupportCurve.from_nearest_distances(
            features.graph.distances[:, 0], features.scaling.scale
        ),
        is_empty=is_empty,
        **model_fields,
    )
    is_novel = is_candidate & (model.support_curve.compute_support(novelty) < MAX_NOVEL_SUPPORT)
    return LabelFit(
        model,
        *model.decode_scores(scores, novelty, is_empty),
        tuple(np.flatnonzero(is_novel).tolist()),
        not sample.has_excess(),
        _compute_importances(learners, weight_by_name),
        learners.held_out_rows,
        held_out_predictions,
        features.graph.indices,
    )


def _compute_importances(learners: BaseLearners, weights: dict[str, float]) -> dict[str, float]:
    """Return each learner's positive fraction of the variation of the scores, largest first."""
    importances = {}
    for name, scores in learners.held_out_scores.items():
        offsets = scores.mean(axis=1, keepdims=True) if scores.shape[1] > 1 else 0
        importances[name] = weights[name] * float((scores - offsets).std())
    total = sum(importances.values())
    ranked = sorted(importances.items(), key=lambda item: -item[1])
    return {name: importance / total for name, importance in ranked if importance > 0}
