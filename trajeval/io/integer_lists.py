"""The usual text cell, such as [5, 7, -1], read without making a string of each item."""

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Ragged
from trajeval.io.arrow import offsets
from trajeval.io.digits import integers
from trajeval.io.text_ids import edges, letters_of


def integer_lists(cells: pa.Array, only_json: bool = False) -> Ragged | None:
    """None if any cell is other than integers in square brackets, with commas or spaces between them."""
    first, last, _ = edges(cells)
    if not len(cells) or not ((first == ord("[")) & (last == ord("]"))).all():
        return None
    letters, bounds = letters_of(cells), offsets(cells)
    bounds -= bounds[0]
    found = integers(letters)
    if found is None or not len(found.values):
        return None
    commas = np.count_nonzero((letters[1:] == ord(",")) & found.digit[:-1])
    others = len(letters) - found.letters - commas - 2 * len(cells)
    if others and others != np.count_nonzero(letters == ord(" ")):
        return None
    lists = Ragged(found.values, np.searchsorted(found.ends, bounds))
    if only_json:  # a comma follows each item but the last, which the bracket follows
        filled = lists.lengths > 0
        if commas + filled.sum() != len(found.values) or (found.digit[bounds[1:] - 2] != filled).any():
            return None
    return lists
