from dataclasses import replace

import numpy as np
import pytest

from nearfield.manifold import TSNE
from nearfield.neighbors import (
    KNeighborsRegressor,
    KNeighborsTransformer,
    KnnGraph,
    NearestNeighbors,
    knn_graph,
)

X = np.array([[0], [0.1], [0.3], [0.7]])


@pytest.mark.parametrize(("radius", "count"), [(0.1, 2), (0.29999, 2), (0.3, 3), (0.7, 4)])
def test_radius_is_inclusive(radius, count):
    distances, indices = NearestNeighbors().fit(X).radius_neighbors([[0.0]], radius)
    assert indices[0].tolist() == [*range(count)]
    assert distances[0].max() <= radius


def test_query_with_graph_uses_its_data():
    graph = knn_graph(X, 2)
    model = KNeighborsRegressor(1).fit(graph, [1, 2, 3, 4])
    assert model.predict(graph).tolist() == [1, 2, 3, 4]
    tsne = TSNE(max_iter=10, random_state=0).fit(graph)
    np.testing.assert_array_equal(tsne.transform(graph), tsne.embedding_)
    with pytest.raises(ValueError, match="KnnGraph with no data"):
        model.predict(replace(graph, data=None))


def test_transformer_accepts_graph_of_lists():
    graph = KnnGraph([[1], [0], [1]], [[1.0], [1.0], [2.0]])
    matrix = KNeighborsTransformer(n_neighbors=1).fit_transform(graph)
    assert matrix.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 2, 0]]


def test_weights_none_is_uniform():
    model = KNeighborsRegressor(2, weights=None).fit(X, [1, 2, 3, 4])
    assert model.predict([[0.0]]).tolist() == [1.5]
