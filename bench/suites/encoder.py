"""The sentence encoder's speed and its effect on neighbors. Names are COLLECTION/TASK."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from ..adapters import PeerUnavailableError, encoders
from ..case import Case, Isolation, Scores, Workloads, create_implementation
from ..data.datasets import Dataset, DatasetLoader, get_text_loaders
from ..environment import is_smoke_test
from ..scores.text import score_embeddings
from ..timing import RepeatPolicy

SHORT_TEXT_COUNT, LONG_TEXT_COUNT = 2000, 60
LOADERS: dict[str, Callable[[int], encoders.Encode]] = {
    "nearfield": encoders.load_nearfield,
    "onnxruntime-int8": partial(encoders.load_onnx_runtime, file_name="model_quantized.onnx"),
    "fastembed": encoders.load_fastembed,
}


@dataclass(frozen=True)
class EncoderInput:
    texts: list[str]
    token_count: int
    expected: np.ndarray  # the float32 model's unit vectors


def build_cases() -> dict[str, Case]:
    encoders_by_name = {name: partial(_prepare_encoding, load) for name, load in LOADERS.items()}
    vectorizers = {
        name: create_implementation(partial(_vectorize_texts, encoder=encoder))
        for name, encoder in {"no encoder": None, "auto": "auto"}.items()
    }
    cases = {}
    for name, load_texts in get_text_loaders(20_000).items():
        for task, is_long in ("short", False), ("256-tokens", True):
            cases[f"{name}/{task}"] = Case(
                name,
                partial(_load_input, load_texts, is_long),
                encoders_by_name,
                _score_vectors,
                RepeatPolicy(5),
                Isolation.NONE,
                work_unit="tokens",
            )
        cases[f"{name}/neighbors"] = Case(name, load_texts, vectorizers, score_embeddings)
    return cases


def _require_download() -> None:
    if is_smoke_test():
        raise PeerUnavailableError("the smoke test downloads no model")


def _load_input(load_texts: DatasetLoader, is_long: bool) -> EncoderInput:
    _require_download()
    tokenizer, texts = encoders.load_tokenizer(), list(dict.fromkeys(load_texts().X))
    if is_long:
        ids = tokenizer.encode(" ".join(texts), add_special_tokens=False).ids
        bounds = range(0, len(ids), encoders.MAX_LENGTH - 2)
        texts = [tokenizer.decode(ids[start:stop]) for start, stop in pairwise(bounds)]
    texts = [text for text in texts if len(tokenizer.encode(text).ids) <= encoders.MAX_LENGTH]
    texts = texts[: LONG_TEXT_COUNT if is_long else SHORT_TEXT_COUNT]
    token_count = sum(len(tokenizer.encode(text).ids) for text in texts)
    expected = encoders.load_onnx_runtime(2, "model.onnx")(texts)
    return EncoderInput(texts, token_count, _normalize_rows(expected))


def _prepare_encoding(
    load_encoder: Callable[[int], encoders.Encode], data: EncoderInput, n_jobs: int
) -> Workloads:
    encode = load_encoder(n_jobs)
    encode(data.texts[:10])
    yield partial(encode, data.texts)


def _normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _score_vectors(data: EncoderInput, vectors: np.ndarray) -> Scores:
    cosines = (_normalize_rows(vectors) * data.expected).sum(axis=1)
    return {"tokens": data.token_count, "mean cosine": cosines.mean(), "least": cosines.min()}


def _vectorize_texts(dataset: Dataset, n_jobs: int, encoder: str | None) -> np.ndarray:
    from nearfield.workflow import DatasetMap

    if encoder is not None:
        _require_download()
    return DatasetMap(encoder=encoder, n_jobs=n_jobs).fit(dataset.X).features_
