"""Two-dimensional embeddings, and the transformation of new rows into them."""

from collections.abc import Callable

import numpy as np

from ..data.datasets import Matrix

# Maps new rows to (the fitted embedding, the embedding of the new rows).
Transform = Callable[[Matrix], tuple[np.ndarray, np.ndarray]]


def run_nearfield_tsne(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from nearfield.manifold import TSNE

    return TSNE(random_state=0, n_jobs=n_jobs).fit_transform(X)


def run_manifolds_tsne(X: np.ndarray, n_jobs: int, ann: str = "kmknn") -> np.ndarray:
    from manifolds_rs import TSNE

    return TSNE(approx="fft_3k", n_epochs=750, ann=ann).fit_transform(X)


def run_intelex_tsne(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from sklearnex.manifold import TSNE

    return TSNE(random_state=0, n_jobs=n_jobs).fit_transform(X)


def run_opentsne(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from openTSNE import TSNE

    return np.asarray(TSNE(random_state=0, n_jobs=n_jobs).fit(X))


def run_sklearn_tsne(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from sklearn.manifold import TSNE

    return TSNE(random_state=0, n_jobs=n_jobs).fit_transform(X)


def run_nearfield_largevis(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from nearfield.manifold import LargeVis

    return LargeVis(random_state=0, n_jobs=n_jobs).fit_transform(X)


def run_umap(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from umap import UMAP

    return UMAP(compatibility_layout=False, n_jobs=n_jobs).fit_transform(X)


def fit_nearfield_transform(
    X: Matrix, n_jobs: int, class_name: str, metric: str = "euclidean"
) -> Transform:
    from nearfield import manifold

    model = getattr(manifold, class_name)(metric=metric, random_state=0, n_jobs=n_jobs).fit(X)
    return lambda X_new: (model.embedding_, model.transform(X_new))


def fit_umap_transform(X: Matrix, n_jobs: int, metric: str = "euclidean") -> Transform:
    from umap import UMAP

    model = UMAP(metric=metric, compatibility_layout=False, n_jobs=n_jobs).fit(X)
    return lambda X_new: (model.embedding_, model.transform(X_new))


def fit_opentsne_transform(X: np.ndarray, n_jobs: int) -> Transform:
    from openTSNE import TSNE

    model = TSNE(random_state=0, n_jobs=n_jobs).fit(X)
    return lambda X_new: (np.asarray(model), np.asarray(model.transform(X_new)))
