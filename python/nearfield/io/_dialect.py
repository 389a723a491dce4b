"""Detecting the delimiter of a text file."""

import re
from collections import Counter
from statistics import mean
from typing import NamedTuple

from ._input_file import SAMPLE_LINE_COUNT, TextFile
from ._number_parsing import PLAIN_NUMBER

# In order of priority, since commas also split "1,5;2,5" evenly.
DELIMITERS = "\t;|,"
NO_DELIMITER = "\x1f"  # for a table of one column
SAMPLE_BYTES = 2**15
MIN_SAMPLE_RECORDS = 30
EXCEL_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\s*')
R_HEADER = re.compile(r'"[^"\t,;]*"( "[^"]*")+\s*')  # write.table's default dialect
# A quoted cell of any dialect. In a truncated sample, the last one may lack its closing quote.
_CELL_START = r'"(?<![^\t;|,\r\n ]")(?:[^"]++|""|(?<=\\)"(?![\t;|,\r\n]|\Z))*+'
_CELL_END = r'"(?= *(?:[\t;|,\r\n]|\Z))'
QUOTED_CELL = re.compile(_CELL_START + _CELL_END)
TRUNCATED_QUOTED_CELL = re.compile(rf"{_CELL_START}(?:{_CELL_END}|\Z)")


class DelimiterEstimate(NamedTuple):
    delimiter: str
    consistency: float  # the fraction of sampled records that have the most frequent width


def detect_delimiter(file: TextFile) -> DelimiterEstimate:
    """Return the delimiter that splits the most records evenly, counted outside quoted cells."""
    lines = file.sample_lines
    if declaration := EXCEL_DECLARATION.fullmatch(lines[0]):
        return DelimiterEstimate(declaration[1], 1)
    if R_HEADER.fullmatch(lines[0]):
        return DelimiterEstimate(" ", 1)
    if all(len(row) > 1 and all(map(PLAIN_NUMBER.fullmatch, row)) for row in map(str.split, lines)):
        return DelimiterEstimate("\t" if "\t" in lines[0] else " ", 1)
    records = _sample_unquoted_records(file)
    scores = {delimiter: _compute_consistency(records, delimiter) for delimiter in DELIMITERS}
    # A title or a footnote lowers the score of the correct delimiter.
    best = max(scores.values())
    candidates = [key for key in scores if best and scores[key] >= max(best - 0.2, best * 0.6)]
    if best == 1 and candidates[0] not in records[0]:  # it separates list items, as in "Web;Phone"
        candidates = [key for key in candidates if key in records[0]] or candidates
    delimiter = candidates[0] if candidates else ","
    if delimiter == "," and _is_single_column(records):
        return DelimiterEstimate(NO_DELIMITER, 0)
    return DelimiterEstimate(delimiter, scores[delimiter])


def is_delimited(file: TextFile) -> bool:
    """Return whether `file` has columns, as opposed to prose that contains commas."""
    delimiter, consistency = detect_delimiter(file)
    sample = "".join(file.sample_lines)
    before_word_count = len(re.findall(re.escape(delimiter) + r" [^\W\d]", sample))
    is_prose = delimiter in ",;" and before_word_count > 0.8 * sample.count(delimiter)
    is_numeric_column = all(map(PLAIN_NUMBER.fullmatch, sample.split()[1:] or ["x"]))
    return (consistency >= 0.8 and not is_prose) or is_numeric_column


def _sample_unquoted_records(file: TextFile) -> list[str]:
    """Return the first non-blank records, with each quoted cell replaced by a placeholder."""
    byte_count = SAMPLE_BYTES
    while True:
        is_complete = byte_count >= len(file.data)
        pattern = QUOTED_CELL if is_complete else TRUNCATED_QUOTED_CELL
        text = pattern.sub('""', file.data[:byte_count].decode(errors="ignore"))
        records = list(filter(str.strip, text.replace("\r", "\n").split("\n")))
        if is_complete or len(records) > MIN_SAMPLE_RECORDS:
            return (records if is_complete else records[:-1])[:SAMPLE_LINE_COUNT]
        byte_count *= 4


def _compute_consistency(records: list[str], delimiter: str) -> float:
    counts = Counter(record.count(delimiter) for record in records)
    if counts.pop(0, 0) > len(records) / 2:
        return 0
    return max(counts.values()) / len(records)


def _is_single_column(records: list[str]) -> bool:
    """Return whether the commas are punctuation, or decimal marks below a single name."""
    rows = [record.split(",") for record in records]
    first_cells, other_cells = [row[0] for row in rows], [cell for row in rows for cell in row[1:]]
    if not other_cells or all(len(row) > 1 for row in rows):
        return False
    if len(rows[0]) == 1 and all(re.fullmatch(r"-?\d+(,\d+)?\s*", line) for line in records[1:]):
        return not records[0].startswith("#")
    return mean(cell.startswith(" ") for cell in other_cells) > 0.9 and all(
        mean(len(cell.split()) for cell in cells) >= 3 for cells in (first_cells, other_cells)
    )
