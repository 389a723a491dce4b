import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from helpers import make_blobs, make_curved_manifold
from nearfield import cluster

MODELS = [
    cluster.KMeans(4, random_state=0),
    cluster.BFR(4, chunk_size=100, random_state=0),
    cluster.GaussianMixture(4, random_state=0),
    cluster.SpectralClustering(4, random_state=0),
    cluster.MSTClustering(4),
    cluster.MSTClustering(4, n_neighbors=5),
    *(
        cluster.AgglomerativeClustering(4, linkage=method, n_neighbors=neighbors)
        for method in ("ward", "average", "centroid")
        for neighbors in (None, 5)
    ),
]
pytestmark = pytest.mark.parametrize(
    "model", MODELS, ids=lambda model: "".join(repr(model).split())
)

X, LABELS = make_blobs(400)
INPUTS = {
    "offset": X + 1e13,
    "offset float32": (X + 1e6).astype(np.float32),
    "tiny": (X * 1e-20).astype(np.float32),
    "huge": (X * 1e20).astype(np.float32),
    "integers": (X * 100).astype(int) + 2**60,
    "Fortran": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "DataFrame": pd.DataFrame(X),
}


@pytest.mark.parametrize("input_name", INPUTS)
def test_labels_are_invariant_to_input_format_offset_and_scale(model, input_name):
    original = INPUTS[input_name].copy()
    assert adjusted_rand_score(LABELS, clone(model).fit_predict(INPUTS[input_name])) == 1
    assert np.array_equal(INPUTS[input_name], original)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_fit_handles_constant_and_duplicate_rows(model):
    assert set(clone(model).fit_predict(np.full((3000, 3), 0.1))) <= {0, 1, 2, 3}
    assert adjusted_rand_score(LABELS, clone(model).fit_predict(X[LABELS])) == 1


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_value_error_reports_row_index(model, value):
    corrupt_rows = X.copy()
    corrupt_rows[317, 2] = value
    with pytest.raises(ValueError, match="row 317"):
        clone(model).fit(corrupt_rows)


def test_fit_rejects_fewer_rows_than_clusters(model):
    with pytest.raises(ValueError, match="n_samples=3"):
        clone(model).set_params(
            **{"n_neighbors": None} if hasattr(model, "n_neighbors") else {}
        ).fit(X[:3])


def test_labels_are_independent_of_thread_count(model):
    rows = make_curved_manifold(3000)
    single_threaded, multithreaded = (
        clone(model).set_params(n_jobs=n_jobs).fit_predict(rows) for n_jobs in (1, 3)
    )
    assert np.array_equal(single_threaded, multithreaded)
