"""Operations on a score matrix of torch or JAX. They leave their results on its device."""

import sys
import warnings
from collections.abc import Callable
from math import inf, nan
from typing import Any, TypeAlias

Tensor: TypeAlias = Any  # of torch or JAX, which are no dependencies

BLOCK = 1 << 26  # scores compared or sorted at once without compiling, which bounds the memory
_COMPILE_FROM = 1 << 24  # scores in a batch; below this, compiling costs more than it saves


def is_torch(data: object) -> bool:
    return "torch" in sys.modules and isinstance(data, sys.modules["torch"].Tensor)


def library_of(tensor: Tensor) -> Any:
    """torch or jax.numpy, for the functions that the two spell alike."""
    return sys.modules["torch"] if is_torch(tensor) else sys.modules["jax"].numpy


def _counts(scores: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Per row: scores above the target, scores equal to it, and NaNs."""
    targets = targets[:, None]
    return (scores > targets).sum(1), (scores == targets).sum(1), (scores != scores).sum(1)


class _Fused:
    """`_counts` as one kernel, which reads the scores once; as it is, where it cannot be compiled."""

    def __init__(self) -> None:
        self.torch_kernel: Callable[[Tensor, Tensor], tuple[Tensor, ...]] | None = None

    def __call__(self, scores: Tensor, targets: Tensor) -> Tensor:
        library = library_of(scores)
        if not is_torch(scores):
            return library.stack(sys.modules["jax"].jit(_counts)(scores, targets))
        if scores.numel() >= _COMPILE_FROM and self.torch_kernel is not _counts:
            try:
                self.torch_kernel = self.torch_kernel or library.compile(_counts)
                return library.stack(self.torch_kernel(scores, targets))
            except RuntimeError as error:
                warnings.warn(f"torch.compile failed, so trajeval counts without it: {error}", stacklevel=2)
                self.torch_kernel = _counts
        step = max(1, BLOCK // scores.shape[1])
        parts = zip(scores.split(step), targets.split(step), strict=True)
        return library.hstack([library.stack(_counts(*part)) for part in parts])


_fused = _Fused()


def count_by_passes(scores: Tensor, targets: Tensor) -> Tensor:
    """The three `_counts` of (rows, n) targets, as (3, rows, n), in a pass for each of the n."""
    return library_of(scores).stack([_fused(scores, one_each) for one_each in targets.T], 2)


def count_by_sorting(scores: Tensor, targets: Tensor) -> Tensor:
    """The same from one sort, however many targets there are."""
    library = library_of(scores)
    nans = library.broadcast_to((scores != scores).sum(1)[:, None], targets.shape)
    below, not_above = _search_rows(without_nan(scores), without_nan(targets))
    equal = not_above - below - nans * (targets == -inf)  # the NaNs stand among the -inf
    return library.stack([scores.shape[1] - not_above, equal * (targets == targets), nans])


def _search_rows(scores: Tensor, targets: Tensor) -> list[Tensor]:
    """For each target, how many scores of its row are below it, and how many are not above it."""
    library, sides = library_of(scores), ("left", "right")
    if is_torch(scores):
        ordered = scores.contiguous().sort().values
        return [library.searchsorted(ordered, targets, side=side) for side in sides]

    def search(row: Tensor, own: Tensor) -> list[Tensor]:
        return [library.searchsorted(row, own, side=side) for side in sides]

    return list(sys.modules["jax"].vmap(search)(scores.sort(), targets))


def without_nan(scores: Tensor) -> Tensor:
    """With -inf in place of NaN."""
    return library_of(scores).nan_to_num(scores, nan=-inf, posinf=inf, neginf=-inf)


def largest(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The largest scores of each row, NaN first, and their columns. Which of a tie they are is open."""
    if is_torch(scores):
        values, columns = scores.topk(count)
    else:  # JAX would put a NaN with a minus sign last
        values, columns = sys.modules["jax"].lax.top_k(
            library_of(scores).where(scores == scores, scores, nan), count
        )
    return values, columns


def best_by_sorting(scores: Tensor, depth: int) -> Tensor:
    # Both frameworks sort NaN last, and adding zero makes the two zeros one.
    return (-scores + 0.0).argsort(stable=True)[:, :depth]
