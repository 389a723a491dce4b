"""The main algorithms and their fastest peers, each in a new process.

That process imports this module, and its peak memory is reported. So neither this module nor its
imports may load a library other than NumPy at import time.
"""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..adapters import cluster, indexes, knn_graphs, manifold, sequences, structures, text
from ..adapters.supervised import MODEL_SPECS
from ..case import Case, Isolation, Scorer, Workloads
from ..data import corpora, datasets
from ..data.cache import ensure_cached_file
from ..data.corpora import Corpus, CorpusLoader
from ..data.datasets import Dataset, DatasetLoader, Matrix
from ..data.sequences import load_conll_chunks, load_conll_tags, load_gloss_words
from ..data.splits import (
    TrainTestSplit,
    create_split_loader,
    mask_labels_per_class,
    split_queries,
)
from ..scores.cluster import score_centers, score_merge_heights, score_mixture, score_partition
from ..scores.neighbors import score_graph, score_map, score_queries, score_transform
from ..scores.sequences import score_crf, score_hmm, score_topics
from ..scores.structures import score_bins, score_cube, score_round_trip, score_sorting
from ..scores.supervised import score_labels, score_model
from ..scores.text import score_classifier, score_predictions, score_word_vectors
from ..timing import RepeatPolicy

Adapter = Callable[..., Any]
Adapters = Mapping[str, Adapter]

REPEAT_POLICY = RepeatPolicy(5, max_total_seconds=10)
SINGLE_QUERY_COUNT = 1000
NN_DESCENT = {"pynndescent": knn_graphs.build_pynndescent, "rinnd": knn_graphs.build_rinnd}
BIGRAM_OPTIONS = {"wordNgrams": 2, "epoch": 25, "lr": 0.5}  # in fastText's names


def build_cases() -> dict[str, Case]:
    small_loader = datasets.limit_rows(datasets.load_fashion50, 500)
    wide_loader = datasets.limit_rows(datasets.load_fashion, 5000)
    return {
        **_build_graph_cases(),
        **_build_query_cases("query", is_batched=True),
        **_build_query_cases("query-one", is_batched=False),
        **_build_tsne_cases(),
        **_build_largevis_cases(),
        **_build_text_map_cases(),
        **_build_cluster_cases("", datasets.load_fashion50, datasets.load_fashion20k),
        **_build_cluster_cases("-small", small_loader, small_loader),
        **_build_cluster_cases("-wide", wide_loader, wide_loader),
        **_build_supervised_cases(),
        **_build_word_vector_cases(),
        **_build_classifier_cases(),
        **_build_sequence_cases(),
        **_build_structure_cases(),
    }


def _prepare_call(adapter: Adapter, data: object, n_jobs: int) -> Workloads:
    yield partial(adapter, data.X if isinstance(data, Dataset) else data, n_jobs)


def _create_case(
    load_data: Callable[[], object],
    score: Scorer,
    adapters: Adapters,
    warm_up_row_count: int = 10_000,
    prepare: Callable[..., Workloads] = _prepare_call,
    match_recall: bool = False,
) -> Case:
    """Return a case whose implementations are `prepare(adapter, data, n_jobs)`."""
    return Case(
        datasets.get_data_name(load_data),
        load_data,
        {name: partial(prepare, adapter) for name, adapter in adapters.items()},
        score,
        REPEAT_POLICY,
        Isolation.SPAWN,
        warm_up_row_count,
        match_recall=match_recall,
    )


def _create_graph_case(
    load_data: DatasetLoader,
    k: int,
    peers: Adapters,
    metric: str = "euclidean",
    match_recall: bool = False,
) -> Case:
    def prepare_graph(build_graph: Adapter, dataset: Dataset, n_jobs: int) -> Workloads:
        workload = partial(build_graph, dataset.X, n_jobs, k, metric)
        yield workload
        if build_graph in NN_DESCENT.values():
            yield from (partial(workload, k_factor=k_factor) for k_factor in (2, 3, 4))

    adapters = {"nearfield": knn_graphs.build_nearfield, **peers}
    score = partial(score_graph, k=k, metric=metric)
    return _create_case(load_data, score, adapters, 10_000, prepare_graph, match_recall)


