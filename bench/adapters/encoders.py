"""Sentence encoders. Each function loads all-MiniLM-L6-v2, and returns a function of texts."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

Encode = Callable[[list[str]], np.ndarray]

ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_LENGTH = 256
TOKENS_PER_BATCH = 512


def load_tokenizer() -> Any:
    """Return the model's tokenizer, without its padding to 128 tokens."""
    from nearfield.text import SentenceEncoder

    return SentenceEncoder()._load_model()[0].tokenizer


def load_nearfield(n_jobs: int) -> Encode:
    from nearfield.text import SentenceEncoder

    return SentenceEncoder(n_jobs=n_jobs).fit().transform


def load_onnx_runtime(n_jobs: int, file_name: str) -> Encode:
    """Run unpadded batches of equal length on single-threaded workers, its fastest setting."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(hf_hub_download(ONNX_MODEL, f"onnx/{file_name}"), options)
    tokenizer = load_tokenizer()

    def encode(texts: list[str]) -> np.ndarray:
        token_ids = [tokenizer.encode(text).ids[:MAX_LENGTH] for text in texts]
        lengths = np.array([len(ids) for ids in token_ids])
        vectors = np.empty((len(texts), 384), np.float32)

        def run_batch(rows: np.ndarray) -> None:
            ids = np.array([token_ids[row] for row in rows])
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors[rows] = session.run(None, inputs)[0].mean(axis=1)

        batches = [
            batch
            for length, count in zip(*np.unique(lengths, return_counts=True), strict=True)
            for batch in np.array_split(
                np.flatnonzero(lengths == length), -(-count * length // TOKENS_PER_BATCH)
            )
        ]
        with ThreadPoolExecutor(n_jobs) as executor:
            list(executor.map(run_batch, batches))
        return vectors

    return encode


def load_fastembed(n_jobs: int) -> Encode:
    """Run fastembed on the float32 model, with texts sorted by length to minimize its padding."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub import snapshot_download

    directory = Path(snapshot_download(ONNX_MODEL, allow_patterns=["*.json", "onnx/model.onnx"]))
    if all(model["model"] != ONNX_MODEL for model in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            ONNX_MODEL, PoolingType.MEAN, True, ModelSource(hf=ONNX_MODEL), 384
        )
    model = TextEmbedding(ONNX_MODEL, threads=n_jobs, specific_model_path=str(directory))

    def encode(texts: list[str]) -> np.ndarray:
        order = np.argsort([len(text) for text in texts])
        vectors = np.empty((len(texts), 384), np.float32)
        vectors[order] = list(model.embed([texts[row] for row in order], batch_size=32))
        return vectors

    return encode
