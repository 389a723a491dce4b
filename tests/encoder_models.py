"""A tiny random sentence-transformers model, and a NumPy implementation of BERT."""

import json
import string

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import ndtr, softmax

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
CHARACTERS = string.ascii_lowercase + string.digits + ":"
VOCABULARY = [*SPECIAL_TOKENS, *CHARACTERS, *(f"##{character}" for character in CHARACTERS)]
START_TOKEN, END_TOKEN = 2, 3


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def update_json(path, **changes):
    write_json(path, (json.loads(path.read_text()) if path.exists() else {}) | changes)


def _write_tokenizer(path):
    """Write a WordPiece tokenizer of characters, which pads and truncates as real ones do."""
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    model |= {"max_input_chars_per_word": 100, "vocab": {t: i for i, t in enumerate(VOCABULARY)}}
    padding = {"strategy": {"Fixed": 16}, "direction": "Right", "pad_to_multiple_of": None}
    truncation = {"direction": "Right", "max_length": 16, "strategy": "LongestFirst", "stride": 0}
    processor = {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]}
    write_json(
        path,
        {
            "version": "1.0",
            "truncation": truncation,
            "padding": padding | {"pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"},
            "added_tokens": [],
            "normalizer": None,
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": processor,
            "decoder": None,
            "model": model,
        },
    )


def write_tiny_model(
    directory, head_count=2, head_size=32, intermediate_size=96, max_length=40, is_normalized=True
):
    rng, size = np.random.default_rng(0), head_count * head_size
    tensors = {
        f"embeddings.{name}_embeddings.weight": rng.standard_normal((row_count, size)) * scale
        for name, row_count, scale in [
            ("word", len(VOCABULARY), 1),
            ("position", max_length + 8, 0.5),
            ("token_type", 2, 0.3),
        ]
    }
    shapes = {f"attention.self.{name}": (size, size) for name in ("query", "key", "value")}
    shapes |= {"attention.output.dense": (size, size), "attention.output.LayerNorm": (size,)}
    shapes |= {"intermediate.dense": (intermediate_size, size)}
    shapes |= {"output.dense": (size, intermediate_size), "output.LayerNorm": (size,)}
    shapes = {f"encoder.layer.{i}.{name}": shape for i in (0, 1) for name, shape in shapes.items()}
    for name, shape in (shapes | {"embeddings.LayerNorm": (size,)}).items():
        noise = rng.standard_normal(shape)
        tensors[f"{name}.weight"] = noise / shape[1] ** 0.5 if len(shape) == 2 else 1 + noise / 4
        tensors[f"{name}.bias"] = rng.standard_normal(shape[0]) / 5
    config = {"model_type": "bert", "hidden_size": size, "intermediate_size": intermediate_size}
    config |= {"num_hidden_layers": 2, "num_attention_heads": head_count, "hidden_act": "gelu"}
    write_json(directory / "config.json", config | {"max_position_embeddings": max_length + 8})
    modules = [("Transformer", ""), ("Pooling", "1_Pooling"), ("Normalize", "2_Normalize")]
    write_json(
        directory / "modules.json",
        [
            {"type": f"sentence_transformers.models.{name}", "path": path}
            for name, path in modules[: 2 + is_normalized]
        ],
    )
    write_json(directory / "1_Pooling/config.json", {"pooling_mode_mean_tokens": True})
    write_json(directory / "sentence_bert_config.json", {"max_seq_length": max_length})
    _write_tokenizer(directory / "tokenizer.json")
    save_file(
        {k: v.astype(np.float32) for k, v in tensors.items()}, directory / "model.safetensors"
    )
    return directory


def tokenize_characters(text):
    """Return the tiny model's token ids of lower-case words, without special tokens."""
    return [
        VOCABULARY.index("##" * (index > 0) + character)
        for word in text.split()
        for index, character in enumerate(word)
    ]


class ReferenceBert:
    def __init__(self, directory):
        self.tensors = load_file(directory / "model.safetensors")
        self.config = json.loads((directory / "config.json").read_text())

    def apply_linear(self, name, x):
        return x @ self.tensors[f"{name}.weight"].T + self.tensors[f"{name}.bias"]

    def apply_norm(self, name, x):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"]

    def compute_states(self, token_ids):
        """Return the last layer's vector of each token."""
        length, head_count = len(token_ids), self.config["num_attention_heads"]
        rows = {"word": token_ids, "position": slice(length), "token_type": 0}
        x = sum(self.tensors[f"embeddings.{name}_embeddings.weight"][rows[name]] for name in rows)
        x = self.apply_norm("embeddings.LayerNorm", x)
        for index in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            queries, keys, values = (
                self.apply_linear(f"{layer}.attention.self.{name}", x)
                .reshape(length, head_count, -1)
                .swapaxes(0, 1)
                for name in ("query", "key", "value")
            )
            weights = softmax(queries @ keys.swapaxes(1, 2) / keys.shape[2] ** 0.5, axis=2)
            context = (weights @ values).swapaxes(0, 1).reshape(length, -1)
            x = x + self.apply_linear(f"{layer}.attention.output.dense", context)
            x = self.apply_norm(f"{layer}.attention.output.LayerNorm", x)
            hidden = self.apply_linear(f"{layer}.intermediate.dense", x)
            x = x + self.apply_linear(f"{layer}.output.dense", hidden * ndtr(hidden))
            x = self.apply_norm(f"{layer}.output.LayerNorm", x)
        return x


def compute_cosines(actual, expected):
    norms = np.linalg.norm(actual, axis=-1) * np.linalg.norm(expected, axis=-1)
    return np.sum(actual * np.asarray(expected), axis=-1) / norms
