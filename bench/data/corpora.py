"""Inputs that are text files, for word vectors and text classifiers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from ..environment import get_paths, limit_size
from .cache import ensure_cached_file
from .datasets import get_data_name
from .sources import read_gcide_paragraphs, read_synsets

LABEL_PREFIX = "__label__"


@dataclass(frozen=True)
class Corpus:
    path: Path
    test_texts: Sequence[str] = ()
    test_labels: Sequence[str] = ()

    def __getitem__(self, lines: slice) -> "Corpus":
        """Return a corpus of the first `lines.stop` lines, for the warm-up."""
        with self.path.open() as file:
            first_lines = [line.rstrip("\n") for line in islice(file, lines.stop)]
        name = f"{lines.stop}-{self.path.name}"
        return replace(self, path=_cache_lines(name, lambda: first_lines))


CorpusLoader = Callable[[], Corpus]


def load_dictionary() -> Corpus:
    """Return 5.7 million words of GCIDE and WordNet, or the file that $CORPUS names."""
    if paths := get_paths("CORPUS"):
        return Corpus(paths[0])

    def build_lines() -> list[str]:
        paragraphs = filter(None, map(_normalize_text, read_gcide_paragraphs()))
        glosses = [_normalize_text(gloss) for gloss, _ in read_synsets()]
        return _shuffle_lines([*paragraphs, *glosses])

    return Corpus(_cache_lines("dictionary.txt", build_lines))


def load_glosses() -> Corpus:
    """Return 107,659 labeled glosses in fastText's format, and 10,000 more for testing."""
    test_count = limit_size(10_000, 50)
    train_path = _cache_lines("glosses.train", lambda: _build_labeled_lines()[test_count:])
    test_path = _cache_lines("glosses.test", lambda: _build_labeled_lines()[:test_count])
    test_lines = [line.split(" ", 1) for line in test_path.read_text().splitlines()]
    return Corpus(
        train_path,
        [text for _, text in test_lines],
        [label.removeprefix(LABEL_PREFIX) for label, _ in test_lines],
    )


def repeat_ten_times(load_corpus: CorpusLoader) -> CorpusLoader:
    """Return a loader of ten concatenated copies of the corpus."""

    def load_copies() -> Corpus:
        corpus = load_corpus()
        name = f"ten-{corpus.path.name}"
        path = _cache_lines(name, lambda: corpus.path.read_text().splitlines() * 10)
        return replace(corpus, path=path)

    load_copies.__name__ = f"10 copies of {get_data_name(load_corpus)}"
    return load_copies


def split_words(text: str) -> list[str]:
    """Return the lowercase runs of letters, which every library's tokenizer leaves unchanged."""
    return re.findall("[a-z]+", text.lower())


def _normalize_text(text: str) -> str:
    return " ".join(split_words(text))


def _shuffle_lines(lines: list[str]) -> list[str]:
    np.random.default_rng(0).shuffle(lines)
    return lines


def _build_labeled_lines() -> list[str]:
    return _shuffle_lines(
        [f"{LABEL_PREFIX}{category} {_normalize_text(gloss)}" for gloss, category in read_synsets()]
    )


def _cache_lines(name: str, build_lines: Callable[[], Iterable[str]]) -> Path:
    def write_lines(path: Path) -> None:
        with path.open("w") as file:
            file.writelines(f"{line}\n" for line in build_lines())

    return ensure_cached_file(name, write_lines)
