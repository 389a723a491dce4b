"""Tiny synthetic replacements for the external data files, for the smoke test.

They have the formats of the real files, so that the smoke test also covers the readers.
"""

import gzip
import os
from itertools import product
from pathlib import Path

import numpy as np

from .. import environment
from .sources import WORDNET_FILES

ROW_COUNT = 400
IMAGE_SIDE = 8  # the smallest with at least 50 pixels, for fashion50
WORDS = ["".join(letters) for letters in product("bdfgk", "aeiou", "lmnr", "s")]


def install_synthetic_sources(directory: Path) -> None:
    """Write the files to `directory`, point all data paths at it, and enable the smoke test."""
    rng = np.random.default_rng(0)
    categories = np.arange(ROW_COUNT) % 4
    texts = [_generate_text(rng, category) for category in categories]
    _write_fashion(directory, rng)
    _write_wordnet(directory, texts, categories)
    _write_conll(directory, texts[:40])
    _write_word_evaluations(directory, rng)
    gcide_path, spam_path = directory / "gcide.dict.dz", directory / "sms.tsv"
    gcide_path.write_bytes(gzip.compress("\n\n".join(texts).encode()))
    labels = np.where(categories == 0, "spam", "ham")
    spam_path.write_text("\n".join(map("\t".join, zip(labels, texts, strict=True))))
    # With this cache entry, load_gloss_embeddings downloads no model.
    embeddings = _generate_clusters(rng, categories, 64).astype(np.float32)
    np.savez(directory / "gloss_embeddings.npz", rows=embeddings, labels=categories)

    for variable in environment.DEFAULT_PATHS:
        environment.set_paths(variable, [directory])
    environment.set_paths("GCIDE", [gcide_path])
    environment.set_paths("CORPUS", [])
    environment.set_paths(environment.TEXTS_VARIABLE, [spam_path])
    environment.set_paths(environment.SPAM_VARIABLE, [spam_path])
    os.environ[environment.SMOKE_TEST_VARIABLE] = "1"
    os.environ["NEARFIELD_ENCODER"] = "none"  # the smoke test downloads nothing


def _generate_text(rng: np.random.Generator, category: int) -> str:
    """Return words that depend on `category`, and the words that the suites look up."""
    words = [*rng.choice(WORDS[category::4], 6), *rng.choice(WORDS, 4)]
    return " ".join(["the", *words, rng.choice(["zebra", "horse", "tiger"])])


def _generate_clusters(
    rng: np.random.Generator, labels: np.ndarray, feature_count: int
) -> np.ndarray:
    centers = rng.normal(size=(labels.max() + 1, feature_count))
    return centers[labels] + rng.normal(size=(len(labels), feature_count))


def _write_fashion(directory: Path, rng: np.random.Generator) -> None:
    labels = np.arange(ROW_COUNT) % 10
    pixels = np.clip(128 + 30 * _generate_clusters(rng, labels, IMAGE_SIDE**2), 0, 255)
    images = pixels.reshape(-1, IMAGE_SIDE, IMAGE_SIDE)
    for content_type, array in ("images-idx3", images), ("labels-idx1", labels):
        for split, rows in zip(("train", "t10k"), np.split(array, 2), strict=True):
            header = bytes([0, 0, 8, rows.ndim]) + np.array(rows.shape, ">u4").tobytes()
            content = gzip.compress(header + rows.astype(np.uint8).tobytes())
            (directory / f"{split}-{content_type}-ubyte.gz").write_bytes(content)


def _write_wordnet(directory: Path, texts: list[str], categories: np.ndarray) -> None:
    lines = [f"0 {category:02} | {text}" for text, category in zip(texts, categories, strict=True)]
    for offset, name in enumerate(WORDNET_FILES):
        (directory / name).write_text("\n".join(lines[offset :: len(WORDNET_FILES)]))


def _write_conll(directory: Path, texts: list[str]) -> None:
    chunk_labels = "B-NP", "I-NP", "O"
    sentences = [
        "\n".join(
            f"{word} {word[0].upper()} {chunk_labels[index % 3]}"
            for index, word in enumerate(text.split())
        )
        for text in texts
    ]
    for offset, split in enumerate(("train", "test")):
        content = gzip.compress("\n\n".join(sentences[offset::2]).encode())
        (directory / f"conll2000_{split}.txt.gz").write_bytes(content)


def _write_word_evaluations(directory: Path, rng: np.random.Generator) -> None:
    quadruples = rng.permutation(WORDS).reshape(-1, 4)
    ratings = [f"{words[0]}\t{words[1]}\t{rng.random():.2f}" for words in quadruples]
    for name in "wordsim353.tsv", "simlex999.txt":
        (directory / name).write_text("\n".join(ratings))
    analogies = [": section", *map(" ".join, quadruples)]
    (directory / "questions-words.txt").write_text("\n".join(analogies))