def _build_graph_cases() -> dict[str, Case]:
    exact = {"faiss-exact": knn_graphs.build_faiss_exact}
    ivf = {"faiss-ivf": knn_graphs.build_faiss_ivf}
    sparse = {
        "sparse_dot_topn": knn_graphs.build_sparse_dot_topn,
        "scikit-learn": knn_graphs.build_sklearn,
    }
    return {
        "knn15": _create_graph_case(datasets.load_fashion50, 15, NN_DESCENT),
        "knn90": _create_graph_case(datasets.load_fashion50, 90, ivf | NN_DESCENT),
        "knn15-wide": _create_graph_case(datasets.load_fashion, 15, NN_DESCENT),
        "knn15-noise": _create_graph_case(datasets.load_noise, 15, exact | NN_DESCENT),
        "knn15-embeddings": _create_graph_case(
            datasets.load_gloss_embeddings, 15, NN_DESCENT | exact, "cosine", match_recall=True
        ),
        "knn15-joined": _create_graph_case(
            datasets.load_joined_embeddings, 15, NN_DESCENT, "cosine", match_recall=True
        ),
        "knn15-sparse": _create_graph_case(datasets.load_gloss_tfidf, 15, sparse, "cosine"),
    }


def _search_rows_separately(search: indexes.SearchFunction, rows: list[Matrix]) -> np.ndarray:
    return np.concatenate([search(row) for row in rows])


def _build_query_cases(prefix: str, is_batched: bool) -> dict[str, Case]:
    """Return cases that find 10 neighbors of 10,000 rows in one call, or of 1,000 in one each."""

    def create_query_case(load_data: DatasetLoader, peers: Adapters, metric: str) -> Case:
        def prepare_queries(build_index: Adapter, dataset: Dataset, n_jobs: int) -> Workloads:
            X, queries = split_queries(dataset.X)
            single_count = min(SINGLE_QUERY_COUNT, queries.shape[0])
            rows = [queries[index : index + 1] for index in range(single_count)]
            for search in build_index(X, n_jobs, 10, metric):
                if is_batched:
                    yield partial(search, queries)
                else:
                    yield partial(_search_rows_separately, search, rows)

        adapters = {"nearfield": indexes.build_nearfield, **peers}
        score = partial(score_queries, k=10, metric=metric)
        return _create_case(load_data, score, adapters, 8000, prepare_queries, match_recall=True)

    dense = {
        "hnswlib": indexes.build_hnswlib,
        "faiss-hnsw": indexes.build_faiss_hnsw,
        "pynndescent": indexes.build_pynndescent,
        "rinnd": indexes.build_rinnd,
    }
    wide = {"rabitqlib": indexes.build_symphonyqg, **dense}
    sparse = {
        "sparse_dot_topn": indexes.build_sparse_dot_topn,
        "scikit-learn": indexes.build_sklearn,
    }
    return {
        prefix: create_query_case(datasets.load_fashion50, dense, "euclidean"),
        f"{prefix}-wide": create_query_case(datasets.load_fashion, wide, "euclidean"),
        f"{prefix}-embeddings": create_query_case(datasets.load_gloss_embeddings, wide, "cosine"),
        f"{prefix}-joined": create_query_case(datasets.load_joined_embeddings, wide, "cosine"),
        f"{prefix}-sparse": create_query_case(datasets.load_gloss_tfidf, sparse, "cosine"),
    }


def _prepare_transform(fit_model: Adapter, dataset: Dataset, n_jobs: int) -> Workloads:
    X, X_new = split_queries(dataset.X)
    yield partial(fit_model(X, n_jobs), X_new)


def _create_transform_case(class_name: str, peers: Adapters) -> Case:
    fit_nearfield = partial(manifold.fit_nearfield_transform, class_name=class_name)
    adapters = {"nearfield": fit_nearfield, **peers}
    return _create_case(
        datasets.load_fashion50, score_transform, adapters, 6000, _prepare_transform
    )


