"""fastText's text classifier."""

import math
import warnings
from collections.abc import Hashable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._dask import support_dask
from .._files import FilePath, get_content_suffix
from .._runtime import RandomState, get_thread_count, open_execution_context
from .._types import Float32Array, Int32Array
from .._validation import check_choice, check_integer, check_number
from . import _fasttext, _native_format
from ._classifier_calibration import CALIBRATED_LOSSES, TextSample, estimate_score_scale
from ._classifier_model import ClassifierModel
from ._classifier_training import ClassifierTrainer
from ._corpus import (
    Texts,
    as_texts,
    create_corpus,
    is_path,
)
from ._features import make_ngrams
from ._labels import LABEL_PREFIX, LabeledFile, Labels, as_label_list
from ._native_format import Content, translate_load_errors
from ._tokens import TOKENIZERS, choose_feature_tokenizer, get_core_tokenizer
from ._training import LOSSES, TextModel, check_flag, is_auto
from ._vectors import WordVectors

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from sklearn.utils import Tags

LabelInput: TypeAlias = "ArrayLike | csr_array | Iterable[Hashable | Iterable[Hashable]] | None"

MAX_SINGLE_THREAD_TEXTS = 64  # counting the CPUs takes longer than classifying this many texts


class TopLabels(NamedTuple):
    """The most probable labels of each text, by descending probability.

    Attributes
    ----------
    labels : ndarray of shape (n_texts, k)
        The labels.
    probabilities : float32 ndarray of shape (n_texts, k)
        The probability of each label.
    """

    labels: NDArray[Any]
    probabilities: Float32Array


class LabelScore(NamedTuple):
    """The precision and recall of predicted labels.

    Attributes
    ----------
    precision : float
        The fraction of predicted labels that are correct.
    recall : float
        The fraction of true labels that were predicted.
    texts : int
        The number of evaluated texts.
    """

    precision: float
    recall: float
    texts: int


