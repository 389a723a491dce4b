"""Options of scikit-learn's neighbor estimators, compared with scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import neighbors as sklearn_neighbors

from nearfield import neighbors

X = np.random.default_rng(0).normal(size=(300, 4))


@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree"])
@pytest.mark.parametrize(
    "name",
    ["NearestNeighbors", "KNeighborsClassifier", "KNeighborsRegressor", "KNeighborsTransformer"],
)
def test_tree_algorithms_are_exact_and_match_scikit_learn(name, algorithm):
    actual, expected = (
        getattr(module, name)(algorithm=algorithm, leaf_size=7).fit(X[:250], np.arange(250) % 3)
        for module in (neighbors, sklearn_neighbors)
    )
    assert actual._index.target_recall == 1
    assert_allclose(actual.kneighbors(X[250:]), expected.kneighbors(X[250:]), rtol=1e-12)


def test_invalid_leaf_size_is_rejected():
    with pytest.raises(ValueError, match="leaf_size must be from 1"):
        neighbors.NearestNeighbors(leaf_size=0).fit(X)


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("query_count", [None, 1, 20])
def test_precomputed_radius_search_matches_scikit_learn(query_count, is_sparse):
    rows, queries = X[:100], None if query_count is None else X[-query_count:]
    reference = sklearn_neighbors.NearestNeighbors(radius=0.9).fit(rows)

    def compute_distances(points):
        if is_sparse:
            return reference.radius_neighbors_graph(points, 2, "distance")
        return cdist(points, rows)

    model = neighbors.NearestNeighbors(radius=0.9, metric="precomputed")
    model.fit(compute_distances(rows))
    actual = model.radius_neighbors(None if queries is None else compute_distances(queries))
    expected = reference.radius_neighbors(queries, sort_results=True)
    assert_array_equal(list(map(len, actual[1])), list(map(len, expected[1])))
    assert_allclose(np.concatenate(actual[0]), np.concatenate(expected[0]))
    assert_array_equal(np.concatenate(actual[1]), np.concatenate(expected[1]))
