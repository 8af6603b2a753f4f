"""Dicts whose keys name rows: `{query: {doc: score}}`, `{user: [items]}` and `{user: item}`."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from trajeval.core import names
from trajeval.io.containers.memory import Memory, is_number
from trajeval.io.table import UNNAMED, Table, View

KEY = "id"

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_NUMBERED_NAMES = frozenset(
    (*names.SCORES, *names.RANKING, *names.PREDICTION, *names.CANDIDATES, *names.RANK, *names.LABEL)
) | {"top", "logit", "prob", "proba"}
_COLUMN_NAMES = names.KNOWN | {*names.ID_LISTS, *names.DISTANCES, *names.CURRENT, *names.TOKEN, "y"}


class Keyed(Memory):
    """A row for each key. `as_columns` makes the table in which the keys name columns after all."""

    keyed = True

    def __init__(
        self, data: Mapping[Any, Any], name: str, as_columns: Callable[[View], Table] | None = None
    ) -> None:
        self._data, self._as_columns = data, as_columns
        self.dict_keys = data.keys()
        rows: Any = list(data.values())
        if any(isinstance(row, Mapping) for row in rows):
            from trajeval.io.containers.memory_arrow import scored_ids

            rows = scored_ids([row.items() if row else () for row in rows])
        elif any(hasattr(row, "tolist") for row in rows):
            rows = [row.tolist() if hasattr(row, "tolist") else row for row in rows]
        super().__init__({KEY: list(data), UNNAMED: rows}, name)

    def viewed(self, view: View) -> Table:
        if not view.header:
            return self
        if self._as_columns:
            return self._as_columns(view)
        return Memory.of_dict(self._data, self.name).viewed(view)


class OneList(Memory):
    """A dict with one list under a name of no meaning: a column, unless a view says that it is a row."""

    def __init__(self, data: Mapping[Any, Any], name: str) -> None:
        self._data, self.dict_keys = data, data.keys()
        super().__init__(data, name)

    def viewed(self, view: View) -> Table:
        return Keyed(self._data, self.name) if view.header is False else super().viewed(view)


def has_column_names(keys: Iterable[object]) -> bool:
    """Whether a key is a name that a column has a role by, such as `label` or `top_1`."""
    normal = (names.normal(key) for key in keys if isinstance(key, str))
    return any(name in _COLUMN_NAMES or name.rstrip("0123456789") in _NUMBERED_NAMES for name in normal)


def may_name_rows(data: Mapping[Any, Any]) -> bool:
    """Whether all its values are what one row could hold, and no key is named as a column."""
    values = [value for value in data.values() if value is not None]
    if not values:
        return False
    if all(isinstance(value, Mapping) for value in values):
        # pandas saves a frame as {column: {row: value}}.
        is_frame = all(value.keys() == values[0].keys() for value in values) and has_column_names(data)
        numbers = list(chain.from_iterable(value.values() for value in values))
        return not is_frame and (set(map(type, numbers)) <= {int, float} or all(map(_is_score, numbers)))
    if has_column_names(data):
        return False
    return all(map(_is_id, values)) or all(map(_is_list_of_ids, values))


def _is_score(value: object) -> bool:
    """A null is one too, which is refused later with its row."""
    if isinstance(value, str):
        return _NUMBER.fullmatch(value) is not None
    return value is None or is_number(value)


def _is_id(value: object) -> bool:
    return isinstance(value, str | Integral)


def _is_list_of_ids(value: Any) -> bool:
    if isinstance(value, list | tuple | set | frozenset):
        first = next(iter(value), 0)
        is_pair = isinstance(first, tuple) and len(first) == 2
        return is_pair or _is_id(first)
    if hasattr(value, "is_floating_point"):  # a tensor
        return value.ndim == 1 and not value.is_floating_point()
    return isinstance(value, np.ndarray) and value.ndim == 1 and (value.dtype.kind in "iuU" or not value.size)