@dataclass(eq=False, repr=False)
class TextClassifier(TextModel):
    """A linear classifier on the mean vector of a text's words and n-grams (Joulin et al. 2017).

    Parameters
    ----------
    vector_size : int or "auto", default="auto"
        The dimension of the vectors. "auto" uses that of `pretrained`, or else a value from 16 to
        128 that grows with the number of classes.
    word_ngrams : int, default=2
        The maximum length of the word n-grams that are features.
    subwords : (int, int) or None, default=None
        The minimum and maximum length of character n-grams, which help with misspelled and
        inflected words. None disables them.
    epochs : int or "auto", default="auto"
        The number of passes over the texts. "auto" is 5 for 100,000 texts or more, and up to 50
        for fewer.
    learning_rate : float or "auto", default="auto"
        The initial learning rate, which decays linearly to zero. "auto" is 0.5.
    loss : {"auto", "softmax", "hierarchical", "negative", "one_vs_all"}, default="auto"
        "auto" is one-vs-all for multi-label input, and otherwise softmax. "hierarchical" is
        fastest for thousands of classes. With "negative" and "one_vs_all", the probabilities are
        independent and do not sum to 1.
    min_count : int, default=1
        The minimum count of a word. Less frequent words are used only within n-grams.
    negative : int, default=5
        The number of negative samples per example if `loss` is "negative".
    buckets : int, default=2_000_000
        The number of hash buckets for n-grams. Only buckets that occur are allocated a vector.
    pretrained : WordVectors, path-like or None, default=None
        The initial word vectors. All of them become part of the model.
    tokenizer : {"auto", "words", "ngrams", "whitespace"}, default="auto"
        See `tokenize`. "auto" is "ngrams", or with `pretrained`, the tokenizer that matches its
        words. Export to fastText's format requires "whitespace".
    calibrate : bool, default=True
        Whether to scale the scores so that the probabilities match the accuracy on held-out texts.
        This trains on samples of the texts too, and does not change the predicted labels. It has
        no effect on fewer than 50 texts, or if `loss` is "hierarchical" or "negative".
    random_state : int, RandomState, Generator or None, default=None
        The random seed. Results are reproducible for a fixed seed and thread count.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all available CPUs.
    verbose : bool, default=False
        Whether to report progress.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels. Labels from a file have no prefix.
    losses_ : list of float
        The mean loss per example in each epoch.

    Examples
    --------
    >>> texts = ["Win cash now!", "Lunch at noon?", "Free cash prize", "See you at lunch"]
    >>> model = TextClassifier(random_state=0).fit(texts, ["spam", "ham", "spam", "ham"])
    >>> model.predict(["CASH!!!", "lunch today"]).tolist()
    ['spam', 'ham']
    """

    vector_size: int | Literal["auto"] = "auto"
    _: KW_ONLY
    word_ngrams: int = 2
    subwords: tuple[int, int] | None = None
    epochs: int | Literal["auto"] = "auto"
    learning_rate: float | Literal["auto"] = "auto"
    loss: str = "auto"
    min_count: int = 1
    negative: int = 5
    buckets: int = 2_000_000
    pretrained: WordVectors | FilePath | None = None
    tokenizer: str = "auto"
    calibrate: bool = True
    random_state: RandomState = None
    n_jobs: int | None = -1
    verbose: bool = False

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        tags.target_tags.required = True
        return tags

    def fit(
        self,
        texts: Texts | FilePath,
        labels: LabelInput = None,
        *,
        encoding: str = "utf-8",
        label_prefix: str = LABEL_PREFIX,
    ) -> Self:
        """Train on texts and their labels, or on a file in fastText's format.

        Parameters
        ----------
        texts : iterable or path-like
            Strings or lists of tokens, or the path of an optionally compressed file. Each line of
            the file is a text with its labels among its words, as in "__label__spam Win cash now".
        labels : array-like, sparse matrix or None, default=None
            One label per text, one list or set of labels per text, or an indicator matrix with one
            column per class. Must be None if `texts` is a path.
        encoding : str, default="utf-8"
            The encoding of the file.
        label_prefix : str, default="__label__"
            The prefix that marks a label in the file.

        Returns
        -------
        self : TextClassifier
            The fitted estimator.
        """
        self._check_training_parameters()
        check_choice("loss", self.loss, ("auto", *LOSSES))
        check_choice("tokenizer", self.tokenizer, ("auto", *TOKENIZERS))
        check_integer("min_count", self.min_count, 0)
        ngrams = make_ngrams(self.subwords, self.word_ngrams, self.buckets)
        pretrained = self._load_pretrained()
        tokenizer = self.tokenizer
        if is_auto(tokenizer):
            tokenizer = choose_feature_tokenizer(
                None if pretrained is None else pretrained.tokenizer
            )
        check_flag("calibrate", self.calibrate)
        sample = TextSample() if self.calibrate and self.loss in CALIBRATED_LOSSES else None
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            corpus, targets = self._read_examples(
                execution, tokenizer, texts, labels, encoding, label_prefix, sample
            )
            loss, defaults = self._choose_loss(targets), _choose_defaults(targets, pretrained)
            with self._open_training_options(loss, ngrams, *defaults) as options:
                trainer = ClassifierTrainer(
                    execution, options, ngrams, tokenizer, loss, self.min_count, pretrained
                )
                model, losses = trainer.train(corpus, targets)
                if sample is not None:
                    scale = estimate_score_scale(trainer, sample, targets)
                    model = replace(model, output=model.output * np.float32(scale))
        return self._set_model(model, losses)

    def _load_pretrained(self) -> WordVectors | None:
        pretrained = self.pretrained
        if pretrained is not None and not isinstance(pretrained, WordVectors):
            if not is_path(pretrained):
                type_name = type(pretrained).__name__
                raise TypeError(f"pretrained must be WordVectors or a path; got {type_name}")
            pretrained = WordVectors.load(pretrained, n_jobs=self.n_jobs)
        if pretrained is not None and self.vector_size not in ("auto", pretrained.vector_size):
            raise ValueError(
                f"vector_size is {self.vector_size}, but the pretrained vectors have size "
                f"{pretrained.vector_size}"
            )
        return pretrained

    def _read_examples(
        self,
        execution: _core.ExecutionContext,
        tokenizer_name: str,
        texts: Texts | FilePath,
        labels: LabelInput,
        encoding: str,
        prefix: str,
        sample: TextSample | None,
    ) -> tuple[_core.Corpus, Labels]:
        corpus, tokenizer = create_corpus(), get_core_tokenizer(tokenizer_name)
        if is_path(texts) and labels is None:
            file = LabeledFile(texts, encoding, prefix)
            for block in file:
                corpus.add_lines(execution, tokenizer, block)
                if sample is not None:
                    sample.add_texts(block.split("\n")[:-1])
            targets = file.get_labels()
        else:
            targets = Labels.from_input(labels)
            texts = as_texts(texts)
            corpus.add_texts(execution, tokenizer, texts if sample is None else sample.tee(texts))
        _check_lengths(corpus.text_count, targets)
        if len(targets.classes) < 2:
            raise ValueError(
                f"labels must have at least two classes; got {targets.classes.tolist()}"
            )
        return corpus, targets

    def _choose_loss(self, targets: Labels) -> str:
        if is_auto(self.loss):
            return "softmax" if targets.form == "single" else "one_vs_all"
        if self.loss != "one_vs_all" and not (label_counts := np.diff(targets.offsets)).all():
            raise ValueError(
                f"text {label_counts.argmin()} has no label, which requires loss='one_vs_all'"
            )
        return self.loss

    def _set_model(self, model: ClassifierModel, losses: list[float]) -> Self:
        self._model = model
        self._class_rows = np.argsort(model.labels)
        self.classes_ = model.labels[self._class_rows]
        self.losses_ = losses
        return self

    def _create_execution_context(self, texts: Texts) -> _core.ExecutionContext:
        is_small_batch = isinstance(texts, list) and len(texts) <= MAX_SINGLE_THREAD_TEXTS
        return _core.ExecutionContext(1 if is_small_batch else get_thread_count(self.n_jobs))

    def _prepare_texts(self, texts: Texts) -> Texts:
        """Validate `texts`, and remove the labels that the tokenizer would split."""
        pattern = self._model.spaced_label_pattern
        if pattern is None:
            return as_texts(texts)
        return (
            pattern.sub("", text) if isinstance(text, str) else text for text in as_texts(texts)
        )

    def _predict(self, texts: Texts, k: int) -> tuple[Int32Array, Float32Array]:
        """Return the top `k` output rows and their probabilities, or all probabilities if k=0."""
        self._require_fitted()
        model, execution = self._model, self._create_execution_context(texts)
        tokenizer = get_core_tokenizer(model.tokenizer)
        batches = model.features.embedder.predict(
            execution, tokenizer, self._prepare_texts(texts), model.predictor, k
        )
        if len(batches) == 1:
            return batches[0]
        empty = np.empty((0, k), np.int32), np.empty((0, k or len(model.labels)), np.float32)
        rows, probabilities = zip(empty, *batches, strict=True)
        return np.concatenate(rows), np.concatenate(probabilities)

    @support_dask
    def predict(self, texts: Texts) -> NDArray[Any] | list[list[Any]]:
        """Return the most probable label of each text.

        Parameters
        ----------
        texts : iterable of str or of lists of str
            The texts, as strings or lists of tokens.

        Returns
        -------
        labels : ndarray or list of lists
            One label per text. After multi-label training with one-vs-all, all labels with a
            probability above 0.5, in the format passed to `fit`: a list of lists or an indicator
            matrix.
        """
        self._require_fitted()
        model = self._model
        if model.form == "single":
            return np.asarray(model.labels[self._predict(texts, 1)[0][:, 0]])
        if model.loss != "one_vs_all":
            return np.asarray(self._predict(texts, 1)[0] == self._class_rows, int)
        is_predicted = self.predict_proba(texts) > 0.5
        if model.form == "indicator":
            return is_predicted.astype(int)
        return [as_label_list(self.classes_[row]) for row in is_predicted]

    @support_dask
    def predict_proba(self, texts: Texts) -> Float32Array:
        """Return the class probabilities of each text.

        Parameters
        ----------
        texts : iterable of str or of lists of str
            The texts, as strings or lists of tokens.

        Returns
        -------
        probabilities : float32 ndarray of shape (n_texts, n_classes)
            The probabilities, with columns in the order of `classes_`.
        """
        return self._predict(texts, 0)[1].take(self._class_rows, axis=1)

    @support_dask
    def top_k(self, texts: Texts, k: int = 3) -> TopLabels:
        """Return the `k` most probable labels of each text, with their probabilities.

        Parameters
        ----------
        texts : iterable of str or of lists of str
            The texts, as strings or lists of tokens.
        k : int, default=3
            The number of labels per text. It is clipped to the number of classes.

        Returns
        -------
        top_labels : TopLabels
            The labels and probabilities, by descending probability.
        """
        self._require_fitted()
        rows, probabilities = self._predict(
            texts, min(check_integer("k", k, 1), len(self.classes_))
        )
        return TopLabels(self._model.labels[rows], probabilities)

    @support_dask
    def embed(self, texts: Texts) -> Float32Array:
        """Return the hidden vector of each text, which is the input of the linear classifier.

        Parameters
        ----------
        texts : iterable of str or of lists of str
            The texts, as strings or lists of tokens.

        Returns
        -------
        vectors : float32 ndarray of shape (n_texts, vector_size)
            The mean of each text's feature vectors.
        """
        self._require_fitted()
        features, tokenizer = self._model.features, get_core_tokenizer(self._model.tokenizer)
        batches = features.embedder.embed_texts(
            self._create_execution_context(texts), tokenizer, self._prepare_texts(texts)
        )
        return np.concatenate([features.table[:0], *batches])

    def score(self, texts: Texts | FilePath, labels: LabelInput = None) -> float:
        """Return the accuracy, which is the precision at 1 for multi-label input.

        Parameters
        ----------
        texts : iterable or path-like
            The texts, or a labeled file, as for `fit`.
        labels : array-like, sparse matrix or None, default=None
            The true labels, as for `fit`.

        Returns
        -------
        score : float
            The fraction of texts whose most probable label is a true label.
        """
        return self.evaluate(texts, labels).precision

    def evaluate(
        self,
        texts: Texts | FilePath,
        labels: LabelInput = None,
        *,
        k: int = 1,
        threshold: float = 0.0,
        encoding: str = "utf-8",
        label_prefix: str = LABEL_PREFIX,
    ) -> LabelScore:
        """Return the precision and recall at `k`, as `fasttext test` computes them.

        Parameters
        ----------
        texts : iterable or path-like
            The texts, or a labeled file, as for `fit`.
        labels : array-like, sparse matrix or None, default=None
            The true labels, as for `fit`.
        k : int, default=1
            The maximum number of predicted labels per text.
        threshold : float, default=0.0
            The minimum probability of a predicted label.
        encoding : str, default="utf-8"
            The encoding of the file.
        label_prefix : str, default="__label__"
            The prefix that marks a label in the file.

        Returns
        -------
        score : LabelScore
            The precision, the recall and the number of texts.
        """
        if is_path(texts) and labels is None:
            file = LabeledFile(texts, encoding, label_prefix)
            predictions, targets = self.top_k(file.iter_texts(), k), file.get_labels()
            predictions = predictions._replace(labels=predictions.labels.astype(str))
            classes = self.classes_.astype(str)
        else:
            targets, predictions = Labels.from_input(labels), self.top_k(cast(Texts, texts), k)
            classes = self.classes_
        _check_lengths(len(predictions.labels), targets)
        names = as_label_list(targets.classes)
        if names and set(names).isdisjoint(as_label_list(classes)):
            # Otherwise a type or prefix mismatch, such as 1 and "1", would look like a poor model.
            warnings.warn(
                f"labels (such as {names[0]!r}) has no value in common with classes_ (such as "
                f"{as_label_list(classes)[0]!r})",
                stacklevel=2,
            )
        is_predicted = predictions.probabilities >= check_number("threshold", threshold, 0, 1)
        correct_count = int((targets.contains(predictions.labels) & is_predicted).sum())
        return LabelScore(
            correct_count / max(1, int(is_predicted.sum())),
            correct_count / max(1, len(targets.class_indices)),
            len(targets),
        )

    def save(self, path: FilePath, format: str | None = None) -> None:
        """Write the model to a file.

        Parameters
        ----------
        path : path-like
            The output file. It is compressed if its name ends in .gz, .bz2 or .xz.
        format : {"native", "fasttext"} or None, default=None
            The file format. None selects "fasttext" for the suffix .bin, and otherwise "native".
        """
        self._require_fitted()
        if choose_format(Path(path), format) == "native":
            _native_format.write_native(Path(path), self._serialize_for_file())
        else:
            _fasttext.write_fasttext(Path(path), self._model.to_fasttext_model(len(self.losses_)))

    @classmethod
    def load(cls, path: FilePath, *, mmap: bool = False) -> Self:
        """Read a model from a file.

        Parameters
        ----------
        path : path-like
            A native file, or fastText's .bin or .ftz.
        mmap : bool, default=False
            Whether to memory-map the vectors of a native file, so that processes share them.

        Returns
        -------
        model : TextClassifier
            The fitted model.
        """
        path = Path(path)
        check_flag("mmap", mmap)
        with translate_load_errors(path):
            magic = _native_format.read_magic(path)
            if magic == _native_format.MAGIC:
                content = _native_format.read_text_model(path, mmap=mmap)
                if content.fields["kind"] != "classifier":
                    raise ValueError(
                        "the file contains word vectors and no labels; use WordVectors.load"
                    )
                return cls._from_file_content(content)
            if not magic.startswith(_fasttext.MAGIC):
                raise ValueError("the file is not a classifier in the native or fastText format")
            if mmap:
                raise ValueError("mmap=True requires the native format; save the model as .nf")
            model = ClassifierModel.from_fasttext_model(_fasttext.read_fasttext(path))
        min_length, max_length, word_ngrams, buckets = model.features.ngrams
        return cls(
            model.output.shape[1],
            word_ngrams=max(1, word_ngrams),
            subwords=(max(1, min_length), max_length) if max_length else None,
            loss=model.loss,
            buckets=buckets or cls.buckets,
            tokenizer="whitespace",
        )._set_model(model, [])

    def _serialize(self) -> Content:
        fields, arrays = self._model.serialize()
        return Content(fields | {"losses": self.losses_}, arrays)

    def _restore(self, content: Content) -> None:
        self._set_model(ClassifierModel.restore(content), list(content.fields["losses"]))


def choose_format(path: Path, format: str | None = None) -> str:
    if format is None and get_content_suffix(path) == ".ftz":
        raise ValueError("nearfield reads .ftz files but does not write them; use .nf or .bin")
    format = format or ("fasttext" if get_content_suffix(path) == ".bin" else "native")
    return check_choice("format", format, ("native", "fasttext"))


def _check_lengths(text_count: int, labels: Labels) -> None:
    if text_count != len(labels):
        raise ValueError(f"texts has {text_count:,} items, but labels has {len(labels):,}")
    if text_count == 0:
        raise ValueError("texts is empty")


def _choose_defaults(labels: Labels, pretrained: WordVectors | None) -> tuple[int, int, float]:
    """Return the default vector size, number of epochs and learning rate."""
    vector_size = min(128, 16 * math.ceil(len(labels.classes) / 16))
    epochs = min(50, max(5, round(5 * math.sqrt(1e5 / len(labels)))))
    return vector_size if pretrained is None else pretrained.vector_size, epochs, 0.5
