"""Small Parquet files of one schema, read as one frame."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from trajeval.core.arrays import Ragged, concat
from trajeval.core.pool import INLINE
from trajeval.io.arrow import checked, frame_of
from trajeval.io.containers.parquet_footer import open_reader, try_chunk
from trajeval.io.containers.parquet_pages import ListPages, Unproven
from trajeval.io.files import File
from trajeval.io.table import Frame


def read_together(
    files: Sequence[File],
    schema: pa.Schema,
    leaves: Mapping[str, list[int]],
    paged: Sequence[str],
    most_rows: int,
) -> tuple[Frame, list[int]] | None:
    """The columns in `leaves`, and the rows of each file. None if one is different, large or damaged.

    The list columns in `paged` are read by their pages, if those allow it.
    """
    others = [name for name in leaves if name not in paged]
    other_leaves = [leaf for name in others for leaf in leaves[name]]
    tables, sizes = [], list[int]()
    lists: dict[str, list[Ragged]] = {name: [] for name in paged}
    try:
        for file in files:
            with file.open() as stream:
                content = stream.read(file.size)
            reader = open_reader(pa.BufferReader(content))
            sizes.append(reader.metadata.num_rows)
            if not reader.schema_arrow.equals(schema) or sum(sizes) > most_rows:
                return None
            if others:
                tables.append(reader.read_all(other_leaves, use_threads=False))
                if tables[-1].num_rows != sizes[-1]:
                    return None
            for name in paged:
                found = list(_by_pages(file, content, reader, leaves[name][0], schema.field(name).type))
                if not found or sum(map(len, found)) != sizes[-1]:
                    raise Unproven
                lists[name] += found
        frame = frame_of(checked(pa.concat_tables(tables)), others) if others else Frame({}, sum(sizes))
        return frame.adding({name: concat(parts) for name, parts in lists.items()}), sizes
    except Unproven:
        return read_together(files, schema, leaves, (), most_rows)
    except (pa.ArrowException, OSError, UnicodeError):  # reading them one by one names the culprit
        return None


def _by_pages(
    file: File, content: bytes, reader: pq.ParquetReader, leaf: int, kind: pa.DataType
) -> Iterator[Ragged]:
    footer = reader.metadata
    for group in range(footer.num_row_groups):
        try_chunk(reader, group, leaf)
        chunk, rows = footer.row_group(group).column(leaf), footer.row_group(group).num_rows
        if not ListPages.suits(file, chunk, kind):
            raise Unproven
        pages = ListPages(file, chunk, footer.schema.column(leaf), kind, rows, content=content)
        for lists in pages.lists(INLINE):
            assert isinstance(lists, Ragged)
            yield lists
