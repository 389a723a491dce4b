"""Training of word vectors."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from .. import _core
from .._files import FilePath
from .._runtime import RandomState, open_execution_context
from .._types import Float32Array, Int32Array, Int64Array
from .._validation import check_choice, check_integer, check_number
from ._corpus import CorpusSource, get_word_counts, read_corpus, select_frequent_tokens
from ._features import Features, Ngrams, make_ngrams
from ._native_format import Content, read_text_model, translate_load_errors, write_native
from ._tokens import FIRST_WORD_TOKENIZER, SAVED_NAMES, get_core_tokenizer, restore_tokenizer
from ._training import TextModel, check_flag, is_auto
from ._vectors import WordVectors

MIN_PHRASE_COUNT = 5  # less frequent pairs reach high scores by random variation
LAYOUT_KEYS = ("loss", "vector_size", "tokenizer", "subwords or buckets")


@dataclass(frozen=True)
class TrainingState:
    """The state that continued training requires in addition to the vectors."""

    layout: dict[str, Any]  # the parameters that partial_fit must not change
    output: Float32Array
    tree_weights: Int64Array  # the word counts of the first corpus


@dataclass(eq=False, repr=False)
class Word2Vec(TextModel):
    """Word vectors by skip-gram or CBOW (Mikolov et al. 2013), optionally with subwords.

    Parameters
    ----------
    architecture : {"skipgram", "cbow"}, default="skipgram"
        Skip-gram yields better vectors; CBOW is faster.
    loss : {"negative", "hierarchical"}, default="negative"
        Negative sampling, or hierarchical softmax.
    subwords : (int, int) or None, default=None
        The minimum and maximum length of character n-grams, such as (3, 6). They provide vectors
        for out-of-vocabulary words, as in fastText (Bojanowski et al. 2017). None disables them.
    vector_size : int, default=100
        The dimension of the vectors.
    window : int, default=5
        The maximum number of context words on each side.
    min_count : int, default=5
        The minimum count of a word. Less frequent words are discarded.
    epochs : int or "auto", default="auto"
        The number of passes over the corpus. "auto" is 5 for five million words or more, and up
        to 50 for a smaller corpus.
    learning_rate : float or "auto", default="auto"
        The initial learning rate, which decays linearly to zero. "auto" is from 0.025 to 0.075,
        depending on `architecture` and `loss`.
    negative : int, default=5
        The number of negative samples per prediction, drawn in proportion to count^0.75.
    sample : float or "auto", default="auto"
        The subsampling threshold. Words with a higher relative frequency are skipped at random.
        0 disables subsampling.
    phrases : bool, default=False
        Whether to join collocations into single tokens, such as "new_york".
    phrase_threshold : float, default=0.5
        The minimum normalized pointwise mutual information of a phrase, from -1 to 1.
    buckets : int, default=2_000_000
        The number of hash buckets for subwords. Only buckets that occur are allocated a vector.
    tokenizer : {"words", "ngrams", "whitespace"}, default="words"
        See `tokenize`. Lists of tokens are used unchanged.
    random_state : int, RandomState, Generator or None, default=None
        The random seed. Results are reproducible for a fixed seed and thread count.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all available CPUs.
    verbose : bool, default=False
        Whether to report progress.

    Attributes
    ----------
    vectors_ : WordVectors
        The trained vectors.
    losses_ : list of float
        The mean loss per prediction in each epoch, including those of `partial_fit`.
    phrases_ : list of (str, str)
        The word pairs that were joined.

    Examples
    --------
    >>> corpus = ["The cat sat on the mat.", "The dog sat on the rug."] * 50
    >>> vectors = Word2Vec(vector_size=16, random_state=0).fit(corpus).vectors_
    >>> vectors["Cat"].shape
    (16,)
    """

    architecture: str = "skipgram"
    _: KW_ONLY
    loss: str = "negative"
    subwords: tuple[int, int] | None = None
    vector_size: int = 100
    window: int = 5
    min_count: int = 5
    epochs: int | Literal["auto"] = "auto"
    learning_rate: float | Literal["auto"] = "auto"
    negative: int = 5
    sample: float | Literal["auto"] = "auto"
    phrases: bool = False
    phrase_threshold: float = 0.5
    buckets: int = 2_000_000
    tokenizer: str = "words"
    random_state: RandomState = None
    n_jobs: int | None = -1
    verbose: bool = False

    def __post_init__(self) -> None:
        # gensim trains in its constructor. Without this check, the corpus would be ignored.
        if isinstance(self.architecture, Iterable) and not isinstance(self.architecture, str):
            raise TypeError("pass the corpus to fit, as in Word2Vec().fit(corpus).vectors_")

    def fit(self, corpus: CorpusSource, y: None = None, *, encoding: str = "utf-8") -> Self:
        """Train from scratch.

        Parameters
        ----------
        corpus : path-like or iterable
            An optionally compressed text file; several files, each as a `pathlib.Path`; or any
            iterable of strings or lists of tokens. Context windows do not cross lines or items. The
            corpus is read once and buffered in a temporary file, at four bytes per word.
        y : None, default=None
            Ignored.
        encoding : str, default="utf-8"
            The encoding of the files.

        Returns
        -------
        self : Word2Vec
            The fitted estimator.
        """
        return self._train(corpus, encoding, is_continuation=False)

    def partial_fit(self, corpus: CorpusSource, y: None = None, *, encoding: str = "utf-8") -> Self:
        """Continue training on another corpus, or train from scratch if the model is not fitted.

        Parameters
        ----------
        corpus : path-like or iterable
            As for `fit`. New words with at least `min_count` occurrences join the vocabulary.
        y : None, default=None
            Ignored.
        encoding : str, default="utf-8"
            The encoding of the files.

        Returns
        -------
        self : Word2Vec
            The fitted estimator.
        """
        return self._train(corpus, encoding, is_continuation=self.__sklearn_is_fitted__())

    def save(self, path: FilePath) -> None:
        """Write the model in the native format, with the state that `partial_fit` requires.

        To write only the vectors, use `vectors_.save`.

        Parameters
        ----------
        path : path-like
            The output file. It is compressed if its name ends in .gz, .bz2 or .xz.
        """
        write_native(Path(path), self._serialize_for_file())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a model that `save` wrote.

        Parameters
        ----------
        path : path-like
            The input file.

        Returns
        -------
        model : Word2Vec
            The fitted model.
        """
        with translate_load_errors(Path(path)):
            content = read_text_model(Path(path))
            if content.fields["kind"] != "word2vec":
                raise ValueError("the file contains no training state; use WordVectors.load")
            return cls._from_file_content(content)

    def _validate_parameters(self) -> Ngrams:
        self._check_training_parameters()
        check_choice("architecture", self.architecture, ("skipgram", "cbow"))
        check_choice("loss", self.loss, ("negative", "hierarchical"))
        check_integer("window", self.window, 1, 1000)
        check_integer("min_count", self.min_count, 0)
        check_flag("phrases", self.phrases)
        check_number("phrase_threshold", self.phrase_threshold, -1, 1)
        if not is_auto(self.sample):
            check_number("sample", self.sample, 0, 1)
        return make_ngrams(self.subwords, 1, self.buckets)

    def _train(self, source: CorpusSource, encoding: str, is_continuation: bool) -> Self:
        ngrams = self._validate_parameters()
        values = self.loss, self.vector_size, self.tokenizer, list(ngrams)
        layout = dict(zip(LAYOUT_KEYS, values, strict=True))
        for name, value in layout.items():
            if is_continuation and self._state.layout[name] != value:
                raise ValueError(
                    f"{name} must not change between calls of partial_fit; got {value!r}, "
                    f"expected {self._state.layout[name]!r}"
                )
        previous = self.vectors_ if is_continuation else None

        with open_execution_context(self.n_jobs, self.verbose) as execution:
            corpus, was_tokenized = read_corpus(
                execution, source, get_core_tokenizer(self.tokenizer), encoding
            )
            phrases = self._join_phrases(
                execution, corpus, self.phrases_ if is_continuation else []
            )
            known_words = _core.Vocabulary([]) if previous is None else previous._vocabulary
            words = known_words.copy_and_extend(
                corpus.tokens, select_frequent_tokens(corpus, max(1, self.min_count))
            )
            counts = get_word_counts(words, corpus)
            self._check_vocabulary_size(corpus, counts)
            tree_weights = self._state.tree_weights if is_continuation else counts
            with self._open_training_options(
                self.loss, ngrams, *self._choose_defaults(counts.sum())
            ) as options:
                rows, table, output, losses = _core.train_word_vectors(
                    execution,
                    corpus,
                    words,
                    options,
                    self.architecture == "cbow",
                    self.window,
                    self._choose_sample_threshold(int(np.count_nonzero(counts))),
                    self._get_initial_model(len(words)) if is_continuation else None,
                    tree_weights.astype(np.float64),
                )
            if not is_continuation and not any(losses):
                warnings.warn(
                    "the vectors are untrained, because no word has a context word; each line or "
                    "item of corpus should contain several words",
                    stacklevel=3,
                )
            tokenizer = self.tokenizer if was_tokenized else "whitespace"
            if previous is not None and previous.counts is not None:
                counts[: len(previous)] += previous.counts
                tokenizer = self.tokenizer if was_tokenized else previous.tokenizer
            features = Features(words, ngrams, rows, table)
            self.vectors_: WordVectors = WordVectors._from_features(
                execution, features, counts, tokenizer
            )
        self._state: TrainingState = TrainingState(layout, output, tree_weights)
        self.phrases_: list[tuple[str, str]] = phrases
        self.losses_: list[float] = self.losses_ + losses if is_continuation else losses
        return self

    def _choose_defaults(self, token_count: int) -> tuple[int, int, float]:
        """Return the default vector size, number of epochs and learning rate."""
        epochs = min(50, max(5, round(5 * math.sqrt(5e6 / token_count))))
        if self.loss == "hierarchical":
            return 100, epochs, 0.05 if self.architecture == "cbow" else 0.025
        return 100, epochs, 0.075 if self.architecture == "cbow" else 0.055

    def _choose_sample_threshold(self, word_count: int) -> float:
        if not is_auto(self.sample):
            return float(self.sample)
        # In a small vocabulary every word is frequent; do not subsample those of mean frequency.
        return max(3e-4 if self.subwords is None else 5e-5, 1 / word_count)

    def _check_vocabulary_size(self, corpus: _core.Corpus, counts: Int64Array) -> None:
        if len(counts) < 2:
            hint = "lower min_count" if len(corpus.tokens) > 1 else "use a larger corpus"
            raise ValueError(
                f"the vocabulary requires at least two words, but {len(counts)} of the "
                f"{len(corpus.tokens):,} distinct words in corpus occur at least "
                f"min_count={self.min_count} times; {hint}"
            )
        if not counts.any():
            raise ValueError(
                "corpus has no known word, and no new word that occurs at least "
                f"min_count={self.min_count} times"
            )

    def _join_phrases(
        self,
        execution: _core.ExecutionContext,
        corpus: _core.Corpus,
        known_phrases: list[tuple[str, str]],
    ) -> list[tuple[str, str]]:
        """Join the known phrases and any new ones in `corpus`, and return all of them."""
        find = corpus.tokens.find
        pairs = [(find(first), find(second)) for first, second in known_phrases]
        pairs = [pair for pair in pairs if min(pair) >= 0]
        if self.phrases:
            min_count = max(self.min_count, MIN_PHRASE_COUNT)
            pairs += corpus.find_phrases(execution, min_count, self.phrase_threshold)
        if pairs:
            corpus.join_phrases(execution, pairs)
        words = corpus.tokens.get_words(np.array(pairs, np.int32).ravel())
        return list(dict.fromkeys([*known_phrases, *zip(words[::2], words[1::2], strict=True)]))

    def _get_initial_model(self, word_count: int) -> tuple[Int32Array, Float32Array, Float32Array]:
        """Return the feature rows, input table and output table from which training continues."""
        previous = self.vectors_
        if previous._subwords is None:
            return np.arange(len(previous), dtype=np.int32), previous.matrix, self._state.output
        rows = np.insert(
            previous._subwords.rows, len(previous), np.full(word_count - len(previous), -1)
        )
        return rows, previous._subwords.table, self._state.output

    def _serialize(self) -> Content:
        fields, arrays = self.vectors_._serialize()
        state = self._state
        layout = state.layout | {"tokenizer": SAVED_NAMES[state.layout["tokenizer"]]}
        fields |= {"kind": "word2vec", "layout": layout}
        fields |= {"losses": self.losses_, "phrases": self.phrases_}
        return Content(
            fields, arrays | {"output": state.output, "tree_weights": state.tree_weights}
        )

    def _restore(self, content: Content) -> None:
        self.vectors_ = WordVectors._restore(content)
        layout = {name: content.fields["layout"][name] for name in LAYOUT_KEYS}
        layout["tokenizer"] = restore_tokenizer(layout["tokenizer"])
        if layout["tokenizer"] == FIRST_WORD_TOKENIZER and self.tokenizer == "words":
            self.tokenizer = FIRST_WORD_TOKENIZER  # partial_fit must produce the same tokens
        self._state = TrainingState(
            layout,
            content.get_array("output", np.float32, *self.vectors_.matrix.shape),
            content.get_array("tree_weights", np.int64, None),
        )
        self.phrases_ = [(first, second) for first, second in content.fields["phrases"]]
        self.losses_ = list(content.fields["losses"])
