"""Selection of terms that repeat no word, with phrases in place of their parts."""

from collections.abc import Iterator
from itertools import islice

from .._types import Float64Array
from ._inflections import get_variant_keys
from ._phrase_roles import CONNECTORS

MAJORITY = 0.5
# The coverage that a phrase needs to replace a term, as a fraction of the term's coverage.
MIN_FRACTION = 0.55
MIN_FRACTION_TO_JOIN = 0.35  # if the phrase also replaces another of the top terms
MIN_FRACTION_TO_LOSE_MAJORITY = 0.7  # if most texts have the first term, but not the phrase
TOP_TERM_COUNT = 6


def select_diverse_terms(
    candidates: dict[int, tuple[str, ...]], coverages: Float64Array
) -> Iterator[tuple[int, int]]:
    """Yield each candidate that repeats no earlier word, with the term to display for it.

    `candidates` maps indices into `coverages` to the base forms of their words, best first.
    """
    used_keys: set[str] = set()
    phrases = {index: set(words) for index, words in candidates.items() if len(words) > 1}
    top_terms = list(islice(candidates, TOP_TERM_COUNT))

    def collect_keys(index: int) -> set[str]:
        words = (word for word in candidates[index] if word not in CONNECTORS)
        return set().union(*map(get_variant_keys, words))

    def can_replace(phrase: int, term: int) -> bool:
        fraction = coverages[phrase] / coverages[term]
        other_words = phrases[phrase].difference(candidates[term])
        joins_top_term = any(
            other_words.issuperset(candidates[other])
            and coverages[phrase] >= MIN_FRACTION * coverages[other]
            for other in top_terms
        )
        min_fraction = MIN_FRACTION_TO_JOIN if joins_top_term else MIN_FRACTION
        if not used_keys and coverages[phrase] < MAJORITY <= coverages[term]:
            min_fraction = MIN_FRACTION_TO_LOSE_MAJORITY
        return bool(fraction >= min_fraction)

    for term, words in candidates.items():
        if not used_keys.isdisjoint(collect_keys(term)):
            continue
        word_set = set(words)
        extensions = [
            phrase
            for phrase, phrase_words in phrases.items()
            if word_set < phrase_words
            and can_replace(phrase, term)
            and used_keys.isdisjoint(collect_keys(phrase))
        ]
        # A longer phrase with much less coverage tends to end in the first word of another name.
        displayed_term = max(
            extensions,
            key=lambda phrase: coverages[phrase] ** 2 * len(phrases[phrase]),
            default=term,
        )
        used_keys |= collect_keys(displayed_term)
        yield term, displayed_term
