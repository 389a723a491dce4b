"""Training of word vectors and text classifiers, and loading of classifiers."""

import itertools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from ..data.corpora import LABEL_PREFIX, Corpus
from . import PeerUnavailableError
from .fasttext_options import get_fasttext_options

SEEDS = itertools.count()  # each run uses the next seed
# Its module is also named fasttext, so `./run` installs it in a separate directory.
FASTTEXT_TURBO_DIRECTORY = Path(sys.prefix) / "fasttext-turbo"

# Returns the words and their vectors. It is called outside the timed region.
VectorGetter = Callable[[], tuple[Sequence[str], ArrayLike]]
Predict = Callable[[Sequence[str]], Any]


class TrainedClassifier(NamedTuple):
    predict: Predict
    save: Callable[[str], object]


def train_nearfield_vectors(corpus: Corpus, n_jobs: int, **options: Any) -> VectorGetter:
    from nearfield.text import Word2Vec

    model = Word2Vec(epochs=5, random_state=next(SEEDS), n_jobs=n_jobs, **options)
    vectors = model.fit(corpus.path).vectors_
    return lambda: (vectors.words, vectors.matrix)


def train_gensim_vectors(corpus: Corpus, n_jobs: int, **options: Any) -> VectorGetter:
    from gensim.models import Word2Vec

    vectors = Word2Vec(corpus_file=str(corpus.path), workers=n_jobs, seed=next(SEEDS), **options).wv
    return lambda: (vectors.index_to_key, vectors.vectors)


def train_fasttext_vectors(corpus: Corpus, n_jobs: int) -> VectorGetter:
    import fasttext

    model = fasttext.train_unsupervised(str(corpus.path), **get_fasttext_options(n_jobs))
    return lambda: (model.words, [model[word] for word in model.words])


def train_nearfield_classifier(corpus: Corpus, n_jobs: int, **options: Any) -> TrainedClassifier:
    from nearfield.text import TextClassifier

    model = TextClassifier(random_state=next(SEEDS), n_jobs=n_jobs, **options).fit(corpus.path)
    return TrainedClassifier(model.predict, model.save)


def train_fasttext_classifier(corpus: Corpus, n_jobs: int, **options: Any) -> TrainedClassifier:
    import fasttext

    model = fasttext.train_supervised(str(corpus.path), **get_fasttext_options(n_jobs), **options)
    return TrainedClassifier(model.predict, model.save_model)


def load_nearfield_classifier(path: Path, n_jobs: int) -> Predict:
    from nearfield.text import TextClassifier

    return TextClassifier.load(path).set_params(n_jobs=n_jobs).predict


def load_fasttext_classifier(path: Path, n_jobs: int) -> Predict:
    import fasttext

    return fasttext.load_model(str(path)).predict


def load_fasttext_turbo_classifier(path: Path, n_jobs: int) -> Predict:
    if not FASTTEXT_TURBO_DIRECTORY.exists():
        raise PeerUnavailableError(f"{FASTTEXT_TURBO_DIRECTORY} does not exist")
    if "fasttext" in sys.modules:
        raise PeerUnavailableError("this process has already imported fastText")
    sys.path.insert(0, str(FASTTEXT_TURBO_DIRECTORY))
    return load_fasttext_classifier(path, n_jobs)


def get_top_labels(predictions: tuple) -> list[str]:
    """Return each text's first label from fastText's (labels, probabilities) tuple."""
    return [labels[0].removeprefix(LABEL_PREFIX) for labels in predictions[0]]
