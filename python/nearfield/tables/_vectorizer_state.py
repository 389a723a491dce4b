"""A fitted `TableVectorizer` as plain data, without its excluded columns."""

from typing import cast

import numpy as np

from .._option_names import format_option
from ..text._embedder_state import export_embedder, restore_embedder
from ..text._encoder_selection import EncoderParameter, encode_texts, resolve_encoder
from ..text._native_state import State, get_array
from ..text._sentence_encoder import SentenceEncoder
from ..text._tfidf import normalize_rows
from ._imputation import Donors
from ._roles import FEATURE_ROLES
from ._scaling import RobustScaling
from ._vectorizer import TableVectorizer

ENCODER_PARAMETERS = "model", "revision", "prompt", "prompt_name", "max_tokens"
PROBE_TEXT = "The parcel left the warehouse on Monday."  # its vector identifies an encoder
MIN_PROBE_COSINE = 0.97  # admits the same model at another precision


def export_vectorizer(vectorizer: TableVectorizer) -> State:
    """Return the state. Dicts by column name become pairs, so that no key is the user's text."""
    return {
        "roles": [pair for pair in vectorizer.roles_.items() if pair[1] in FEATURE_ROLES],
        "scalings": [(key, _export_scaling(value)) for key, value in vectorizer._scalings.items()],
        "categories": list(vectorizer._categories.items()),
        "ordinal_scores": [
            (name, list(scores.items())) for name, scores in vectorizer._ordinal_scores.items()
        ],
        "option_sets": list(vectorizer._option_sets.items()),
        "option_scales": list(vectorizer._option_scales.items()),
        "short_vectors": vectorizer._short_vectors,
        "donors": vectorizer._donors,
        "feature_weights": vectorizer._feature_weights,
        "embedder": export_embedder(vectorizer.embedder_) if vectorizer.columns("text") else None,
        "encoder": None if vectorizer.encoder_ is None else _export_encoder(vectorizer),
    }


def restore_vectorizer(state: State) -> TableVectorizer:
    """Return the vectorizer without its encoder, which `attach_encoder` loads."""
    vectorizer = TableVectorizer()
    vectorizer.roles_ = dict(state["roles"])
    vectorizer._scalings = {key: _restore_scaling(value) for key, value in state["scalings"]}
    vectorizer._categories = dict(state["categories"])
    vectorizer._ordinal_scores = {name: dict(scores) for name, scores in state["ordinal_scores"]}
    vectorizer._option_sets = dict(state["option_sets"])
    vectorizer._option_scales = dict(state["option_scales"])
    vectorizer._short_vectors = tuple(state["short_vectors"])
    vectorizer._donors = cast(Donors | None, state["donors"])
    if state["feature_weights"] is not None:
        vectorizer._feature_weights = get_array(state, "feature_weights", "f", None)
    if vectorizer.columns("text"):
        vectorizer.embedder_ = restore_embedder(state["embedder"])
    if state["encoder"] is not None:
        vectorizer._encoder_mean = get_array(state["encoder"], "mean", "f", None)
        get_array(state["encoder"], "probe", "f", len(vectorizer._encoder_mean))
    return vectorizer


def _export_scaling(scaling: RobustScaling) -> State:
    return {
        "center": scaling.center,
        "scale": scaling.scale,
        "has_shared_scale": scaling.has_shared_scale,
        "limits": scaling.limits,
    }


def _restore_scaling(state: State) -> RobustScaling:
    scaling = RobustScaling.__new__(RobustScaling)
    scaling.center = get_array(state, "center", "f", None)
    scaling.scale = get_array(state, "scale", "f", len(scaling.center))
    scaling.has_shared_scale, scaling.limits = bool(state["has_shared_scale"]), state["limits"]
    return scaling


def _export_encoder(vectorizer: TableVectorizer) -> State:
    encoder, parameters = vectorizer.encoder_, None
    assert encoder is not None
    if isinstance(encoder, SentenceEncoder):
        parameters = {name: getattr(encoder, name) for name in ENCODER_PARAMETERS}
        encoder = SentenceEncoder(**parameters)  # without a progress bar
    probe = normalize_rows(encode_texts(encoder, [PROBE_TEXT]))[0]
    return {"parameters": parameters, "mean": vectorizer._encoder_mean, "probe": probe}


def attach_encoder(
    vectorizer: TableVectorizer, state: State, replacement: EncoderParameter
) -> None:
    """Load the saved encoder, or `replacement`. Raise ValueError if its vectors differ."""
    option = format_option("encoder")
    if (saved := state["encoder"]) is None:
        if replacement is not None:
            raise ValueError(f"the model uses no encoder, so {option} does not apply")
        return
    parameters = {name: (saved["parameters"] or {}).get(name) for name in ENCODER_PARAMETERS}
    if replacement is None and parameters["model"] is None:
        raise ValueError(f"the model was fitted with your own encoder; pass it as {option}")
    encoder = replacement
    if isinstance(replacement, str) or not hasattr(replacement, "encode"):
        if replacement is not None:
            parameters |= {"model": replacement, "revision": None}
        encoder = SentenceEncoder(**{k: v for k, v in parameters.items() if v is not None})
    encoder = resolve_encoder(encoder, [], None, False)
    assert encoder is not None
    probe = normalize_rows(encode_texts(encoder, [PROBE_TEXT]))[0]
    if probe.shape != saved["probe"].shape or np.dot(probe, saved["probe"]) < MIN_PROBE_COSINE:
        raise ValueError(
            f"the encoder differs from the one that the model was fitted with; pass it as {option}"
        )
    if isinstance(encoder, SentenceEncoder):
        encoder.n_jobs = vectorizer.n_jobs
    vectorizer.encoder_ = encoder
