"""Selection of installed fonts that have the glyphs of a figure's labels."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from unicodedata import category

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry, FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

REGULAR_WEIGHT = 400
# These fonts map every character to a placeholder.
PLACEHOLDER_FAMILIES = ("Last Resort", "LastResort", ".LastResort", "Adobe Blank")


def add_fallback_fonts(texts: Iterable[Text]) -> None:
    """Append installed font families to those of `texts`, for the glyphs that those lack."""
    missing_by_text = {text: _find_missing_characters(text) for text in texts}
    # One list for all texts, so that a script has one typeface throughout.
    families = _select_families(frozenset().union(*missing_by_text.values()))
    for text, missing in missing_by_text.items():
        if missing:
            text.set_fontfamily([*text.get_fontfamily(), *families])


def _find_missing_characters(text: Text) -> frozenset[str]:
    if text.get_text().isascii():
        return frozenset()
    missing = frozenset(item for item in text.get_text() if category(item) not in ("Cc", "Cf"))
    for family in text.get_fontfamily():
        missing -= _find_family_characters(family, missing)
    return missing


def _find_family_characters(family: str, characters: frozenset[str]) -> frozenset[str]:
    """Return those of `characters` that the font file which matplotlib selects for `family` has."""
    try:
        path = fontManager.findfont(FontProperties(family=[family]), fallback_to_default=False)
    except ValueError:
        return frozenset()
    return _find_file_characters(path, characters)


def _find_file_characters(path: str, characters: frozenset[str]) -> frozenset[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # a removed file, or a bitmap font such as color emoji
        return frozenset()
    return frozenset(item for item in characters if font.get_char_index(ord(item)))


def _select_families(missing: frozenset[str]) -> list[str]:
    """Return few families that cover `missing` as far as possible, by greedy set cover."""
    if not missing:
        return []
    _register_new_fonts()
    coverage = {
        entry.name: _find_file_characters(entry.fname, missing)
        for entry in _iterate_regular_fonts()
    }
    families = []
    while any(characters & missing for characters in coverage.values()):
        family = max(coverage, key=lambda name: len(coverage[name] & missing))
        del coverage[family]
        # A family can have several files, and matplotlib may select another one.
        if covered := _find_family_characters(family, missing):
            families.append(family)
            missing -= covered
    return families


def _iterate_regular_fonts() -> Iterator[FontEntry]:
    """Yield one upright font per family, with sans-serif families first."""
    entries = {
        entry.name: entry
        for entry in sorted(fontManager.ttflist, key=_get_weight_distance, reverse=True)
        if entry.style == "normal" and not entry.name.startswith(PLACEHOLDER_FAMILIES)
    }
    for name in sorted(entries, key=lambda name: ("Sans" not in name, len(name), name)):
        yield entries[name]


def _get_weight_distance(entry: FontEntry) -> int:
    weight = entry.weight
    numeric_weight = font_manager.weight_dict[weight] if isinstance(weight, str) else weight
    return abs(numeric_weight - REGULAR_WEIGHT)


@cache
def _register_new_fonts() -> None:
    """Register the fonts installed since matplotlib wrote its cache, which it never refreshes."""
    known_paths = {entry.fname for entry in fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known_paths):
        with suppress(OSError, RuntimeError, ValueError):  # matplotlib cannot read every font
            fontManager.addfont(path)
