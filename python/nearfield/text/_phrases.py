"""An index of the words and phrases in a list of texts, with inflections merged."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from .._types import BoolArray, IndexArray
from ._inflections import find_base_form
from ._phrase_roles import GENERIC_WORDS, PhraseRole, classify_word, normalize_word
from ._stop_words import get_stop_words
from ._visible_words import BOUNDARY, decode_word, join_words, tokenize_visible_words

MAX_PHRASE_LENGTH = 4  # in words
MIN_PHRASE_COUNT = 2
MAX_SPELLING_SAMPLE_SIZE = 200
MIN_SPELLING_RATIO = 0.4  # relative to the count of the most frequent spelling


class PhraseIndex:
    """The occurrences of terms, which are words or phrases, in `texts`.

    Attributes
    ----------
    presence : csr_array of shape (n_texts, n_terms)
        1 where a text contains a term.
    lengths : ndarray of shape (n_terms,)
        The number of words in each term.
    is_generic : ndarray of shape (n_terms,)
        Whether a term has no word that indicates a subject.
    fingerprints : ndarray of shape (n_texts,)
        Equal for texts that differ only in case, punctuation, word order and numbers.
    """

    def __init__(self, texts: Sequence[str], n_jobs: int | None = -1) -> None:
        corpus = tokenize_visible_words(texts, n_jobs, keep_punctuation=True)
        tokens = corpus.tokens.get_words(np.arange(len(corpus.tokens), dtype=np.int32))
        # The token ID -1, which ends each text, selects the appended boundary.
        self._words = [*map(decode_word, tokens), BOUNDARY]
        self._token_ids = token_ids = corpus.read_token_ids()
        self._base_forms, roles, is_generic_word = _analyze_words(self._words)
        ids: dict[str, int] = {}
        base_ids = np.array([ids.setdefault(form, len(ids)) for form in self._base_forms])
        text_indices: IndexArray = np.cumsum(token_ids < 0) - (token_ids < 0)
        self.fingerprints = self._compute_fingerprints(text_indices, len(texts))
        # The token offset of each term's first occurrence in each text, in CSC order.
        offsets: list[IndexArray] = []
        counts: list[IndexArray] = []
        lengths: list[IndexArray] = []
        for length, starts, keys in _find_terms(base_ids[token_ids], roles[token_ids]):
            is_new_term = np.diff(keys, prepend=-1) != 0
            is_first = is_new_term | (np.diff(text_indices[starts], prepend=-1) != 0)
            offsets.append(starts[is_first])
            counts.append(np.bincount(np.cumsum(is_new_term)[is_first] - 1))
            lengths.append(np.full(len(counts[-1]), length))
        self._offsets, self.lengths = np.concatenate(offsets), np.concatenate(lengths)
        self._term_starts = np.append(0, np.concatenate(counts).cumsum())
        self._text_indices: IndexArray = text_indices[self._offsets]
        entries = np.ones(len(self._offsets)), self._text_indices, self._term_starts
        self.presence = csc_array(entries, shape=(len(texts), len(self.lengths))).tocsr()
        self._first_offsets = self._offsets[self._term_starts[:-1]]
        topical_counts = np.append(0, np.cumsum(~is_generic_word[token_ids]))
        self.is_generic = (
            topical_counts[self._first_offsets + self.lengths]
            == topical_counts[self._first_offsets]
        )
        self._cached_base_forms: dict[int, tuple[str, ...]] = {}

    def _compute_fingerprints(self, text_indices: IndexArray, text_count: int) -> IndexArray:
        # Integers below 2**32 have exact sums in float64.
        hashes = np.random.default_rng(0).integers(2**32, size=len(self._words))
        hashes[[word == BOUNDARY or word.isdecimal() for word in self._words]] = 0
        return np.bincount(text_indices, hashes[self._token_ids], text_count).astype(np.intp)

    def get_base_forms(self, term: int) -> tuple[str, ...]:
        if term not in self._cached_base_forms:
            token_ids = self._token_ids[self._first_offsets[term] :][: self.lengths[term]]
            self._cached_base_forms[term] = tuple(map(self._base_forms.__getitem__, token_ids))
        return self._cached_base_forms[term]

    def choose_spelling(self, term: int, is_selected: BoolArray) -> str:
        """Return the usual spelling of `term` in the texts for which `is_selected` is true.

        A frequent spelling also counts the spellings that contain it, so "fee" can beat "fees".
        """
        entries = slice(*self._term_starts[term : term + 2])
        offsets = self._offsets[entries][is_selected[self._text_indices[entries]]]
        windows = offsets[:MAX_SPELLING_SAMPLE_SIZE, None] + np.arange(self.lengths[term])
        counts: Counter[str] = Counter()
        for token_ids, count in Counter(map(tuple, self._token_ids[windows].tolist())).items():
            counts[join_words(self._words[token_id] for token_id in token_ids)] += count
        min_count = MIN_SPELLING_RATIO * max(counts.values())
        return max(
            (spelling for spelling, count in counts.items() if count >= min_count),
            key=lambda spelling: sum(count for other, count in counts.items() if spelling in other),
        )


def _analyze_words(words: list[str]) -> tuple[list[str], NDArray[np.uint8], BoolArray]:
    """Return each word's base form, its `PhraseRole`, and whether it indicates no subject."""
    normalized, stop_words = list(map(normalize_word, words)), get_stop_words()
    vocabulary = set(normalized)
    roles = np.array([classify_word(word, stop_words) for word in normalized], np.uint8)
    base_forms = [find_base_form(word, vocabulary) for word in normalized]
    is_generic = np.array(
        [not GENERIC_WORDS.isdisjoint(forms) for forms in zip(normalized, base_forms, strict=True)]
    )
    return base_forms, roles, is_generic | (roles & (PhraseRole.CONTENT | PhraseRole.ALONE) == 0)


def _find_terms(
    base_ids: IndexArray, roles: NDArray[np.uint8]
) -> Iterator[tuple[int, IndexArray, IndexArray]]:
    """Yield each term length with the offsets and keys of its occurrences, sorted by key.

    As in the Apriori algorithm, only the frequent sequences of one length are extended to the next.
    The last role must be `NONE`.
    """
    base_count = int(base_ids.max()) + 1
    starts = np.flatnonzero(roles & (PhraseRole.ALONE | PhraseRole.FIRST))
    keys, has_content = base_ids[starts], np.zeros(len(starts), bool)
    for length in range(1, MAX_PHRASE_LENGTH + 1):
        _, keys, counts = np.unique(keys, return_inverse=True, return_counts=True)
        # One combined key sorts faster than a stable sort by `keys`, with the same result.
        order = np.argsort(keys * len(roles) + starts)
        starts, keys, last_roles = starts[order], keys[order], roles[starts[order] + length - 1]
        has_content = has_content[order] | (last_roles & PhraseRole.CONTENT > 0)
        is_frequent = counts[keys] >= MIN_PHRASE_COUNT
        if length == 1:
            is_term = last_roles & PhraseRole.ALONE > 0
        else:
            is_term = is_frequent & has_content & (last_roles & PhraseRole.LAST > 0)
        yield length, starts[is_term], keys[is_term]
        required_role = PhraseRole.FIRST if length == 1 else PhraseRole.MIDDLE
        is_prefix = is_frequent & (last_roles & required_role > 0)
        next_ids = base_ids.take(starts + length, mode="clip")
        is_prefix &= next_ids != base_ids[starts + length - 1]  # "very very" is no phrase
        starts, has_content = starts[is_prefix], has_content[is_prefix]
        keys = keys[is_prefix] * base_count + next_ids[is_prefix]
