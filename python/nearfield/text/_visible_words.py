"""Tokenization of texts into words that are displayed to a reader."""

import re
from collections.abc import Iterable

from .. import _core
from ._segmentation import UNSPACED
from ._tfidf import build_corpus

MAX_TEXT_LENGTH = 20_000
MARKUP = re.compile(
    r"<(script|style)\b.{0,20000}?</\1>|</?[a-z!][^<>]{0,500}>|&#?\w{2,8};|\[/?\w{1,10}\]"
    r"|\b(https?://|www\.)\S+|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+\.\S+|\\[nrt]",
    re.IGNORECASE | re.DOTALL,
)
# The tokenizer drops punctuation, so these rare modifier letters encode the part that is spelling.
PUNCTUATION, PLACEHOLDERS = "-'.+#&", "\ua717\ua718\ua719\ua71a\ua71b\ua71c"
ENCODING = dict(zip(PUNCTUATION, PLACEHOLDERS, strict=True))
ENCODING |= {"\u2019": ENCODING["'"], "-": ENCODING["-"] + " "}
DECODING = str.maketrans(PLACEHOLDERS, PUNCTUATION)
BOUNDARY = "\u00a4"  # a currency sign, which is always a separate token
LETTER = "[A-Za-z\u00c0-\u024f]"
# As in top-up, can't, AT&T, node.js, U.S, .NET, C# and C++. The first class makes the scan fast.
WORD_PUNCTUATION = re.compile(
    f"[-'\u2019.+#&](?:(?<={LETTER}[-'\u2019&])(?={LETTER})"
    r"|(?<=\.)(?=(?i:net|js)\b)|(?<=\b[A-Za-z]\.)(?=[A-Za-z]\b)"
    r"|(?<=\b[CFcf]#)|(?<=\b[Cc]\+)(?=\+)|(?<=\b[Cc]\+\+))"
)
CLAUSE_PUNCTUATION = re.compile(
    "[!-#%-/:-@\\[-^`{-~\n\t\u00a1\u00ab\u00b7\u00bb\u00bf\u060c\u061b\u061f\u0964\u2010-\u2027"
    "\u3001\u3002\u3008-\u301f\u30fb\uff01-\uff0f\uff1a-\uff20\uff5b-\uff65]+"
)
SPACE_IN_UNSPACED_SCRIPT = re.compile(f"\\s(?:(?<=[{UNSPACED}].)|(?=[{UNSPACED}]))")
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")


def tokenize_visible_words(
    texts: Iterable[str], n_jobs: int | None = -1, *, keep_punctuation: bool = False
) -> _core.Corpus:
    """Return the whole words of each text, without markup and with digits unfolded.

    `read_token_ids()` of the result has the indices into its `tokens` in text order, with a
    negative value after each text. With `keep_punctuation`, the token `BOUNDARY` separates clauses,
    and `decode_word` restores the punctuation inside a word.
    """
    visible_texts = (MARKUP.sub("\n", text[:MAX_TEXT_LENGTH]) for text in texts)
    encoded_texts = map(_encode_punctuation, visible_texts) if keep_punctuation else visible_texts
    return build_corpus(encoded_texts, n_jobs, "words")


def _encode_punctuation(text: str) -> str:
    if not text.isascii():
        text = SPACE_IN_UNSPACED_SCRIPT.sub("\n", text)
    text = WORD_PUNCTUATION.sub(lambda match: ENCODING[match[0]], text)
    return CLAUSE_PUNCTUATION.sub(f" {BOUNDARY} ", text)


def decode_word(token: str) -> str:
    """Return `token` with its punctuation. It ends in "-" if a hyphen joins it to the next word."""
    return token if token.isascii() else token.translate(DECODING)


def join_words(words: Iterable[str]) -> str:
    """Return consecutive decoded words as they are written in the text."""
    phrase = ""
    for word in words:
        is_attached = phrase[-1:] in ("", "-") or UNSPACED_CHARACTER.search(phrase[-1] + word[0])
        phrase += word if is_attached else f" {word}"
    return phrase.removesuffix("-").removesuffix("'s")
