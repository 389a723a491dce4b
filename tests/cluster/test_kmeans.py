import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import cluster as sklearn_cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from helpers import compute_distances, make_blobs, make_count_matrix, make_curved_manifold
from nearfield.cluster import BFR, GaussianMixture, KMeans, elbow


@pytest.mark.kernels
@pytest.mark.parametrize("cluster_count", [1, 5, 40, 600])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_kmeans_matches_scikit_learn_from_same_init(cluster_count, is_sparse):
    X = make_curved_manifold(3000, 7).astype(np.float64)
    weights = np.random.default_rng(0).random(len(X))
    options = {"init": X[:cluster_count], "n_init": 1, "tol": 0}
    actual = KMeans(cluster_count, **options).fit(
        csr_array(X) if is_sparse else X, sample_weight=weights
    )
    expected = sklearn_cluster.KMeans(cluster_count, **options).fit(X, sample_weight=weights)
    assert np.array_equal(actual.labels_, expected.labels_)
    assert actual.cluster_centers_ == pytest.approx(expected.cluster_centers_, abs=1e-10)
    assert actual.inertia_ == pytest.approx(expected.inertia_)
    assert actual.transform(X[:50]) == pytest.approx(
        cdist(X[:50], actual.cluster_centers_), abs=1e-7
    )


@given(
    st.integers(1, 200),
    st.integers(1, 50),
    st.sampled_from(["k-means++", "random", "farthest"]),
    st.integers(1, 9),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_kmeans_assigns_each_row_to_nearest_center(row_count, cluster_count, init, max_iter):
    X = np.random.default_rng(row_count).integers(6, size=(row_count, 3)).astype(np.float32)
    model = KMeans(
        min(cluster_count, row_count), init=init, n_init=1, max_iter=max_iter, random_state=0
    ).fit(X)
    distances = cdist(X, model.cluster_centers_)
    assert distances[np.arange(row_count), model.labels_] == pytest.approx(
        distances.min(axis=1), abs=1e-5
    )
    assert model.inertia_ == pytest.approx(
        np.square(distances.min(axis=1)).sum(), rel=1e-4, abs=1e-6
    )


def test_kmeans_recovers_clusters_with_sparse_input_and_farthest_init():
    X, topics = make_count_matrix(1200, 300, topic_count=3)
    assert adjusted_rand_score(topics, KMeans(3, n_init=3, random_state=0).fit_predict(X)) > 0.95
    X, labels = make_blobs(400, 12, 12)
    assert adjusted_rand_score(labels, KMeans(12, init="farthest").fit_predict(X)) == 1


def test_empty_cluster_is_relocated_unless_all_rows_equal_centers():
    X, labels = make_blobs(200)
    assert len(set(KMeans(4, init=np.tile(X[0], (4, 1))).fit_predict(X))) == 4
    with pytest.warns(ConvergenceWarning, match="only 4 of 6"):
        assert KMeans(6, random_state=0).fit(labels[:, None]).inertia_ == 0


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
def test_bfr_inertia_is_within_three_percent_of_kmeans_on_ten_chunks(order, tmp_path):
    X = make_curved_manifold(10_000)
    np.save(tmp_path / "X.npy", X[np.argsort(X[:, 0])] if order == "sorted" else X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = BFR(20, chunk_size=1000, random_state=0).fit(mapped)
    assert -model.score(X) <= min(
        model.inertia_, 1.03 * sklearn_cluster.KMeans(20, random_state=0).fit(X).inertia_
    )

    sets = model.discard_set_, model.compression_set_, model.retained_set_
    assert sum(groups.weights.sum() for groups in sets) == len(X)
    assert sum(groups.size for groups in sets) <= 20 + 40 * 20
    streamed = BFR(20, random_state=0).fit(iter(np.split(mapped, 10)))
    assert np.array_equal(streamed.cluster_centers_, model.cluster_centers_)
    assert np.array_equal(streamed.predict(mapped), model.labels_)


def test_bfr_partial_fit_accepts_single_rows_and_retains_outlier():
    X, labels = make_blobs(120)
    model = BFR(4, max_groups=20, random_state=0)
    for row in X:
        model.partial_fit([row])
    assert adjusted_rand_score(labels, model.predict(X)) == 1
    assert (model.partial_fit([X[0] + 20]).retained_set_.means == X[0] + 20).all(axis=1).any()
    with pytest.raises(ValueError, match="n_samples=3"):
        BFR(4).fit([X[:1], X[1:3]])


@pytest.mark.parametrize("cluster_count", [2, 4, 7])
def test_elbow_selects_true_cluster_count(cluster_count):
    X, _ = make_blobs(700, cluster_count=cluster_count)
    assert elbow(X).best == cluster_count
    assert elbow(X, range(1, 10), estimator=GaussianMixture(random_state=0)).best == cluster_count


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        (np.float32, 1, 0),
        pytest.param(np.float32, 1, 1e4, marks=pytest.mark.kernels),
        (np.float64, 1e60, 0),
    ],
)
def test_many_wide_centers_are_assigned_as_by_brute_force(dtype, scale, offset):
    X = make_curved_manifold(2500, 200, intrinsic_dimension=10)
    X[7] *= 1e4
    X[100:150] = X[100]
    X = X.astype(dtype) * scale + offset
    model = KMeans(1001, init=X[-1001:], n_init=1, max_iter=4).fit(X)
    distances = compute_distances(X, model.cluster_centers_)
    assigned_distances = distances[np.arange(len(X)), model.labels_]
    np.testing.assert_allclose(assigned_distances, distances.min(axis=1), rtol=1e-5)
