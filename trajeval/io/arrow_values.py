"""The part of `values` that needs pyarrow: text, times, structs, and numbers with nulls."""

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import RowError
from trajeval.core.ids import NULL, Labels
from trajeval.io.arrow import (
    ArrowColumn,
    field_of,
    from_arrow,
    is_number,
    nulls,
    text_array,
    to_arrow,
    to_numpy,
)
from trajeval.io.table import Column, Field
from trajeval.io.text_ids import compute, text_codes
from trajeval.io.value_types import IdStyle, number_codes


def kind_of(column: ArrowColumn) -> str:
    return field_of(column.array.type).kind


def field_of_column(column: Array | Ragged | ArrowColumn) -> Field:
    return field_of(to_arrow(column).type)


def from_numpy(values: Array) -> Column:
    """Text and times as an Arrow column."""
    if values.dtype.kind not in "USMTm":
        raise RowError(0, f"values of type {values.dtype} cannot be used. Save numbers or text.")
    return from_arrow(to_arrow(values))


def labels(column: Array | ArrowColumn, style: IdStyle) -> Labels:
    array, keeps_text = to_arrow(column), style in (IdStyle.NAMES, IdStyle.VERBATIM)
    if is_number(array.type) and array.null_count:
        null = nulls(array)
        codes, plain = number_codes(np.where(null, 0, to_numpy(array)), style)
        if plain or not keeps_text:
            return Labels(np.where(null, NULL, codes))
    kind = field_of(array.type).kind
    if kind in ("struct", "vector", "other"):
        raise RowError(0, f"values of type {array.type} cannot be ids. Save integers or text.")
    texts = array if kind == "text" else array.cast(pa.string())
    if kind == "time":  # spelled alike whatever its unit
        texts = compute().replace_substring_regex(texts, r"(?:\.0+|(\.[0-9]*[1-9])0+)($|[-+Z])", r"\1\2")
    codes, plain = text_codes(texts, style)
    if plain or not keeps_text:
        return Labels(codes)
    return Labels(codes, ArrowColumn(texts.cast(pa.string())))


def codes_of_texts(texts: list[str]) -> Array:
    return text_codes(text_array(texts), IdStyle.NAMES)[0]


def joined_names(parts: list[Labels], codes: Array) -> Labels:
    """Labels made of several, each called by its parts."""
    texts = [to_arrow(part.codes if part.text is None else part.text).cast(pa.string()) for part in parts]
    return Labels(codes, ArrowColumn(compute().binary_join_element_wise(*texts, "+")))


def numbers(array: pa.Array) -> Array:
    """Numbers of the array's own type; a null is NaN."""
    if field_of(array.type).kind not in ("float", "int", "bool"):
        raise RowError(0, f"expected numbers, but found {array.type}.")
    if not is_number(array.type):
        array = array.cast(pa.float64())
    values = to_numpy(array)
    return np.where(nulls(array), np.nan, values) if array.null_count else values


def times(array: pa.Array) -> Array:
    """Numbers as they are, and dates as datetime64[ns] in UTC."""
    if field_of(array.type).kind != "time":
        return numbers(array)
    try:
        array = array.cast(pa.timestamp("ns", getattr(array.type, "tz", None)))
    except pa.ArrowException as error:
        raise RowError(0, f"these times cannot be used: {error}.") from None
    return np.where(nulls(array), np.datetime64("NaT", "ns"), to_numpy(array).view("M8[ns]"))


def zone_offsets(array: pa.Array) -> Array:
    """How far the clock of each timestamp's zone is ahead of UTC."""
    return np.asarray(times(compute().local_timestamp(array)) - times(array))


def members(structs: ArrowColumn) -> dict[str, Array | Ragged | ArrowColumn]:
    """The fields of a column of structs."""
    if not pa.types.is_struct(structs.array.type):
        return {}
    names = [field.name for field in structs.array.type]
    return dict(zip(names, map(from_arrow, structs.array.flatten()), strict=True))


def member(lists: Ragged, name: str) -> Ragged:
    """One field of lists of structs."""
    structs = lists.values
    if isinstance(structs, ArrowColumn):
        if structs.array.null_count == len(structs):
            return lists.holding(np.full(len(structs), np.nan))
        if name in (fields := members(structs)):
            return lists.holding(fields[name])
    raise RowError(0, f"expected pairs with a field {name!r}, as in the first rows.")
