"""Class weights, coefficients and output shapes agree with those of scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import discriminant_analysis, gaussian_process, linear_model, svm, tree

from nearfield import supervised


def make_classes(class_sizes=(40, 30, 20)):
    """Return overlapping Gaussian classes."""
    generator = np.random.default_rng(0)
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    return generator.normal(size=(len(y), 4)) + generator.normal(size=(len(class_sizes), 4))[y], y


@pytest.mark.parametrize(
    ("module", "name", "options", "method"),
    [
        (tree, "DecisionTreeClassifier", {"max_depth": 1}, "predict_proba"),
        (svm, "SVC", {"gamma": 0.1, "C": 0.05, "tol": 1e-6}, "decision_function"),
        (linear_model, "Perceptron", {"shuffle": False}, "decision_function"),
    ],
)
def test_balanced_class_weight_uses_row_counts(module, name, options, method):
    X, y = make_classes((60, 30))
    expected, actual = (
        getattr(library, name)(class_weight="balanced", **options).fit(
            X, y, sample_weight=np.where(y == 0, 5.0, 1.0)
        )
        for library in (module, supervised)
    )
    assert_allclose(getattr(actual, method)(X), getattr(expected, method)(X), atol=1e-3)


@pytest.mark.parametrize(
    ("module", "name"), [(linear_model, "LogisticRegression"), (svm, "LinearSVC")]
)
def test_balanced_class_weight_uses_sums_of_sample_weight(module, name):
    """The result is that of repeated rows, with any version of scikit-learn."""
    X, y = make_classes()
    repeats = np.where(y == 0, 5, 1)
    options = {"class_weight": "balanced", "tol": 1e-10}
    expected = getattr(module, name)(**options).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    actual = getattr(supervised, name)(**options).fit(X, y, sample_weight=repeats)
    assert_allclose(actual.coef_, expected.coef_, atol=1e-4)


@pytest.mark.parametrize("class_sizes", [(60, 30), (40, 30, 20)])
@pytest.mark.parametrize("solver", ["lsqr", "eigen"])
def test_discriminant_coefficients_match_scikit_learn(solver, class_sizes):
    X, y = make_classes(class_sizes)
    expected = discriminant_analysis.LinearDiscriminantAnalysis(solver).fit(X + 5, y)
    actual = supervised.LinearDiscriminantAnalysis(solver).fit(X + 5, y)
    assert_allclose(actual.coef_, expected.coef_, atol=1e-9)
    assert_allclose(actual.intercept_, expected.intercept_, atol=1e-9)
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
def test_discriminant_predictions_are_invariant_to_large_offset(solver):
    X, y = make_classes()
    expected = supervised.LinearDiscriminantAnalysis(solver).fit(X, y)
    actual = supervised.LinearDiscriminantAnalysis(solver).fit(X + 1e9, y)
    assert_allclose(actual.predict_proba(X + 1e9), expected.predict_proba(X), atol=1e-5)
    assert_array_equal(actual.predict(X + 1e9), expected.predict(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize(
    ("name", "expected", "keywords"),
    [
        ("LinearRegression", linear_model.LinearRegression(), {}),
        ("Ridge", linear_model.Ridge(), {}),
        ("BayesianLinearRegression", linear_model.BayesianRidge(), {"return_std": True}),
        ("DecisionTreeRegressor", tree.DecisionTreeRegressor(), {}),
        *(
            (
                "GaussianProcessRegressor",
                gaussian_process.GaussianProcessRegressor(optimizer=None),
                keywords,
            )
            for keywords in ({}, {"return_std": True}, {"return_cov": True})
        ),
    ],
)
def test_output_shapes_for_column_target_match_scikit_learn(name, expected, keywords):
    X = make_classes((10, 10))[0]

    def get_shapes(model):
        outputs = model.fit(X, X[:, :1]).predict(X, **keywords)
        attributes = [getattr(model, name, None) for name in ("coef_", "intercept_")]
        return list(map(np.shape, [*(outputs if keywords else [outputs]), *attributes]))

    assert get_shapes(getattr(supervised, name)()) == get_shapes(expected)
