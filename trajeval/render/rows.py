"""Files with a line per row, as Parquet or CSV: per-row results and baselines."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import InputError
from trajeval.core.ids import Labels
from trajeval.core.ranked import Ranked
from trajeval.engine.pipeline import Pipeline
from trajeval.io.arrow import labels_to_arrow, text_array, to_arrow
from trajeval.io.outputs import Outputs
from trajeval.metrics.tallies import Means
from trajeval.mobility.baseline_files import baseline_of
from trajeval.reading import per_row
from trajeval.render.csv import FORMULA_STARTS, as_text

Written = Array | Ragged | Labels
Metadata = Mapping[bytes, bytes] | None

_GROUP_BYTES = 1 << 21  # so that the threads can make the next rows while these are written


def _array(column: Written) -> pa.Array:
    if isinstance(column, Ragged):
        return pa.LargeListArray.from_arrays(to_arrow(column.offsets), _array(column.values))
    if isinstance(column, Labels):
        return labels_to_arrow(column)
    return to_arrow(column, np.isnan(column) if column.dtype.kind == "f" else None)


def _csv_cells(array: pa.Array) -> pa.Array:
    if pa.types.is_string(array.type):
        return pc.replace_substring_regex(array, f"^( *[{FORMULA_STARTS.replace('-', '')}-])", r"'\1")
    if not pa.types.is_large_list(array.type):
        return array
    items = array.values.cast(pa.string())
    if pa.types.is_string(array.type.value_type):
        items = pc.replace_substring_regex(
            pc.replace_substring_regex(items, r'["\\]', r"\\\0"), "(?s)^(.*)$", r'"\1"'
        )
    return pc.binary_join_element_wise(
        "[", pc.binary_join(pa.LargeListArray.from_arrays(array.offsets, items), ", "), "]", ""
    )


def _table(columns: Mapping[str, Written | str], metadata: Metadata) -> pa.Table:
    """A text is the value of every row."""
    rows = next(len(column) for column in columns.values() if not isinstance(column, str))
    arrays = {
        name: pa.repeat(text_array([column])[0], rows) if isinstance(column, str) else _array(column)
        for name, column in columns.items()
    }
    return pa.table(arrays, metadata=metadata)


def _common_schema(schemas: Sequence[pa.Schema], metadata: Metadata) -> pa.Schema:
    """A column of ids is text as soon as one of them is, which a late row can reveal."""
    fields = [
        next((f for f in same if "string" in str(f.type)), same[0]) for same in zip(*schemas, strict=True)
    ]
    return pa.schema(fields, metadata)


class RowCollector:
    """Takes columns as `RowWriter` does, and keeps them in memory."""

    def __init__(self, metadata: Metadata) -> None:
        self.metadata = metadata
        self._tables: list[pa.Table] = []

    def append(self, columns: Mapping[str, Written | str]) -> None:
        self._tables.append(_table(columns, self.metadata))

    def close(self) -> pa.Table:
        schema = _common_schema([table.schema for table in self._tables], self.metadata)
        # Joining the pieces also copies them, away from the caller's own arrays.
        whole = pa.concat_tables(table.cast(schema) for table in self._tables)
        return pa.table([pa.concat_arrays(column.chunks) for column in whole.columns], schema=schema)

    def restart(self) -> None:
        self._tables = []


def _parquet_writer(path: str, schema: pa.Schema) -> pq.ParquetWriter:
    has_text_lists = any(field.type == pa.large_list(pa.string()) for field in schema)
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        use_dictionary=has_text_lists or schema.names,  # by name, lists get none: for numbers it is slow
        write_statistics=False,
        write_page_checksum=True,
        write_batch_size=1 << 16,  # values; the default of 1,024 takes a tenth longer
    )


class RowWriter:
    """Appends columns to one of the outputs."""

    def __init__(self, outputs: Outputs, flag: str, metadata: Metadata = None) -> None:
        self.outputs, self.flag, self.metadata = outputs, flag, metadata
        target = outputs.targets.get(flag, "-").lower()
        if not target.endswith((".parquet", ".pq", ".csv")):
            raise InputError(f"{flag} {outputs.targets.get(flag, '-')}: end the name in .parquet or .csv.")
        self.is_csv = target.endswith(".csv")
        self._writer: pq.ParquetWriter | None = None
        self._schema: pa.Schema | None = None
        self._waiting: list[pa.Table] = []

    def append(self, columns: Mapping[str, Written | str]) -> None:
        self._waiting.append(_table(columns, self.metadata))
        if sum(table.nbytes for table in self._waiting) >= _GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        tables, self._waiting = self._waiting, []
        if not tables:
            return
        with self.outputs.writing(self.flag) as path:
            if self.is_csv:
                self._write_csv(path, tables)
            else:
                self._write_parquet(path, tables)

    def _write_csv(self, path: str, tables: Sequence[pa.Table]) -> None:
        for table in tables:
            cells = [_csv_cells(column.combine_chunks()) for column in table.columns]
            with open(path, "wb" if self._schema is None else "ab") as file:
                options = pyarrow.csv.WriteOptions(include_header=self._schema is None)
                pyarrow.csv.write_csv(pa.table(cells, list(map(as_text, table.column_names))), file, options)
            self._schema = table.schema

    def _write_parquet(self, path: str, tables: Sequence[pa.Table]) -> None:
        schemas = [*filter(None, [self._schema]), *(table.schema for table in tables)]
        schema, earlier = _common_schema(schemas, self.metadata), []
        if schema != self._schema:
            if self._writer:
                self._writer.close()
                with open(path, "rb") as file:
                    earlier = pq.ParquetFile(pa.BufferReader(file.read())).iter_batches()
            self._writer, self._schema = _parquet_writer(path, schema), schema
        assert self._writer is not None
        for batch in earlier:
            self._writer.write_table(pa.table(batch).cast(schema))
        self._writer.write_table(pa.concat_tables(table.cast(schema) for table in tables))

    def close(self) -> None:
        self._flush()
        with self.outputs.writing(self.flag):
            self.restart()

    def restart(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer, self._schema, self._waiting = None, None, []


class PerRowWriter:
    """Each row's key, user and slices, its placements, and its value for each metric that has one."""

    def __init__(self, pipeline: Pipeline, outputs: Outputs | None) -> None:
        """With no outputs, the rows stay in memory."""
        reading = pipeline.reading
        self.pipeline, self.graded = pipeline, reading.truth.is_graded
        self.names = [name for name in reading.carried.names if name not in pipeline.bucketed]
        metadata = self._metadata() if pipeline.ranker.has_placements else {}
        self.rows = RowWriter(outputs, "--per-row", metadata) if outputs else RowCollector(metadata)

    def _metadata(self) -> Mapping[bytes, bytes]:
        """What lets a later run score the placements."""
        reading = self.pipeline.reading
        layout = per_row.Stored(
            self.graded,
            reading.protocol(),
            baseline_of(reading),
            ranked_all=reading.ranks_all,
            has_exclusion=self.pipeline.ranker.excludes,
        )
        if clash := {per_row.GRADES, *layout.columns} & set(self.names):
            raise InputError(f"--per-row has its own column {min(clash)!r}. Rename the input's.")
        return per_row.metadata(layout)

    def _placements(self, ranked: Ranked) -> dict[str, Written]:
        ids = ranked.truth.ids
        columns: dict[str, Written] = {per_row.IDS: ids}
        if self.graded:
            columns[per_row.GRADES] = ids.holding(ranked.truth.all_grades())
        columns |= {per_row.ABOVE: ids.holding(ranked.above), per_row.TIED: ids.holding(ranked.tied)}
        columns |= {
            name: ranked.columns[own].codes
            for own, name in per_row.EXCLUSION.items()
            if own in ranked.columns
        }
        return columns

    def add(self, ranked: Ranked) -> None:
        columns: dict[str, Written] = {name: ranked.columns[name] for name in self.names}
        if self.pipeline.ranker.has_placements:
            columns |= self._placements(ranked)
        evidence, values = self.pipeline.evidence(ranked), {}
        for tally in self.pipeline.tallies:
            if isinstance(tally, Means):
                table, column = tally.row_values(evidence)
                for measure, row in zip(tally.measures, table, strict=True):
                    values[measure] = np.where(column >= 0, row[column], np.nan)
        columns |= {measure.label: values[measure] for measure in self.pipeline.measures if measure in values}
        self.rows.append(columns)

    def restart(self) -> None:
        self.rows.restart()

    def close(self) -> pa.Table | None:
        """Finish the file, or give the rows that stayed in memory."""
        return self.rows.close()
