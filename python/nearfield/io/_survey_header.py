"""The two- and three-row headers that survey tools export."""

import re
from typing import NamedTuple

from ._header import Rows

SURVEYMONKEY_PLACEHOLDERS = ("Response", "Open-Ended Response")
SURVEYMONKEY_ID = re.compile(r"(?i)respondent[ _]?id")
QUALTRICS_METADATA = frozenset(
    {"startdate", "enddate", "ipaddress", "recordeddate", "responseid", "responseset", "finished"}
)


class SurveyHeader(NamedTuple):
    titles: list[str]
    row_count: int


def parse_survey_header(rows: Rows) -> SurveyHeader | None:
    """Return the header if `rows`, which have equal width, begin with that of a known tool."""
    if len(rows) < 3 or len(rows[0]) < 2:
        return None
    first, second, third = rows[:3]
    # Qualtrics: short names, the questions, and in CSV files a row of import identifiers.
    if any(third) and all(cell.startswith('{"ImportId":') for cell in third if cell):
        return SurveyHeader(list(first), 3)
    if len(QUALTRICS_METADATA & {cell.replace(" ", "").lower() for cell in second}) >= 2:
        is_title = sum(map(bool, first)) < sum(map(bool, second))
        return None if is_title or first == second else SurveyHeader(list(first), 2)
    # SurveyMonkey: each question above its first column, and then its options.
    has_respondent_id = SURVEYMONKEY_ID.fullmatch(first[0]) and not second[0] and third[0]
    if has_respondent_id or (
        "Open-Ended Response" in second
        and not any("Open-Ended Response" in row for row in rows[2:])
    ):
        titles, question = [], ""
        for cell, option in zip(first, second, strict=True):
            question = cell or question
            is_option = option and option not in SURVEYMONKEY_PLACEHOLDERS
            titles.append(f"{question}: {option}" if is_option else cell)
        return SurveyHeader(titles, 2)
    return None
