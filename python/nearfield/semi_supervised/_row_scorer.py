"""The part of a labeling model that scores a row from its own features and words."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._types import DataMatrix, Float32Array, IndexArray
from ._kernel_ridge import Centers, compute_gaussian_kernel
from ._parallel import map_in_threads, split_batches
from ._word_naive_bayes import compute_naive_bayes_scores


class RowScorer(NamedTuple):
    """An output is a class, or the target of a regression. Without texts there are no terms."""

    center_indices: IndexArray  # labeled rows
    gammas: Float32Array  # one per Gaussian kernel
    kernel_coefficients: Float32Array  # (kernels, centers, outputs)
    term_coefficients: Float32Array  # (terms, outputs)
    naive_bayes_parameters: Float32Array  # (words + 1, outputs)
    naive_bayes_weight: float
    intercepts: Float32Array

    def compute_scores(
        self,
        rows: DataMatrix,
        centers: DataMatrix,
        words: tuple[csr_array, csr_array] | None,
        n_jobs: int | None = 1,
    ) -> tuple[Float32Array, Float32Array]:
        """Return the scores, and each row's squared distance to the nearest center.

        `words` is the result of `WordVocabulary.encode_counts`.
        """
        scores = np.tile(self.intercepts, (rows.shape[0], 1))
        nearest_distances = np.empty(rows.shape[0], np.float32)
        prepared_centers = Centers(centers)

        def score_batch(batch: slice) -> None:
            distances = prepared_centers.compute_squared_distances(rows[batch])
            nearest_distances[batch] = distances.min(axis=1)
            for gamma, coefficients in zip(self.gammas, self.kernel_coefficients, strict=True):
                if coefficients.any():
                    scores[batch] += compute_gaussian_kernel(distances, gamma) @ coefficients

        map_in_threads(score_batch, split_batches(rows.shape[0]), n_jobs)
        if words is not None:
            scores += words[1] @ self.term_coefficients
            if self.naive_bayes_weight:
                scores += self.naive_bayes_weight * compute_naive_bayes_scores(
                    words[0], self.naive_bayes_parameters
                )
        return scores, nearest_distances
