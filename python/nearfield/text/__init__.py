"""Word vectors, vectors and topics for texts, and text classifiers."""

from typing import TYPE_CHECKING

from .._lazy import make_lazy_getattr
from ._classifier import LabelScore, TextClassifier, TopLabels
from ._evaluation import AnalogyScore, SimilarityScore
from ._tokens import tokenize
from ._vectors import SimilarWords, WordVectors
from ._word2vec import Word2Vec

if TYPE_CHECKING:
    from ._embedder import TextEmbedder
    from ._sentence_encoder import SentenceEncoder
    from ._topics import LatentDirichletAllocation

__all__ = [
    "AnalogyScore",
    "LabelScore",
    "LatentDirichletAllocation",
    "SentenceEncoder",
    "SimilarWords",
    "SimilarityScore",
    "TextClassifier",
    "TextEmbedder",
    "TopLabels",
    "Word2Vec",
    "WordVectors",
    "tokenize",
]

# These import scikit-learn.
__getattr__ = make_lazy_getattr(
    __name__,
    {
        "._embedder": ["TextEmbedder"],
        "._sentence_encoder": ["SentenceEncoder"],
        "._topics": ["LatentDirichletAllocation"],
    },
)


def __dir__() -> list[str]:
    return __all__
