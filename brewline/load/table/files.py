"""Writes a table's files with Snappy, one for each partition, in the recipe's order."""

import os
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from brewline.duckdb_connection import Connection, connect, identifier
from brewline.load import partitions
from brewline.load.entry import Reason
from brewline.load.scratch import Screened
from brewline.load.table.fit import check_mergeable, checked_partition, limit_partitions, partition_values
from brewline.load.table.iceberg.data_files import DataFileWriter
from brewline.load.table.removal import Removal
from brewline.load.table.screen import screen
from brewline.load.table.stamps import Stamp
from brewline.load.table.typed import (
    blaming_values,
    fetch_blaming_values,
    output_types,
    sort_terms,
    typed_columns,
    typed_rows,
    typed_value,
    types_in,
    with_table_types,
)
from brewline.memory import Memory
from brewline.parquet import scan, write_parquet
from brewline.spec.compiled import Layout, SortKey
from brewline.spec.types import SOURCE_FILE

_Job = tuple[str, Path, Sequence[object]]
"""These are the arguments of `write_parquet`."""

RowCounts = Mapping[tuple[str, str | None], int]
"""The number of new rows for each partition and source file."""

_FILES_PER_THREAD = 4

_MAX_THREADS = 8


class NewRows:
    """The output of a transform, which is written as one file for each partition."""

    def __init__(
        self,
        connection: Connection,
        rows: Sequence[Path] | str,
        layout: Layout,
        sort: Sequence[SortKey],
        writer: DataFileWriter | None = None,
        stamp: Stamp | None = None,
    ) -> None:
        """An Iceberg table's files need `writer`. Rows that come from a table have their stamps already."""
        self._connection, self._layout, self._sort, self._writer = connection, layout, sort, writer
        source = rows if isinstance(rows, str) else scan(rows)
        self._source = stamp.on(source, layout) if stamp else source
        self._found = output_types(connection, self._source, layout)
        self._values = partition_values(connection, self._source, layout, self._found)
        self._folders: dict[tuple[str | None, ...], str] = {}

    @property
    def query(self) -> str:
        """The rows, with the table's own types."""
        return f"SELECT {typed_columns(self._layout, self._found)} FROM {self._source}"

    def keep_out(self, conditions: Mapping[Reason, str]) -> list[Screened]:
        """Drops the rows that meet a condition, and counts them. Call it before `count`."""
        typed = with_table_types(self._connection, self._source, self._layout)
        with blaming_values():
            rows, screened = screen(self._connection, typed, self._layout, conditions)
        if screened:
            self._source = f"({rows})"
            self._found = types_in(self._connection, self._source)
        return screened

    def check_mergeable(self) -> None:
        check_mergeable(self._connection, self.query, self._layout)

    def count(self) -> dict[tuple[str, str | None], int]:
        """Counts the rows by partition folder and source file. The file is None if the table does not keep it."""
        source = identifier(SOURCE_FILE) if SOURCE_FILE in self._found else "NULL"
        counts: dict[tuple[str, str | None], int] = {}
        limit_partitions(self._connection, self._source, self._layout, self._values)
        groups = ", ".join([source, *self._values])
        for rows, key, *values in fetch_blaming_values(
            self._connection, f"SELECT count(*), {groups} FROM {self._source} GROUP BY ALL"
        ):
            if (spelt := tuple(values)) not in self._folders:
                name = checked_partition(self._layout, values)
                self._folders[spelt] = self._writer.partition(values) if self._writer else name
            if rows:
                group = (self._folders[spelt], key)
                counts[group] = counts.get(group, 0) + rows
        return counts

    def write(self, targets: dict[str, Path]) -> None:
        """Writes each of the given partitions to its path. Call `count` first."""
        numbers = {folder: number for number, folder in enumerate(targets)}
        wanted = [(numbers[folder], *values) for values, folder in self._folders.items() if folder in numbers]
        if not wanted:
            return
        typed, order = typed_columns(self._layout, self._found), _order(self._layout, self._sort)
        numbered = f'(SELECT *, row_number() OVER () AS "#row" FROM {self._source})'
        if len(self._folders) == 1:
            query = (
                f'SELECT * EXCLUDE ("#row") FROM (SELECT {typed}, "#row" FROM {numbered}) ORDER BY {order}'
            )
            with blaming_values():
                _write_all(self._connection, [(query, path, ()) for path in targets.values()], self._writer)
            return
        keys = [f'unnest(?::VARCHAR[]) AS "#{at}"' for at in range(len(self._values))]
        same = [f'{value} IS NOT DISTINCT FROM "#{at}"' for at, value in enumerate(self._values)]
        table = _shared_table()
        # PARTITION_BY would not keep the order. Sorted by partition, each filter below reads only its rows.
        fetch_blaming_values(
            self._connection,
            f"""CREATE TABLE {table} AS SELECT * EXCLUDE ("#row") FROM (
                SELECT {typed}, "#partition", "#row" FROM {numbered}
                JOIN (SELECT {", ".join(['unnest(?::INT[]) AS "#partition"', *keys])}) ON {" AND ".join(same)}
            ) ORDER BY "#partition", {order}""",
            [list(column) for column in zip(*wanted, strict=True)],
        )

        query = f'SELECT * EXCLUDE ("#partition") FROM {table} WHERE "#partition" = '
        try:
            _write_all(
                self._connection,
                [(f"{query}{numbers[folder]}", path, ()) for folder, path in targets.items()],
                self._writer,
            )
        finally:
            self._connection.execute(f"DROP TABLE {table}")


