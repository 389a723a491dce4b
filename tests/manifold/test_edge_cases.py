import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from helpers import make_blobs, make_curved_manifold
from nearfield.manifold import TSNE, LargeVis, map_quality

pytestmark = pytest.mark.parametrize("estimator_class", [TSNE, LargeVis])


def make_degenerate_inputs():
    rng = np.random.default_rng(0)
    return {
        "all equal": np.ones((5000, 5)),
        "duplicates": np.tile(make_curved_manifold(20), (250, 1)),
        "collinear": rng.random((2000, 1)) * np.ones(30) + 1e-12 * rng.random((2000, 30)),
        "one feature": rng.random((500, 1)),
        "one outlier": np.vstack([make_curved_manifold(500), np.full(24, 1e12)]),
    }


@pytest.mark.parametrize("X", make_degenerate_inputs().values(), ids=make_degenerate_inputs())
def test_degenerate_input_yields_bounded_nonconstant_embedding(estimator_class, X):
    embedding = estimator_class(random_state=0).fit_transform(X)
    assert np.abs(embedding).max() < 1000
    assert embedding.std() > 1e-3


@pytest.mark.parametrize("row_count", [2, 3, 5, 31])
def test_auto_perplexity_decreases_for_small_input(estimator_class, row_count):
    model = estimator_class(random_state=0).fit(make_curved_manifold(row_count))
    assert model.perplexity_ == pytest.approx(max(1, (row_count - 1) / 3))
    assert 0 < pdist(model.embedding_).min() <= pdist(model.embedding_).max() < 1e4


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X + np.float32(1e6),
        lambda X: X.astype(np.float64) + 1e14,
        lambda X: X * np.float32(2.0**-67),
        lambda X: X * np.float32(2.0**67),
        lambda X: X.astype(np.int16),
        np.asfortranarray,
        pd.DataFrame,
    ],
)
def test_embedding_is_invariant_to_offset_scale_and_format(estimator_class, convert):
    X = np.round(make_curved_manifold(400) * 1000)
    expected, actual = (
        estimator_class(random_state=0).fit_transform(data) for data in (X, convert(X))
    )
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("init", ["pca", "spectral"])
def test_connected_components_are_separated_and_not_collapsed(estimator_class, init):
    X, labels = make_blobs(1500, cluster_count=6)
    embedding = estimator_class(init=init, random_state=0).fit_transform(X)
    assert map_quality(X, embedding, labels).accuracy == 1
    widths = [np.ptp(embedding[labels == label], axis=0).min() for label in range(6)]
    assert min(widths) > 0.02 * np.ptp(embedding, axis=0).max()


@pytest.mark.parametrize("learning_rate", [1e3, 1e12])
def test_large_learning_rate_yields_finite_embedding(estimator_class, learning_rate):
    assert np.isfinite(
        estimator_class(learning_rate=learning_rate).fit_transform(make_curved_manifold(300))
    ).all()


def test_nan_error_reports_row_index(estimator_class):
    X = make_curved_manifold(100)
    X[42, 0] = np.nan
    with pytest.raises(ValueError, match="row 42 "):
        estimator_class().fit(X)
