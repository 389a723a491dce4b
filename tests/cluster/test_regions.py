import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from nearfield.cluster import map_clusters

GRID = 30 * np.array([[row, column] for row in range(4) for column in range(3)])


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        make_blobs(40, centers=GRID[:2], random_state=0),
        make_blobs(3000, centers=GRID, random_state=0),
        make_blobs([1800, 150, 50], centers=GRID[:3], random_state=0),
        make_moons(2000, noise=0.05, random_state=0),
    ],
    ids=["tiny", "many", "unequal", "curved"],
)
def test_map_clusters_recovers_separated_clusters(points, expected):
    labels, is_natural = map_clusters(points)
    assert is_natural
    assert adjusted_rand_score(expected, labels) == 1
    assert (np.diff(np.bincount(labels)) <= 0).all()


@pytest.mark.parametrize("cluster_count", [None, 1, 7, 150])
def test_map_clusters_returns_n_clusters_for_single_gaussian(cluster_count):
    labels, is_natural = map_clusters(
        np.random.default_rng(0).normal(size=(1500, 2)), cluster_count
    )
    assert not is_natural
    assert labels.max() + 1 == cluster_count or (cluster_count is None and labels.max() < 30)


def test_map_clusters_returns_one_cluster_for_identical_rows():
    assert not map_clusters(np.ones((50, 2))).labels.any()
    with pytest.raises(ValueError, match="allows 1"):
        map_clusters(np.ones((50, 2)), 2)
