"""The tokenization rules, which the core applies."""

from enum import IntEnum
from functools import cache, partial
from unicodedata import category, name

from .. import _core
from .._validation import check_choice
from ._segmentation import is_segmented_letter, segment_ngrams, segment_words

# The rules of "words" in the first release, which its saved models keep. It has no segmenter.
FIRST_WORD_TOKENIZER = "words_v1"
# The name of each tokenizer in saved models. A saved name never changes its meaning.
SAVED_NAMES = {
    "words": "words_v2",
    "ngrams": "ngrams",
    "whitespace": "whitespace",
    FIRST_WORD_TOKENIZER: "words",
}
TOKENIZERS = tuple(SAVED_NAMES)
SEGMENTERS = {"words": segment_words, "ngrams": segment_ngrams}

EMOJI_CODE_POINTS = range(0x1F300, 0x1FB00)  # includes emoji that Python's tables do not have yet
# Without a segmenter, each character of these scripts is a token.
UNSPACED_SCRIPTS = ("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH", "HIRAGANA")
JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"  # part of the spelling, as in Persian


class Role(IntEnum):
    """The character classes. They must match those in cpp/text/tokenizer.hpp."""

    SEPARATOR = 0
    LETTER = 1
    MARK = 2
    STANDALONE = 3
    IGNORED = 4
    SEGMENTED = 5
    PICTOGRAPH = 6


def is_pictograph(character: str) -> bool:
    general_category = category(character)
    return general_category == "So" or (
        general_category == "Cn" and ord(character) in EMOJI_CODE_POINTS
    )


def _classify_character(character: str, has_segmenter: bool) -> Role:
    if has_segmenter and is_segmented_letter(character):
        return Role.SEGMENTED
    if has_segmenter and is_pictograph(character):
        return Role.PICTOGRAPH
    general_category, unicode_name = category(character), name(character, "")
    if general_category in ("Sc", "So") or unicode_name.startswith(UNSPACED_SCRIPTS):
        return Role.STANDALONE
    if general_category[0] in "LN" or character == "_":
        return Role.LETTER
    if unicode_name.startswith("VARIATION SELECTOR"):
        return Role.IGNORED
    if general_category[0] == "M" or character in JOINERS:
        return Role.MARK
    return (
        Role.IGNORED
        if general_category == "Cf" and character != "\N{ZERO WIDTH SPACE}"
        else Role.SEPARATOR
    )


def _classify_block(has_segmenter: bool, first_code_point: int) -> list[tuple[int, int]]:
    """Return the role and the lower-case code point of 256 consecutive characters."""
    characters = map(chr, range(first_code_point, first_code_point + 256))
    return [
        (
            _classify_character(character, has_segmenter),
            ord(" " if character.isspace() else character.lower()[0]),
        )
        for character in characters
    ]


@cache
def _build_tokenizer(tokenizer: str) -> _core.Tokenizer:
    if tokenizer == "whitespace":
        return _core.Tokenizer(None)
    segment = SEGMENTERS.get(tokenizer)
    return _core.Tokenizer(partial(_classify_block, segment is not None), segment)


def get_core_tokenizer(tokenizer: str) -> _core.Tokenizer:
    return _build_tokenizer(check_choice("tokenizer", tokenizer, TOKENIZERS))


def restore_tokenizer(saved_name: str) -> str:
    """Return the tokenizer that a saved model calls `saved_name`."""
    tokenizers = {saved: tokenizer for tokenizer, saved in SAVED_NAMES.items()}
    return tokenizers[check_choice("the field 'tokenizer'", saved_name, tuple(tokenizers))]


def choose_feature_tokenizer(pretrained_tokenizer: str | None = None) -> str:
    """Return the tokenizer for a model whose tokens are only features, and are never displayed.

    N-grams are more accurate than words, but pretrained vectors need the tokens that they contain.
    """
    if pretrained_tokenizer is None:
        return "ngrams"
    return "words" if pretrained_tokenizer == "whitespace" else pretrained_tokenizer


def tokenize(text: str, tokenizer: str = "words") -> list[str]:
    """Split a string into tokens, as the text models do.

    Parameters
    ----------
    text : str
        The text to split.
    tokenizer : {"words", "ngrams", "whitespace", "words_v1"}, default="words"
        "words" converts to lower case and splits at spaces and punctuation. It splits Chinese,
        Japanese, Thai, Lao and Khmer with ICU's dictionaries, and separates Korean particles. Each
        currency sign and emoji is one token. "ngrams" differs only in that Chinese, Japanese and
        Korean become overlapping character n-grams. "whitespace" splits at ASCII white space
        without any normalization, as fastText does. "words_v1" is the tokenizer of models saved
        without a segmenter: each Han character and hiragana is one token.

    Returns
    -------
    tokens : list of str
        The tokens, in text order.

    Examples
    --------
    >>> tokenize("Größe: 3 €, déjà-vu!")
    ['größe', '3', '€', 'déjà', 'vu']
    >>> tokenize("我喜欢5G手机👍")
    ['我', '喜欢', '5g', '手机', '👍']
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a string; got {type(text).__name__}")
    return get_core_tokenizer(tokenizer).split(text)
