"""The configuration files of a sentence-transformers model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import _core
from .._validation import check_integer, check_number

REMEDY = "pass an object with encode(texts), such as a SentenceTransformer, as the encoder"
# The tanh forms differ from the exact function by less than the quantization error.
GELU_NAMES = ("gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh")
POOLING_MODES = {
    "mean": _core.Pooling.mean,
    "cls": _core.Pooling.first_token,
    "max": _core.Pooling.max,
}


@dataclass(frozen=True)
class EncoderConfig:
    hidden_size: int
    intermediate_size: int
    layer_count: int
    head_count: int
    epsilon: float
    max_length: int  # in tokens, including the special ones
    is_lowercased: bool
    pooling: _core.Pooling
    pools_prompt: bool
    is_normalized: bool
    prompts: dict[str, str]
    default_prompt: str


def read_json(path: Path, default: Any = None) -> Any:
    """Return the content of `path`, or `default` if that is not None and there is no such file."""
    if default is not None and not path.is_file():
        return default
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path.name} is corrupt: {error}") from None


def check_architecture(bert: dict[str, Any]) -> None:
    """Raise ValueError unless the core can run the model whose config.json is `bert`."""
    for key, value, supported in (
        ("model_type", bert.get("model_type"), ("bert",)),
        ("hidden_act", bert.get("hidden_act", "gelu"), GELU_NAMES),
        ("position_embedding_type", bert.get("position_embedding_type", "absolute"), ("absolute",)),
        ("is_decoder", bert.get("is_decoder", False), (False,)),
    ):
        if value not in supported:
            raise ValueError(
                f"unsupported architecture: {key} is {value!r}, not {supported[0]!r}; {REMEDY}"
            )


def _read_module_paths(directory: Path) -> dict[str, str]:
    """Return the subdirectory of each module. A plain BERT model has only its transformer."""
    modules = read_json(directory / "modules.json", [])
    paths = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    for name, path in paths.items():
        if name not in ("Transformer", "Pooling", "Normalize") or (name == "Transformer" and path):
            raise ValueError(
                f"unsupported architecture: it has the module {path or name}; {REMEDY}"
            )
    return paths


def _get_pooling_mode(pooling: dict[str, Any]) -> _core.Pooling:
    # Before version 6, sentence-transformers wrote one flag per mode.
    modes = pooling.get("pooling_mode") or [
        key.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
        for key, is_enabled in pooling.items()
        if key.startswith("pooling_mode_") and is_enabled
    ]
    mode = modes if isinstance(modes, str) else " and ".join(modes) or "mean"
    if mode not in POOLING_MODES:
        raise ValueError(f"unsupported architecture: its pooling mode is {mode}; {REMEDY}")
    return POOLING_MODES[mode]


def _parse_config(directory: Path) -> EncoderConfig:
    bert = read_json(directory / "config.json")
    check_architecture(bert)
    module_paths = _read_module_paths(directory)
    pooling = {}
    if "Pooling" in module_paths:
        pooling = read_json(directory / module_paths["Pooling"] / "config.json")
    transformer = read_json(directory / "sentence_bert_config.json", {})
    tokenizer = read_json(directory / "tokenizer_config.json", {})
    wrapper = read_json(directory / "config_sentence_transformers.json", {})
    position_count = bert["max_position_embeddings"]
    max_length = transformer.get("max_seq_length") or tokenizer.get("model_max_length")
    prompts = {name: prompt or "" for name, prompt in (wrapper.get("prompts") or {}).items()}
    default_prompt_name = wrapper.get("default_prompt_name")
    return EncoderConfig(
        hidden_size=check_integer("hidden_size", bert["hidden_size"], 1),
        intermediate_size=check_integer("intermediate_size", bert["intermediate_size"], 1),
        layer_count=check_integer("num_hidden_layers", bert["num_hidden_layers"], 1),
        head_count=check_integer("num_attention_heads", bert["num_attention_heads"], 1),
        epsilon=check_number("layer_norm_eps", bert.get("layer_norm_eps", 1e-12), 0),
        max_length=check_integer(
            "max_seq_length", min(max_length or position_count, position_count), 3
        ),
        is_lowercased=bool(transformer.get("do_lower_case")),
        pooling=_get_pooling_mode(pooling),
        pools_prompt=bool(pooling.get("include_prompt", True)),
        is_normalized="Normalize" in module_paths,
        prompts=prompts,
        default_prompt=prompts[default_prompt_name] if default_prompt_name else "",
    )


def read_encoder_config(directory: Path) -> EncoderConfig:
    """Raise ValueError if the configuration is corrupt or the model is unsupported."""
    try:
        return _parse_config(directory)
    except KeyError as error:
        raise ValueError(f"its configuration lacks the key {error}") from None
    except (AttributeError, TypeError) as error:
        raise ValueError(f"its configuration is corrupt: {error}") from None
