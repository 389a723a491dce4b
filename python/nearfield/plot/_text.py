"""User text in figures."""

import re

# XML 1.0 forbids most control characters, surrogates, U+FFFE and U+FFFF, even when escaped.
INVALID_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def sanitize_text(value: object) -> str:
    """Return `value` as text that is valid in an SVG file. Line feeds are preserved."""
    return INVALID_CHARACTERS.sub(" ", str(value))


def get_natural_sort_key(text: str) -> str:
    """Return a key that sorts "type 2" before "type 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())
