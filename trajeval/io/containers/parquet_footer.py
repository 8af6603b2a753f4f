"""Opening a Parquet file: what is checked before pyarrow parses its footer, and how it then does."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from trajeval.core.errors import InputError
from trajeval.io.containers.parquet_format import FOOTER_LENGTH_BYTES, MAGIC
from trajeval.io.limits import MAX_FOOTER_BYTES

_TAIL_BYTES = FOOTER_LENGTH_BYTES + len(MAGIC)
_MOST_THRIFT_ITEMS = 1 << 24


def check_footer(stream: pa.NativeFile, name: str) -> None:
    """Refuse a footer that is missing, or that would take long and much memory to parse."""
    size = stream.size()
    tail = stream.read_at(_TAIL_BYTES, max(size - _TAIL_BYTES, 0))
    if tail[FOOTER_LENGTH_BYTES:] != MAGIC:
        raise InputError(
            f"{name}: this Parquet file is cut short: its {size:,} bytes end with no footer. Let the writer "
            "finish and close it, or copy it again."
        )
    claimed = int.from_bytes(tail[:FOOTER_LENGTH_BYTES], "little")
    if claimed > min(MAX_FOOTER_BYTES, size - _TAIL_BYTES):
        raise InputError(
            f"{name}: its metadata claims {claimed:,} bytes; the file has {size:,} and the limit is "
            f"{MAX_FOOTER_BYTES:,}. Save it again, with the scores in one list column."
        )


def open_reader(
    stream: pa.NativeFile,
    footer: pq.FileMetaData | None = None,
    buffer_size: int = 0,
    coded: Sequence[int] = (),
) -> pq.ParquetReader:
    """A reader that takes columns by number. `ParquetFile` would index all their names each time."""
    reader = pq.ParquetReader()
    reader.open(
        stream,
        metadata=footer,
        buffer_size=buffer_size,
        pre_buffer=False,
        read_dictionary=coded or None,
        thrift_string_size_limit=MAX_FOOTER_BYTES,
        thrift_container_size_limit=min(stream.size(), _MOST_THRIFT_ITEMS),
        page_checksum_verification=True,
    )
    return reader


def try_chunk(reader: pq.ParquetReader, group: int, leaf: int) -> None:
    """Asked about some damaged chunks, pyarrow aborts the process. Reading a row first raises instead."""
    next(reader.iter_batches(1, [group], [leaf], use_threads=False), None)
