import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import tree as sklearn_tree

from helpers import make_overlapping_classes
from nearfield.supervised import DecisionTreeClassifier, DecisionTreeRegressor

CRITERIA = ["gini", "entropy", "squared_error"]


def make_tree(criterion, library=None, **options):
    tree_class = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    return (getattr(library, tree_class.__name__) if library else tree_class)(
        criterion=criterion, **options
    )


def compute_weighted_impurity(criterion, y, weights):
    total, fractions = weights.sum(), np.bincount(y, weights) / weights.sum()
    if criterion == "squared_error":
        return weights @ (y - weights @ y / total) ** 2
    return total * (
        1 - fractions @ fractions if criterion == "gini" else stats.entropy(fractions, base=2)
    )


@pytest.mark.parametrize("criterion", CRITERIA)
@given(
    arrays(
        float, (14, 3), elements=st.sampled_from([-2, -1, 0, 0.5, 3, np.nan]), fill=st.nothing()
    ),
    arrays(int, 14, elements=st.integers(0, 2), fill=st.nothing()),
    arrays(float, 14, elements=st.sampled_from([1, 0.3, 2])),
    st.integers(1, 4),
)
def test_split_matches_exhaustive_search(criterion, X, y, weights, min_samples_leaf):
    expected = compute_weighted_impurity(criterion, y, weights)
    for column, threshold, missing_left in itertools.product(
        X.T, [-2, -1, 0, 0.5, 3], [False, True]
    ):
        left = np.where(np.isnan(column), missing_left, column <= threshold)
        if min_samples_leaf <= left.sum() <= len(y) - min_samples_leaf:
            expected = min(
                expected,
                sum(
                    compute_weighted_impurity(criterion, y[side], weights[side])
                    for side in (left, ~left)
                ),
            )
    for rows in X, sparse.csr_array(X):
        leaves = (
            make_tree(criterion, max_depth=1, min_samples_leaf=min_samples_leaf)
            .fit(rows, y, weights)
            .apply(rows)
        )
        actual = sum(
            compute_weighted_impurity(criterion, y[leaves == leaf], weights[leaves == leaf])
            for leaf in set(leaves)
        )
        assert actual == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("missing_fraction", [0, 0.1])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 30},
        {"min_samples_split": 0.2, "min_samples_leaf": 9},
        {"min_weight_fraction_leaf": 0.05},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01},
    ],
    ids=str,
)
def test_tree_matches_scikit_learn(criterion, missing_fraction, options):
    X, y = make_overlapping_classes(700, class_count=3)
    generator = np.random.default_rng(0)
    X = np.where(generator.random(X.shape) < missing_fraction, np.nan, X).astype(np.float32)
    weights = generator.uniform(0.5, 2, len(y))
    expected = make_tree(criterion, sklearn_tree, random_state=0, **options).fit(X, y, weights)
    actual = make_tree(criterion, **options).fit(X, y, weights)
    assert (actual.get_n_leaves(), actual.get_depth()) == (
        expected.get_n_leaves(),
        expected.get_depth(),
    )
    assert_allclose(actual.predict(X), expected.predict(X))
    assert_allclose(actual.feature_importances_, expected.feature_importances_, atol=1e-9)
    if "max_leaf_nodes" not in options:
        assert_allclose(actual.tree_.threshold, expected.tree_.threshold, rtol=1e-6)
        assert_allclose(actual.tree_.value, expected.tree_.value)


def test_pruning_path_matches_scikit_learn():
    X, y = make_overlapping_classes(400)
    y = y + np.sin(np.arange(400))
    actual, expected = (
        make_tree("squared_error", library, min_samples_leaf=8).cost_complexity_pruning_path(X, y)
        for library in (None, sklearn_tree)
    )
    assert_allclose(actual.ccp_alphas, expected.ccp_alphas, atol=1e-12)
    assert_allclose(actual.impurities, expected.impurities)


@pytest.mark.parametrize(
    "values",
    [[0, 1e-7], [1, np.nextafter(1, 2)], [-5e-324, 0], [1e308, 1.7e308], [1e17, 1e17 + 16]],
)
def test_threshold_separates_any_two_distinct_values(values):
    X = np.array(values)[:, None]
    assert DecisionTreeClassifier().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_unpruned_tree_fits_parity_and_has_no_depth_limit():
    X = np.array(list(itertools.product([0, 1], repeat=6)))
    assert DecisionTreeClassifier().fit(X, X.sum(axis=1) % 2).score(X, X.sum(axis=1) % 2) == 1
    values = np.arange(3000)
    tree = DecisionTreeClassifier().fit(values[:, None], values % 2)
    assert (tree.get_depth(), len(tree.rules().splitlines())) == (2999, 3000)


def test_each_row_matches_one_rule_with_its_prediction():
    X, y = make_overlapping_classes(column_count=3, class_count=3)
    X[::7, 0] = np.nan
    tree = DecisionTreeClassifier(max_depth=5).fit(X, y)
    text = (
        tree.rules().replace("x0 is not missing", "x0 == x0").replace("x0 is missing", "x0 != x0")
    )
    rules = [
        line[3:].split(" then ") for line in text.replace("is missing", "x0 != x0").splitlines()
    ]
    for (x0, x1, x2), predicted in zip(X, tree.predict(X), strict=True):
        row = {"x0": x0, "x1": x1, "x2": x2}
        assert [int(result[0]) for condition, result in rules if eval(condition, row)] == [
            predicted
        ]


def test_column_sampling_is_determined_by_random_state():
    X, y = make_overlapping_classes()
    first, same_seed, other_seed = (
        DecisionTreeClassifier(max_features=2, random_state=seed).fit(X, y) for seed in (1, 1, 2)
    )
    assert first.rules() == same_seed.rules() != other_seed.rules()
    assert_array_equal(first.predict(X), y)


def test_tree_rejects_infinity_and_corrupt_nodes():
    with pytest.raises(ValueError, match="row 1 of X contains infinity"):
        DecisionTreeClassifier().fit([[0], [np.inf]], [0, 1])
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    tree.tree_.children_left[0] = 0
    with pytest.raises(ValueError, match="nodes is corrupt"):
        tree.predict([[0]])


@pytest.mark.parametrize("offset", [0, -3, -5, -10])
def test_missing_value_tie_goes_right_as_in_scikit_learn(offset):
    """The result does not depend on the signs of the values."""
    X, y = np.array([[1, 2, 3, np.nan, 7, 8, 9, np.nan]]).T + offset, [0, 0, 0, 0, 1, 1, 1, 1]
    expected = sklearn_tree.DecisionTreeClassifier(max_depth=1).fit(X, y).predict_proba(X)
    assert_allclose(DecisionTreeClassifier(max_depth=1).fit(X, y).predict_proba(X), expected)
