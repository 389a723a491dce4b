"""Nearest neighbors."""

from typing import TYPE_CHECKING

from .._lazy import make_lazy_getattr
from ._graph import KnnGraph, knn_graph

if TYPE_CHECKING:
    from ._nearest import NearestNeighbors
    from ._prediction import KNeighborsClassifier, KNeighborsRegressor
    from ._transformer import KNeighborsTransformer

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "KnnGraph",
    "NearestNeighbors",
    "knn_graph",
]

# Loaded lazily, because importing scikit-learn takes longer than building most graphs.
__getattr__ = make_lazy_getattr(
    __name__,
    {
        "._nearest": ["NearestNeighbors"],
        "._prediction": ["KNeighborsClassifier", "KNeighborsRegressor"],
        "._transformer": ["KNeighborsTransformer"],
    },
)


def __dir__() -> list[str]:
    return __all__
