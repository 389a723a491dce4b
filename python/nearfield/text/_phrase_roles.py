"""The positions that each word can have in a key phrase."""

import re
from enum import IntFlag

from ._segmentation import HAN
from ._stop_words import is_keyword_candidate
from ._tokens import is_pictograph


def _parse_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


MAX_VERSION_LENGTH = 4  # in digits, as in "sharepoint 2007"
NEGATION = "not"
NEGATIONS = _parse_words("not cannot cant dont didnt doesnt isnt hasnt havent wont")
# Stop words that can start a phrase, as in "top up" and "third party".
MODIFIERS = _parse_words("top first third full front back side no")
PARTICLES = _parse_words("up ups out off down back")
CONNECTORS = _parse_words("of my a an the to and de du des del da do di von")
# Words that occur in texts on any subject. They rank low alone, but can be part of a phrase.
GENERIC_WORDS = _parse_words("""
    able actually ago ask available bad best better big came come coming correct day different
    explain far fine good got gotten great happen help issue kind know little look lot make
    making need new ok old possible problem question really reason recently right saw seen set shown
    show soon start sure taken taking tell thing think thought time today told took tried try trying
    understand use used using usually way went week year yesterday especially having relate related
    relating characterized consisting typically monday tuesday wednesday thursday friday saturday
    sunday gave mean longer noticed supposed assume shall abt dun haha hmm
    hi im ive oh ur pls wat lor da ya se la le el en es et il un je ne ce au du su al lo mi
    te tu di zu er um wo na em os
""")
HAN_CHARACTER = re.compile(f"[{HAN}]")
HAN_FUNCTION_CHARACTERS = frozenset(
    "的了是在和与及或也都就还又被把将为对从到有不没很太吗呢吧啊我你他她它这那个之等称"
)
# These belong to the preceding number, so they cannot start a phrase.
HAN_UNITS = frozenset("人岁歲年月日名元万萬亿億平米折居款期号號件次")
WORD_WITH_PUNCTUATION = re.compile(r"\w*(?:[.&]\w+)+|\w(?:#|\+\+)")


class PhraseRole(IntFlag):
    """The positions of a word. A phrase of several words needs one that is `CONTENT`."""

    NONE = 0
    ALONE = 1
    FIRST = 2
    MIDDLE = 4
    LAST = 8
    CONTENT = 16
    IN_PHRASE = FIRST | MIDDLE | LAST | CONTENT
    ANY = ALONE | IN_PHRASE


def normalize_word(word: str) -> str:
    """Return `word` without a hyphen or possessive, or `NEGATION` for any negated auxiliary."""
    word = word.removesuffix("-").removesuffix("'s")
    return NEGATION if word in NEGATIONS or word.endswith("n't") else word


def classify_word(word: str, stop_words: frozenset[str]) -> PhraseRole:
    """Return the positions that a normalized `word` can have."""
    if not word or word.partition("'")[0] in stop_words or word in CONNECTORS or word == "ups":
        return _classify_stop_word(word)
    if is_keyword_candidate(word, stop_words):
        return PhraseRole.ALONE if is_pictograph(word[0]) else PhraseRole.ANY
    if word.isdecimal() and len(word) <= MAX_VERSION_LENGTH:
        return PhraseRole.LAST
    if word in HAN_UNITS:
        return PhraseRole.MIDDLE | PhraseRole.LAST
    if HAN_CHARACTER.fullmatch(word):  # a part of a word that the segmenter's dictionary lacks
        return PhraseRole.NONE if word in HAN_FUNCTION_CHARACTERS else PhraseRole.IN_PHRASE
    if WORD_WITH_PUNCTUATION.fullmatch(word):
        return PhraseRole.ANY
    if word.isascii() and word.isalpha():  # an abbreviation such as "tv", or the "e" of "e-mail"
        return PhraseRole.ANY if len(word) > 1 else PhraseRole.FIRST | PhraseRole.LAST
    return PhraseRole.NONE


def _classify_stop_word(word: str) -> PhraseRole:
    role = PhraseRole.NONE
    if word in MODIFIERS:
        role |= PhraseRole.FIRST | PhraseRole.CONTENT
    if word in (NEGATION, "how"):
        role |= PhraseRole.FIRST
    if word in PARTICLES:
        role |= PhraseRole.LAST
    if word in CONNECTORS:
        role |= PhraseRole.MIDDLE
    return role
