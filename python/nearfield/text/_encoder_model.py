"""A loaded sentence-transformers model: its configuration, tokenizer and quantized weights."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from .._extras import require_extra
from .._types import Float32Array
from ._encoder_config import EncoderConfig, read_encoder_config
from ._encoder_download import REQUIRED_FILES


@dataclass(frozen=True)
class EncoderModel:
    config: EncoderConfig
    tokenizer: Any
    start_token: int
    end_token: int
    bert: _core.BertModel

    def tokenize(self, text: str) -> list[int]:
        """Return the token ids of `text`, without the special tokens."""
        # encode_batch would start a thread pool that ignores n_jobs and does not survive a fork.
        text = text.strip().lower() if self.config.is_lowercased else text.strip()
        token_ids: list[int] = self.tokenizer.encode(text, add_special_tokens=False).ids
        return token_ids


def load_encoder_model(directory: Path, name: str) -> EncoderModel:
    """Raise ValueError, which mentions `name`, if the model is corrupt or unsupported."""
    try:
        for file_name in REQUIRED_FILES:
            if not (directory / file_name).is_file():
                raise ValueError(f"it has no {file_name}")
        paths = sorted([*directory.glob("*.*"), *directory.glob("*/config.json")])
        versions = tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in paths)
        return _load_files(directory, versions)
    except ValueError as error:
        raise ValueError(f"cannot load encoder {name}: {error}") from None


@lru_cache(maxsize=1)  # the blocks of a Dask worker, and the steps of a search, share one copy
def _load_files(directory: Path, file_versions: object) -> EncoderModel:
    config = read_encoder_config(directory)
    tokenizer = _load_tokenizer(directory / "tokenizer.json")
    special_tokens = tokenizer.encode("").ids
    if len(special_tokens) != 2:
        raise ValueError(f"its tokenizer adds {len(special_tokens)} special tokens, not 2")
    with require_extra("app"):
        from safetensors import SafetensorError, safe_open

    try:
        with safe_open(directory / "model.safetensors", "numpy") as tensors:
            bert = _build_bert_model(tensors, config, tokenizer.get_vocab_size())
    except SafetensorError as error:
        raise ValueError(f"model.safetensors is corrupt: {error}") from None
    return EncoderModel(config, tokenizer, special_tokens[0], special_tokens[1], bert)


def _load_tokenizer(path: Path) -> Any:
    with require_extra("app"):
        from tokenizers import Tokenizer

    try:
        tokenizer: Any = Tokenizer.from_file(str(path))
        if hasattr(tokenizer, "compile"):
            tokenizer.padding = tokenizer.truncation = None
            return tokenizer.compile()
        # The interface before version 1, which transformers still requires.
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer
    except Exception as error:  # before version 1, errors have no more specific type
        raise ValueError(f"{path.name} is corrupt: {error}") from None


def _build_bert_model(tensors: Any, config: EncoderConfig, vocabulary_size: int) -> _core.BertModel:
    keys = {key.removeprefix("bert."): key for key in tensors.keys()}  # noqa: SIM118
    size, intermediate_size = config.hidden_size, config.intermediate_size

    def read_tensor(name: str, *shape: int, allows_more_rows: bool = False) -> Float32Array:
        if name not in keys:
            raise ValueError(f"model.safetensors lacks the tensor {name}")
        if (dtype := tensors.get_slice(keys[name]).get_dtype()) not in ("F16", "F32", "F64"):
            raise ValueError(f"tensor {name} has the unsupported type {dtype}")
        tensor = np.asarray(tensors.get_tensor(keys[name]), np.float32)
        if (tensor[: shape[0]] if allows_more_rows and tensor.ndim else tensor).shape != shape:
            raise ValueError(f"tensor {name} has shape {tensor.shape}, but {shape} is required")
        if not np.isfinite([tensor.min(), tensor.max()]).all():
            raise ValueError(f"tensor {name} contains NaN or infinity")
        return tensor

    def read_embeddings(name: str, row_count: int) -> Float32Array:
        tensor_name = f"embeddings.{name}_embeddings.weight"
        return read_tensor(tensor_name, row_count, size, allows_more_rows=True)

    def read_parameters(name: str, *shape: int) -> tuple[Float32Array, Float32Array]:
        return read_tensor(f"{name}.weight", *shape), read_tensor(f"{name}.bias", shape[0])

    def read_layer(prefix: str) -> list[tuple[Float32Array, Float32Array]]:
        projections = [
            read_parameters(f"{prefix}.attention.self.{name}", size, size)
            for name in ("query", "key", "value")
        ]
        weights, biases = zip(*projections, strict=True)
        return [
            (np.concatenate(weights), np.concatenate(biases)),
            read_parameters(f"{prefix}.attention.output.dense", size, size),
            read_parameters(f"{prefix}.attention.output.LayerNorm", size),
            read_parameters(f"{prefix}.intermediate.dense", intermediate_size, size),
            read_parameters(f"{prefix}.output.dense", size, intermediate_size),
            read_parameters(f"{prefix}.output.LayerNorm", size),
        ]

    return _core.BertModel(
        read_embeddings("word", vocabulary_size),
        read_embeddings("position", config.max_length) + read_embeddings("token_type", 1)[0],
        read_parameters("embeddings.LayerNorm", size),
        [read_layer(f"encoder.layer.{index}") for index in range(config.layer_count)],
        config.head_count,
        config.epsilon,
    )