def _build_text_map_cases() -> dict[str, Case]:
    """Return cases that embed new TF-IDF rows in a map of the other rows, by cosine distance."""
    fit_nearfield = partial(manifold.fit_nearfield_transform, metric="cosine")
    adapters = {
        "nearfield": partial(fit_nearfield, class_name="LargeVis"),
        "nearfield-tsne": partial(fit_nearfield, class_name="TSNE"),
        "umap-learn": partial(manifold.fit_umap_transform, metric="cosine"),
    }
    cases = {}
    for name, load_texts in datasets.get_text_loaders(10_000).items():
        # The rows have unit length, so the Euclidean neighbors that are scored are the cosine ones.
        load_tfidf = datasets.create_tfidf_loader(name, load_texts)
        cases[f"text-map/{name}"] = _create_case(
            load_tfidf, score_transform, adapters, 6000, _prepare_transform
        )
    return cases


def _build_tsne_cases() -> dict[str, Case]:
    def create_tsne_case(load_data: DatasetLoader, peers: Adapters) -> Case:
        adapters = {"nearfield": manifold.run_nearfield_tsne, **peers}
        return _create_case(load_data, score_map, adapters, 300)

    peers = {
        "manifolds-rs": manifold.run_manifolds_tsne,
        "intelex": manifold.run_intelex_tsne,
        "openTSNE": manifold.run_opentsne,
    }
    small_peers = peers | {"scikit-learn": manifold.run_sklearn_tsne}
    wide_peers = {"manifolds-rs": partial(manifold.run_manifolds_tsne, ann="nndescent")}
    return {
        "tsne": create_tsne_case(datasets.load_fashion50, peers),
        "tsne-wide": create_tsne_case(datasets.load_fashion, wide_peers),
        "tsne-small": create_tsne_case(datasets.load_fashion5k, small_peers),
        "tsne-embeddings": create_tsne_case(datasets.load_unit_embeddings, wide_peers),
        "tsne-million": create_tsne_case(datasets.load_fashion_million, {}),
        "tsne-transform": _create_transform_case(
            "TSNE", {"openTSNE": manifold.fit_opentsne_transform}
        ),
    }


def _build_largevis_cases() -> dict[str, Case]:
    baseline = {"nearfield": manifold.run_nearfield_largevis}
    adapters = baseline | {"umap-learn": manifold.run_umap}
    return {
        "largevis": _create_case(datasets.load_fashion50, score_map, adapters),
        "largevis-wide": _create_case(datasets.load_fashion, score_map, adapters),
        "largevis-embeddings": _create_case(datasets.load_unit_embeddings, score_map, adapters),
        "largevis-million": _create_case(datasets.load_fashion_million, score_map, baseline),
        "largevis-transform": _create_transform_case(
            "LargeVis", {"umap-learn": manifold.fit_umap_transform}
        ),
    }


def _prepare_propagation(propagate_labels: Adapter, dataset: Dataset, n_jobs: int) -> Workloads:
    yield partial(propagate_labels, dataset.X, mask_labels_per_class(dataset.y, 10), n_jobs)


def _build_cluster_cases(
    suffix: str, load_data: DatasetLoader, load_subset: DatasetLoader
) -> dict[str, Case]:
    """Return the clustering cases. Those with quadratic time use `load_subset`."""
    kmeans = {
        "nearfield": cluster.run_nearfield_kmeans,
        "faiss": cluster.run_faiss_kmeans,
        "scikit-learn": cluster.run_sklearn_kmeans,
    }
    mixture = {
        "nearfield": cluster.fit_nearfield_mixture,
        "scikit-learn": cluster.fit_sklearn_mixture,
    }
    mst = {"nearfield": cluster.run_nearfield_mst, "quitefastmst": cluster.run_quitefastmst}
    spectral = {
        "nearfield": cluster.run_nearfield_spectral,
        "scikit-learn": cluster.run_sklearn_spectral,
    }
    propagation = {
        "nearfield": cluster.run_nearfield_propagation,
        "scikit-learn": cluster.run_sklearn_propagation,
    }
    cases = {
        "kmeans": _create_case(load_data, score_centers, kmeans, 200),
        "mixture": _create_case(load_data, score_mixture, mixture, 200),
        "mst": _create_case(load_subset, score_merge_heights, mst, 200),
        "spectral": _create_case(load_subset, score_partition, spectral, 200),
        "propagation": _create_case(
            load_data, score_labels, propagation, 200, _prepare_propagation
        ),
    }
    for method in "average", "ward":
        linkage = {
            "nearfield": partial(cluster.run_nearfield_linkage, method=method),
            "fastcluster": partial(cluster.run_fastcluster_linkage, method=method),
        }
        cases[method] = _create_case(load_subset, score_merge_heights, linkage, 200)
    return {name + suffix: case for name, case in cases.items()}


