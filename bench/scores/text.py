"""Scores of word vectors, text embeddings and text classifiers."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..adapters.text import TrainedClassifier, VectorGetter, get_top_labels
from ..case import Scores
from ..data.corpora import Corpus
from ..data.datasets import Dataset
from ..data.sources import find_word_evaluation_directory


def score_word_vectors(corpus: Corpus, get_vectors: VectorGetter) -> Scores:
    """Return the scores on WordSim-353, SimLex-999 and Mikolov's analogies."""
    from nearfield.text import WordVectors

    directory, vectors = find_word_evaluation_directory(), WordVectors(*get_vectors())
    return {
        "WordSim": vectors.evaluate_similarity(directory / "wordsim353.tsv").spearman,
        "SimLex": vectors.evaluate_similarity(directory / "simlex999.txt").spearman,
        "analogies": vectors.evaluate_analogies(directory / "questions-words.txt", 30_000).accuracy,
    }


def score_embeddings(dataset: Dataset, embeddings: np.ndarray) -> Scores:
    from scipy.stats import mode

    from nearfield.neighbors import knn_graph

    y_pred = mode(dataset.y[knn_graph(embeddings, 10).indices], axis=1).mode
    return {"10-NN accuracy": np.mean(y_pred == dataset.y)}


def score_predictions(corpus: Corpus, predictions: Sequence[str] | tuple) -> Scores:
    """Return the test accuracy of labels, or of fastText's (labels, probabilities) tuple."""
    labels = get_top_labels(predictions) if isinstance(predictions, tuple) else predictions
    pairs = zip(labels, corpus.test_labels, strict=True)
    return {"accuracy": np.mean([str(actual) == expected for actual, expected in pairs])}


def score_classifier(corpus: Corpus, classifier: TrainedClassifier) -> Scores:
    with TemporaryDirectory() as directory:
        path = Path(directory, "model")
        classifier.save(str(path))
        megabytes = path.stat().st_size / 1e6
    return score_predictions(corpus, classifier.predict(corpus.test_texts)) | {"file MB": megabytes}
