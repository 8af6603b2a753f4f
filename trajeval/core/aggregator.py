"""The algebra that every metric follows: prepare each item, reduce the states, present the total."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import accumulate, islice
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
State = TypeVar("State")
Value = TypeVar("Value")
Other = TypeVar("Other")


class Aggregator(ABC, Generic[Item, State, Value]):
    """`reduce` is associative and `zero` is its identity, so states can be merged anywhere."""

    zero: State

    @abstractmethod
    def prepare(self, item: Item) -> State:
        """The state of one item."""

    @abstractmethod
    def reduce(self, left: State, right: State) -> State:
        """The state of both; neither argument is changed."""

    @abstractmethod
    def present(self, state: State) -> Value:
        """The value of a state."""

    def __call__(self, items: Iterable[Item]) -> Value:
        return self.present(self.append_all(self.zero, items))

    def prepare_all(self, items: list[Item]) -> State:
        """The state of several items; worth overriding where they can be handled at once."""
        return reduce(self.append, items, self.zero)

    def append(self, state: State, item: Item) -> State:
        return self.reduce(state, self.prepare(item))

    def append_all(self, state: State, items: Iterable[Item]) -> State:
        remaining = iter(items)
        while some := list(islice(remaining, 4096)):
            state = self.reduce(state, self.prepare_all(some))
        return state

    def running(self, items: Iterable[Item]) -> Iterator[Value]:
        """The value after each item."""
        return map(self.present, accumulate(map(self.prepare, items), self.reduce))

    def join(self, *others: "Aggregator[Item, Any, Any]") -> "Aggregator[Item, Any, tuple[Any, ...]]":
        """Several aggregators over the same items, with a tuple of their values."""
        return Joined((self, *others))

    def zip(self, other: "Aggregator[Other, Any, Any]") -> "Aggregator[tuple[Item, Other], Any, Any]":
        """Two aggregators over pairs: this one takes the first of each pair, `other` the second."""
        return Joined((self.compose_prepare(_first), other.compose_prepare(_second)))

    def compose_prepare(self, convert: Callable[[Other], Item]) -> "Aggregator[Other, State, Value]":
        """Pass each item through `convert` first."""
        return _Mapped(self, convert, _same)

    def and_then_present(self, convert: Callable[[Any], Other]) -> "Aggregator[Item, State, Other | None]":
        """Pass the value through `convert`. The None of an empty input stays None."""
        return _Mapped(self, _same, convert)


class Joined(Aggregator[Item, tuple[Any, ...], Any]):
    def __init__(self, members: Iterable[Aggregator[Item, Any, Any]]) -> None:
        self.members = tuple(members)
        self.zero = tuple(member.zero for member in self.members)

    def prepare(self, item: Item) -> tuple[Any, ...]:
        return tuple(member.prepare(item) for member in self.members)

    def prepare_all(self, items: list[Item]) -> tuple[Any, ...]:
        return tuple(member.prepare_all(items) for member in self.members)

    def reduce(self, left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(member.reduce(a, b) for member, a, b in zip(self.members, left, right, strict=True))

    def present(self, state: tuple[Any, ...]) -> Any:
        values = tuple(member.present(part) for member, part in zip(self.members, state, strict=True))
        return None if all(value is None for value in values) else values


class _Mapped(Aggregator[Any, State, Any]):
    def __init__(
        self, inner: Aggregator[Any, State, Any], before: Callable[[Any], Any], after: Callable[[Any], Any]
    ) -> None:
        self.inner, self.before, self.after, self.zero = inner, before, after, inner.zero

    def prepare(self, item: Any) -> State:
        return self.inner.prepare(self.before(item))

    def prepare_all(self, items: list[Any]) -> State:
        return self.inner.prepare_all(list(map(self.before, items)))

    def reduce(self, left: State, right: State) -> State:
        return self.inner.reduce(left, right)

    def present(self, state: State) -> Any:
        value = self.inner.present(state)
        return None if value is None else self.after(value)


def _same(value: Any) -> Any:
    return value


def _first(pair: tuple[Any, Any]) -> Any:
    return pair[0]


def _second(pair: tuple[Any, Any]) -> Any:
    return pair[1]
