"""Temperature scaling of the text classifier (Guo et al. 2017).

The final model trains on every text, so the factor for its scores comes from auxiliary models that
train on a sample and predict held-out texts. The best factor falls roughly as a power of the number
of training texts, which extrapolates it to the full size.

Nothing here imports SciPy, whose import often takes longer than training.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._types import BoolArray, Float32Array, IndexArray
from ._classifier_training import ClassifierTrainer
from ._corpus import Texts, create_corpus
from ._labels import Labels
from ._tokens import get_core_tokenizer
from ._vectors import WordVectors

# Scaling would reorder the leaves of "hierarchical", and cannot remove the bias of "negative".
CALIBRATED_LOSSES = ("auto", "softmax", "one_vs_all")
MIN_TEXT_COUNT = 50
MAX_CROSS_VALIDATED_TEXTS = 20_000
FOLD_COUNT = 5
MIN_HELD_OUT_TEXTS = 1000  # cross-validation stops at the fold that reaches this count
MAX_HELD_OUT_TEXTS = 4000
MAX_HELD_OUT_SCORES = 2**22  # texts times classes
SAMPLE_CAPACITY = 64_000
SIZE_RATIO = 4  # of all texts to the larger sample, and of that sample to the smaller one
MAX_TRAINING_TEXTS = 10_000  # of the larger sample, unless MAX_EXTRAPOLATION_RATIO needs more
DEFAULT_EXPONENT, MAX_EXPONENT = 0.25, 0.4
EXPONENT_DAMPING = 0.85  # the power law flattens as the size grows
MAX_EXTRAPOLATION_RATIO = 8
MIN_SCALE, MAX_SCALE = 0.05, 8.0
BISECTION_STEPS = 10


class TextSample:
    """A uniform sample of a stream of texts, of bounded size (reservoir sampling)."""

    def __init__(self) -> None:
        self.texts: list[Any] = []
        self.indices: list[int] = []  # of each sampled text in the stream
        self._text_count = 0
        # The seed is fixed so that the caller's generator yields the same final model.
        self._rng = np.random.default_rng(0)

    def add_texts(self, texts: list[Any]) -> None:
        start, fill_count = self._text_count, SAMPLE_CAPACITY - len(self.texts)
        self._text_count += len(texts)
        self.texts += texts[:fill_count]
        self.indices += range(start, start + min(fill_count, len(texts)))
        # Unlike `integers`, `random` consumes the generator equally for every batch size.
        stream_indices = np.arange(start + fill_count, self._text_count)
        slots = (self._rng.random(len(stream_indices)) * (stream_indices + 1)).astype(np.intp)
        is_sampled = slots < SAMPLE_CAPACITY
        for slot, index in zip(
            slots[is_sampled].tolist(), stream_indices[is_sampled].tolist(), strict=True
        ):
            self.texts[slot], self.indices[slot] = texts[index - start], index

    def tee(self, texts: Texts) -> Iterator[Any]:
        """Yield `texts` while sampling them."""
        batch: list[Any] = []
        for text in texts:
            # A generator may reuse its token list. The reader rejects bytes, dicts and scalars.
            is_tokens = type(text) is not str and _is_token_iterable(text)
            batch.append(list(text) if is_tokens else text)
            yield batch[-1]
            if len(batch) == MAX_HELD_OUT_TEXTS:
                self.add_texts(batch)
                batch = []
        self.add_texts(batch)


def _is_token_iterable(text: object) -> bool:
    return isinstance(text, Iterable) and not isinstance(text, str | bytes | dict)


def estimate_score_scale(trainer: ClassifierTrainer, sample: TextSample, targets: Labels) -> float:
    """Return the factor that calibrates the scores of the model that trained on all `targets`."""
    text_count = len(targets)
    if text_count < MIN_TEXT_COUNT:
        return 1.0
    order = np.random.default_rng(0).permutation(len(sample.texts))
    held_out_limit = min(MAX_HELD_OUT_TEXTS, max(200, MAX_HELD_OUT_SCORES // len(targets.classes)))
    validator = HeldOutScorer(trainer, sample, targets)
    if text_count <= MAX_CROSS_VALIDATED_TEXTS:
        fold_size = min(text_count // FOLD_COUNT, held_out_limit)
        starts = range(0, min(MIN_HELD_OUT_TEXTS, FOLD_COUNT * fold_size), fold_size)
        folds = [slice(start, start + fold_size) for start in starts]
        results = [validator.score(np.delete(order, fold), order[fold]) for fold in folds]
        scores, is_true = map(np.concatenate, zip(*results, strict=True))
        scale = fit_scale(scores, is_true, trainer.loss)
        training_count, exponent = text_count - fold_size, DEFAULT_EXPONENT
    else:
        held_out, training = np.split(order, [held_out_limit])
        training_count = min(text_count // SIZE_RATIO, MAX_TRAINING_TEXTS)
        training_count = max(training_count, text_count // MAX_EXTRAPOLATION_RATIO)
        training_count = min(training_count, len(training))
        scale, small_scale = (
            fit_scale(*validator.score(training[:count], held_out), trainer.loss)
            for count in (training_count, training_count // SIZE_RATIO)
        )
        exponent = EXPONENT_DAMPING * np.log(small_scale / scale) / np.log(SIZE_RATIO)
    size_ratio = min(text_count / training_count, MAX_EXTRAPOLATION_RATIO)
    return float(scale / size_ratio ** np.clip(exponent, 0, MAX_EXPONENT))


class HeldOutScorer:
    def __init__(self, trainer: ClassifierTrainer, sample: TextSample, targets: Labels) -> None:
        self._trainer, self._texts = trainer, sample.texts
        self._tokenizer = get_core_tokenizer(trainer.tokenizer)
        self._targets = targets.take(np.array(sample.indices))
        if trainer.pretrained is not None:  # each model copies its vectors, which may be millions
            corpus = create_corpus()
            corpus.add_texts(trainer.execution, self._tokenizer, sample.texts)
            vocabulary = trainer.pretrained._vocabulary
            rows = np.unique(np.maximum(vocabulary.find_all(corpus.tokens), 0)).astype(np.int32)
            vectors = WordVectors(vocabulary.get_words(rows), trainer.pretrained.matrix[rows])
            self._trainer = replace(trainer, pretrained=vectors)

    def score(self, training: IndexArray, held_out: IndexArray) -> tuple[Float32Array, BoolArray]:
        """Train on part of the sample. Return the scores of `held_out`, and its true labels."""
        execution, corpus = self._trainer.execution, create_corpus()
        corpus.add_texts(execution, self._tokenizer, self._get_texts(training))
        model, _ = self._trainer.train(corpus, self._targets.take(training))
        batches = model.features.embedder.embed_texts(
            execution, self._tokenizer, self._get_texts(held_out)
        )
        # Unlike BLAS, einsum gives the same bits at any thread count.
        output = model.output[np.argsort(model.labels)]
        scores = np.einsum("td,cd->tc", np.concatenate(batches), output)
        labels, is_true = self._targets.take(held_out), np.zeros(scores.shape, bool)
        is_true[np.arange(len(labels)).repeat(np.diff(labels.offsets)), labels.class_indices] = True
        return scores, is_true

    def _get_texts(self, indices: IndexArray) -> list[Any]:
        return [self._texts[index] for index in indices.tolist()]


def fit_scale(scores: Float32Array, is_true: BoolArray, loss: str) -> float:
    """Return the factor of `scores` at which the mean confidence equals the accuracy.

    A softmax decides on one label per text. One-vs-all decides on each label of each text.
    """
    if loss == "softmax":
        margins = scores - scores.max(axis=1, keepdims=True)
        # With several true labels, training divides the probability equally among them.
        is_top_true = is_true[np.arange(len(scores)), scores.argmax(axis=1)]
        correct_count = np.sum(is_top_true / is_true.sum(axis=1))
        decision_count = len(scores)
    else:
        margins = -np.abs(scores)
        correct_count, decision_count = np.sum((scores > 0) == is_true), scores.size
    # The added half error keeps the factor finite if every prediction is correct.
    error_count = decision_count - correct_count + 0.5
    low, high = MIN_SCALE, MAX_SCALE
    for _ in range(BISECTION_STEPS):
        scale = (low * high) ** 0.5
        odds = np.exp(np.maximum(scale * margins, -50))  # avoids slow subnormal numbers
        errors = 1 - 1 / (odds.sum(axis=1) if loss == "softmax" else 1 + odds)
        low, high = (scale, high) if errors.sum(dtype=np.float64) > error_count else (low, scale)
    return float((low * high) ** 0.5)
