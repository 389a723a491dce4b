"""Ordering the answers of Likert scales and of ordered categoricals."""

import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pandas as pd

from .._types import Float64Array
from ..io._frames import is_ordered_categorical
from ..io._number_parsing import is_missing_marker
from ._categories import SKIP_MARKERS, CategoryColumn, normalize_category

MAX_SCALE_POINT = 11
MAX_DISTINCT_ANSWERS = 40
MIN_SCALE_COVERAGE = 0.95  # of the answers; the others, such as typing errors, are missing
MIN_RANK_STD = 0.5  # limits the score of a rare answer to a nearly unanimous question
OFF_SCALE_ANSWER = re.compile(
    r"(i )?(don'?t know|do not know|can'?t say|cannot say|(prefer|(would )?rather) not to \w+"
    r"|(would )?rather not say|(do|did|have)( not|n'?t) (use|used|apply))\b.*"
    r"|(not sure|unsure|no opinion|n/a|not applicable|does not apply|doesn'?t apply)\b.*"
    r"|refused|unknown|dk"
)
NUMBERED_ANSWER = re.compile(
    r"(?P<prefix>\d\d?)( ?[-\N{EN DASH}\N{EM DASH}=:.)(] ?| )(?P<label>[^\W\d][^\d()]*)\)?"
    r"|(?P<leading_label>[^\W\d][^\d()]*?) ?[-(=] ?(?P<suffix>\d\d?)\)?"
)
SCALE_WORD = re.compile(r"\b(very|not|extremely|strongly|somewhat|most|least|best|worst)\b")

# In a scale, "," separates ascending levels and "/" separates synonyms.
MODIFIERS = (
    "slightly/a little,somewhat/tend to/mildly,moderately/fairly/rather,,quite/mostly,"
    "very/strongly/highly,extremely/completely/totally/absolutely/definitely"
)
NEGATIONS = "not at all,not,not very/not so/not too/not that"
NEUTRAL_ANSWERS = "neutral/undecided/neither"
POLES = (
    "disagree agree,dissatisfied/unsatisfied satisfied,unlikely likely,unimportant important,"
    "difficult/hard easy,unhappy happy,unhelpful helpful,useless useful,ineffective effective,"
    "uncomfortable comfortable,unconfident confident,uninterested interested,unfamiliar familiar,"
    "unconcerned concerned,unclear clear,irrelevant relevant,oppose support/favor,"
    "disapprove approve,negative positive"
)
LISTED_SCALES = (
    "never,almost never/very rarely/hardly ever,rarely/seldom,occasionally/once in a while,"
    "sometimes/some of the time,about half the time,often/frequently,"
    "usually/most of the time/very often/very frequently,almost always,always/all the time",
    "never,less often/rarely,yearly/annually/once a year,a few times a year,quarterly,"
    "less than once a month,monthly/once a month,a few times a month/several times a month,"
    "weekly/once a week,a few times a week/several times a week,daily/every day/once a day,"
    "several times a day",
    "terrible/awful/extremely poor/extremely bad,very poor/very bad,poor/bad,below average,"
    "fair,average/neutral/ok/okay/acceptable/satisfactory/neither good nor bad/"
    "neither good nor poor,above average,good,very good/great,excellent/extremely good,"
    "outstanding/exceptional",
    "very low,low,medium/moderate/average/normal,high,very high",
    "much worse,worse,somewhat worse/slightly worse,about the same/the same/same,"
    "somewhat better/slightly better,better,much better",
    "definitely not,probably not,maybe/possibly/might or might not,probably/probably yes,"
    "definitely/definitely yes",
    "not at all/none at all,very little,a little/slightly,somewhat,moderately/a moderate amount,"
    "quite a bit,a lot/very/very much,a great deal/extremely",
)


def _parse_levels(scale: str) -> list[list[str]]:
    return [level.split("/") for level in scale.split(",")]


def _build_bipolar_scale(poles: str) -> list[list[str]]:
    """Return the levels between two poles, which include those of the unipolar scale."""
    negative, positive = (pole.split("/") for pole in poles.split())

    def combine_words(modifiers: str, words: list[str]) -> list[list[str]]:
        return [
            [f"{modifier} {word}".strip() for modifier in level for word in words]
            + [f"{word} {modifier}".strip() for modifier in level for word in words]
            for level in _parse_levels(modifiers)
        ]

    neutral = NEUTRAL_ANSWERS.split("/") + [
        f"neither {first} {conjunction} {second}"
        for first, second in [(negative[0], positive[0]), (positive[0], negative[0])]
        for conjunction in ("nor", "or")
    ]
    negations = combine_words(NEGATIONS, positive)
    negations[0] += [f"not {positive[0]} at all", "not at all"]
    levels = [
        negations[0],
        *combine_words(MODIFIERS, negative)[::-1],
        *negations[1:],
        neutral,
        *combine_words(MODIFIERS, positive),
    ]
    return [*levels, ["essential"]] if positive == ["important"] else levels


