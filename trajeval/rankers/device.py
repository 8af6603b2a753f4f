"""torch and JAX arrays. Neither framework is imported here unless one of its arrays is given."""

import sys
from collections.abc import Iterator

import numpy as np

from trajeval.core.arrays import Array, blocks_of
from trajeval.core.counting import NAN_CAUSE
from trajeval.core.errors import refuse
from trajeval.core.scores import BFLOAT16, widened
from trajeval.rankers import device_ops
from trajeval.rankers.device_ops import Tensor, is_torch

MOST_PASSES = 4  # true locations in a row up to which a pass for each costs less than selecting or sorting
_SPARE = 32  # scores selected beyond those wanted, so that a tie at the cut is nearly always seen whole


def is_tensor(data: object) -> bool:
    return is_torch(data) or ("jax" in sys.modules and isinstance(data, sys.modules["jax"].Array))


def from_tensor(tensor: Tensor) -> "Array | DeviceScores":
    """A numpy view of a tensor on the CPU. Float matrices on another device stay there."""
    if is_torch(tensor):
        tensor = tensor.detach() if tensor.requires_grad else tensor
        stays = not tensor.is_cpu and tensor.is_floating_point()
    else:
        stays = "float" in tensor.dtype.name and any(device.platform != "cpu" for device in tensor.devices())
    return DeviceScores(tensor) if stays and tensor.ndim > 1 else _to_numpy(tensor)


def _to_numpy(tensor: Tensor) -> Array:
    if not is_torch(tensor):
        array = np.asarray(tensor)
        return array.view(BFLOAT16) if array.dtype.name == "bfloat16" else array
    torch = sys.modules["torch"]
    if tensor.dtype is torch.bfloat16:
        return np.asarray(tensor.cpu().view(torch.int16).numpy()).view(BFLOAT16)
    if tensor.dtype.is_floating_point and tensor.dtype.itemsize == 1:
        tensor = tensor.float()
    return np.asarray(tensor.numpy(force=True))


class DeviceScores:
    """Scores on an accelerator. Labels go to them, and only per-row counts come back."""

    dtype = np.dtype(np.float32)  # as far as layouts care

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, self.shape, self.ndim = tensor, tuple(tensor.shape), tensor.ndim

    def __len__(self) -> int:
        return int(self.shape[0])

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Array:
        return _to_numpy(self.tensor)

    def _there(self, index: Array) -> Tensor:
        if not is_torch(self.tensor):
            return index
        return sys.modules["torch"].tensor(index, device=self.tensor.device)

    def __getitem__(self, rows: slice | Array) -> "DeviceScores":
        return DeviceScores(self.tensor[rows if isinstance(rows, slice) else self._there(rows)])

    def at(self, row: Array, column: Array) -> Array:
        return _to_numpy(self.tensor[self._there(row), self._there(column)])

    def negated(self) -> "DeviceScores":
        return DeviceScores(-self.tensor)

    def reshape(self, *shape: int) -> "DeviceScores":
        return DeviceScores(self.tensor.reshape(*shape))

    def count(self, row: Array, column: Array, nan_last: bool) -> tuple[Array, Array]:
        """For each entry (row, column), rows ascending: the scores above it, and the others equal to it."""
        slot = np.arange(len(row)) - np.searchsorted(row, row)
        columns = np.zeros((len(self), slot.max(initial=0) + 1), np.int64)
        columns[row, slot] = column
        targets = self.tensor[self._there(np.arange(len(self))[:, None]), self._there(columns)]
        if columns.shape[1] <= MOST_PASSES:
            counts = _to_numpy(device_ops.count_by_passes(self.tensor, targets))
        else:
            parts = [device_ops.count_by_sorting(self.tensor[rows], targets[rows]) for rows in self._blocks()]
            counts = np.hstack([_to_numpy(part) for part in parts])
        if not nan_last:
            refuse(counts[2, :, 0] > 0, NAN_CAUSE)
        above, equal, nans = counts[:, row, slot].astype(np.int64)
        is_nan = equal == 0  # any other target equals itself
        return np.where(is_nan, self.shape[1] - nans, above), np.where(is_nan, nans, equal) - 1

    def top(self, depth: int, nan_last: bool) -> Array:
        """The best columns of each row, best first; among equal scores, the lowest column first."""
        scores = device_ops.without_nan(self.tensor) if nan_last else self.tensor
        values, columns = map(_to_numpy, device_ops.largest(scores, min(depth + _SPARE, self.shape[1])))
        values = widened(values)
        refuse(np.isnan(values[:, 0]), NAN_CAUSE)
        order = np.lexsort((columns, -values))[:, :depth]
        best = np.take_along_axis(columns, order, axis=1).astype(np.int64)
        # A tie that reaches from the cut to the last score selected may have lower columns elsewhere.
        unsure = np.flatnonzero(values[:, best.shape[1] - 1] == values[:, -1])
        if len(unsure):
            best[unsure] = self[unsure]._top_by_sorting(depth)
        return best

    def _top_by_sorting(self, depth: int) -> Array:
        return np.vstack(
            [_to_numpy(device_ops.best_by_sorting(self.tensor[rows], depth)) for rows in self._blocks()]
        )

    def _blocks(self) -> Iterator[slice]:
        return blocks_of(len(self), max(1, device_ops.BLOCK // self.shape[1]))
