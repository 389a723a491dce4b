import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer

from helpers import METRICS, make_blobs, make_count_matrix, make_curved_manifold
from nearfield.manifold import TSNE, LargeVis, map_quality
from nearfield.neighbors import KNeighborsClassifier, knn_graph

pytestmark = pytest.mark.parametrize("estimator_class", [TSNE, LargeVis])


def compute_accuracies(model, X_new, labels):
    """Return the 10-NN accuracy in the embedding for the fitted rows and for `X_new`."""
    fitted_count = len(model.embedding_)
    classifier = KNeighborsClassifier(10).fit(model.embedding_, labels[:fitted_count])
    return classifier.score(None, labels[:fitted_count]), classifier.score(
        model.transform(X_new), labels[fitted_count:]
    )


def make_news_tfidf(row_count, seed):
    """Return TF-IDF rows and their topics, which have unequal sizes.

    Each row also shares 4 rare words with about 2 random rows, which become its nearest neighbors.
    """
    rng = np.random.default_rng(seed)
    topic_count, vocabulary_size = 12, 3000
    topic_weights = 1 / np.arange(1, topic_count + 1)
    topics = rng.choice(topic_count, row_count, p=topic_weights / topic_weights.sum())
    word_orders = np.array([rng.permutation(vocabulary_size) for _ in range(topic_count)])
    ranks = (vocabulary_size ** rng.random((row_count, 40))).astype(int) - 1
    words = np.where(rng.random(ranks.shape) < 0.4, word_orders[topics[:, None], ranks], ranks)
    groups = rng.integers(row_count // 2, size=(row_count, 1))
    words = np.hstack([words, vocabulary_size + 4 * groups + np.arange(4)])
    coordinates = np.repeat(np.arange(row_count), words.shape[1]), words.ravel()
    return TfidfTransformer().fit_transform(csr_array((np.ones(words.size), coordinates))), topics


@pytest.mark.parametrize("metric", METRICS)
def test_transform_preserves_digit_classes(estimator_class, metric, digits):
    order = np.random.default_rng(0).permutation(len(digits[0]))
    X, y = digits[0][order], digits[1][order]
    model = estimator_class(metric=metric, random_state=0).fit(X[:1300])
    fit_accuracy, transform_accuracy = compute_accuracies(model, X[1300:], y)
    assert transform_accuracy > fit_accuracy - 0.03 > 0.93


def test_fit_and_transform_group_sparse_documents_by_topic(estimator_class):
    X, topics = make_count_matrix(1800, 3000)
    model = estimator_class(metric="cosine", random_state=0).fit(X[:1500])
    assert min(compute_accuracies(model, X[1500:], topics)) > 0.95
    assert map_quality(X[:1500], model.embedding_, topics[:1500], metric="cosine").accuracy > 0.95
    np.testing.assert_array_equal(model.transform(X[:1500]), model.embedding_)


@pytest.mark.parametrize("seed", [0, 1])
def test_near_duplicates_do_not_separate_documents_from_their_topic(estimator_class, seed):
    X, topics = make_news_tfidf(1500, seed)
    model = estimator_class(metric="cosine", random_state=seed).fit(X[:1200])
    fit_accuracy, transform_accuracy = compute_accuracies(model, X[1200:], topics)
    assert transform_accuracy > 0.93
    if estimator_class is LargeVis:
        assert fit_accuracy > 0.93


def test_transform_prefers_majority_of_neighbors_to_coincident_minority(estimator_class):
    # The origin's 15 neighbors are nearly equidistant. The 3 nearest coincide in the embedding.
    X = np.diag(np.linspace(1, 1.1, 15))
    model = estimator_class(random_state=0).fit(X)
    model.embedding_[:3] = 100
    model.embedding_[3:] = 3 * np.argwhere(np.ones((3, 4)))
    assert model.transform(np.zeros((1, 15))).max() < 10


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_transform_embeds_rows_in_cluster_smaller_than_neighborhood(estimator_class, convert):
    rng = np.random.default_rng(0)
    X, labels = rng.standard_normal((310, 5)), np.arange(310) >= 300
    X[labels] += 30
    model = estimator_class(random_state=0).fit(convert(X[:305]))
    classifier = KNeighborsClassifier(1).fit(model.embedding_, labels[:305])
    assert classifier.predict(model.transform(X[305:])).all()


@pytest.mark.parametrize(
    ("row_count", "convert"), [(300, np.asarray), (300, csr_array), (9000, np.asarray)]
)
def test_transform_is_independent_of_batch_dtype_and_pickling(estimator_class, row_count, convert):
    X = make_curved_manifold(row_count + 300)
    model = estimator_class(random_state=0).fit(convert(X[:row_count]))
    pickled_before_transform = pickle.dumps(model)
    embedding = model.transform(convert(X))
    np.testing.assert_array_equal(embedding[:row_count], model.embedding_)
    np.testing.assert_array_equal(model.transform(X.astype(np.float64)), embedding)
    for batch_size in (1, 17, 400):
        batch_indices = np.random.default_rng(batch_size).integers(
            row_count - 100, len(X), batch_size
        )
        np.testing.assert_array_equal(
            model.transform(convert(X[batch_indices])), embedding[batch_indices]
        )
    for payload in (pickled_before_transform, pickle.dumps(model)):
        restored = pickle.loads(payload).set_params(n_jobs=5)
        np.testing.assert_array_equal(restored.transform(convert(X)), embedding)


def test_transform_matches_first_duplicate_but_not_parallel_rows(estimator_class):
    X = make_curved_manifold(60)
    X[40], X[41], X[42] = X[3], 2 * X[3], 0
    model = estimator_class(metric="cosine", random_state=0).fit(X)
    np.testing.assert_array_equal(model.transform(X[40:43]), model.embedding_[[3, 41, 42]])


def test_transform_embeds_midpoints_inside_a_cluster(estimator_class):
    X, labels = make_blobs(400, cluster_count=2)
    model = estimator_class(random_state=0).fit(X)
    embedding = model.transform((X[labels == 0] + X[labels == 1]) / 2)
    distances = KNeighborsClassifier(1).fit(model.embedding_, labels).kneighbors(embedding)[0]
    assert distances.max() < 1.5 * knn_graph(model.embedding_, 1).distances.max()


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-700, 0), (2.0**700, 0), (1, 1e14)])
def test_transform_is_invariant_to_offset_and_scale(estimator_class, scale, offset):
    def embed_held_out_rows(X):
        return estimator_class(random_state=0).fit(X[:200]).transform(X[200:])

    X = np.round(make_curved_manifold(250) * 1000).astype(np.float64)
    np.testing.assert_array_equal(embed_held_out_rows(X * scale + offset), embed_held_out_rows(X))


@pytest.mark.parametrize("X", [np.ones((50, 3)), np.eye(2, 3)], ids=["all equal", "two rows"])
def test_transform_stays_within_bounds_of_degenerate_embedding(estimator_class, X):
    model = estimator_class(random_state=0).fit(X)
    embedding = model.transform(make_curved_manifold(20, 3))
    assert (np.abs(embedding) <= np.abs(model.embedding_).max() * 1.001).all()


def test_fit_transform_copies_graph_data_and_embedding(estimator_class):
    X = make_curved_manifold(100)
    model = estimator_class(random_state=0)
    model.fit_transform(knn_graph(X))[:] = 0
    assert model.embedding_.any()
    X[:] = 0
    np.testing.assert_array_equal(model.transform(make_curved_manifold(100)), model.embedding_)
    with pytest.raises(ValueError, match="row 2 "):
        model.transform(np.vstack([X[:2], np.full(24, np.inf)]))
