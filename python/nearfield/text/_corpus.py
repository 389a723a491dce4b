"""Conversion of files and iterables of texts to a `_core.Corpus`."""

import os
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import gettempdir
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from .. import _core
from .._files import FilePath, open_text_input
from .._types import Int32Array, Int64Array

Texts: TypeAlias = Iterable[str | Iterable[str]]
CorpusSource: TypeAlias = _core.Corpus | FilePath | Iterable[os.PathLike[str]] | Texts

BLOCK_CHARACTERS = 2**22


def is_path(source: object) -> TypeGuard[FilePath]:
    return isinstance(source, str | os.PathLike)


def as_texts(texts: Any, name: str = "texts") -> Texts:
    """Return `texts` as an iterable of texts. Reject iterables whose items are not texts."""
    if is_path(texts):
        raise TypeError(f"{name} must be a list of texts; for one text, pass [text]")
    if getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1:
        texts = np.asarray(texts)[:, 0]
    if hasattr(texts, "columns"):
        raise TypeError(f"{name} is a table; pass the column that contains the texts")
    if isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise TypeError(f"{name} must be a list of texts; got {type(texts).__name__}")
    return texts


def read_text_blocks(path: FilePath, encoding: str, delimiters: str = "\n") -> Iterator[str]:
    """Yield the text of a file in blocks of a few megabytes.

    Each block ends with one of `delimiters`, and the last block with a newline. As in fastText and
    word2vec, a carriage return is white space within a line. It ends lines only in the blocks that
    precede the first line feed.
    """
    pending: list[str] = []
    ends_with_newline = True
    has_line_feed = False
    with open_text_input(Path(path), encoding, newline="") as file:
        while block := file.read(BLOCK_CHARACTERS):
            if "\0" in block:
                raise ValueError(f"{path} contains NUL bytes, so it is not {encoding} text")
            has_line_feed = has_line_feed or "\n" in block
            if not has_line_feed:
                block = block.replace("\r", "\n")
            if end := max(map(block.rfind, delimiters)) + 1:
                yield "".join([*pending, block[:end]])
                pending = []
            pending.append(block[end:])
            ends_with_newline = block.endswith("\n")
    if not ends_with_newline:
        yield "".join([*pending, "\n"])


def create_corpus() -> _core.Corpus:
    return _core.Corpus(os.fsencode(gettempdir()))


def read_corpus(
    execution: _core.ExecutionContext,
    source: CorpusSource,
    tokenizer: _core.Tokenizer,
    encoding: str,
) -> tuple[_core.Corpus, bool]:
    """Return the corpus, and whether any part of `source` required tokenization."""
    if isinstance(source, _core.Corpus):
        return source, True
    corpus = create_corpus()
    paths, texts = _classify_source(source)
    if not paths:
        return corpus, corpus.add_texts(execution, tokenizer, texts)
    for path in paths:
        for block in read_text_blocks(path, encoding, delimiters="\n "):
            corpus.add_lines(execution, tokenizer, block)
    return corpus, True


def _classify_source(source: object) -> tuple[list[FilePath], Texts]:
    """Return the paths and the texts of `source`, one of which is empty.

    Within an iterable, a string is a text and a Path is a file.
    """
    if is_path(source):
        return [source], []
    iterator = iter(as_texts(source, "corpus"))
    head = list(islice(iterator, 1))  # peek at one item only: a generator may reuse its token list
    items: Iterator[Any] = chain(head, iterator)
    first = head[0] if head else None
    if isinstance(first, os.PathLike):
        paths = list(items)
        for index, path in enumerate(paths):
            if not isinstance(path, os.PathLike):
                raise TypeError(f"corpus mixes files and texts: item {index} is not a Path")
        return paths, []
    # Unlike Path.is_file, isfile does not raise for a text that is too long to be a file name.
    if isinstance(first, str) and "." in first and os.path.isfile(first):  # noqa: PTH113
        warnings.warn(
            f"strings in corpus are treated as texts, although {first!r} names a file; to read "
            "several files, pass each as a pathlib.Path",
            stacklevel=5,
        )
    return [], items


def select_frequent_tokens(corpus: _core.Corpus, min_count: int) -> Int32Array:
    """Return the IDs of tokens with at least `min_count` occurrences, by descending count.

    Ties are ordered by first occurrence.
    """
    counts = corpus.counts
    token_ids = np.flatnonzero(counts >= min_count)
    return token_ids[np.argsort(-counts[token_ids], kind="stable")].astype(np.int32)


def get_word_counts(words: _core.Vocabulary, corpus: _core.Corpus) -> Int64Array:
    """Return the count of each of `words` in `corpus`, which is 0 for an absent word."""
    return np.append(corpus.counts, 0)[corpus.tokens.find_all(words)]
