"""As much of Thrift's compact protocol as Parquet's page headers and a minimal footer need."""

from typing import Any

_TRUE, _FALSE, _I16, _I32, _I64, _BINARY, _LIST, _STRUCT = 1, 2, 4, 5, 6, 8, 9, 12
_READABLE = (_TRUE, _FALSE, _I16, _I32, _I64, _BINARY, _STRUCT)


class Long(int):
    """An integer to be written as i64."""


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """A natural number in groups of seven bits, and where it ends."""
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value, at
    raise ValueError("an integer does not end")


def read_struct(data: bytes, at: int = 0) -> tuple[dict[int, Any], int]:
    """Fields by number, and where the struct ends. Byte strings are skipped."""
    fields: dict[int, Any] = {}
    number = 0
    while marker := data[at]:
        step, kind = divmod(marker, 16)  # the step from the last field's number
        number, at = number + step, at + 1
        if not step or kind not in _READABLE:
            raise ValueError("a field that page headers do not have")
        if kind == _STRUCT:
            fields[number], at = read_struct(data, at)
        elif kind in (_TRUE, _FALSE):
            fields[number] = kind == _TRUE
        else:
            value, at = read_varint(data, at)
            if kind == _BINARY:
                at += value
            else:
                fields[number] = (value >> 1) ^ -(value & 1)  # the lowest bit is the sign
    return fields, at + 1


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _kind(value: object) -> int:
    if isinstance(value, int):
        return _I64 if isinstance(value, Long) else _I32
    kinds: dict[type, int] = {bytes: _BINARY, list: _LIST, dict: _STRUCT}
    return kinds[type(value)]


def write(value: object) -> bytes:
    """Encode a struct (a dict by ascending field number), a short list, bytes or a natural number."""
    if isinstance(value, int):
        return _varint(value << 1)
    if isinstance(value, bytes):
        return _varint(len(value)) + value
    if isinstance(value, list):
        return bytes([len(value) << 4 | _kind(value[0])]) + b"".join(map(write, value))
    assert isinstance(value, dict)
    encoded, last = b"", 0
    for number, item in value.items():
        encoded += bytes([(number - last) << 4 | _kind(item)]) + write(item)
        last = number
    return encoded + b"\0"