def _prepare_fit(create_estimator: Adapter, split: TrainTestSplit, n_jobs: int) -> Workloads:
    yield partial(create_estimator(split.train.X.shape[1]).fit, split.train.X, split.train.y)


def _prepare_fit_and_predict(
    create_estimator: Adapter, split: TrainTestSplit, n_jobs: int
) -> Workloads:
    def fit_and_predict() -> object:
        estimator = create_estimator(split.train.X.shape[1]).fit(split.train.X, split.train.y)
        estimator.predict(split.test.X)
        return estimator

    yield fit_and_predict


def _build_supervised_cases() -> dict[str, Case]:
    def create_model_case(name: str, load_data: DatasetLoader, train_count: int) -> Case:
        intelex = ["sklearnex"] if name in {"SVC", "LogisticRegression"} else []
        adapters = {
            library: partial(MODEL_SPECS[name].create_estimator, library)
            for library in ("nearfield", *intelex, "sklearn")
        }
        prepare = _prepare_fit_and_predict if name == "SVC" else _prepare_fit
        load_split = create_split_loader(load_data, train_count)
        return _create_case(load_split, score_model, adapters, 300, prepare)

    return {
        "svm": create_model_case("SVC", datasets.load_fashion50, 20_000),
        "svm-wide": create_model_case("SVC", datasets.load_fashion, 10_000),
        "logistic": create_model_case("LogisticRegression", datasets.load_fashion50, 60_000),
        "logistic-wide": create_model_case("LogisticRegression", datasets.load_fashion, 10_000),
        "tree": create_model_case("DecisionTreeClassifier", datasets.load_fashion50, 60_000),
        "gp": create_model_case("GaussianProcessRegressor", datasets.load_friedman, 2000),
    }


def _build_word_vector_cases() -> dict[str, Case]:
    def create_vector_case(
        peers: Adapters, load_data: CorpusLoader = corpora.load_dictionary, **options: object
    ) -> Case:
        adapters = {"nearfield": partial(text.train_nearfield_vectors, **options), **peers}
        return _create_case(load_data, score_word_vectors, adapters, 500)

    def configure_gensim(**options: int) -> Adapters:
        return {"gensim": partial(text.train_gensim_vectors, **options)}

    return {
        "skipgram": create_vector_case(configure_gensim(sg=1)),
        "cbow": create_vector_case(configure_gensim(sg=0), architecture="cbow"),
        "hierarchical": create_vector_case(
            configure_gensim(sg=1, hs=1, negative=0), loss="hierarchical"
        ),
        "subwords": create_vector_case({"fastText": text.train_fasttext_vectors}, subwords=(3, 6)),
        # With ten times the default min_count, the vocabulary is the same.
        "skipgram-tenfold": create_vector_case(
            {}, corpora.repeat_ten_times(corpora.load_dictionary), min_count=50
        ),
    }


def _ensure_fasttext_model() -> Path:
    """Return the path of the model that every implementation of "predict" loads."""

    def write_model(path: Path) -> None:
        text.train_fasttext_classifier(corpora.load_glosses(), 2, **BIGRAM_OPTIONS).save(str(path))

    return ensure_cached_file("glosses.bin", write_model)


def load_glosses_with_model() -> Corpus:
    _ensure_fasttext_model()
    return corpora.load_glosses()


