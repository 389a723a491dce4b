"""One training run of the text classifier."""

from dataclasses import dataclass

import numpy as np

from .. import _core
from ._classifier_model import ClassifierModel
from ._corpus import get_word_counts, select_frequent_tokens
from ._features import Features, Ngrams
from ._labels import Labels
from ._vectors import WordVectors

END_TOKEN = "</s>"


@dataclass(frozen=True)
class ClassifierTrainer:
    """The resolved parameters, which the final model and those of the calibration share."""

    execution: _core.ExecutionContext
    options: _core.TrainingOptions
    ngrams: Ngrams
    tokenizer: str
    loss: str
    min_count: int
    pretrained: WordVectors | None

    def train(self, corpus: _core.Corpus, targets: Labels) -> tuple[ClassifierModel, list[float]]:
        """Return the model, and the mean loss of each epoch."""
        counts = np.bincount(targets.class_indices, minlength=len(targets.classes))
        order = np.argsort(-counts, kind="stable")
        words = _core.Vocabulary([END_TOKEN]).copy_and_extend(
            corpus.tokens, select_frequent_tokens(corpus, self.min_count)
        )
        initial_model = None
        if (pretrained := self.pretrained) is not None:
            words = words.copy_and_extend(
                pretrained._vocabulary, np.arange(len(pretrained), dtype=np.int32)
            )
            initial_model = pretrained._vocabulary.find_all(words), pretrained.matrix, None
        rows, table, output, losses = _core.train_classifier(
            self.execution,
            corpus,
            targets.offsets,
            np.argsort(order).astype(np.int32)[targets.class_indices],
            len(order),
            words,
            self.options,
            initial_model,
        )
        word_counts = get_word_counts(words, corpus)
        word_counts[0] += corpus.text_count
        model = ClassifierModel(
            Features(words, self.ngrams, rows, table),
            word_counts,
            self.tokenizer,
            self.loss,
            targets.classes[order],
            counts[order],
            output,
            targets.form if self.loss == "one_vs_all" or targets.form == "indicator" else "single",
        )
        return model, losses
