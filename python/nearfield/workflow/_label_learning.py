"""Fitting a pipeline's labels, with the features that all its rounds share."""

from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from .._logging import log_info
from .._types import Float32Array, Float64Array
from ..tables._roles import FEATURE_ROLES
from ._label_column import LabelColumn, find_empty_rows
from ._pipeline import Pipeline

if TYPE_CHECKING:
    from ..semi_supervised._label_fit import LabelFit
    from ..semi_supervised._labeling_features import LabelingFeatures
    from ..semi_supervised._labels import PartialLabels

_features_by_pipeline: "WeakKeyDictionary[Pipeline, LabelingFeatures]" = WeakKeyDictionary()
# The latest class names and their features, since most new labels add no class.
_names_by_pipeline: "WeakKeyDictionary[Pipeline, tuple[list[str], Float32Array]]" = (
    WeakKeyDictionary()
)


def get_labeling_features(pipeline: Pipeline) -> "LabelingFeatures":
    if pipeline not in _features_by_pipeline:
        graph, settings = pipeline.graph, pipeline.settings
        from ..semi_supervised._labeling_features import LabelingFeatures

        _features_by_pipeline[pipeline] = LabelingFeatures(
            graph, pipeline.columns.texts, "euclidean", settings.seed, settings.n_jobs
        )
    return _features_by_pipeline[pipeline]


def get_partial_labels(column: LabelColumn) -> "PartialLabels":
    from ..semi_supervised._labels import PartialLabels

    return PartialLabels(np.arange(len(column.classes)), column.class_indices.astype(np.int32))


def fit_labels(pipeline: Pipeline, column: LabelColumn, numbers: Float64Array | None) -> "LabelFit":
    """Regress `numbers`, or if it is None, classify. The model's classes are class indices."""
    features, columns = get_labeling_features(pipeline), pipeline.columns
    from ..semi_supervised._label_fit import fit_classifier, fit_regressor

    subject = f"labels of {len(column.classes):,} classes" if numbers is None else "numbers"
    label_count = np.sum(column.class_indices >= 0)
    log_info(pipeline.settings.verbose, f"learning from {label_count:,} {subject}")
    is_empty = np.zeros(features.row_count, bool)
    if columns.values:  # the learners themselves detect rows that have only text, and none of it
        is_empty = find_empty_rows(pipeline.dataset.table.values, columns.roles)
    if numbers is None:
        name_vectors = _embed_class_names(pipeline, column.classes)
        fit = fit_classifier(features, get_partial_labels(column), name_vectors, is_empty)
    else:
        fit = fit_regressor(features, numbers, is_empty)
    return fit._replace(model=replace(fit.model, is_text_only=_is_text_only(pipeline)))


def _is_text_only(pipeline: Pipeline) -> bool:
    columns = pipeline.columns
    return bool(columns.get_names("text")) and (
        columns.get_names("text") == columns.get_names(*FEATURE_ROLES)
    )


def _embed_class_names(pipeline: Pipeline, classes: pd.Index) -> Float32Array | None:
    """Return the features of the names as texts, if a pretrained encoder can interpret them."""
    vectorizer = pipeline.vectorizer
    if vectorizer is None or vectorizer.encoder_ is None or not _is_text_only(pipeline):
        return None
    names = [name.replace("_", " ") for name in classes]
    if not any(character.isalpha() for name in names for character in name):
        return None
    cached = _names_by_pipeline.get(pipeline)
    if cached is None or cached[0] != names:
        table = pd.DataFrame(dict.fromkeys(pipeline.columns.get_names("text"), names))
        cached = _names_by_pipeline[pipeline] = names, vectorizer.transform(table)
    return cached[1]
