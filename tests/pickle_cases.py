"""A fitted instance of every public class, and a call that uses its state.

To add the fixtures of a release, run this in tests/ with that release installed:

    python -m pickle_cases compatibility/fixtures/pickles-VERSION.zip
"""

import json
import pickle
import sys
import warnings
import zipfile
from collections.abc import Callable, Mapping
from operator import attrgetter, methodcaller
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearfield import (
    cluster,
    decomposition,
    graphical,
    manifold,
    neighbors,
    numerics,
    reinforcement,
    semi_supervised,
    structures,
    supervised,
    tables,
    text,
)
from nearfield.plot import explore

RNG = np.random.RandomState(0)  # unlike Generator, its stream is fixed across NumPy versions
CLASSES = np.arange(90) % 3
X = RNG.normal(size=(90, 4)) + 4 * np.eye(3, 4)[CLASSES]
TARGET = X @ [1, -2, 0.5, 0] + RNG.normal(0, 0.1, 90)
PARTIAL = np.where(np.arange(90) < 21, CLASSES, -1)
QUERIES = X[:4] + 0.1
COUNTS = np.round(np.abs(X))
SPARSE = csr_array(np.maximum(X, 0))
# Enough rows and columns for the index to be a graph, and not a scan or a k-d tree.
LARGE_X = (np.round(RNG.normal(size=(12_000, 8)) * 16) / 16).astype(np.float32)  # compressible
TOPICS = ["refund invoice card 404", "password login reset locked", "快递 包裹 物流 仓库"]
TEXTS = [" ".join(RNG.choice(TOPICS[label].split(), 5)) for label in CLASSES]
NEW_TEXTS = ["refund my card", "包裹物流", "login 404"]
FRAME = pd.DataFrame(
    {"kg": X[:, 0], "team": np.array(list("abc"))[CLASSES], "body": TEXTS, "id": range(90)}
)
VECTOR_FRAME = pd.DataFrame({"vector": list(X), "kg": TARGET})
SEQUENCES = [[{"word": word, "length": len(word)} for word in row.split()] for row in TEXTS[:12]]
TAGS = [["long" if len(token["word"]) > 5 else "short" for token in row] for row in SEQUENCES]
TRANSITIONS = [
    [[(1.0, 0, 1.0, True)], [(0.8, 1, 0.0, False), (0.2, 0, -1.0, False)]],
    [[(1.0, 0, 0.0, False)], [(1.0, 1, 5.0, True)]],
]
SEEDED = {"random_state": 0}
TEXT_OPTIONS = {"vector_size": 8, "random_state": 0, "n_jobs": 1}


class Case(NamedTuple):
    build: Callable
    use: Callable
    tolerance: float = 1e-4  # relative to the largest value; SIMD levels round differently


def make_estimator_case(estimator, *data, method="predict", queries=QUERIES, tolerance=1e-4):
    return Case(lambda: estimator().fit(*data), methodcaller(method, queries), tolerance)


def make_bayesian_network():
    network = graphical.BayesianNetwork().add("rain", ["no", "yes"], [0.8, 0.2])
    network.add("grass", ["dry", "wet"], [[0.9, 0.1], [0.2, 0.8]], parents=["rain"])
    network.marginals()  # fills its caches
    return network


def make_agent(agent_type):
    schedule = reinforcement.Decay(1, 0.5, 100)
    return agent_type(0.9, epsilon=schedule, **SEEDED).fit(
        reinforcement.TabularMDP(TRANSITIONS), 99
    )


def make_queried(estimator, rows):
    estimator.fit(rows).kneighbors(rows[:2])  # builds the index
    return estimator


def make_word_vectors():
    return text.WordVectors(["man", "woman", "king", "女王"], np.tril(np.ones((4, 4))))


def evaluate_word_vectors(method, content):
    with TemporaryDirectory() as directory:
        (path := Path(directory, "test.txt")).write_text(content, "utf-8")
        return getattr(make_word_vectors(), method)(path)


