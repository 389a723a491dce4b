"""Resolving the `encoder` parameter, and calling any encoder."""

import os
import re
import warnings
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from sklearn.base import clone

from .._extras import require_extra
from .._files import FilePath
from .._logging import log_info
from .._option_names import format_option
from .._types import Float32Array
from .._validation import check_finite
from ._encoder_download import EncoderUnavailableError
from ._sentence_encoder import (
    DEFAULT_MAX_TOKENS,
    DEFAULT_MODEL,
    SentenceEncoder,
    encode_distinct_texts,
)

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_AUTOMATIC_TOKENS = 1_000_000
BYTES_PER_TOKEN = 4.5  # of UTF-8; about the same in English and in Chinese
LANGUAGE_SAMPLE_SIZE = 300
MAX_NON_LATIN_FRACTION = 0.05
# English titles and keyword lists are misidentified: often if short, and up to 12% of longer ones.
MIN_IDENTIFIABLE_LENGTH = 55
MAX_FOREIGN_FRACTION = 0.2
WORD = re.compile(r"[^\W\d_]+")


class SupportsEncode(Protocol):
    def encode(self, texts: list[str], /) -> Any: ...


EncoderParameter: TypeAlias = SupportsEncode | FilePath | None


def check_encoder(encoder: object) -> None:
    if not (encoder is None or isinstance(encoder, os.PathLike) or hasattr(encoder, "encode")):
        raise TypeError(
            "encoder must be 'auto', None, a model name, a directory or an object with "
            f"encode(texts); got {encoder!r:.60}"
        )


def resolve_encoder(
    encoder: EncoderParameter, texts: Sequence[str], n_jobs: int | None, verbose: bool
) -> SupportsEncode | None:
    """Return the loaded encoder that the parameter `encoder` selects for `texts`, if any."""
    check_encoder(encoder)
    if isinstance(encoder, str) and encoder == "auto":
        encoder = os.environ.get("NEARFIELD_ENCODER") or "auto"
    if isinstance(encoder, str) and encoder in ("auto", "none"):
        return _select_encoder(texts, n_jobs, verbose) if encoder == "auto" else None
    if isinstance(encoder, str | os.PathLike):
        log_info(verbose, f"  encoder: {encoder}")
        encoder = SentenceEncoder(encoder, n_jobs=n_jobs, verbose=verbose)
    if not isinstance(encoder, SentenceEncoder):
        return encoder
    pinned: SentenceEncoder = clone(encoder)
    pinned._pin_model()
    return pinned


def _select_encoder(
    texts: Sequence[str], n_jobs: int | None, verbose: bool
) -> SupportsEncode | None:
    distinct = list(dict.fromkeys(texts))
    if (token_count := estimate_token_count(distinct)) > MAX_AUTOMATIC_TOKENS:
        log_info(
            verbose,
            f"  encoder: none, since about {token_count / 1e6:.1f} million tokens are enough to "
            f"learn from; {format_option('encoder')} selects one",
        )
        return None
    model = DEFAULT_MODEL if is_english(distinct) else MULTILINGUAL_MODEL
    try:
        return resolve_encoder(model, texts, n_jobs, verbose)
    except EncoderUnavailableError as error:
        message = f"{error}; continuing without an encoder"
        log_info(verbose, f"  {message}")
        if not verbose:
            warnings.warn(message, stacklevel=2)
        return None


def estimate_token_count(texts: Sequence[str]) -> int:
    """Return about how many tokens an encoder would process, without its tokenizer."""
    max_size = int(DEFAULT_MAX_TOKENS * BYTES_PER_TOKEN)
    sizes = (min(len(text[:max_size].encode(errors="replace")), max_size) for text in texts)
    return int(sum(sizes) / BYTES_PER_TOKEN) + 2 * len(texts)


def is_english(texts: Sequence[str]) -> bool:
    """Return whether a sample of `texts` is English as a whole, with few exceptions."""
    with require_extra("app"):
        import chardet

    def is_foreign(text: str) -> bool:
        return chardet.detect(text.encode())["language"] not in ("en", None)

    rows = np.random.default_rng(0).permutation(len(texts))[:LANGUAGE_SAMPLE_SIZE]
    sample = [" ".join(WORD.findall(texts[row][:300])) for row in rows]
    non_latin_count = sum(len(text.encode()) > 1.5 * len(text) for text in sample)
    identifiable = [text for text in sample if len(text) >= MIN_IDENTIFIABLE_LENGTH]
    return not (
        non_latin_count > MAX_NON_LATIN_FRACTION * len(sample)
        or is_foreign(" ".join(sample))
        or sum(map(is_foreign, identifiable)) > MAX_FOREIGN_FRACTION * len(sample)
    )


def encode_texts(encoder: SupportsEncode, texts: Sequence[str]) -> Float32Array:
    """Return the validated vectors of any encoder, which receives each distinct text once."""
    if isinstance(encoder, SentenceEncoder):
        vectors: Float32Array = encoder.transform(texts)
        return vectors

    def encode_and_check_shape(distinct_texts: list[str]) -> Float32Array:
        result = np.asarray(encoder.encode(distinct_texts), np.float32)
        if result.ndim != 2 or len(result) != len(distinct_texts) or not result.shape[1]:
            raise ValueError(
                f"encoder.encode must return one vector for each of {len(distinct_texts):,} texts; "
                f"got shape {result.shape}"
            )
        return result

    vectors = encode_distinct_texts(texts, encode_and_check_shape)
    check_finite("the encoder's vectors", vectors)
    return vectors
