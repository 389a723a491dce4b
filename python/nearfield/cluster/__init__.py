"""Centroid-based, mixture, hierarchical and graph-cut clustering."""

from ._agglomerative import AgglomerativeClustering
from ._bfr import BFR
from ._cuts import MinCut, cut_value, min_cut
from ._elbow import Elbow, elbow
from ._kmeans import KMeans
from ._leiden import Leiden
from ._linkage import linkage
from ._mixture import GaussianMixture
from ._mst import MSTClustering
from ._multilevel import MultilevelClustering
from ._regions import MapClusters, map_clusters
from ._spectral import SpectralClustering

__all__ = [
    "BFR",
    "AgglomerativeClustering",
    "Elbow",
    "GaussianMixture",
    "KMeans",
    "Leiden",
    "MSTClustering",
    "MapClusters",
    "MinCut",
    "MultilevelClustering",
    "SpectralClustering",
    "cut_value",
    "elbow",
    "linkage",
    "map_clusters",
    "min_cut",
]
