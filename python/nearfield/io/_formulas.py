"""Escaping text that a spreadsheet would evaluate as a formula."""

import re

import numpy as np
import pyarrow.compute as pc

from ._cells import Cells, get_first_bytes, make_cells
from ._number_parsing import parse_numeral

FORMULA_START = r"\s*[=+\-@]"
_ESCAPABLE = re.compile("'*" + FORMULA_START)


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe to a formula, but not to a signed number.

    A formula after apostrophes gets one more, so that `unescape_formula` is the exact inverse.
    """
    if not _ESCAPABLE.match(cell):
        return cell
    numeral = parse_numeral(cell.lstrip("'").strip())
    is_number = numeral and not numeral.magnitude and not numeral.unit[-1:].isalpha()
    return cell if is_number else "'" + cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and escape_formula(cell[1:]) == cell else cell


def unescape_formulas(cells: Cells) -> Cells:
    if not np.any(get_first_bytes(cells) == ord("'")):
        return cells
    mask = pc.starts_with(cells, "'")
    replacements = make_cells(list(map(unescape_formula, cells.filter(mask).to_pylist())))
    return pc.replace_with_mask(cells, mask, replacements)
