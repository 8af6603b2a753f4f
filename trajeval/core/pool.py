"""An ordered, bounded map over threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from trajeval.core.cores import available_cores

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")
R = TypeVar("R")


class Pool:
    """Threads start only when a map has a second item, so small inputs pay nothing for them."""

    def __init__(self, workers: int | None = None, in_turn: bool = False) -> None:
        """With `in_turn`, one thread does the work, item after item, while the caller makes further ones."""
        self.workers = workers or available_cores()
        self._threads = 1 if in_turn else self.workers
        self._executor: ThreadPoolExecutor | None = None

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results in the items' order, with only a few in flight."""
        remaining = iter(items)
        if self.workers == 1:
            yield from map(work, remaining)
            return
        first = list(islice(remaining, 2))
        if len(first) < 2:
            yield from map(work, first)
            return
        pending: deque[Future[R]] = deque(self._submit(work, item) for item in first)
        del first
        for item in remaining:
            pending.append(self._submit(work, item))
            if len(pending) > self.workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def _submit(self, work: Callable[[T], R], item: T) -> "Future[R]":
        if self._executor is None:
            from concurrent.futures import ThreadPoolExecutor

            self._executor = ThreadPoolExecutor(self._threads)
        try:
            return self._executor.submit(work, item)
        except RuntimeError as error:
            if "can't start new thread" in str(error):  # there is no room for its stack
                raise MemoryError(str(error)) from None
            raise


INLINE = Pool(1)


@cache
def lasting_pool(workers: int | None, process: int) -> Pool:
    """For callers that come back every millisecond. Threads do not survive a fork, hence `process`."""
    return Pool(workers)
