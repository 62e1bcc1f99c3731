"""Parquet is read as text, so that its values meet the same rules as any other file's.

A row's number counts as its line.
"""

import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import duckdb
from duckdb.sqltypes import DuckDBPyType

from brewline.duckdb_connection import Connection, connect, literal
from brewline.reader.json_cells import BLOCK_BYTES
from brewline.reader.model import (
    EMPTY_TEXT,
    Extra,
    Form,
    Piece,
    Proven,
    Rows,
    Typed,
    UnreadableFile,
)
from brewline.reader.names import Names, excerpt
from brewline.reader.parquet_size import CHUNK_ROWS, is_nested, largest_row
from brewline.reader.proof.parquet import parquet_form
from brewline.reader.rows import RowReader
from brewline.reader.unpack import too_large
from brewline.reader.zones import zones_of

_BLOCK_BYTES = 4 * 2**20
_ROW_SHARE = 16
"""One row may take this fraction of a file's limit, since it is copied several times."""


def is_parquet(data: bytes) -> bool:
    """Returns True for Parquet.

    A CSV header may start with PAR1 too, but no binary page header follows it.
    """
    return data.startswith(b"PAR1") and (data.endswith(b"PAR1") or data[4:5] == b"\x15")


def read_parquet(data: bytes, names: Names, reader: RowReader, folder: Path, limit: int) -> Iterator[Piece]:
    with opened(data, folder) as (connection, path):
        yield from _pieces(connection, path, data, names, reader, limit)


@contextmanager
def opened(data: bytes, folder: Path) -> Iterator[tuple[Connection, Path]]:
    # DuckDB caches by path, so no two files share one.
    path = folder / f"{uuid.uuid4()}.parquet"
    path.write_bytes(data)
    try:
        with connect() as connection:
            yield connection, path
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    # A column's name that is not UTF-8 raises a RuntimeError.
    except (duckdb.Error, UnicodeDecodeError, RuntimeError) as error:
        reason = str(error).splitlines()[0].replace(str(path), "")
        raise UnreadableFile(
            "a damaged or incomplete Parquet file", f"a damaged or incomplete Parquet file: {excerpt(reason)}"
        ) from None
    finally:
        path.unlink()