def _prepare_prediction(load_classifier: Adapter, corpus: Corpus, n_jobs: int) -> Workloads:
    yield partial(load_classifier(_ensure_fasttext_model(), n_jobs), corpus.test_texts)


def _build_classifier_cases() -> dict[str, Case]:
    baseline = {"nearfield": text.train_nearfield_classifier}
    defaults = baseline | {"fastText": text.train_fasttext_classifier}
    bigrams = {
        "nearfield": partial(
            text.train_nearfield_classifier,
            vector_size=100,
            word_ngrams=2,
            epochs=25,
            learning_rate=0.5,
        ),
        "fastText": partial(text.train_fasttext_classifier, **BIGRAM_OPTIONS),
    }
    loaders = {
        "nearfield": text.load_nearfield_classifier,
        "fasttext-turbo": text.load_fasttext_turbo_classifier,
        "fastText": text.load_fasttext_classifier,
    }
    load_copies = corpora.repeat_ten_times(corpora.load_glosses)
    return {
        "classifier": _create_case(corpora.load_glosses, score_classifier, defaults, 500),
        "classifier-bigrams": _create_case(corpora.load_glosses, score_classifier, bigrams, 500),
        "classifier-tenfold": _create_case(load_copies, score_classifier, baseline, 500),
        "predict": _create_case(
            load_glosses_with_model, score_predictions, loaders, 1, _prepare_prediction
        ),
    }


def _build_sequence_cases() -> dict[str, Case]:
    crf = {"nearfield": sequences.fit_nearfield_crf, "crfsuite": sequences.fit_crfsuite_crf}
    l1_crf = {name: partial(fit_crf, c1=0.1, c2=0.1) for name, fit_crf in crf.items()}
    hmm = {"nearfield": sequences.fit_nearfield_hmm, "hmmlearn": sequences.fit_hmmlearn_hmm}
    lda = {"nearfield": sequences.run_nearfield_lda, "tomotopy": sequences.run_tomotopy_lda}
    return {
        "crf": _create_case(load_conll_chunks, score_crf, crf, 20),
        "crf-l1": _create_case(load_conll_chunks, score_crf, l1_crf, 20),
        "hmm": _create_case(load_conll_tags, score_hmm, hmm, 100),
        "lda": _create_case(load_gloss_words, score_topics, lda, 100),
    }


def _build_structure_cases() -> dict[str, Case]:
    def create_sorting_case(
        sort_keys: Adapter,
        peers: Adapters,
        load_data: Callable[[], np.ndarray] = datasets.load_log_normal,
    ) -> Case:
        return _create_case(load_data, score_sorting, {"nearfield": sort_keys, **peers})

    heapq = {"heapq": structures.sort_with_heapq}
    sorted_dict = {"SortedDict": structures.sort_with_sorted_dict}
    huffman = {
        "nearfield": structures.round_trip_nearfield_huffman,
        "bitarray": structures.round_trip_bitarray_huffman,
    }
    binning = {
        "nearfield": structures.compute_nearfield_bins,
        "ckmeans": structures.compute_ckmeans_bins,
    }
    cube = {
        "nearfield": structures.compute_nearfield_cube,
        "duckdb": structures.compute_duckdb_cube,
    }
    return {
        "heap": create_sorting_case(structures.sort_with_nearfield_heap, heapq),
        "heap-bulk": create_sorting_case(structures.sort_with_nearfield_heap_in_bulk, heapq),
        "mapping": create_sorting_case(structures.sort_with_nearfield_tree, sorted_dict),
        "mapping-ascending": create_sorting_case(
            structures.sort_with_nearfield_tree, sorted_dict, datasets.load_ascending
        ),
        "mapping-bulk": create_sorting_case(
            structures.sort_with_nearfield_tree_in_bulk, sorted_dict
        ),
        "huffman": _create_case(datasets.load_gloss_bytes, score_round_trip, huffman),
        "binning": _create_case(datasets.load_log_normal, score_bins, binning),
        "cube": _create_case(datasets.load_zipf_table, score_cube, cube),
    }
