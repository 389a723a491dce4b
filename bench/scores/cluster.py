"""Scores of clusterings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..case import Scores
from ..data.datasets import Dataset

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def score_centers(dataset: Dataset, centers: np.ndarray) -> Scores:
    from sklearn.metrics import pairwise_distances_argmin_min

    distances = pairwise_distances_argmin_min(dataset.X, centers)[1]
    return {"inertia": np.square(distances, dtype=float).sum()}


def score_mixture(dataset: Dataset, model: BaseEstimator) -> Scores:
    return {"log-likelihood": float(model.score(dataset.X)), "iterations": model.n_iter_}


def score_merge_heights(dataset: Dataset, heights: np.ndarray) -> Scores:
    return {"mean height": float(np.mean(heights)), "max height": float(max(heights))}


def score_partition(dataset: Dataset, labels: np.ndarray) -> Scores:
    from sklearn.metrics import normalized_mutual_info_score

    return {"NMI": normalized_mutual_info_score(dataset.y, labels)}
