"""Digit folding: replacing a number with its shape, in which every digit is 0."""

import re
from collections import Counter
from collections.abc import Container, Iterable

# A date, time, version or decimal is one number, so its parts do not count as frequent.
NUMBER = re.compile(r"([0-9][0-9]*(?:[-.,:/][0-9]+)*)")
DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")

MIN_DOCUMENT_COUNT = 5
MIN_DOCUMENT_FRACTION = 0.01
MIN_SHAPE_FRACTION = 0.03  # excludes uniformly distributed numbers of two or more digits


def fold_all_digits(texts: Iterable[str]) -> list[str]:
    """Return `texts` with every number replaced with its shape."""
    return [text if text.isalpha() else _fold_digits(text) for text in texts]


def fold_numbers(texts: Iterable[str], preserved: Container[str]) -> list[str]:
    """Return `texts` with every number that is not in `preserved` replaced with its shape."""

    def fold_match(match: re.Match[str]) -> str:
        return match[0] if match[0] in preserved else _fold_digits(match[0])

    return [NUMBER.sub(fold_match, text) for text in texts]


def find_frequent_numbers(texts: list[str]) -> frozenset[str]:
    """Return the numbers that are frequent enough to be words, such as error codes."""
    document_counts = Counter(number for text in texts for number in set(NUMBER.findall(text)))
    shape_counts = Counter[str]()
    for number, document_count in document_counts.items():
        shape_counts[_fold_digits(number)] += document_count
    min_count = max(MIN_DOCUMENT_COUNT, MIN_DOCUMENT_FRACTION * len(texts))
    return frozenset(
        number
        for number, document_count in document_counts.items()
        if document_count >= min_count
        and document_count >= MIN_SHAPE_FRACTION * shape_counts[_fold_digits(number)]
    )


def _fold_digits(text: str) -> str:
    encoded = text.encode(errors="surrogatepass")  # bytes.translate is faster than str.translate
    return encoded.translate(DIGITS_TO_ZERO).decode(errors="surrogatepass")
