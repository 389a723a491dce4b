"""Splitting checkbox answers, such as "Email;Phone", into sets of options."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypedDict

import numpy as np

from .._types import BoolArray
from ._categories import MAX_CATEGORIES, SKIP_MARKERS, CategoryColumn, normalize_category

DELIMITERS = ";|,"
MAX_SAMPLED_ANSWERS = 2000
MIN_OPTION_COVERAGE = 0.8  # of the selections; the others are write-in answers
MAX_MEAN_WORD_COUNT = 10

Fragments = tuple[str, ...]  # the text between delimiters; an option can span several fragments


class OptionSet(TypedDict):
    delimiter: str
    options: list[str]  # as first spelled, by descending frequency


def find_options(column: CategoryColumn) -> OptionSet | None:
    """Return the delimiter and the frequent options if `column` holds checkbox answers."""
    step = 1 + len(column.keys) // MAX_SAMPLED_ANSWERS
    answers = {
        spelling: count
        for key, spelling, count in zip(
            column.keys[::step],
            column.spellings[::step],
            column.counts[::step].tolist(),
            strict=True,
        )
        if key not in SKIP_MARKERS
    }
    for delimiter in DELIMITERS:
        if any(delimiter in answer for answer in answers) and (
            options := _find_delimited_options(answers, delimiter)
        ):
            return {"delimiter": delimiter, "options": options}
    return None


def _split_fragments(answer: str, delimiter: str) -> Fragments:
    return tuple(filter(None, map(normalize_category, answer.split(delimiter))))


def _find_delimited_options(answers: dict[str, int], delimiter: str) -> list[str]:
    """Return the frequent options of `answers`, a row count per cell, or none if it is no set."""
    if delimiter == "," and 2 * sum(answer[-1] in ".!?" for answer in answers) > len(answers):
        return []  # sentences
    fragments = [_split_fragments(answer, delimiter) for answer in answers]
    continuations = _find_continuations(fragments) if delimiter == "," else set()
    counts: Counter[Fragments] = Counter()
    spellings: dict[Fragments, str] = {}
    positions: defaultdict[Fragments, set[tuple[bool, bool]]] = defaultdict(set)
    for answer, count in answers.items():
        options = _split_options(answer, delimiter, continuations)
        for index, option in enumerate(options):
            key = _split_fragments(option, delimiter)
            counts[key] += count
            spellings.setdefault(key, option)
            positions[key].add((index == 0, index == len(options) - 1))
    frequent = [key for key, count in counts.most_common(MAX_CATEGORIES) if count > 1]
    options = [spellings[key] for key in frequent]
    is_set = (
        # Options combine freely, whereas each part of "Lyon, France" has a fixed position.
        sum(len(positions[key]) > 1 for key in frequent) >= max(2, len(frequent) / 3)
        and len(answers) > len(frequent) / 2
        and sum(counts[key] for key in frequent) >= MIN_OPTION_COVERAGE * counts.total()
        and sum(len(option.split()) for option in options) <= MAX_MEAN_WORD_COUNT * len(options)
    )
    return options if is_set else []


def _find_continuations(answers: Iterable[Fragments]) -> set[str]:
    """Return the fragments that always follow one fragment, which never ends an answer."""
    predecessors: defaultdict[str, set[str | None]] = defaultdict(set)
    last_fragments: set[str | None] = {None}
    for fragments in answers:
        last_fragments.update(fragments[-1:])
        for index, fragment in enumerate(fragments):
            predecessors[fragment].add(fragments[index - 1] if index else None)
    return {
        fragment
        for fragment, previous in predecessors.items()
        if len(previous) == 1 and previous.isdisjoint(last_fragments)
    }


def _split_options(answer: str, delimiter: str, continuations: set[str]) -> list[str]:
    """Split `answer`, except within parentheses and before one of `continuations`."""
    parts = [part for part in answer.split(delimiter) if normalize_category(part)]
    starts, depth = [], 0
    for index, part in enumerate(parts):
        if depth <= 0 and normalize_category(part) not in continuations:
            starts.append(index)
        depth += part.count("(") - part.count(")")
    return [
        delimiter.join(parts[start:end]).strip() for start, end in pairwise([*starts, len(parts)])
    ]


def encode_options(column: CategoryColumn, option_set: OptionSet) -> BoolArray:
    """Return the options of each key of `column`, then an empty set for the code -1.

    The longest option matches first, and text that is no option is ignored.
    """
    delimiter, options = option_set["delimiter"], option_set["options"]
    indices = {_split_fragments(option, delimiter): index for index, option in enumerate(options)}
    lengths = sorted(set(map(len, indices)), reverse=True)
    is_selected = np.zeros((len(column.keys) + 1, len(options)), bool)
    for code, answer in enumerate(column.spellings):
        is_selected[code, _match_options(_split_fragments(answer, delimiter), indices, lengths)] = 1
    return is_selected


def _match_options(
    fragments: Fragments, indices: dict[Fragments, int], lengths: Sequence[int]
) -> list[int]:
    matches, start = [], 0
    while start < len(fragments):
        candidates = (fragments[start : start + length] for length in lengths)
        if option := next((candidate for candidate in candidates if candidate in indices), ()):
            matches.append(indices[option])
        start += len(option) or 1
    return matches
