"""Encoded pages, decoded by pyarrow as a tiny Parquet file with one flat column."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from trajeval.io.arrow import one_piece
from trajeval.io.containers import thrift
from trajeval.io.containers.parquet_format import (
    FOOTER_LENGTH_BYTES,
    MAGIC,
    REQUIRED,
    UNCOMPRESSED,
    UTF8,
    ColumnChunk,
    ColumnMetaData,
    DataPageHeader,
    DictionaryPageHeader,
    Encoding,
    FileMetaData,
    PageHeader,
    PageType,
    PhysicalType,
    RowGroup,
    SchemaElement,
)
from trajeval.io.containers.thrift import Long

_COLUMN = b"v"
_ROWS_BLANK, _SIZE_BLANK = Long(2**61), Long(2**62)  # no real number comes near them
_HALF_FLOAT_BYTES = 2  # the only values of fixed length that are read this way


class Encoded(NamedTuple):
    """The values of one page, with no levels and no compression."""

    values: int
    encoding: int
    data: bytes | memoryview


def decode(kind: PhysicalType, dictionary: Encoded | None, pages: Sequence[Encoded]) -> pa.Array:
    """The values of some pages, end to end. Text that has a dictionary stays coded."""
    body: list[bytes | memoryview] = []
    if dictionary:
        body += [_dictionary_header(dictionary), dictionary.data]
    for page in pages:
        body += [_data_header(page), page.data]
    rows = sum(page.values for page in pages)
    footer = _footer(kind, rows, sum(map(len, body)))
    file = b"".join([MAGIC, *body, footer, len(footer).to_bytes(FOOTER_LENGTH_BYTES, "little"), MAGIC])
    stays_coded = dictionary is not None and kind is PhysicalType.BYTE_ARRAY
    reader = pq.ParquetReader()
    reader.open(pa.BufferReader(file), read_dictionary=[0] if stays_coded else None)
    column = reader.read_all(use_threads=False).column(0)
    if len(column) != rows:
        raise ValueError("a page has fewer values than it claims")
    return one_piece(column)


def _dictionary_header(page: Encoded) -> bytes:
    own = {DictionaryPageHeader.NUM_VALUES: page.values, DictionaryPageHeader.ENCODING: Encoding.PLAIN}
    return thrift.write({**_page_fields(PageType.DICTIONARY, page), PageHeader.DICTIONARY_PAGE: own})


def _data_header(page: Encoded) -> bytes:
    own = {
        DataPageHeader.NUM_VALUES: page.values,
        DataPageHeader.ENCODING: page.encoding,
        DataPageHeader.DEFINITION_ENCODING: Encoding.RLE,
        DataPageHeader.REPETITION_ENCODING: Encoding.RLE,
    }
    return thrift.write({**_page_fields(PageType.DATA, page), PageHeader.DATA_PAGE: own})


def _page_fields(kind: PageType, page: Encoded) -> dict[int, int]:
    size = len(page.data)
    return {PageHeader.TYPE: kind, PageHeader.UNCOMPRESSED_SIZE: size, PageHeader.COMPRESSED_SIZE: size}


def _footer(kind: PhysicalType, rows: int, size: int) -> bytes:
    """The metadata of a file whose pages take `size` bytes. Filling in a form is quicker than writing it."""
    form, rows_blank, size_blank = _footer_form(kind)
    return form.replace(rows_blank, thrift.write(rows)).replace(size_blank, thrift.write(size))


@cache
def _footer_form(kind: PhysicalType) -> tuple[bytes, bytes, bytes]:
    """A footer, and the bytes that stand in it for the rows and for the size."""
    start, rows, size = Long(len(MAGIC)), _ROWS_BLANK, _SIZE_BLANK
    root = {SchemaElement.NAME: b"schema", SchemaElement.NUM_CHILDREN: 1}
    leaf = {
        SchemaElement.TYPE: kind,
        SchemaElement.TYPE_LENGTH: _HALF_FLOAT_BYTES,
        SchemaElement.REPETITION: REQUIRED,
        SchemaElement.NAME: _COLUMN,
    }
    if kind is PhysicalType.BYTE_ARRAY:
        leaf[SchemaElement.CONVERTED_TYPE] = UTF8
    column = {
        ColumnMetaData.TYPE: kind,
        ColumnMetaData.ENCODINGS: [Encoding.PLAIN],
        ColumnMetaData.PATH: [_COLUMN],
        ColumnMetaData.CODEC: UNCOMPRESSED,
        ColumnMetaData.NUM_VALUES: rows,
        ColumnMetaData.UNCOMPRESSED_SIZE: size,
        ColumnMetaData.COMPRESSED_SIZE: size,
        ColumnMetaData.DATA_PAGE_OFFSET: start,
    }
    group = {
        RowGroup.COLUMNS: [{ColumnChunk.FILE_OFFSET: start, ColumnChunk.META_DATA: column}],
        RowGroup.TOTAL_SIZE: size,
        RowGroup.NUM_ROWS: rows,
    }
    file = {
        FileMetaData.VERSION: 1,
        FileMetaData.SCHEMA: [root, leaf],
        FileMetaData.NUM_ROWS: rows,
        FileMetaData.ROW_GROUPS: [group],
    }
    return thrift.write(file), thrift.write(rows), thrift.write(size)
