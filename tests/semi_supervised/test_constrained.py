from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from helpers import make_blobs, make_curved_manifold
from nearfield.cluster import KMeans
from nearfield.semi_supervised import ConstrainedKMeans, ConstraintError, COPKMeans, SeededKMeans


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_seeded_kmeans_reassigns_labeled_rows_and_constrained_kmeans_does_not(convert):
    X, labels = make_blobs(200)
    partial_labels = np.where(np.arange(200) < 20, labels, -1)
    partial_labels[0] = 1  # an incorrect label
    assert np.array_equal(SeededKMeans().fit_predict(convert(X), partial_labels), labels)
    model = ConstrainedKMeans().fit(convert(X), partial_labels)
    assert np.array_equal(model.labels_, [1, *labels[1:]])
    assert model.cluster_centers_[1] == pytest.approx(X[model.labels_ == 1].mean(axis=0))


def test_seeded_kmeans_matches_kmeans_initialized_with_class_means():
    X = make_curved_manifold(500).astype(np.float64)
    means = [X[0:9:3].mean(axis=0), X[1:9:3].mean(axis=0), X[2:9:3].mean(axis=0)]
    seeded = SeededKMeans().fit(X, [0, 1, 2] * 3 + [-1] * 491)
    assert np.array_equal(seeded.labels_, KMeans(3, init=means).fit_predict(X))


def test_clusters_without_class_get_generated_labels():
    X, _ = make_blobs(200, cluster_count=3)
    model = SeededKMeans(3, random_state=0).fit(X, ["b", "a"] + [None] * 198)
    assert model.predict(X[3:6]).tolist() == ["b", "a", "cluster 2"]


pair_lists = st.lists(st.sampled_from(list(combinations(range(7), 2))), max_size=14)


@given(pair_lists.map(lambda pairs: pairs[:2]), pair_lists, st.integers(2, 3))
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_cop_kmeans_feasibility_matches_brute_force(must_link, cannot_link, cluster_count):
    def satisfies_constraints(labels):
        return all(labels[a] == labels[b] for a, b in must_link) and all(
            labels[a] != labels[b] for a, b in cannot_link
        )

    model = COPKMeans(cluster_count, random_state=0)
    if any(map(satisfies_constraints, product(range(cluster_count), repeat=7))):
        assert satisfies_constraints(
            model.fit(
                make_curved_manifold(12), must_link=must_link, cannot_link=cannot_link
            ).labels_
        )
    else:
        with pytest.raises(ConstraintError) as error_info:
            model.fit(make_curved_manifold(12), must_link=must_link, cannot_link=cannot_link)
        assert error_info.value.proven


def test_cop_kmeans_backtracks_and_reports_exceeded_limit():
    rng = np.random.default_rng(0)
    pairs = rng.integers(120, size=(450, 2))
    cannot_link = pairs[pairs[:, 0] % 3 != pairs[:, 1] % 3]
    with pytest.raises(ConstraintError, match="exceeded max_backtracks=0") as error_info:
        COPKMeans(3, max_backtracks=0, random_state=0).fit(
            make_curved_manifold(120), cannot_link=cannot_link
        )
    assert not error_info.value.proven
    labels = (
        COPKMeans(3, random_state=0).fit(make_curved_manifold(120), cannot_link=cannot_link).labels_
    )
    assert (labels[cannot_link[:, 0]] != labels[cannot_link[:, 1]]).all()
    with pytest.raises(ValueError, match="row 120"):
        COPKMeans(3).fit(make_curved_manifold(120), must_link=[(0, 120)])


def test_cop_kmeans_initializes_from_conflicting_groups():
    X, labels = make_blobs(400, 12, 12)
    must_link, cannot_link = (
        [(row, row + 12) for row in range(12)],
        list(combinations(range(12), 2)),
    )
    model = COPKMeans(12, init="random", n_init=1, random_state=0)
    assert np.array_equal(
        model.fit_predict(X, must_link=must_link, cannot_link=cannot_link), labels
    )
