"""In-memory inputs: matrices, texts and arrays of keys."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Any

import numpy as np

from ..environment import TEXTS_VARIABLE, get_paths, limit_size
from .cache import ensure_cached_file
from .sources import read_fashion_images, read_fashion_labels, read_labeled_texts, read_synsets

# An ndarray or a SciPy sparse matrix. SciPy has no type annotations.
Matrix = Any


@dataclass(frozen=True)
class Dataset:
    X: Matrix  # or a list of texts
    y: np.ndarray

    def __getitem__(self, rows: slice) -> "Dataset":
        return Dataset(self.X[rows], self.y[rows])


DatasetLoader = Callable[[], Dataset]


def cache_on_disk(build_dataset: DatasetLoader) -> DatasetLoader:
    """Store the result of `load_NAME` as NAME.npz, so that measured processes only read it."""

    def write_dataset(path: Path) -> None:
        dataset = build_dataset()
        np.savez(path, rows=dataset.X, labels=dataset.y)

    @wraps(build_dataset)
    def load_dataset() -> Dataset:
        name = f"{get_data_name(build_dataset)}.npz"
        with np.load(ensure_cached_file(name, write_dataset)) as arrays:
            return Dataset(arrays["rows"], arrays["labels"])

    return load_dataset


def get_data_name(load_data: Callable[[], object]) -> str:
    return load_data.__name__.removeprefix("load_")


def limit_rows(load_dataset: DatasetLoader, row_count: int) -> DatasetLoader:
    """Return a loader of the first `row_count` rows, which frees the other rows."""

    def load_subset() -> Dataset:
        subset = load_dataset()[:row_count]
        return Dataset(subset.X.copy(), subset.y.copy())

    load_subset.__name__ = f"{row_count:,} rows of {get_data_name(load_dataset)}"
    return load_subset


@cache_on_disk
def load_fashion() -> Dataset:
    """Return 70,000 x 784 pixels in [0, 1]."""
    return Dataset(read_fashion_images() / np.float32(255), read_fashion_labels())


@cache_on_disk
def load_fashion50() -> Dataset:
    """Return 70,000 x 50 principal components."""
    images = load_fashion()
    return Dataset(_fit_projection(images.X)(images.X), images.y)


@cache_on_disk
def load_fashion5k() -> Dataset:
    """Return the first 5,000 rows of fashion50."""
    return load_fashion50()[:5000]


load_fashion20k = limit_rows(load_fashion50, 20_000)


@cache_on_disk
def load_fashion_million() -> Dataset:
    """Return 1,000,000 x 50: the images under 15 small shifts, projected on fashion50's axes."""
    images = load_fashion()
    project_rows, side = _fit_projection(images.X), math.isqrt(images.X.shape[1])
    shifts = [(down, right) for down in (0, -1, 1) for right in (0, -1, 1, -2, 2)]
    squares = images.X.reshape(-1, side, side)
    blocks = [
        project_rows(np.roll(squares, shift, (1, 2)).reshape(images.X.shape)) for shift in shifts
    ]
    return Dataset(np.vstack(blocks), np.tile(images.y, len(shifts)))[: limit_size(1_000_000)]


@cache_on_disk
def load_noise() -> Dataset:
    """Return 50,000 x 64 Gaussian noise, which has no structure to exploit and many hubs."""
    X = np.random.default_rng(0).standard_normal((limit_size(50_000), 64), np.float32)
    return Dataset(X, np.zeros(len(X), np.uint8))


def load_friedman() -> Dataset:
    """Return Friedman's first regression problem: 10 features, of which 5 are informative."""
    from sklearn.datasets import make_friedman1

    return Dataset(*make_friedman1(limit_size(12_000, 100), 10, noise=1, random_state=0))


def sample_glosses(gloss_count: int) -> Dataset:
    """Return a list of random WordNet glosses, and their categories."""
    synsets = read_synsets()
    indices = np.random.default_rng(0).permutation(len(synsets))[:gloss_count]
    glosses, categories = zip(*(synsets[index] for index in indices), strict=True)
    return Dataset(list(glosses), np.array(categories, np.uint8))


def load_text_file(path: Path) -> Dataset:
    """Return the texts of a file in the format of `read_labeled_texts`, and their class indices."""
    texts, labels = read_labeled_texts(path)
    return Dataset(texts, np.unique(labels, return_inverse=True)[1])


