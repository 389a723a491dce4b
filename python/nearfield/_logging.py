"""Progress messages on standard error, and text that is safe to print in a terminal."""

import re
import sys

# Control characters, line and paragraph separators, and bidirectional overrides.
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    return CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], text)


def shorten_to_line(text: str, max_length: int) -> str:
    """Return `text` as one line of printable characters, truncated with "..." if necessary."""
    printable = (
        character if character.isprintable() else " " for character in text[: 4 * max_length]
    )
    line = " ".join("".join(printable).split())
    return line if len(line) <= max_length else line[: max_length - 3] + "..."


def log_info(verbose: bool, line: str) -> None:
    if verbose:
        print(escape_control_characters(line), file=sys.stderr)
