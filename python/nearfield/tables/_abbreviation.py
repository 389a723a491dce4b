"""Shortening long column names, such as survey questions, so that they stay distinct."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix

ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


def abbreviate_names(names: Sequence[str], max_length: int) -> dict[str, str]:
    """Return a distinct single-line abbreviation of about `max_length` characters per name.

    A name that shares a long prefix with another keeps its start and the words after the prefix.
    Abbreviations that are still equal end with the name's 1-based index in `names`.
    """
    lines = [" ".join(name.split()) for name in names]
    prefix_lengths = dict.fromkeys(lines, 0)
    for pair in pairwise(sorted(prefix_lengths)):  # the longest common prefix is with a neighbor
        length = len(commonprefix(pair))  # noqa: RUF071 (the names are not paths)
        for line in pair:
            prefix_lengths[line] = max(prefix_lengths[line], length)
    results = [_abbreviate_line(line, prefix_lengths[line], max_length) for line in lines]
    counts = Counter(results)
    return {
        name: f"{result} #{index + 1}" if counts[result] > 1 else result
        for index, (name, result) in enumerate(zip(names, results, strict=True))
    }


def _abbreviate_line(line: str, prefix_length: int, max_length: int) -> str:
    if len(line) <= max_length or prefix_length < max_length // 2:
        return _truncate_line(line, max_length)
    head = _truncate_line(line, max_length // 3)
    start = line.rfind(" ", 0, prefix_length) + 1
    if prefix_length - start > max_length // 3:  # a long word, or a script without spaces
        start = prefix_length - max_length // 6
    return head + _truncate_line(line[start:], max_length - len(head))


def _truncate_line(line: str, max_length: int) -> str:
    if len(line) <= max_length:
        return line
    end = line.rfind(" ", 0, max_length)
    return line[: end if 3 * end >= 2 * max_length else max_length - 1].rstrip(" ,;:") + ELLIPSIS
