"""The estimated accuracy for few labels per class, whether they are suggested or random."""

import numpy as np
import pytest

from nearfield.semi_supervised import fill_labels
from nearfield.semi_supervised._labeling_features import LabelingFeatures
from nearfield.semi_supervised._row_selection import select_representatives
from nearfield.semi_supervised._stacking import fit_weights

ROW_COUNT, CLASS_COUNT, LABEL_COUNT = 1600, 40, 90


def make_multimodal_classes(rng):
    """Return rows and their classes, each of which has 1 to 3 nearby modes."""
    mode_classes = np.repeat(np.arange(CLASS_COUNT), np.arange(CLASS_COUNT) % 3 + 1)
    modes = rng.normal(size=(CLASS_COUNT, 12))[mode_classes]
    modes += 0.7 * rng.normal(size=modes.shape)
    row_modes = np.arange(ROW_COUNT) % len(modes)
    return modes[row_modes] + 0.5 * rng.normal(size=(ROW_COUNT, 12)), mode_classes[row_modes]


def measure_estimate_error(seed, is_random):
    rng = np.random.default_rng(seed)
    X, y_true = make_multimodal_classes(rng)
    rows = rng.permutation(ROW_COUNT)[:LABEL_COUNT]
    if not is_random:
        features = LabelingFeatures(X, None, "euclidean", 0, 1)
        candidates, weights = np.arange(ROW_COUNT), np.ones(ROW_COUNT)
        rows = select_representatives(features, candidates, weights, LABEL_COUNT)
    filled = fill_labels(X, np.where(np.isin(np.arange(ROW_COUNT), rows), y_true, -1), n_jobs=1)
    return filled.accuracy - np.delete(filled.labels == y_true, rows).mean()


def test_rare_classes_do_not_lower_the_estimate_for_suggested_rows():
    errors = np.abs([measure_estimate_error(seed, is_random=False) for seed in range(8)])
    assert errors.mean() < 0.05
    assert errors.max() < 0.1


def test_rare_classes_represent_the_unlabeled_classes_for_random_rows():
    errors = [measure_estimate_error(seed, is_random=True) for seed in range(8)]
    assert abs(np.mean(errors)) < 0.04


def test_constant_features_yield_the_accuracy_of_chance():
    y = np.where(np.arange(600) < 150, np.arange(600) % 3, -1)
    assert fill_labels(np.ones((600, 3)), y).accuracy == pytest.approx(1 / 3, abs=0.02)


def test_held_out_logits_approximate_refitting_the_weights():
    rng, rows = np.random.default_rng(0), np.arange(40)
    y_true = rows % 3
    scores = [np.eye(3)[y_true] + noise * rng.normal(size=(40, 3)) for noise in (0.8, 1, 1.5)]
    scores.append(np.zeros(3))

    def compute_logits(training_rows):
        weights, _ = fit_weights(scores, y_true, training_rows)
        return sum(map(np.multiply, weights, scores))

    expected = np.array([compute_logits(np.delete(rows, row))[row] for row in rows])
    in_sample_error = np.abs(compute_logits(rows) - expected).max()
    assert fit_weights(scores, y_true, rows)[1] == pytest.approx(expected, abs=in_sample_error / 4)