def make_text_classifier():
    return text.TextClassifier(buckets=50, subwords=(2, 3), **TEXT_OPTIONS).fit(TEXTS, CLASSES)


CASES = {
    "BFR": Case(
        lambda: cluster.BFR(3, **SEEDED).partial_fit(X[:45]),
        lambda model: model.partial_fit(X[45:]).transform(QUERIES),
    ),
    "AgglomerativeClustering": Case(
        lambda: cluster.AgglomerativeClustering(3).fit(X), methodcaller("cut", 2)
    ),
    "Elbow": Case(lambda: cluster.elbow(X, [1, 2, 3, 4]), attrgetter("counts", "costs", "best")),
    "GaussianMixture": make_estimator_case(
        lambda: cluster.GaussianMixture(3, **SEEDED), X, method="score_samples"
    ),
    "GaussianMixture-diag": make_estimator_case(
        lambda: cluster.GaussianMixture(3, covariance_type="diag", **SEEDED), X, method="bic"
    ),
    "KMeans": make_estimator_case(lambda: cluster.KMeans(3, **SEEDED), X, method="transform"),
    "KMeans-sparse": make_estimator_case(lambda: cluster.KMeans(3, **SEEDED), SPARSE),
    "MSTClustering": Case(lambda: cluster.MSTClustering(3).fit(X), attrgetter("labels_")),
    "MapClusters": Case(
        lambda: cluster.map_clusters(X[:, :2], 3), attrgetter("labels", "is_natural")
    ),
    "MinCut": Case(lambda: cluster.min_cut(np.eye(4, k=1) + np.eye(4, k=-1)), attrgetter("value")),
    "SpectralClustering": Case(
        lambda: cluster.SpectralClustering(3, **SEEDED).fit(X), attrgetter("labels_")
    ),
    "LSA": make_estimator_case(lambda: decomposition.LSA(2), SPARSE, method="transform"),
    "PCA": Case(
        lambda: decomposition.PCA(2, whiten=True).fit(X),
        lambda model: (model.transform(QUERIES), model.score_samples(QUERIES)),
    ),
    "CRF": make_estimator_case(
        graphical.CRF, SEQUENCES, TAGS, method="predict_marginals", queries=SEQUENCES[:1]
    ),
    "BayesianNetwork": Case(
        make_bayesian_network, lambda network: network.query("rain", {"grass": "wet"})["yes"]
    ),
    "CategoricalHMM": make_estimator_case(
        lambda: graphical.CategoricalHMM(2, **SEEDED),
        CLASSES[:, None],
        method="score",
        queries=[[0], [1], [2]],
    ),
    "Distribution": Case(lambda: make_bayesian_network().query("grass"), methodcaller("to_dict")),
    "GaussianHMM": make_estimator_case(
        lambda: graphical.GaussianHMM(3, **SEEDED), X, method="score"
    ),
    "MarkovRandomField": Case(
        lambda: graphical.MarkovRandomField({"a": 2, "b": 2}).add(["a", "b"], [[3, 1], [1, 4]]),
        methodcaller("log_partition"),
    ),
    "TSNE": make_estimator_case(
        lambda: manifold.TSNE(**SEEDED), X, method="transform", tolerance=0.1
    ),
    "LargeVis": make_estimator_case(
        lambda: manifold.LargeVis(**SEEDED), X, method="transform", tolerance=0.1
    ),
    "MapQuality": Case(
        lambda: manifold.map_quality(X, X[:, :2], CLASSES), attrgetter("recall", "accuracy", "rank")
    ),
    "KNeighborsClassifier": make_estimator_case(
        neighbors.KNeighborsClassifier, X, CLASSES, method="predict_proba"
    ),
    "KNeighborsRegressor": make_estimator_case(neighbors.KNeighborsRegressor, X, TARGET),
    "KNeighborsTransformer": make_estimator_case(
        neighbors.KNeighborsTransformer, X, method="transform"
    ),
    "KnnGraph": Case(
        lambda: neighbors.knn_graph(X, 3), lambda graph: graph.with_neighbors(5).indices
    ),
    "NearestNeighbors": Case(
        lambda: make_queried(neighbors.NearestNeighbors(3), LARGE_X),
        methodcaller("kneighbors", LARGE_X[:4] + 0.01),
    ),
    "NearestNeighbors-sparse": Case(
        lambda: make_queried(neighbors.NearestNeighbors(3, metric="cosine"), SPARSE),
        methodcaller("kneighbors", np.abs(QUERIES)),
    ),
    "NearestNeighbors-precomputed": make_estimator_case(
        lambda: neighbors.NearestNeighbors(1, metric="precomputed"),
        1 - np.eye(3),
        method="kneighbors",
        queries=[[3, 1, 2]],
    ),
    "Estimate": Case(lambda: numerics.mle("gaussian", TARGET), attrgetter("mean", "variance")),
    "Solution": Case(
        lambda: numerics.newton(lambda x: x * x - 2, 1), attrgetter("x", "converged", "iterations")
    ),
    "Page": Case(lambda: type(explore([[0, 0]]))("<p>map</p>"), attrgetter("html")),
    "Decay": Case(lambda: reinforcement.Decay(1, 0.5, 100), attrgetter("start", "power", "scale")),
    **{
        name: Case(
            lambda name=name: make_agent(getattr(reinforcement, name)),
            lambda agent: agent.partial_fit(reinforcement.TabularMDP(TRANSITIONS), 9).q_,
        )
        for name in ("ExpectedSarsa", "QLearning", "Sarsa")
    },
    "TabularMDP": Case(
        lambda: reinforcement.TabularMDP(TRANSITIONS), methodcaller("value_iteration", 0.9)
    ),
    "COPKMeans": Case(
        lambda: semi_supervised.COPKMeans(3, **SEEDED).fit(X, cannot_link=[(0, 1)]),
        methodcaller("transform", QUERIES),
    ),
    "CoTrainingClassifier": make_estimator_case(
        lambda: semi_supervised.CoTrainingClassifier(supervised.GaussianNB()),
        X,
        PARTIAL,
        method="predict_proba",
    ),
    "ConstrainedKMeans": make_estimator_case(semi_supervised.ConstrainedKMeans, X, PARTIAL),
    "ConstraintError": Case(
        lambda: semi_supervised.ConstraintError("no solution", True),
        lambda error: (str(error), error.proven),
    ),
    "DistantLabels": Case(
        lambda: semi_supervised.distant_labels([("Oslo", "Norway", "in")], ["Oslo is in Norway"]),
        attrgetter("texts", "labels", "sentences", "pairs"),
    ),
    "FilledLabels": Case(
        lambda: semi_supervised.fill_labels(X, PARTIAL),
        lambda filled: (filled.to_check(3), filled.given, filled.accuracy),
    ),
    "LabelPropagation": Case(
        lambda: semi_supervised.LabelPropagation().fit(X, PARTIAL),
        lambda model: (model.predict_proba(QUERIES), model.suggest(1)),
    ),
    "SeededKMeans": make_estimator_case(semi_supervised.SeededKMeans, X, PARTIAL),
    "SelfTrainingClassifier": make_estimator_case(
        lambda: semi_supervised.SelfTrainingClassifier(supervised.GaussianNB()),
        X,
        PARTIAL,
        method="predict_proba",
    ),
    "SemiSupervisedNB": make_estimator_case(
        semi_supervised.SemiSupervisedNB,
        COUNTS,
        PARTIAL,
        method="predict_proba",
        queries=COUNTS[:4],
    ),
    "TransductiveSVM": make_estimator_case(
        semi_supervised.TransductiveSVM, X, PARTIAL, method="decision_function"
    ),
    **{
        name: Case(lambda name=name: getattr(structures, name)([3, "é", 2]), list)
        for name in ("ArrayList", "CircularList", "LinkedList")
    },
    "BinarySearchTree": Case(
        lambda: structures.BinarySearchTree({3: "c", 1: "a", 2: "b"}), methodcaller("pop_min")
    ),
    "BinaryTree": Case(
        lambda: structures.BinaryTree(1, structures.BinaryTree(2), structures.BinaryTree(3)),
        lambda tree: list(tree.inorder()),
    ),
    "HuffmanTree": Case(
        lambda: structures.HuffmanTree.from_data("abracadabra 快递"),
        lambda tree: (tree.codes, tree.decode(tree.encode("cab快"))),
    ),
    "MinHeap": Case(lambda: structures.MinHeap([5, 1, 3]), methodcaller("pop")),
    "Queue": Case(
        lambda: structures.Queue([1, 2], capacity=4),
        lambda queue: (queue.dequeue(), queue.capacity),
    ),
    "Stack": Case(
        lambda: structures.Stack([1, 2], capacity=4), lambda stack: (stack.pop(), stack.capacity)
    ),
    "Tree": Case(lambda: structures.parse_tree("1 [ 2 [ 3 4 ] 5 ]"), repr),
    **{
        f"SVC-{kernel}": make_estimator_case(
            lambda kernel=kernel: supervised.SVC(kernel=kernel),
            X,
            CLASSES,
            method="decision_function",
        )
        for kernel in ("rbf", "poly", "linear")
    },
    **{
        f"BasisFunctions-{kind}": make_estimator_case(
            lambda kind=kind: supervised.BasisFunctions(kind), X, method="transform"
        )
        for kind in ("polynomial", "gaussian")
    },
    "BayesianLinearRegression": Case(
        lambda: supervised.BayesianLinearRegression().fit(X[:45], TARGET[:45]),
        lambda model: model.partial_fit(X[45:], TARGET[45:]).predict(QUERIES, return_std=True),
    ),
    "DecisionTreeClassifier": Case(
        lambda: supervised.DecisionTreeClassifier(max_depth=3).fit(X, CLASSES),
        lambda model: (model.predict_proba(QUERIES), model.rules(), model.feature_importances_),
    ),
    "DecisionTreeRegressor": make_estimator_case(supervised.DecisionTreeRegressor, X, TARGET),
    "GaussianNB": Case(
        lambda: supervised.GaussianNB().fit(X[:45], CLASSES[:45]),
        lambda model: model.partial_fit(X[45:], CLASSES[45:]).predict_log_proba(QUERIES),
    ),
    "GaussianProcessRegressor": Case(
        lambda: supervised.GaussianProcessRegressor("matern+linear").fit(X[:30], TARGET[:30]),
        lambda model: model.predict(QUERIES, return_std=True),
    ),
    "LinearDiscriminantAnalysis": Case(
        lambda: supervised.LinearDiscriminantAnalysis().fit(X, CLASSES),
        lambda model: (model.predict_proba(QUERIES), model.transform(QUERIES)),
    ),
    "LinearRegression": make_estimator_case(supervised.LinearRegression, X, TARGET),
    "LinearSVC": make_estimator_case(supervised.LinearSVC, X, CLASSES, method="decision_function"),
    "LogisticRegression": make_estimator_case(
        supervised.LogisticRegression, X, CLASSES, method="predict_proba"
    ),
    "MultinomialNB": make_estimator_case(
        supervised.MultinomialNB, COUNTS, CLASSES, method="predict_proba", queries=COUNTS[:4]
    ),
    "PairwiseRanker": make_estimator_case(supervised.PairwiseRanker, X, CLASSES),
    "Perceptron": make_estimator_case(
        supervised.Perceptron, X, CLASSES, method="decision_function"
    ),
    "Ridge": make_estimator_case(supervised.Ridge, X, TARGET),
    "Binning": Case(lambda: tables.optimal_bins(TARGET, 3), attrgetter("bins", "sse", "labels")),
    "ClusterSummary": Case(
        lambda: tables.describe_clusters(FRAME, CLASSES, X)[0],
        attrgetter("size", "name", "typical"),
    ),
    "Cube": Case(
        lambda: tables.cube(FRAME.assign(odd=FRAME["id"] % 2), ["team", "odd"], "kg"),
        lambda cube: (cube["a", tables.ALL], cube.roll_up("team").group_by("odd")),
    ),
    "MemoryReport": Case(lambda: tables.memory_report(FRAME), attrgetter("total", "columns")),
    "OptimalBinner": make_estimator_case(lambda: tables.OptimalBinner(3), X, method="transform"),
    "TableVectorizer": make_estimator_case(
        lambda: tables.TableVectorizer(n_jobs=1), FRAME, method="transform", queries=FRAME[:3]
    ),
    "TableVectorizer-vectors": make_estimator_case(
        tables.TableVectorizer, VECTOR_FRAME, method="transform", queries=VECTOR_FRAME[:3]
    ),
    "AnalogyScore": Case(
        lambda: evaluate_word_vectors("evaluate_analogies", ": royal\nman king woman 女王\n"),
        attrgetter("accuracy", "questions", "skipped", "sections"),
    ),
    "LabelScore": Case(
        lambda: make_text_classifier().evaluate(TEXTS, CLASSES),
        attrgetter("precision", "recall", "texts"),
    ),
    "LatentDirichletAllocation": Case(
        lambda: text.LatentDirichletAllocation(3, **SEEDED).fit(TEXTS),
        lambda model: (model.transform(NEW_TEXTS), model.top_words(1)),
        tolerance=1e-2,
    ),
    "SimilarWords": Case(
        lambda: make_word_vectors().most_similar_batch(["king"], 2),
        attrgetter("words", "similarities", "indices"),
    ),
    "SimilarityScore": Case(
        lambda: evaluate_word_vectors(
            "evaluate_similarity", "man woman 5\nking 女王 9\nman king 1\n"
        ),
        attrgetter("spearman", "pearson", "pairs", "skipped"),
    ),
    "TextClassifier": Case(make_text_classifier, methodcaller("predict_proba", NEW_TEXTS)),
    "TextEmbedder": make_estimator_case(
        lambda: text.TextEmbedder(**TEXT_OPTIONS), TEXTS, method="transform", queries=NEW_TEXTS
    ),
    "TopLabels": Case(
        lambda: make_text_classifier().top_k(NEW_TEXTS, 2), attrgetter("labels", "probabilities")
    ),
    "Word2Vec": Case(
        lambda: text.Word2Vec(subwords=(2, 3), buckets=50, phrases=True, **TEXT_OPTIONS).fit(TEXTS),
        lambda model: (model.vectors_["refunds"], model.vectors_["快"]),
    ),
    "WordVectors": Case(make_word_vectors, methodcaller("most_similar", "女王")),
}


def flatten_result(result):
    """Return the numbers and strings in a nested result as a flat list that JSON can hold."""
    if hasattr(result, "toarray"):
        result = result.toarray()
    if isinstance(result, pd.DataFrame):
        result = result.to_numpy()
    if isinstance(result, np.ndarray | np.generic):
        result = result.tolist()
    if isinstance(result, Mapping):
        result = list(result.items())
    if isinstance(result, list | tuple):
        return [value for item in result for value in flatten_result(item)]
    return [result if isinstance(result, int | float) else str(result)]


def write_fixtures(path):
    results = {}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, case in CASES.items():
            archive.writestr(f"{name}.pickle", content := pickle.dumps(case.build()))
            results[name] = flatten_result(case.use(pickle.loads(content)))
        archive.writestr("results.json", json.dumps(results))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write_fixtures(sys.argv[1])
