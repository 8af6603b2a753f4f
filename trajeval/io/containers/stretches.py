"""Stretches of a block as texts. Cutting them out is quicker than parsing."""

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Array
from trajeval.io.arrow import to_arrow


def cut_out(letters: Array, starts: Array, stops: Array) -> pa.Array:
    """The texts from each start to its stop, which are in order. Nothing checks that they are UTF-8."""
    bounds = np.stack([starts, stops], axis=-1, dtype=np.int32).ravel()
    with_gaps = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(letters))
    return with_gaps.take(to_arrow(np.arange(0, len(bounds), 2, dtype=np.int32)))


def texts_at(letters: Array, starts: Array, length: int) -> Array:
    """The texts of one length from each of `starts` on; empty ones where they would stick out."""
    texts = np.ndarray(max(len(letters) - length + 1, 0), f"S{length}", letters, strides=(1,))
    fits = (starts >= 0) & (starts < len(texts))
    if fits.all():
        return texts[starts]
    found = np.zeros(len(starts), texts.dtype)
    found[fits] = texts[starts[fits]]
    return found