def get_text_loaders(gloss_count: int) -> dict[str, DatasetLoader]:
    """Return loaders of `gloss_count` glosses and of each file of --texts, by name."""
    loaders: dict[str, DatasetLoader] = {"glosses": partial(sample_glosses, gloss_count)}
    return loaders | {
        path.name: partial(load_text_file, path) for path in get_paths(TEXTS_VARIABLE)
    }


def create_tfidf_loader(name: str, load_texts: DatasetLoader) -> DatasetLoader:
    """Return a loader of the texts' sparse TF-IDF rows, shuffled since a file may be sorted."""

    def load_tfidf() -> Dataset:
        from sklearn.feature_extraction.text import TfidfVectorizer

        texts = load_texts()
        X = TfidfVectorizer(min_df=2, sublinear_tf=True, dtype=np.float32).fit_transform(texts.X)
        order = np.random.default_rng(0).permutation(len(texts.y))
        return Dataset(X[order], texts.y[order])

    load_tfidf.__name__ = f"TF-IDF of {name}"
    return load_tfidf


def load_gloss_tfidf() -> Dataset:
    """Return 100,000 x 50,000 sparse TF-IDF rows."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    glosses = sample_glosses(100_000)
    vectorizer = TfidfVectorizer(max_features=50_000, dtype=np.float32)
    return Dataset(vectorizer.fit_transform(glosses.X), glosses.y)


@cache_on_disk
def load_gloss_embeddings() -> Dataset:
    """Return 70,000 x 384 sentence embeddings. The first call downloads and runs the model."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    model_name = "Xenova/all-MiniLM-L6-v2"
    session = InferenceSession(hf_hub_download(model_name, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(model_name, "tokenizer.json"))
    tokenizer.padding = None
    glosses = sample_glosses(70_000)
    token_ids = [encoding.ids for encoding in tokenizer.compile().encode_batch(glosses.X)]
    lengths = np.array([len(ids) for ids in token_ids])
    X = np.empty((len(token_ids), 384), np.float32)
    for length in np.unique(lengths):
        indices = np.flatnonzero(lengths == length)
        for batch in np.array_split(indices, 1 + len(indices) // 64):
            ids = np.array([token_ids[index] for index in batch])
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            X[batch] = session.run(None, inputs)[0].mean(axis=1)
    return Dataset(X, glosses.y)


@cache_on_disk
def load_joined_embeddings() -> Dataset:
    """Return 70,000 x 1,152 vectors: the sentence embeddings beside those of `TextEmbedder`."""
    from nearfield.text import TextEmbedder

    embeddings = load_unit_embeddings()
    word_level = TextEmbedder(384).fit_transform(sample_glosses(70_000).X)
    return Dataset(np.hstack([embeddings.X, 0.5 * word_level], dtype=np.float32), embeddings.y)


def load_unit_embeddings() -> Dataset:
    """Return the embeddings at unit length, where Euclidean and cosine neighbors are equal."""
    embeddings = load_gloss_embeddings()
    return Dataset(embeddings.X / np.linalg.norm(embeddings.X, axis=1, keepdims=True), embeddings.y)


def load_gloss_bytes() -> np.ndarray:
    """Return about 7 MB of English text."""
    return np.frombuffer("\n".join(sample_glosses(100_000).X).encode(), np.uint8)


def load_log_normal() -> np.ndarray:
    """Return 1,000,000 distinct floats."""
    return np.random.default_rng(0).lognormal(size=limit_size(1_000_000))


def load_ascending() -> np.ndarray:
    return np.sort(load_log_normal())


def load_zipf_table() -> np.ndarray:
    """Return 1,000,000 rows: 6 Zipf-distributed dimensions of up to 1,000 values, and a measure."""
    return np.asfortranarray(np.random.default_rng(0).zipf(1.5, (limit_size(1_000_000), 7)) % 1000)


def _fit_projection(X: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return the projection onto the first 50 principal axes of `X`."""
    mean = X.mean(axis=0)
    centered = X - mean
    axes = np.linalg.eigh((centered.T @ centered).astype(np.float64))[1][:, :-51:-1]
    return lambda rows: (rows - mean) @ axes.astype(np.float32)
