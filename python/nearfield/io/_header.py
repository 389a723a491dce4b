"""Deciding whether the first row of a table holds column names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile
from statistics import median

import numpy as np

from ._number_parsing import PLAIN_NUMBER, is_missing_marker, is_number

Rows = Sequence[Sequence[str]]

MIN_RISING_LENGTH = 8  # a random row of this length is ascending with probability 1 / 40,320
YEAR = re.compile(r"(19|20)\d\d")
IDENTIFIER_NAME = re.compile(
    r"(?i:id|index|uuid|guid|key|#|no\.?|nr\.?|(?!.*yes[-_ ]).*[-_ .]no\.?|.*[-_ .](id|nr|uuid)\.?)"
    r"|.*[a-z]I[Dd]|Unnamed: 0"
)
COMMON_NAME = re.compile(
    r"(?i).*\b(name|text|label|class|category|type|title|subject|body|message|comments?|description"
    r"|review|answer|question|feedback|content|status|date|word|sentence|tweet)\b.*"
)
QUESTION = re.compile(
    r"(?is).*[?:]|(.*[.,?] )?(please )?(describe|explain|specify|tell us|share|let us know)\b.*"
)
# The columns that the commands append to their input.
GENERATED_NAME = re.compile(
    r"(map_)*([xyz]|x\d\d?)|(cluster(_level_\d)?|label|.+_confidence|.+_predicted)_*"
)


def count_generated_names(names: Sequence[str]) -> int:
    """Return the number of trailing `names` that a command may have appended to other columns."""
    count = sum(1 for _ in takewhile(GENERATED_NAME.fullmatch, reversed(names)))
    return count if count < len(names) else 0


def make_unique_names(titles: Sequence[str]) -> list[str]:
    """Name an untitled column by its 1-based index, and append underscores to a repeated title."""
    names: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        name = unicodedata.normalize("NFC", title) or str(number)
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


def is_common_name(title: str) -> bool:
    return len(title.split()) <= 3 and COMMON_NAME.fullmatch(title.replace("_", " ")) is not None


def find_numeric_columns(rows: Rows) -> list[int]:
    columns = zip(*rows[:40], strict=True)
    return [index for index, cells in enumerate(columns) if _is_mostly_numeric(cells)]


def _is_mostly_numeric(cells: Sequence[str]) -> bool:
    if all(map(PLAIN_NUMBER.fullmatch, cells[: len(cells) // 2 + 1])):
        return True
    filled = [cell for cell in cells if not is_missing_marker(cell) and cell != "None"]
    return 2 * sum(map(is_number, filled)) > len(filled)


def infer_header(rows: Rows, expected_names: Collection[str] = ()) -> bool | None:
    """Return whether `rows[0]` is a header, or None if the evidence is inconclusive."""
    first_row = rows[0]
    if any(name in expected_names and not name.isdecimal() for name in first_row):
        return True
    if generated_count := count_generated_names(first_row):  # the output for a headerless input
        names = first_row[:-generated_count]
        if list(names) == make_unique_names([""] * len(names)) and len(rows) > 1:
            return all(row[-1] != first_row[-1] for row in rows[1:])
    if len(rows) == 1:
        return not any(map(is_number, first_row))
    columns = list(zip(*rows, strict=True))
    if numeric_columns := [
        columns[index]
        for index in find_numeric_columns(rows[1:])
        if not is_missing_marker(first_row[index]) and first_row[index] != "None"
    ]:
        return _infer_from_numbers(numeric_columns, first_row)
    return _infer_from_text(columns)


def _infer_from_numbers(columns: Rows, first_row: Sequence[str]) -> bool | None:
    numbers = [column[0] for column in columns if is_number(column[0])]
    words = [column[0] for column in columns if not is_number(column[0])]
    if not numbers or any(map(IDENTIFIER_NAME.fullmatch, words)):
        return True
    if len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]:
        # The default names of pandas, unless the data are small integers too.
        has_fractions = any("." in "".join(column) for column in columns)
        return True if len(numbers) >= MIN_RISING_LENGTH or has_fractions else None
    if _is_scale(numbers):
        return True if any(map(COMMON_NAME.fullmatch, first_row)) else None
    return None if words else False


def _is_scale(cells: list[str]) -> bool:
    """Return whether `cells` could be years, times or wavelengths that name columns."""
    if len(cells) < 2 or not all(map(PLAIN_NUMBER.fullmatch, cells)):
        return False
    steps = np.diff([float(cell) for cell in cells])
    is_evenly_spaced = len(steps) > 1 and np.ptp(steps) == 0
    is_rising = (steps > 0).all() and (is_evenly_spaced or len(cells) >= MIN_RISING_LENGTH)
    return bool(is_rising) or all(map(YEAR.fullmatch, cells))


def _infer_from_text(columns: Rows) -> bool | None:
    votes = [_score_title(title, Counter(filter(None, cells))) for title, *cells in columns]
    has_typical_name = any(
        pattern.fullmatch(column[0])
        for column in columns
        for pattern in (IDENTIFIER_NAME, COMMON_NAME, QUESTION)
    )
    # The row could be a rare label beside its text.
    is_disputed = not has_typical_name and -1 in votes and 2 in votes
    return sum(votes) > 0 if abs(sum(votes)) > is_disputed else None


def _score_title(title: str, counts: Counter[str]) -> int:
    """Return from -2 to 2 how much `title` differs from the cells below it, given as `counts`."""
    if not title or not counts:
        return int(COMMON_NAME.fullmatch(title) is not None)
    if title in counts:
        return -2
    word_count = len(title.split())
    is_identifier = word_count <= 3 and IDENTIFIER_NAME.fullmatch(title)
    if is_identifier or is_common_name(title) or 4 * len(counts) <= counts.total():
        return 2
    if QUESTION.fullmatch(title) and 20 * len(list(filter(QUESTION.fullmatch, counts))) < len(
        counts
    ):
        return 1
    if median(len(cell.split()) for cell in counts) >= 4:
        return 1 if word_count <= 2 and title[-1] not in ".!" else -(word_count >= 4)
    if all(re.search(r"\d", cell) for cell in counts):  # dates or codes
        return -1 if re.search(r"\d", title) else 1
    return 0
