"""Texts whose tokenization is shared by the steps that embed, name and label them."""

from functools import cached_property

from scipy.sparse import csr_array

from .. import _core
from ._corpus import Texts
from ._digits import find_frequent_numbers, fold_all_digits, fold_numbers
from ._features import get_all_words
from ._tfidf import build_corpus, count_tokens, validate_strings
from ._tokens import choose_feature_tokenizer


class TokenizedTexts(list[str]):
    """A list of texts that caches its word counts. It must not be modified.

    `fold_digits` is as for `TextEmbedder`.
    """

    def __init__(
        self, texts: Texts = (), fold_digits: bool | str = "auto", n_jobs: int | None = -1
    ) -> None:
        super().__init__(validate_strings(texts))
        self.fold_digits, self.n_jobs = fold_digits, n_jobs
        self._word_counts: tuple[csr_array, list[str]] | None = None

    @cached_property
    def frequent_numbers(self) -> frozenset[str]:
        """The numbers that are not folded."""
        return find_frequent_numbers(self) if self.fold_digits == "auto" else frozenset()

    def tokenize(self, tokenizer: str) -> tuple[_core.Corpus, csr_array]:
        """Return the corpus of the folded texts and its count matrix."""
        folded = apply_digit_folding(self, bool(self.fold_digits), self.frequent_numbers)
        corpus = build_corpus(folded, self.n_jobs, tokenizer)
        counts, vocabulary = count_tokens(corpus)
        if tokenizer == choose_feature_tokenizer():
            self._word_counts = counts, get_all_words(vocabulary)
        return corpus, counts

    def count_words(self) -> tuple[csr_array, list[str]]:
        """Return a row of counts per folded text, and the tokens of the columns.

        The tokens are features: they include character n-grams, and are not for display.
        """
        if self._word_counts is None:
            self.tokenize(choose_feature_tokenizer())
        assert self._word_counts is not None
        return self._word_counts


def as_tokenized(
    texts: Texts, fold_digits: bool | str = "auto", n_jobs: int | None = -1
) -> TokenizedTexts:
    """Return `texts` itself if it is already tokenized with this setting."""
    if isinstance(texts, TokenizedTexts) and texts.fold_digits == fold_digits:
        return texts
    return TokenizedTexts(texts, fold_digits, n_jobs)


def apply_digit_folding(texts: list[str], is_enabled: bool, preserved: frozenset[str]) -> list[str]:
    if not is_enabled:
        return texts
    return fold_numbers(texts, preserved) if preserved else fold_all_digits(texts)
