"""Histogram bins with round edges, for the distinct values of a column in ascending order."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._types import Float64Array, IndexArray

MAX_NUMBER_BINS = 32
MAX_DATE_BINS = 62
OUTLIER_FRACTION = 0.005  # at each end; it joins the first or last bin if it is far away
# Each pandas frequency, its length in days, its name, and the format of a period's start.
PERIODS = (
    ("h", 1 / 24, "hour", "%Y-%m-%d %H:00"),
    ("D", 1, "day", "%Y-%m-%d"),
    ("W", 7, "week", "%Y-%m-%d"),
    ("M", 30.4, "month", "%Y-%m"),
    ("Q", 91.3, "quarter", "%Y-%m"),
    ("Y", 365.2, "year", "%Y"),
)


class Bins(NamedTuple):
    starts: list[int]  # the index of each bin's first value
    lows: list[str]  # the limits of each bin, for display
    highs: list[str]
    unit: str | None = None  # the period of a bin of dates


def bin_numbers(values: Float64Array, counts: IndexArray) -> Bins:
    """Use a width of 1, 2 or 5 times a power of 10. A bin includes its lower edge."""
    low, high = values[list(_find_bulk(values, counts))]
    min_width = max(high / MAX_NUMBER_BINS - low / MAX_NUMBER_BINS, abs(high) * 1e-12, 1e-300)
    is_integer = bool((values == np.round(values)).all())
    widths = 10 ** np.floor(np.log10(min_width)) * np.array([1, 2, 5, 10])
    width = max(widths[np.argmax(widths >= min_width)], is_integer)
    multiples = np.arange(np.floor(low / width) + 1, np.floor(high / width) + 1)
    edges = np.array([float(f"{edge:.14g}") for edge in multiples * width])  # 0.3, not 3 * 0.1
    return Bins(
        [0, *np.searchsorted(values, edges).tolist()],
        [_format_limit(values[0]), *(f"{edge:.14g}" for edge in edges)],
        [*(f"{edge:.14g}" for edge in edges - is_integer), _format_limit(values[-1])],
    )


def bin_dates(dates: pd.DatetimeIndex, counts: IndexArray) -> Bins:
    """Use the shortest calendar period that needs at most about MAX_DATE_BINS bins."""
    days = dates.to_numpy("datetime64[s]").astype(np.float64) / 86_400
    first, last = _find_bulk(days, counts)
    periods = PERIODS[1:] if dates.is_normalized else PERIODS
    frequency, _, unit, pattern = next(
        (period for period in periods if days[last] - days[first] < MAX_DATE_BINS * period[1]),
        PERIODS[-1],
    )
    bins = pd.period_range(dates[first], dates[last], freq=frequency)
    lows = [dates[0].strftime(pattern), *bins.asfreq("h", "start")[1:].strftime(pattern)]
    highs = [*bins.asfreq("h", "end")[:-1].strftime(pattern), dates[-1].strftime(pattern)]
    edges = bins[1:].start_time.as_unit(dates.unit)
    return Bins([0, *dates.searchsorted(edges).tolist()], lows, highs, unit)


def _find_bulk(values: Float64Array, counts: IndexArray) -> tuple[int, int]:
    """Return the indices of the first and last of `values` that the bins should span."""
    fractions = np.cumsum(counts) / counts.sum()
    first, last = np.searchsorted(fractions, [OUTLIER_FRACTION, 1 - OUTLIER_FRACTION]).tolist()
    halves = values / 2  # their differences cannot overflow
    if not (span := halves[last] - halves[first]):
        return 0, len(values) - 1
    return (
        first if halves[first] - halves[0] > span / 2 else 0,
        last if halves[-1] - halves[last] > span / 2 else len(values) - 1,
    )


def _format_limit(value: float) -> str:
    return f"{value:.14g}" if abs(value) >= 1e5 else f"{value:.6g}"
