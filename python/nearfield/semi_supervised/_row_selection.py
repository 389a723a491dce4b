"""Choosing the rows to label: representatives of the regions that labels explain least."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._types import FloatArray, IndexArray
from ..cluster import KMeans
from ._kernel_ridge import Centers
from ._label_fit import LabelFit
from ._labeling_features import LabelingFeatures
from ._parallel import split_batches

MAX_CLUSTERED_ROWS, MIN_ROWS_PER_CLUSTER = 20_000, 5
MAX_ITERATIONS = 10
MIN_WEIGHT = 1e-6


def compute_coverage_weights(features: LabelingFeatures, labeled_rows: IndexArray) -> FloatArray:
    """Return each row's squared distance to the nearest labeled row, or ones if there is none."""
    rows, weights = features.smoothed_rows, np.ones(features.row_count)
    if len(labeled_rows):
        centers = Centers(rows[labeled_rows])
        for batch in split_batches(len(rows)):
            weights[batch] = centers.compute_squared_distances(rows[batch]).min(axis=1)
    return weights


def compute_uncertainty_weights(fit: LabelFit) -> FloatArray:
    """Return weights that are high for uncertain rows that are far from the labeled rows."""
    return np.asarray((1 - fit.confidence) ** 2 * np.sqrt(fit.model.graph_novelty))


def select_representatives(
    features: LabelingFeatures, candidates: IndexArray, weights: FloatArray, count: int
) -> IndexArray:
    """Return the candidate nearest to each of `count` weighted k-means centers.

    `weights` has a value for every row. The rows of the heaviest clusters come first.
    """
    if count >= len(candidates):
        return candidates
    if len(candidates) > (sample_size := max(MAX_CLUSTERED_ROWS, MIN_ROWS_PER_CLUSTER * count)):
        candidates = np.random.default_rng(features.seed).choice(candidates, sample_size, False)
    rows, weights = features.smoothed_rows[candidates], weights[candidates] + MIN_WEIGHT
    model = KMeans(
        count, max_iter=MAX_ITERATIONS, random_state=features.seed, n_jobs=features.n_jobs
    )
    with warnings.catch_warnings():  # approximate centers suffice, and duplicates are handled below
        warnings.simplefilter("ignore", ConvergenceWarning)
        clusters = model.fit(rows, sample_weight=weights).labels_
    distances = np.square(rows - model.cluster_centers_[clusters]).sum(axis=1)
    by_distance = np.argsort(distances, kind="stable")
    cluster_indices, first_indices = np.unique(clusters[by_distance], return_index=True)
    cluster_weights = np.bincount(clusters, weights)[cluster_indices]
    selected = by_distance[first_indices[np.argsort(-cluster_weights, kind="stable")]]
    # Duplicate rows can leave clusters empty.
    remaining = np.setdiff1d(np.arange(len(candidates)), selected)
    return np.asarray(candidates[np.concatenate([selected, remaining])[:count]])
