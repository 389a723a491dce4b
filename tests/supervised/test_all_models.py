"""Invariants that apply to every supervised model and decomposition."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from helpers import make_overlapping_classes
from nearfield import decomposition, supervised

MODELS = [getattr(supervised, name)() for name in supervised.__all__]
MODELS += [decomposition.PCA(3), decomposition.LSA(3)]
FAST_MODELS = [
    model for model in MODELS if not isinstance(model, supervised.GaussianProcessRegressor)
]


def parametrize_models(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


def compute_output(model, X):
    names = ("decision_function", "predict_proba", "predict", "transform")
    return next(getattr(model, name)(X) for name in names if hasattr(model, name))


def make_count_data(row_count=60):
    X, y = make_overlapping_classes(row_count, class_count=3)
    return np.abs(4 * X).round(), y


@parametrize_models([model for model in FAST_MODELS if has_fit_parameter(model, "sample_weight")])
def test_sample_weight_is_equivalent_to_repeated_rows(model):
    if isinstance(model, supervised.Perceptron):
        pytest.skip("the perceptron has no unique optimum")
    X, y = make_count_data(200)
    model, repeats = clone(model), np.arange(200) % 4
    if "tol" in model.get_params():
        model.set_params(tol=1e-11)
    expected = compute_output(model.fit(X.repeat(repeats, axis=0), y.repeat(repeats)), X)
    assert_allclose(compute_output(model.fit(X, y, sample_weight=repeats), X), expected, atol=1e-5)


@parametrize_models(MODELS)
def test_output_is_independent_of_input_layout(model, tmp_path):
    X, y = make_count_data()
    expected = compute_output(clone(model).fit(X, y), X)
    np.save(tmp_path / "rows.npy", X)
    layouts = [
        X.astype(np.int64),
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        np.load(tmp_path / "rows.npy", mmap_mode="r"),
        pd.DataFrame(X),
    ]
    for rows in layouts:
        assert_allclose(compute_output(clone(model).fit(rows, y), rows), expected, atol=1e-9)
    order = np.random.default_rng(0).integers(len(X), size=37)
    assert_allclose(compute_output(clone(model).fit(X, y), X[order]), expected[order], atol=1e-9)


@parametrize_models(MODELS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_input_raises_with_row_index(model, value):
    tags = get_tags(model).input_tags
    if tags.allow_nan and np.isnan(value):
        pytest.skip("the model supports missing values")
    X, y = make_count_data()
    invalid_X = X.copy()
    invalid_X[17, 2] = value
    for to_matrix in [np.asarray, sparse.csr_array][: 1 + tags.sparse]:
        with pytest.raises(ValueError, match="row 17"):
            clone(model).fit(to_matrix(invalid_X), y)
        with pytest.raises(ValueError, match="row 17"):
            compute_output(clone(model).fit(to_matrix(X), y), to_matrix(invalid_X))


@parametrize_models(
    [model for model in MODELS if not isinstance(model, supervised.LinearDiscriminantAnalysis)]
)
@pytest.mark.parametrize("value", [0.0, 0.1])
def test_output_is_finite_for_constant_training_data(model, value):
    X, y = np.full((30, 4), value), np.arange(30) % 3
    assert np.isfinite(compute_output(clone(model).fit(X, y), X + 1)).all()


@parametrize_models([model for model in FAST_MODELS if get_tags(model).target_tags.required])
@pytest.mark.parametrize("missing_value", [None, np.nan, pd.NA])
def test_missing_target_raises_with_row_index(model, missing_value):
    X, y = make_count_data()
    y = pd.Series(y, dtype=object)
    y[17] = missing_value
    with pytest.raises(ValueError, match=r"(row|item) 17 of y"):
        clone(model).fit(X, y)


@parametrize_models([model for model in FAST_MODELS if "n_jobs" in model.get_params()])
def test_output_is_bitwise_independent_of_n_jobs(model):
    X, y = make_overlapping_classes(2000 if isinstance(model, supervised.SVC) else 9000, 24, 4)
    X = np.abs(X)
    expected, actual = (
        compute_output(clone(model).set_params(n_jobs=n_jobs).fit(X, y), X) for n_jobs in (1, 5)
    )
    assert actual.tobytes() == expected.tobytes()