def write_in_order(
    connection: Connection, query: str, layout: Layout, stem: Path
) -> tuple[dict[str, Path], int]:
    """Writes a query's rows, one file a partition, with no sort. Returns the files by folder, and the rows.

    It is quick only if each partition's rows come together. An Iceberg table has no folders, so its rows go into
    one file.
    """
    found, table = output_types(connection, f"({query})", layout), _shared_table()
    if layout.format == "iceberg":
        path = stem.with_suffix(".0.parquet")
        write_parquet(connection, f"SELECT {typed_columns(layout, found)} FROM ({query})", path)
        # Counting them is what refuses a partition that a run would.
        new = NewRows(connection, [path], layout, ())
        rows = sum(new.count().values())
        new.check_mergeable()
        return {"": path} if rows else {}, rows
    # By position, since a column called rowid would hide DuckDB's own.
    cells = {f"c{at}": column for at, column in enumerate(layout.data_columns)}
    keys = [f"p{at}" for at in range(len(layout.partition_by))]
    values = [f"nullif({typed_value(column, found)}::VARCHAR, '')" for column in layout.partition_columns]
    selected = ", ".join([typed_columns(layout, found), *values])
    connection.execute(
        f"CREATE TABLE {table} ({', '.join([*cells, *keys])}) AS SELECT {selected} FROM ({query})"
    )
    try:
        limit_partitions(connection, table, layout, keys)
        named = ", ".join(f"{slot} AS {identifier(column.name)}" for slot, column in cells.items())
        spans = ", ".join(["count(*), min(rowid), max(rowid)", *keys])
        files, jobs, total = dict[str, Path](), list[_Job](), 0
        for rows, first, last, *key in fetch_blaming_values(
            connection, f"SELECT {spans} FROM {table} GROUP BY ALL HAVING count(*) > 0"
        ):
            select = f"SELECT {named} FROM {table} WHERE {table}.rowid BETWEEN {first} AND {last}"
            if mixed := rows <= last - first:
                select += "".join(f" AND {table}.{slot} IS NOT DISTINCT FROM ?" for slot in keys)
            path = files[partitions.folder(layout.partition_by, key)] = stem.with_suffix(
                f".{len(jobs)}.parquet"
            )
            jobs.append((select, path, key if mixed else ()))
            total += rows
        _write_all(connection, jobs)
    finally:
        connection.execute(f"DROP TABLE {table}")
    return files, total


def _shared_table() -> str:
    """Returns a name for a table that is not TEMP, so that other threads' connections see it."""
    return f"new_rows_{uuid.uuid4().hex}"


def _write_all(connection: Connection, jobs: Sequence[_Job], writer: DataFileWriter | None = None) -> None:
    """Writes many files side by side, since DuckDB writes a small file with one thread."""
    memory = Memory.of_lambda()
    write = writer.write if writer else write_parquet
    threads = min(
        memory.threads if memory else os.cpu_count() or 1, len(jobs) // _FILES_PER_THREAD, _MAX_THREADS
    )
    if threads < 2:
        for job in jobs:
            write(connection, *job)
        return

    def share(first: int) -> None:
        with connect() as own:
            for job in jobs[first::threads]:
                write(own, *job)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(share, range(threads)))


def rewrite(
    connection: Connection,
    paths: Sequence[Path],
    without: Removal | None,
    layout: Layout,
    sort: Sequence[SortKey],
    out: Path,
    writer: DataFileWriter | None = None,
) -> int:
    """Merges table files into one, without some of their rows. Returns the number of rows kept."""
    rows = typed_rows(connection, paths, layout, without.file.partition if without else None)
    query = f"""SELECT {", ".join(identifier(name) for name, _ in layout.stored_columns)} FROM (
        SELECT *, row_number() OVER () AS "#row" FROM ({rows})
    ) WHERE NOT {without.sql if without else "false"} ORDER BY {_order(layout, sort)}"""
    return (writer.write if writer else write_parquet)(connection, query, out)


def _order(layout: Layout, sort: Sequence[SortKey]) -> str:
    return ", ".join([*sort_terms(layout.stored_columns, sort), '"#row"'])