@lru_cache(maxsize=1)
def _get_scales() -> list[dict[str, int]]:
    """Return the level of each answer in each known scale."""
    scales = [*map(_build_bipolar_scale, POLES.split(",")), *map(_parse_levels, LISTED_SCALES)]
    return [
        {answer: index for index, level in enumerate(scale) for answer in level} for scale in scales
    ]


@lru_cache(maxsize=4096)
def _split_answer(key: str) -> tuple[str, str]:
    """Return the scale point and the label of an answer. Either can be empty."""
    key = " ".join(key.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("_", " ").split())
    if match := NUMBERED_ANSWER.fullmatch(key):
        return match["prefix"] or match["suffix"], match["label"] or match["leading_label"]
    return (key, "") if key.isascii() and key.isdigit() else ("", key)


def is_off_scale(key: str) -> bool:
    """Return whether the normalized answer `key` is a non-answer, such as "don't know"."""
    label = _split_answer(key)[1]
    return key in SKIP_MARKERS or is_missing_marker(key) or bool(OFF_SCALE_ANSWER.fullmatch(label))


def parse_scale_point(cell: str) -> float | None:
    """Return 5 for "5 - Very likely", NaN for an off-scale answer, and otherwise None."""
    key = normalize_category(cell)
    if is_off_scale(key):
        return np.nan
    return float(point) if (point := _split_answer(key)[0]) else None


def find_ranks(values: pd.Series, column: CategoryColumn) -> dict[str, float] | None:
    """Return the rank of each answer of the column's scale, or None if it has no order.

    `column` is the encoding of `values`. The result includes answers that no row contains.
    """
    if is_ordered_categorical(values):
        keys = [normalize_category(str(category)) for category in values.cat.categories]
        keys = [key for key in keys if not is_off_scale(key)]
        return {key: float(rank) for rank, key in enumerate(keys)} or None
    if len(column.keys) > MAX_DISTINCT_ANSWERS:
        return None
    answers = [
        (*_split_answer(key), count)
        for key, count in zip(column.keys, column.counts.tolist(), strict=True)
        if not is_off_scale(key)
    ]
    min_count = MIN_SCALE_COVERAGE * sum(count for _, _, count in answers)
    points = [str(point) for point in range(MAX_SCALE_POINT + 1)]
    if sum(count for point, _, count in answers if point in points) >= min_count:
        is_scale = _has_scale_labels([label for _, label, _ in answers])
        return {point: float(point) for point in points} if is_scale else None
    for scale in _get_scales():
        if sum(count for _, label, count in answers if label in scale) >= min_count:
            levels = sorted({scale[label] for _, label, _ in answers if label in scale})
            if len(levels) > 1:
                # The observed levels are equally spaced, and the others are interpolated.
                ranks = np.interp(list(scale.values()), levels, range(len(levels)), -1, len(levels))
                return dict(zip(scale, ranks.tolist(), strict=True))
    return None


def _has_scale_labels(labels: list[str]) -> bool:
    """Return whether numbered answers are a scale, unlike the codes "1 - Sales", "2 - Legal"."""
    if len(labels) < 2 or not any(labels):
        return False
    known_count = sum(
        bool(SCALE_WORD.search(label)) or any(label in scale for scale in _get_scales())
        for label in labels
    )
    return not all(labels) or known_count >= max(2, len(labels) / 3)


def score_categories(column: CategoryColumn, scores: Mapping[str, float]) -> Float64Array:
    """Return the score of each key of `column`, then NaN for the code -1. Off-scale is NaN."""

    def get_score(key: str) -> float:
        candidates = () if is_off_scale(key) else (key, *_split_answer(key))
        return next((scores[text] for text in candidates if text in scores), np.nan)

    return np.array([*map(get_score, column.keys), np.nan])


def fit_scores(values: pd.Series, column: CategoryColumn) -> dict[str, float]:
    """Return the standardized rank of each answer; no answers if the column has no order."""
    ranks = find_ranks(values, column) or {}
    row_ranks = score_categories(column, ranks).take(column.codes)
    if not len(row_ranks := row_ranks[np.isfinite(row_ranks)]):
        return {}
    mean, std = float(row_ranks.mean()), max(float(row_ranks.std()), MIN_RANK_STD)
    return {key: (rank - mean) / std for key, rank in ranks.items()}
