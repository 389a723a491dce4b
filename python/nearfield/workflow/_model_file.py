"""A `MapModel` in the native format. See docs/saved-maps.md."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from .._types import DataMatrix
from .._validation import check_integer, check_number, is_sparse
from ..neighbors._metrics import resolve_metric
from ..semi_supervised._label_model import LabelModel
from ..tables._vectorizer_state import attach_encoder, export_vectorizer, restore_vectorizer
from ..text._encoder_selection import EncoderParameter
from ..text._native_format import Content, read_native, translate_load_errors, write_native
from ..text._native_state import State, get_array, pack_state, unpack_state
from ._map_model import NOVELTY_QUANTILE_COUNT, MapModel

KIND, VERSION = "map", 1


def write_model(path: Path, model: MapModel) -> None:
    state = {
        "kind": KIND,
        "map_version": VERSION,
        "vectorizer": None if model.vectorizer is None else export_vectorizer(model.vectorizer),
        "text_names": model.text_names,
        "features": _export_matrix(model.features),
        "metric": model.metric,
        "seed": model.seed,
        "embedding": model.embedding,
        "radii": model.radii,
        "levels": np.array(model.levels, np.int32),
        "level": model.level,
        "cluster_names": model.cluster_names,
        "isolation_quantiles": model.isolation_quantiles,
        "label_model": None if model.label_model is None else model.label_model.to_content(),
        "min_confidence": model.min_confidence,
    }
    write_native(path, pack_state(state))


def read_model(path: Path, encoder: EncoderParameter, n_jobs: int | None) -> MapModel:
    """Raise ValueError if the file is corrupt, or is not a saved map."""
    with translate_load_errors(path):
        content = read_native(path)
        if (kind := content.fields.get("kind")) != KIND:
            raise ValueError(f"it is a text model ({kind}), not a saved map")
        if (version := content.fields["map_version"]) != VERSION:
            raise ValueError(f"it is a map of version {version}; upgrade nearfield")
        state = unpack_state(content)
        model = _restore_model(state, n_jobs)
    if model.vectorizer is not None:
        model.vectorizer.n_jobs = n_jobs
        if model.vectorizer.columns("text"):
            model.vectorizer.embedder_.n_jobs = n_jobs
        attach_encoder(model.vectorizer, state["vectorizer"], encoder)
    return model


def _restore_model(state: State, n_jobs: int | None) -> MapModel:
    features = _restore_matrix(state["features"])
    row_count, feature_count = features.shape
    levels = list(get_array(state, "levels", "i", None, row_count).astype(np.intp))
    names = [list(map(str, level_names)) for level_names in state["cluster_names"]]
    for labels, level_names in zip(levels, names, strict=True):
        if not 0 <= labels.min() <= labels.max() < len(level_names):
            raise ValueError("a cluster has no name")
    label_model = None
    if state["label_model"] is not None:
        content = Content(*state["label_model"])
        label_model = LabelModel.from_content(content, row_count, feature_count)
    return MapModel(
        None if state["vectorizer"] is None else restore_vectorizer(state["vectorizer"]),
        list(state["text_names"]),
        features,
        resolve_metric(state["metric"]),
        check_integer("seed", state["seed"], 0, 2**64 - 1),
        get_array(state, "embedding", "f", row_count, None).astype(np.float32, copy=False),
        None if state["radii"] is None else get_array(state, "radii", "f", row_count),
        levels,
        check_integer("level", state["level"], 0, len(levels) - 1),
        names,
        get_array(state, "isolation_quantiles", "f", NOVELTY_QUANTILE_COUNT),
        label_model,
        check_number("min_confidence", state["min_confidence"], 0, 1),
        n_jobs,
    )


def _export_matrix(matrix: DataMatrix) -> State:
    if not is_sparse(matrix):
        return {"values": np.asarray(matrix)}
    return {
        "values": matrix.data,
        "indices": matrix.indices,
        "offsets": matrix.indptr,
        "shape": matrix.shape,
    }


def _restore_matrix(state: State) -> DataMatrix:
    if "indices" not in state:
        return get_array(state, "values", "biuf", None, None)
    arrays = [get_array(state, name, "i", None) for name in ("indices", "offsets")]
    matrix = csr_array((get_array(state, "values", "biuf", None), *arrays), tuple(state["shape"]))
    matrix.check_format()
    return matrix
