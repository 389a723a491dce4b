"""The parameters of a trained classifier, and their serialization."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import Float32Array, Int64Array
from .._validation import check_choice
from ._fasttext import SUPERVISED, Arguments, FastTextModel
from ._features import Features, get_all_words, restore_vocabulary, serialize_vocabulary
from ._labels import LABEL_PREFIX, as_label_list, has_time_dtype
from ._native_format import Content
from ._tokens import SAVED_NAMES, restore_tokenizer
from ._training import LOSSES

NON_ASCII_SPACE = re.compile(r"[^\S\t-\r ]")


def check_exportable(tokenizer: str) -> None:
    if tokenizer != "whitespace":
        raise ValueError(
            "fastText splits only at white space, so a .bin file requires the tokenizer "
            f"'whitespace'; got {tokenizer!r}. Retrain the model, or save it as .nf"
        )


@dataclass(frozen=True, eq=False)
class ClassifierModel:
    features: Features
    word_counts: Int64Array
    tokenizer: str
    loss: str
    # The next three fields are sorted by descending label count, as fastText's tree requires.
    labels: NDArray[Any]
    label_counts: Int64Array
    output: Float32Array
    form: str  # the output format of predict; see Labels.form
    from_fasttext: bool = False  # whether to reproduce fastText's sigmoid lookup table

    @cached_property
    def predictor(self) -> _core.Predictor:
        counts = self.label_counts.astype(np.float64)
        return _core.Predictor(LOSSES[self.loss], self.output, counts, self.from_fasttext)

    @cached_property
    def spaced_label_pattern(self) -> re.Pattern[str] | None:
        """A pattern for the prefixed labels that contain non-ASCII white space, or None.

        A tokenizer other than "whitespace" ends a label there, and would read the rest as words.
        """
        names = map(str, as_label_list(self.labels)) if self.tokenizer != "whitespace" else ()
        spaced_names = "|".join(map(re.escape, filter(NON_ASCII_SPACE.search, names)))
        return re.compile(rf"{LABEL_PREFIX}(?:{spaced_names})(?!\S)") if spaced_names else None

    def serialize(self) -> Content:
        fields, arrays = self.features.serialize()
        fields |= {
            "kind": "classifier",
            "tokenizer": SAVED_NAMES[self.tokenizer],
            "loss": self.loss,
        }
        fields |= {"labels": self.labels.tolist(), "form": self.form}
        if has_time_dtype(self.labels):
            ticks = self.labels.astype(np.int64).tolist()
            fields |= {"labels": ticks, "time_type": self.labels.dtype.name}
        fields |= {"from_fasttext": self.from_fasttext}
        arrays |= {**serialize_vocabulary(self.features.words), "counts": self.word_counts}
        return Content(fields, arrays | {"label_counts": self.label_counts, "output": self.output})

    @classmethod
    def restore(cls, content: Content) -> Self:
        fields = content.fields
        features = Features.restore(content, restore_vocabulary(content))
        labels = np.array(fields["labels"], fields.get("time_type"))
        if labels.ndim != 1 or has_time_dtype(labels) != ("time_type" in fields):
            raise ValueError("the field 'labels' is corrupt")
        model = cls(
            features,
            content.get_array("counts", np.int64, len(features.words)),
            restore_tokenizer(fields["tokenizer"]),
            check_choice("the field 'loss'", fields["loss"], LOSSES),
            labels,
            content.get_array("label_counts", np.int64, len(labels)),
            content.get_array("output", np.float32, len(labels), features.table.shape[1]),
            check_choice("the field 'form'", fields["form"], ("single", "lists", "indicator")),
            bool(fields["from_fasttext"]),
        )
        _ = model.predictor  # its constructor validates the remaining fields
        return model

    @classmethod
    def from_fasttext_model(cls, source: FastTextModel) -> Self:
        if source.arguments.model != SUPERVISED:
            raise ValueError("the file contains word vectors and no labels; use WordVectors.load")
        loss = {loss_id: name for name, loss_id in LOSSES.items()}[source.arguments.loss]
        labels = np.array([label.removeprefix(LABEL_PREFIX) for label in source.labels])
        # The file does not store the prefix: fastText identifies labels by dictionary entry.
        label_tokens = tuple(label for label in source.labels if not label.startswith(LABEL_PREFIX))
        model = cls(
            replace(source.features, label_tokens=label_tokens),
            source.word_counts,
            "whitespace",
            loss,
            labels,
            source.label_counts,
            source.output,
            "single",
            from_fasttext=True,
        )
        _ = model.features.embedder, model.predictor  # their constructors validate the fields
        return model

    def to_fasttext_model(self, epochs: int) -> FastTextModel:
        """Convert to a fastText model. Raise ValueError if fastText's predictions would differ."""
        check_exportable(self.tokenizer)
        if self.features.pruned:
            raise ValueError("a pruned .ftz model cannot be saved as .bin; save it as .nf")
        label_tokens = set(self.features.label_tokens)
        labels = [
            label if label in label_tokens else f"{LABEL_PREFIX}{label}"
            for label in as_label_list(self.labels)
        ]
        for label in filter(re.compile(r"[\t-\r ]").search, labels):
            raise ValueError(f"fastText labels must not contain white space; got {label!r}")
        ngrams = self.features.ngrams
        arguments = Arguments(
            dim=self.output.shape[1],
            window=5,
            epochs=epochs,
            min_count=1,
            negatives=5,
            word_ngrams=ngrams.word_ngrams,
            loss=LOSSES[self.loss],
            model=SUPERVISED,
            buckets=ngrams.buckets,
            min_subword_length=ngrams.min_length,
            max_subword_length=ngrams.max_length,
        )
        # fastText uses every word of its dictionary as a feature, even one with the label prefix.
        words, rows = self.features.words, self.features.rows
        is_word = np.array([not word.startswith(LABEL_PREFIX) for word in get_all_words(words)])
        features = replace(
            self.features,
            words=_core.Vocabulary([]).copy_and_extend(
                words, np.flatnonzero(is_word).astype(np.int32)
            ),
            rows=np.delete(rows, np.flatnonzero(~is_word)),
        )
        return FastTextModel(
            arguments, features, self.word_counts[is_word], labels, self.label_counts, self.output
        )
