"""Parsing a column whose role is "date", for histograms and trends."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..tables._roles import RECENT_DATE_RANGES

MIN_PARSED_FRACTION = 0.9
FORMAT_SAMPLE_SIZE = 20
YEAR_RANGE = 1678, 2261  # the whole years that nanosecond timestamps can represent
BEFORE_SHORT_YEAR = re.compile(r"^\d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.](?=\d\d\b)")
# The month first with dots, or the day between the year and the month.
IMPLAUSIBLE_FORMAT = re.compile(r"%m\.|%Y.%d")


def parse_dates(values: pd.Series) -> pd.Series | None:
    """Return naive timestamps, or None if `values` are not dates or their format is ambiguous.

    Text with a UTC offset is converted to UTC. A date outside YEAR_RANGE, such as the sentinel
    9999-12-31, becomes missing.
    """
    dates = _parse_values(values)
    return None if dates is None else dates.where(dates.dt.year.between(*YEAR_RANGE))


def _parse_values(values: pd.Series) -> pd.Series | None:
    if values.dtype.kind == "M":
        return values.dt.tz_localize(None)
    if values.dtype.kind == "f":
        return _parse_serials(values)
    if values.dtype.kind == "m":
        return None
    texts = values.astype("string")
    min_count = MIN_PARSED_FRACTION * texts.count()
    dates = _parse_texts(texts, "ISO8601")
    if dates.count() >= min_count:
        return dates
    candidates = [_parse_texts(texts, pattern) for pattern in _guess_formats(texts.dropna())]
    max_count = max((candidate.count() for candidate in candidates), default=0)
    best = [candidate for candidate in candidates if candidate.count() == max_count]
    if max_count < min_count or not all(best[0].equals(candidate) for candidate in best):
        return None
    return best[0]


def _parse_texts(texts: pd.Series, pattern: str) -> pd.Series:
    return pd.to_datetime(texts, format=pattern, errors="coerce", utc=True).dt.tz_localize(None)


def _guess_formats(texts: pd.Series) -> list[str]:
    patterns = set()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for text in texts.iloc[:: 1 + len(texts) // FORMAT_SAMPLE_SIZE]:
            # pandas recognizes only years of four digits.
            expanded = BEFORE_SHORT_YEAR.sub(r"\g<0>20", text)
            for is_day_first in False, True:
                if pattern := guess_datetime_format(expanded, dayfirst=is_day_first):
                    patterns.add(pattern if expanded == text else pattern.replace("%Y", "%y"))
    return sorted(pattern for pattern in patterns if not IMPLAUSIBLE_FORMAT.match(pattern))


def _parse_serials(numbers: pd.Series) -> pd.Series | None:
    low, high = numbers.min(), numbers.max()
    is_in_range = [start <= low <= high <= end for start, end in RECENT_DATE_RANGES]
    if not any(is_in_range):
        return None
    options = (
        {"unit": "D", "origin": "1899-12-30"},
        {"format": "%Y%m%d"},
        {"unit": "s"},
        {"unit": "ms"},
    )[np.argmax(is_in_range)]
    return pd.to_datetime(numbers, errors="coerce", **options)
