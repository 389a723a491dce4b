"""Parsing one formatted number: decimal and group marks, sign, magnitude, currency and unit."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

MISSING_MARKERS = frozenset(
    {"", "-", "--", "'-", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "\\n"}
    | {"na", "<na>", "n/a", "n.a.", "nan", "null", "inf", "-inf", "infinity", "-infinity"}
)
SPREADSHEET_ERROR = re.compile(r"#[A-ZÀ-Ý/0_.]+[!?]?|#+|Err:\d+")  # in any language
PLAIN_NUMBER = re.compile(r"\s*[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥₹]|CHF|EUR|GBP|USD")
MAGNITUDE_EXPONENTS = {"k": 3, "thousand": 3, "tsd": 3}
MAGNITUDE_EXPONENTS |= {"m": 6, "mm": 6, "mn": 6, "mio": 6, "million": 6}
MAGNITUDE_EXPONENTS |= {"b": 9, "bn": 9, "mrd": 9, "billion": 9}
NUMERAL = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<prefix>{CURRENCY.pattern})? ?(?P<inner_minus>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,40}[0-9])?[.]?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?:(?P<magnitude> ?(?i:{'|'.join(MAGNITUDE_EXPONENTS)}))(?![\w/])\.?)? ?"
    r"(?P<suffix>[%$€£¥₹]|°?[^\W\d_]{1,5}(?:/[^\W\d_]{1,3})?[23]?)?(?P<minus>-)?(?(open)\))"
)
# The digit strings that are valid under each decimal mark. India groups by twos above 1,000.
DIGIT_FORMATS = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(([{group}' ])\d{{2,3}})*?[{group}' ]\d{{3}})(\{decimal}\d*)?"
    )
    for decimal, group in (".,", ",.")
}
TO_ASCII = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
)


class Numeral(NamedTuple):
    values: dict[str, float]  # for each decimal mark under which the digits are valid
    unit: str
    magnitude: str  # such as "K" or " m"; only its column shows whether it is a factor or a unit


@lru_cache(maxsize=4096)
def is_missing_marker(cell: str) -> bool:
    return cell.lower() in MISSING_MARKERS or SPREADSHEET_ERROR.fullmatch(cell) is not None


@lru_cache(maxsize=4096)
def parse_numeral(cell: str) -> Numeral | None:
    if len(cell) > 64:
        return None
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(TO_ASCII)
    if not (match := NUMERAL.fullmatch(text)):
        return None
    digits, prefix, suffix = match["digits"], match["prefix"] or "", match["suffix"] or ""
    unit = prefix if prefix and re.fullmatch("[A-Z]{3}", suffix) else prefix + suffix  # "$5 CAD"
    is_negative = match["open"] or match["sign"] == "-" or match["inner_minus"] or match["minus"]
    divisor = (-1 if is_negative else 1) * (100 if unit == "%" else 1)
    exponent = match["exponent"] or ""
    values = {
        decimal: float(re.sub(rf"[^\d{decimal}]", "", digits).replace(",", ".") + exponent)
        / divisor
        for decimal, pattern in DIGIT_FORMATS.items()
        if pattern.fullmatch(digits)
    }
    return Numeral(values, unit, match["magnitude"] or "") if values else None


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number out of context. "2nd" and "5K" could be names."""
    if PLAIN_NUMBER.fullmatch(cell):
        return True
    if (numeral := parse_numeral(cell)) is None:
        return False
    letters = numeral.unit or numeral.magnitude
    has_fraction = bool(numeral.magnitude) and len(numeral.values) == 1
    return " " in cell or has_fraction or not letters.isalpha()
