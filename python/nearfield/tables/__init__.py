"""Table input, vectorization, optimal binning, data cubes and memory reduction."""

from typing import TYPE_CHECKING

from .._lazy import make_lazy_getattr
from ._binning import Binning, optimal_bins

if TYPE_CHECKING:
    from ..io._read import read
    from ._binner import OptimalBinner
    from ._cube import ALL, Cube, cube
    from ._describe import ClusterSummary, describe_clusters
    from ._memory import MemoryReport, memory_report, shrink
    from ._vectorizer import TableVectorizer

__all__ = [
    "ALL",
    "Binning",
    "ClusterSummary",
    "Cube",
    "MemoryReport",
    "OptimalBinner",
    "TableVectorizer",
    "cube",
    "describe_clusters",
    "memory_report",
    "optimal_bins",
    "read",
    "shrink",
]

# Loaded lazily, because these modules import scikit-learn or pandas.
__getattr__ = make_lazy_getattr(
    __name__,
    {
        "._binner": ["OptimalBinner"],
        "._cube": ["ALL", "Cube", "cube"],
        "._describe": ["ClusterSummary", "describe_clusters"],
        "..io._read": ["read"],
        "._vectorizer": ["TableVectorizer"],
        "._memory": ["MemoryReport", "memory_report", "shrink"],
    },
)


def __dir__() -> list[str]:
    return __all__
