"""The path from a table to features, a neighbor graph, a map, clusters and labels."""

from typing import TYPE_CHECKING

from .._lazy import make_lazy_getattr

if TYPE_CHECKING:
    from ._clustering import ClusterDescription
    from ._dataset_map import DatasetMap

__all__ = ["ClusterDescription", "DatasetMap"]

# These import pandas and PyArrow.
__getattr__ = make_lazy_getattr(
    __name__, {"._clustering": ["ClusterDescription"], "._dataset_map": ["DatasetMap"]}
)


def __dir__() -> list[str]:
    return __all__
