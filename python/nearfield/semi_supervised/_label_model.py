"""The fitted labeling model that predicts new rows, and its serialization."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._types import BoolArray, DataMatrix, Float32Array, Float64Array
from .._validation import as_data
from ..neighbors._index import Neighbors, compute_inverse_distance_weights
from ..text._native_format import Content
from ..text._tokenized import TokenizedTexts
from ._labeling_features import MAX_NEIGHBORS, RowScaling
from ._novelty import SupportCurve
from ._row_scorer import RowScorer
from ._stacking import Calibration
from ._word_features import WordCounts, WordVocabulary

MAX_EQUAL_DISTANCE = 1e-3  # relative to the standard deviation of the features


@dataclass(frozen=True)
class LabelModel:
    """A row's scores are the `scorer`'s plus the mean of its neighbors' `graph_scores`."""

    neighbor_count: int
    scaling: RowScaling
    scorer: RowScorer
    vocabulary: WordVocabulary | None
    graph_scores: Float32Array  # (fitted rows, outputs)
    graph_novelty: Float32Array
    support_curve: SupportCurve
    isolation_curve: SupportCurve  # for new rows, whose neighbors may be too distant to matter
    # The fitted rows without content. They get the `prior`, as do new rows that equal one and, if
    # `is_text_only`, texts without words.
    is_empty: BoolArray
    is_text_only: bool = False
    # A regression has no classes, and predicts target_mean + target_scale * score.
    classes: NDArray[Any] = field(default_factory=lambda: np.zeros(0))
    prior: Float32Array = field(default_factory=lambda: np.zeros(0, np.float32))
    calibration: Calibration = field(default_factory=Calibration)
    target_mean: float = 0.0
    target_scale: float = 1.0

    def predict(
        self,
        features: DataMatrix,
        neighbors: Neighbors,
        texts: Sequence[str] | None,
        fitted_features: DataMatrix,
    ) -> tuple[NDArray[Any], Float64Array]:
        """Return the label and the confidence of each new row.

        `neighbors` are rows of `fitted_features`. Without `texts`, the word learners are omitted.
        """
        words, is_empty = None, np.zeros(features.shape[0], bool)
        if self.vocabulary is not None and texts is not None:
            # Unlike "auto", folding every digit does not depend on the other texts.
            counts = WordCounts.from_texts(TokenizedTexts(texts, fold_digits=True))
            words = self.vocabulary.encode_counts(counts)
            is_empty = (counts.occurrences.sum(axis=1) == 0) & self.is_text_only
        centers = as_data(fitted_features[self.scorer.center_indices], min_rows=1)
        scores, novelty = self.scorer.compute_scores(
            self.scaling.transform(features), self.scaling.transform(centers), words
        )
        indices = neighbors.indices[:, : self.neighbor_count]
        distances = neighbors.distances[:, : self.neighbor_count]
        weights = compute_inverse_distance_weights(distances) ** 4
        weights /= weights.sum(axis=1, keepdims=True)
        for neighbor_indices, neighbor_weights in zip(indices.T, weights.T, strict=True):
            scores += neighbor_weights[:, None] * self.graph_scores[neighbor_indices]
            novelty += neighbor_weights * self.graph_novelty[neighbor_indices]
        is_equal = distances[:, 0] <= MAX_EQUAL_DISTANCE * self.scaling.scale
        is_empty |= is_equal & self.is_empty[indices[:, 0]]
        values, confidence = self.decode_scores(scores, novelty, is_empty)
        support = self.isolation_curve.compute_support(distances[:, 0] / self.scaling.scale)
        confidence = np.where(is_empty, confidence, support * confidence)
        return (self.classes[values] if len(self.classes) else values), confidence

    def decode_scores(
        self, scores: Float32Array, novelty: Float32Array, is_empty: BoolArray
    ) -> tuple[NDArray[Any], Float64Array]:
        """Return the class indices or the regressed values, and their confidence."""
        support = self.support_curve.compute_support(novelty)
        if not len(self.classes):
            values = np.where(is_empty, 0, scores[:, 0].astype(np.float64))
            return self.target_mean + self.target_scale * values, support * ~is_empty
        confidence = support * self.calibration.compute_confidence(scores)
        return (
            np.where(is_empty, self.prior.argmax(), scores.argmax(axis=1)),
            np.where(is_empty, self.prior.max(), confidence),
        )

    def to_content(self) -> Content:
        """Return the model as JSON fields and arrays."""
        scorer, vocabulary, classes = self.scorer, self.vocabulary, self.classes.tolist()
        fields = {
            "classes": [
                item if isinstance(item, str | int | float) else str(item) for item in classes
            ],
            "neighbor_count": self.neighbor_count,
            "is_cosine": self.scaling.is_cosine,
            "is_text_only": self.is_text_only,
            "mean": self.scaling.mean.tolist(),  # float32 would lose a large offset's precision
            "scale": self.scaling.scale,
            "naive_bayes_weight": scorer.naive_bayes_weight,
            "calibration": list(self.calibration),
            "target_mean": self.target_mean,
            "target_scale": self.target_scale,
            "words": None if vocabulary is None else vocabulary.words,
            "numbers": None if vocabulary is None else vocabulary.numbers,
        }
        arrays: dict[str, NDArray[Any]] = {
            "center_indices": scorer.center_indices.astype(np.int64),
            "gammas": scorer.gammas,
            "kernel_coefficients": scorer.kernel_coefficients,
            "term_coefficients": scorer.term_coefficients,
            "naive_bayes_parameters": scorer.naive_bayes_parameters,
            "intercepts": scorer.intercepts,
            "idf": np.zeros(0, np.float32) if vocabulary is None else vocabulary.idf,
            "graph_scores": self.graph_scores,
            "graph_novelty": self.graph_novelty,
            "support_curve": np.array(self.support_curve),
            "isolation_curve": np.array(self.isolation_curve),
            "prior": self.prior,
            "is_empty": self.is_empty.astype(np.uint8),
        }
        return Content(fields, {name: np.ascontiguousarray(item) for name, item in arrays.items()})

    @classmethod
    def from_content(cls, content: Content, row_count: int, feature_count: int) -> Self:
        """Return the model of `to_content`. Raise ValueError if `content` is invalid."""
        try:
            return cls._parse_content(content, row_count, feature_count)
        except (KeyError, TypeError, OverflowError) as error:
            raise ValueError(f"the label model has a missing or invalid entry: {error}") from error

    @classmethod
    def _parse_content(cls, content: Content, row_count: int, feature_count: int) -> Self:
        fields, get_array = content.fields, content.get_array
        for name, array in content.arrays.items():
            _require(bool(np.isfinite(array).all()), name, "finite")
        classes = build_class_array(_get_list(content, "classes", str, int, float))
        output_count, vocabulary = max(1, len(classes)), None
        if fields["words"] is not None:
            words, numbers = _get_list(content, "words", str), _get_list(content, "numbers", str)
            idf = get_array("idf", np.float32, len(words) + len(numbers))
            vocabulary = WordVocabulary(words, numbers, idf)
        neighbor_count, max_count = fields["neighbor_count"], min(MAX_NEIGHBORS, row_count)
        is_valid_count = type(neighbor_count) is int and 1 <= neighbor_count <= max_count
        _require(is_valid_count, "neighbor_count", f"an integer from 1 to {max_count}")
        mean, scale = _get_numbers(content, "mean", feature_count), _get_number(content, "scale")
        _require(scale > 0, "scale", "positive")
        return cls(
            neighbor_count,
            RowScaling(bool(fields["is_cosine"]), mean, scale),
            _parse_scorer(content, row_count, output_count, vocabulary),
            vocabulary,
            get_array("graph_scores", np.float32, row_count, output_count),
            get_array("graph_novelty", np.float32, row_count),
            _parse_curve(content, "support_curve"),
            _parse_curve(content, "isolation_curve"),
            get_array("is_empty", np.uint8, row_count) != 0,
            bool(fields["is_text_only"]),
            classes,
            _validate_probabilities(get_array("prior", np.float32, len(classes)), "prior"),
            Calibration(*_get_numbers(content, "calibration", len(Calibration._fields)).tolist()),
            _get_number(content, "target_mean"),
            _get_number(content, "target_scale"),
        )


