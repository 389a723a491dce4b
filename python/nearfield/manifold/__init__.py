"""Embeddings of high-dimensional data and of networks, and their quality metrics."""

from ._affinities import affinity_graph
from ._largevis import LargeVis
from ._quality import MapQuality, map_quality
from ._tsne import TSNE

__all__ = ["TSNE", "LargeVis", "MapQuality", "affinity_graph", "map_quality"]
