"""The closed forms of labeling, and the model that predicts new rows."""

import json

import numpy as np
import pytest

from helpers import make_overlapping_classes
from nearfield.neighbors._index import Index
from nearfield.semi_supervised._kernel_ridge import fit_kernel_ridge, fit_nystrom_ridge
from nearfield.semi_supervised._label_fit import fit_classifier, fit_regressor
from nearfield.semi_supervised._label_model import LabelModel
from nearfield.semi_supervised._labeling_features import LabelingFeatures
from nearfield.semi_supervised._labels import PartialLabels
from nearfield.text._native_format import Content
from nearfield.text._tokenized import TokenizedTexts

X, Y = make_overlapping_classes(1200, class_count=3)
TEXTS = [f"topic{'abc'[label] if row % 5 else ''} 404" for row, label in enumerate(Y)]
TEXTS[0] += " confidential 5550123"


@pytest.fixture(scope="module")
def features():
    return LabelingFeatures(X[:600], TokenizedTexts(TEXTS[:600]), "euclidean", 0, 1)


@pytest.fixture(scope="module")
def fit(features):
    return fit_classifier(features, PartialLabels.from_target(np.r_[Y[:150], [-1] * 450], 600))


def predict_rows(model, rows, texts):
    neighbors = Index(X[:600], "euclidean", 1, 0).query(rows, model.neighbor_count, 1)
    return model.predict(rows, neighbors, texts, X[:600])


@pytest.mark.parametrize("center_count", [30, 10])
def test_leave_one_out_predictions_equal_refitting(center_count):
    targets = np.random.default_rng(0).normal(size=(30, 2))
    kernel = np.exp(-np.square(X[:30, None] - X[:center_count]).mean(axis=2)).astype(np.float32)
    if center_count == 30:
        _, actual = fit_kernel_ridge(kernel, targets, 0.3)
    else:
        gram, rows = kernel[:center_count], np.arange(30)
        _, actual = fit_nystrom_ridge(gram, kernel.__getitem__, rows, targets, 0.3, 30, 1)
    for row in range(30):
        others = np.delete(kernel, row, axis=0).astype(np.float64)
        coefficients = np.linalg.solve(
            others.T @ others + 0.3 * kernel[:center_count], others.T @ np.delete(targets, row, 0)
        )
        assert actual[row] == pytest.approx(kernel[row] @ coefficients, abs=0.02)


def test_new_rows_are_predicted_like_fitted_rows(fit):
    labels, confidence = predict_rows(fit.model, X[:600], TEXTS[:600])
    assert labels.tolist() == fit.predictions.tolist()
    assert confidence == pytest.approx(fit.confidence, abs=1e-4)
    labels, confidence = predict_rows(fit.model, X[600:], TEXTS[600:])
    accuracy = np.mean(fit.predictions[150:] == Y[150:600])
    assert np.mean(labels == Y[600:]) == pytest.approx(accuracy, abs=0.05)
    assert predict_rows(fit.model, X[600:601], TEXTS[600:601])[1] == pytest.approx(
        confidence[0], abs=1e-4
    )
    assert predict_rows(fit.model, X[600:] + 20, TEXTS[600:])[1].max() < 0.01


def test_content_restores_the_model_and_has_no_unique_word(features, fit):
    regression = fit_regressor(features, np.r_[X[:150, 0], [np.nan] * 450], np.zeros(600, bool))
    for model in fit.model, regression.model:
        fields, arrays = model.to_content()
        assert (sorted(fields["words"]), fields["numbers"]) == (
            ["000", "topic", "topica", "topicb", "topicc"],
            ["404"],
        )
        content = Content(json.loads(json.dumps(fields, allow_nan=False)), arrays)
        restored = LabelModel.from_content(content, 600, X.shape[1])
        np.testing.assert_array_equal(
            predict_rows(restored, X[600:], TEXTS[600:]), predict_rows(model, X[600:], TEXTS[600:])
        )


def test_invalid_content_raises_value_error(fit):
    fields, arrays = fit.model.to_content()
    contents = [Content(fields, arrays | {name: arrays[name][..., None]}) for name in arrays]
    contents += [
        Content(fields | {name: "a"}, arrays) for name in fields if not name.startswith("is_")
    ]
    contents.append(Content(fields, arrays | {"center_indices": arrays["center_indices"] + 600}))
    for content in [*contents, Content({}, arrays), Content(fields, {})]:
        with pytest.raises(ValueError, match=r"label model|array"):
            LabelModel.from_content(content, 600, X.shape[1])