def build_class_array(values: Sequence[object]) -> NDArray[Any]:
    """Return `values` with their common dtype, or as objects if their types differ."""
    return np.array(values, None if len(set(map(type, values))) == 1 else object)


def _parse_scorer(
    content: Content, row_count: int, output_count: int, vocabulary: WordVocabulary | None
) -> RowScorer:
    get_array = content.get_array
    centers, gammas = (
        get_array("center_indices", np.int64, None),
        get_array("gammas", np.float32, None),
    )
    are_in_range = len(centers) > 0 and centers.min() >= 0 and centers.max() < row_count
    _require(are_in_range, "center_indices", f"from 0 to {row_count - 1}")
    _require(all(gammas > 0), "gammas", "positive")
    term_count = 0 if vocabulary is None else len(vocabulary.idf)
    weight = _get_number(content, "naive_bayes_weight")
    parameter_count = len(vocabulary.words) + 1 if vocabulary is not None and weight else None
    return RowScorer(
        centers,
        gammas,
        get_array("kernel_coefficients", np.float32, len(gammas), len(centers), output_count),
        get_array("term_coefficients", np.float32, term_count, output_count),
        get_array("naive_bayes_parameters", np.float32, parameter_count, output_count),
        weight,
        get_array("intercepts", np.float32, output_count),
    )


def _parse_curve(content: Content, name: str) -> SupportCurve:
    novelties, supports = content.get_array(name, np.float32, 2, None)
    _require(len(novelties) > 0 and all(np.diff(novelties) >= 0), name, "ascending")
    return SupportCurve(novelties, _validate_probabilities(supports, name))


def _require(is_valid: bool, name: str, requirement: str) -> None:
    if not is_valid:
        raise ValueError(f"the label model's {name!r} must be {requirement}")


def _get_list(content: Content, name: str, *types: type) -> list[Any]:
    items: list[Any] = content.fields[name]
    is_valid = isinstance(items, list) and all(isinstance(item, types) for item in items)
    _require(is_valid, name, f"a list of {' or '.join(item.__name__ for item in types)}")
    return items


def _get_number(content: Content, name: str) -> float:
    _require(math.isfinite(content.fields[name]), name, "finite")
    return float(content.fields[name])


def _get_numbers(content: Content, name: str, length: int) -> Float64Array:
    numbers = np.array(_get_list(content, name, int, float), np.float64)
    _require(len(numbers) == length and all(np.isfinite(numbers)), name, f"{length} finite numbers")
    return numbers


def _validate_probabilities(values: Float32Array, name: str) -> Float32Array:
    _require(all((values >= 0) & (values <= 1)), name, "from 0 to 1")
    return values
