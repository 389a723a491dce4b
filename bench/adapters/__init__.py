"""Functions that perform one task with one library.

Each imports its library when called, so that a measured process loads only that library, and a
missing peer affects only its own implementation.
"""

# Any other missing module is an error. In particular, nearfield's dependencies are required.
PEER_MODULES = {
    "bertopic",
    "bitarray",
    "ckmeans",
    "duckdb",
    "evoc_rs",
    "faiss",
    "fastcluster",
    "fastembed",
    "fasttext",
    "gensim",
    "gymnasium",
    "hmmlearn",
    "hnswlib",
    "igraph",
    "manifolds_rs",
    "networkx",
    "onnxruntime",
    "openTSNE",
    "pgmpy",
    "pyagrum",
    "pynndescent",
    "quitefastmst",
    "rabitqlib",
    "rinnd",
    "sklearn_crfsuite",
    "sklearnex",
    "sortedcontainers",
    "sparse_dot_topn",
    "tomotopy",
    "umap",
}
# Names of implementations that Numba compiles on first use, whatever the input size.
JIT_COMPILED_PEERS = {"pynndescent", "umap-learn", "umap+hdbscan"}


class PeerUnavailableError(Exception):
    """The implementation must be skipped, for the reason in the message."""


def is_peer_unavailable(error: Exception) -> bool:
    is_missing = isinstance(error, ModuleNotFoundError) and error.name in PEER_MODULES
    return is_missing or isinstance(error, PeerUnavailableError)
