"""Gives SQL that turns rows into the exact types of a table's columns, with timestamps in milliseconds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from brewline.duckdb_connection import Connection, identifier, literal
from brewline.errors import BrewlineError, DataError
from brewline.load import partitions
from brewline.load.table.casts import cast, in_milliseconds
from brewline.parquet import scan
from brewline.recipe.run import VALUE_ERRORS, cause_of
from brewline.spec.compiled import Layout, SortKey
from brewline.spec.types import WHOLE_TYPES, Column, duckdb_type, from_duckdb_type, is_nested


def typed_rows(
    connection: Connection, paths: Sequence[Path], layout: Layout, partition: str | None = None
) -> str:
    """Returns a query of some table files' rows, with the columns and the types that a file has today.

    With their `partition`, it also has the columns that a plain table keeps in the names of folders.
    """
    source = scan(paths)
    if partition and layout.folder_columns:
        values = (f"{value} AS {identifier(name)}" for name, value in partitions.as_sql(partition).items())
        source = f"(SELECT *, {', '.join(values)} FROM {source})"
    return f"SELECT {typed_columns(layout, types_in(connection, source), bool(partition))} FROM {source}"


def with_table_types(connection: Connection, source: str, layout: Layout) -> str:
    """Returns a query of a transform's rows that has every column of the table, with its type."""
    return (
        f"SELECT {typed_columns(layout, output_types(connection, source, layout), every=True)} FROM {source}"
    )


def output_types(connection: Connection, source: str, layout: Layout) -> dict[str, str]:
    """Returns what `types_in` does, or raises if the columns are not those of the table."""
    found = types_in(connection, source)
    if differ := set(found) ^ {column.name.lower() for column in layout.columns}:
        raise BrewlineError(
            f"the transform's output and the table differ in these columns: {', '.join(sorted(differ))}; "
            "make table.columns list what the transform produces"
        )
    return found


def types_in(connection: Connection, source: str) -> dict[str, str]:
    """Returns the type of each column of a relation, by its name in lower case."""
    return {
        name.lower(): type_ for name, type_, *_ in connection.execute(f"DESCRIBE FROM {source}").fetchall()
    }


def typed_columns(layout: Layout, found: dict[str, str], every: bool = False) -> str:
    """Casts the columns that a file stores, or `every` column."""
    # Iceberg stores microseconds. The values are still cut to the millisecond, which is all that Athena has.
    times = "TIMESTAMP" if layout.format == "iceberg" else "TIMESTAMP_MS"
    columns = layout.query_columns if every else layout.stored_columns
    return ", ".join(f"{typed_value(each, found, times)} AS {identifier(each.name)}" for each in columns)


def typed_value(column: Column, found: dict[str, str], times: str = "TIMESTAMP_MS") -> str:
    # A file written before a column was added lacks it.
    value = identifier(column.name) if column.name.lower() in found else "NULL"
    if column.type in WHOLE_TYPES and found.get(column.name.lower(), "").startswith(
        ("DOUBLE", "FLOAT", "DECIMAL", "VARCHAR")
    ):
        complaint = f"error({literal(column.name + ' is not a whole number: ')} || {value})"
        value = f"CASE WHEN {value}::DOUBLE <> trunc({value}::DOUBLE) THEN {complaint} ELSE {value} END"
    if is_nested(column.type) and (given := found.get(column.name.lower())):
        converted, fits = cast(value, from_duckdb_type(given, otherwise="string"), column.type)
        complaint = f"error({literal(f'{column.name} does not fit {column.type}: ')} || {value}::VARCHAR)"
        value = value if converted == value else f"CASE WHEN {fits} THEN {converted} ELSE {complaint} END"
    if found.get(column.name.lower()) != (type_ := duckdb_type(column.type)):
        value = f"CAST({value} AS {type_})"
    return in_milliseconds(value, column.type, times)


def sort_terms(columns: Sequence[Column], sort: Sequence[SortKey]) -> list[str]:
    """Returns the terms of an ORDER BY for those keys that are among `columns`."""
    names = {column.name.lower() for column in columns}
    return [
        f"{identifier(key.column)} {'DESC' if key.descending else 'ASC'} NULLS {'FIRST' if key.nulls_first else 'LAST'}"
        for key in sort
        if key.column.lower() in names
    ]


def fetch_blaming_values(
    connection: Connection, sql: str, parameters: Sequence[object] = ()
) -> list[tuple[Any, ...]]:
    with blaming_values():
        return connection.execute(sql, parameters).fetchall()


@contextmanager
def blaming_values(summary: str = "the transform's output does not fit the table's types") -> Iterator[None]:
    try:
        yield
    except VALUE_ERRORS as error:
        raise DataError(summary, f"{summary}: {cause_of(error)}") from None
