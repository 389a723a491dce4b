"""Alternatives to k-means that derive cluster labels from eigenvectors, with one row per vertex."""

import numpy as np
from scipy import linalg

from .._types import Float64Array, Int32Array

MAX_ROTATIONS = 30


def assign_labels_by_qr(vectors: Float64Array) -> Int32Array:
    """Align the axes with the pivot rows of a QR factorization (Damle, Minden and Ying 2019)."""
    pivots = linalg.qr(vectors.T, mode="r", pivoting=True)[1][: vectors.shape[1]]
    rotation = linalg.polar(vectors[pivots].T)[0]
    return np.asarray(np.abs(vectors @ rotation).argmax(axis=1), np.int32)


def assign_labels_by_rotation(vectors: Float64Array, seed: int) -> Int32Array:
    """Alternate between labels and the rotation that best fits them (Yu and Shi 2003)."""
    row_count, cluster_count = vectors.shape
    rows = vectors / np.linalg.norm(vectors, axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300)
    # The initial axes are a random row, and then the rows most orthogonal to the previous axes.
    axes, overlaps = [rows[seed % row_count]], np.zeros(row_count)
    while len(axes) < cluster_count:
        overlaps += np.abs(rows @ axes[-1])
        axes.append(rows[overlaps.argmin()])
    labels = (rows @ np.transpose(axes)).argmax(axis=1)
    for _ in range(MAX_ROTATIONS):
        cluster_sums = np.zeros((cluster_count, cluster_count))
        np.add.at(cluster_sums, labels, rows)
        previous_labels, labels = labels, (rows @ linalg.polar(cluster_sums.T)[0]).argmax(axis=1)
        if np.array_equal(labels, previous_labels):
            break
    return np.asarray(labels, np.int32)