def _pieces(
    connection: Connection, path: Path, data: bytes, names: Names, reader: RowReader, limit: int
) -> Iterator[Piece]:
    scan = f"read_parquet({literal(path)}, hive_partitioning = false)"
    relation = connection.sql(f"FROM {scan}")
    found = list(zip(relation.columns, relation.types, strict=True))
    positions = names.positions(relation.columns)
    extra = [name for at, (name, _) in enumerate(found) if at not in positions.values()]
    names.require(positions, extra)
    yield Extra([excerpt(name) for name in extra])
    wanted = [found[at] for at in positions.values()]
    zones = zones_of({header: found[at][0] for header, at in positions.items() if header in names.timestamps})
    largest = largest_row(connection, path, {at: found[at] for at in positions.values()}, limit)
    if largest > limit // _ROW_SHARE:
        raise UnreadableFile(f"unpacked, a row is larger than the limit of {limit // _ROW_SHARE >> 20} MiB")
    # By position, since a column called file_row_number would hide DuckDB's own.
    scan += f" f({', '.join(f'c{at}' for at in range(len(found)))})"
    may_skip = reader.may_skip and all(zone.timezone == "UTC" for zone in zones.values())
    form = parquet_form(reader.fields, positions, found) if may_skip else None
    rows, doubtful = _count(connection, scan, form, positions.values()) if form else (0, 0)
    if form and rows and not doubtful:
        yield Proven([range(1, rows + 1)], [data], replace(form, condition="true"), settled=False)
        return
    form = form if 2 * doubtful < rows else None
    texts = (_as_text(f"c{at}", found[at][1], header in names.nested) for header, at in positions.items())
    where = f"WHERE ({form.condition}) IS NOT TRUE" if form else ""
    connection.execute(f"SELECT file_row_number + 1, {', '.join(texts)} FROM {scan} {where}")
    block_bytes = BLOCK_BYTES if names.nested else _BLOCK_BYTES
    line, left = 1, limit
    while block := connection.fetchmany(min(CHUNK_ROWS, block_bytes // (largest + 1) + 1)):
        lines, *values = zip(*block, strict=True)
        if form:
            yield from _between((line - 1, *lines), data, form)
        columns = [_cells(column, type_) for column, (_, type_) in zip(values, wanted, strict=True)]
        # Escapes make the text longer than it was judged to be.
        escaped = (cells for cells, (_, type_) in zip(columns, wanted, strict=True) if _has_escapes(type_))
        if (left := left - sum(sum(map(len, cells)) for cells in escaped)) < 0:
            raise too_large(limit)
        yield Rows(lines, dict(zip(positions, columns, strict=True)), zones)
        line = lines[-1] + 1
    if form:
        yield from _between((line - 1, rows + 1), data, form)


def _between(lines: Iterable[int], data: bytes, form: Form) -> Iterator[Proven]:
    """Yields the runs of rows between these, which are the ones that are not proven."""
    if runs := [range(above + 1, below) for above, below in pairwise(lines) if above + 1 < below]:
        yield Proven(runs, [data], form, settled=False)


def _count(connection: Connection, scan: str, form: Form, wanted: Iterable[int]) -> tuple[int, int]:
    """Returns the number of rows, and of those that are not proven. It reads every value, so that damage shows."""
    every_value = ", ".join(f"last(c{at}) IS NULL" for at in wanted)
    [(rows, proven, *_)] = connection.execute(
        f"SELECT count(*), count_if({form.condition}), {every_value} FROM {scan}"
    ).fetchall()
    return rows, rows - (proven or 0)


def _has_escapes(type_: DuckDBPyType) -> bool:
    return type_.id == "blob" or is_nested(type_)


def _as_text(value: str, type_: DuckDBPyType, read_inside: bool) -> str:
    if is_nested(type_):
        return f"to_json({_as_if_flat(value, type_) if read_inside else value})::VARCHAR"
    return f"{_as_if_flat(value, type_)}::VARCHAR"


def _as_if_flat(value: str, type_: DuckDBPyType) -> str:
    """Returns SQL for a value whose bytes and floats, however deep, are spelt as in a column of their own."""
    if type_.id == "blob":
        # Older writers store text as binary. Other bytes are spelt so that a cast to BLOB gives them back.
        return f"coalesce(try(decode({value})), {value}::VARCHAR)"
    if not is_nested(type_) or not re.search("BLOB|FLOAT", str(type_)):
        return value
    parts = [(name, inner) for name, inner in type_.children if isinstance(inner, DuckDBPyType)]

    def inside(item: str, inner: DuckDBPyType) -> str:
        # to_json would give the float 0.1 as 0.10000000149011612.
        return f"{item}::VARCHAR::DOUBLE" if inner.id == "float" else _as_if_flat(item, inner)

    if type_.id == "struct":
        fields = (
            f"{literal(name)}: {inside(f'struct_extract_at({value}, {at})', inner)}"
            for at, (name, inner) in enumerate(parts, 1)
        )
        return f"CASE WHEN {value} IS NOT NULL THEN {{{', '.join(fields)}}} END"
    lists = [f"map_keys({value})", f"map_values({value})"] if type_.id == "map" else [value]
    items = [
        f"list_transform({each}, lambda x: {inside('x', inner)})"
        for each, (_, inner) in zip(lists, parts, strict=True)
    ]
    return f"map({', '.join(items)})" if type_.id == "map" else items[0]


def _cells(column: tuple[str | None, ...], type_: DuckDBPyType) -> list[str]:
    spelling = str if type_.id in ("varchar", "blob") else Typed
    return ["" if text is None else spelling(text) or EMPTY_TEXT for text in column]
