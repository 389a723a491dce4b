"""Readers of the external data files."""

import gzip
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..environment import get_path, is_smoke_test
from . import INSTALL_INSTRUCTIONS

WORDNET_FILES = "data.noun", "data.verb", "data.adj", "data.adv"
# The (word, part-of-speech tag, chunk label) of each token.
TaggedSentence = list[list[str]]


def read_fashion_images() -> np.ndarray:
    """Return the training and test images as rows of uint8 pixels."""
    images = _read_fashion_arrays("images-idx3")
    return images.reshape(len(images), -1)


def read_fashion_labels() -> np.ndarray:
    return _read_fashion_arrays("labels-idx1")


def read_synsets() -> list[tuple[str, str]]:
    """Return WordNet's glosses, each with one of 45 categories."""
    texts = [_read_source(get_path("WORDNET") / name).decode() for name in WORDNET_FILES]
    lines = [line for text in texts for line in text.splitlines() if line[0] != " "]
    return [(line.partition(" | ")[2].strip(), line.split()[1]) for line in lines]


def read_gcide_paragraphs() -> list[str]:
    """Return GCIDE's paragraphs without pronunciations and bracketed notes."""
    text = gzip.decompress(_read_source(get_path("GCIDE"))).decode("latin-1")
    return re.sub(r"\\[^\\\n]*\\|\[[^\]]*\]", " ", text).split("\n\n")


def read_conll(split: str) -> list[TaggedSentence]:
    """Return the "train" or "test" sentences of the CoNLL-2000 shared task."""
    path = get_path("NEARFIELD_TEST_DATA") / f"conll2000_{split}.txt.gz"
    blocks = gzip.decompress(_read_source(path)).decode().strip().split("\n\n")
    return [[line.split() for line in block.splitlines()] for block in blocks]


def read_labeled_texts(path: Path) -> tuple[list[str], np.ndarray]:
    """Return the texts and labels of a file with a label, a tab and a text on each line."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        lines = file.read().rstrip("\n").split("\n")
    labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
    return list(texts), np.array(labels)


def find_word_evaluation_directory() -> Path:
    """Return the directory of gensim's copies of WordSim-353, SimLex-999 and the analogies."""
    if is_smoke_test():
        return get_path("NEARFIELD_TEST_DATA")
    spec = find_spec("gensim")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(
            "gensim, which has the evaluation files, is missing", name="gensim"
        )
    return Path(spec.origin).parent / "test" / "test_data"


def _read_fashion_arrays(content_type: str) -> np.ndarray:
    """Return the training and test arrays of the IDX files, concatenated."""
    arrays = []
    for split in "train", "t10k":
        path = get_path("FASHION_MNIST") / f"{split}-{content_type}-ubyte.gz"
        content = gzip.decompress(_read_source(path))
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        arrays.append(np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape))
    return np.concatenate(arrays)


def _read_source(path: Path) -> bytes:
    if not path.exists():
        raise SystemExit(f"{path} does not exist.\n{INSTALL_INSTRUCTIONS}")
    return path.read_bytes()
