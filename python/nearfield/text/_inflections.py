"""Rule-based merging of English inflections, and detection of other variants of a word."""

import re
from collections.abc import Container
from functools import lru_cache

from ._segmentation import HAN

MIN_BASE_LENGTH = 3
VARIANT_PREFIX_LENGTH = 5
MIN_MISSPELLING_LENGTH = 5  # shorter words that differ by one letter are usually unrelated
HAN_BIGRAM = re.compile(f"(?=([{HAN}]{{2}}))")  # a compound contains those of its parts
UNINFLECTED_WORDS = frozenset(
    ["news", "goods", "evening", "morning", "united", "wedding", "feed", "seed", "string", "spring"]
)
IRREGULAR_FORMS = {
    "bought": "buy",
    "came": "come",
    "children": "child",
    "frozen": "freeze",
    "men": "man",
    "paid": "pay",
    "sent": "send",
    "sold": "sell",
    "stole": "steal",
    "stolen": "steal",
    "withdrawn": "withdraw",
    "withdrew": "withdraw",
    "women": "woman",
}


def find_base_form(word: str, vocabulary: Container[str]) -> str:
    """Return a key that the inflections of `word` have in common.

    `vocabulary` resolves ambiguous suffixes, so that "rated" becomes "rate" and not "rat".
    """
    if word in IRREGULAR_FORMS:
        return IRREGULAR_FORMS[word]
    if word in UNINFLECTED_WORDS or not word.endswith(("s", "ed", "ing")) or word.endswith("ss"):
        return word
    if word.endswith("s"):
        bases = [word[:-1], word[:-2]] if word.endswith("es") else [word[:-1]]
    else:
        root = word[: -2 if word.endswith("ed") else -3]
        bases = [root, root[:-1]] if root[-1:] == root[-2:-1] else [root + "e", root]
    if word.endswith(("ies", "ied")):
        bases.insert(0, word[:-3] + "y")
    for base in bases:
        if len(base) >= MIN_BASE_LENGTH and base in vocabulary:
            return find_base_form(base, vocabulary)
    # Without a base form in the vocabulary, "declined" and "declining" still get the same key.
    return bases[0] if len(bases[0]) > MIN_BASE_LENGTH and not word.endswith("s") else word


@lru_cache(maxsize=4096)
def get_variant_keys(word: str) -> frozenset[str]:
    """Return keys that intersect those of the derivatives and one-edit misspellings of `word`."""
    keys = {word, word[:VARIANT_PREFIX_LENGTH]}
    if len(word) >= MIN_MISSPELLING_LENGTH:
        keys.update(word[:index] + word[index + 1 :] for index in range(1, len(word)))
    return frozenset(keys.union(HAN_BIGRAM.findall(word)))
