"""Token boundaries in Chinese, Japanese, Thai, Lao, Khmer and Korean text.

The functions insert spaces, at which the core then splits. Saved models depend on the result, so
a change to it requires a new tokenizer name.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

from ._korean import split_particle

# Contents of regular expression character classes.
HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
HIRAGANA = "\u3041-\u309f"
KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
HANGUL = "\uac00-\ud7a3"
# Without digits and repetition marks, which ICU would attach to the preceding word.
THAI_LAO_KHMER = "\u0e01-\u0e3a\u0e40-\u0e45\u0e47-\u0e4e\u0e81-\u0ebd\u0ec0-\u0ec4\u0ec8-\u0ece"
THAI_LAO_KHMER += "\u0edc-\u0edf\u1780-\u17d3\u17dd"
HAN_AND_KANA = HAN + HIRAGANA + KATAKANA
UNSPACED = HAN_AND_KANA + THAI_LAO_KHMER

MAX_RUN_LENGTH = 10_000  # bounds the duration of one ICU call, which Ctrl-C cannot interrupt
SEGMENTED_LETTER = f"(?=\\w)[{UNSPACED}{HANGUL}]"
# A run is a sequence of characters from one group of scripts. Labels match so as to stay intact.
LABEL_OR_RUN = (
    r"__label__\S*|(?=\w)(?:"
    f"(?P<han_and_kana>[{HAN_AND_KANA}]{{1,{MAX_RUN_LENGTH}}})"
    f"|(?P<thai_lao_khmer>[{THAI_LAO_KHMER}]{{1,{MAX_RUN_LENGTH}}})"
    f"|(?P<hangul>[{HANGUL}]+))"
)


def is_segmented_letter(character: str) -> bool:
    return character >= "\u0e00" and re.match(SEGMENTED_LETTER, character) is not None


def segment_words(text: str) -> str:
    """Return `text` with spaces around dictionary words, and before Korean particles."""
    return _segment_runs(text, _split_dictionary_words, split_particle)


def segment_ngrams(text: str) -> str:
    """Return `text` with Han, kana and Hangul replaced with overlapping character n-grams.

    Thai, Lao and Khmer are split into words, because their characters are letters, not syllables.
    """
    return _segment_runs(text, _list_unigrams_and_bigrams, _list_bigrams)


def _segment_runs(
    text: str,
    split_han_and_kana: Callable[[str], list[str]],
    split_hangul: Callable[[str], list[str]],
) -> str:
    def segment_run(run: re.Match[str]) -> str:
        match run.lastgroup:
            case "han_and_kana":
                tokens = split_han_and_kana(run[0])
            case "thai_lao_khmer":
                tokens = _split_dictionary_words(run[0])
            case "hangul":
                tokens = split_hangul(run[0])
            case _:
                return run[0]
        return f" {' '.join(tokens)} "

    return re.sub(LABEL_OR_RUN, segment_run, text)


def _split_dictionary_words(run: str) -> list[str]:
    return list(_load_word_breaker()(run))


@cache
def _load_word_breaker() -> Callable[[str], Iterable[str]]:
    from icu4py.breakers import WordBreaker
    from icu4py.locale import Locale

    locale = Locale("en")  # ICU selects the dictionary by script, not by locale
    return lambda run: WordBreaker(run, locale)


def _list_bigrams(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(max(1, len(run) - 1))]


def _list_unigrams_and_bigrams(run: str) -> list[str]:
    ngrams = [
        ngram for start, unigram in enumerate(run) for ngram in (unigram, run[start : start + 2])
    ]
    return ngrams[:-1]  # the last character starts no bigram
