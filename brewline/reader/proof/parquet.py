"""This module makes the condition that a Parquet file's good rows meet. Most values prove themselves by their type."""

from collections.abc import Mapping, Sequence

from duckdb.sqltypes import DuckDBPyType

from brewline.duckdb_connection import literal
from brewline.reader.cells import ACCENTS, Field
from brewline.reader.model import Form, Marks
from brewline.reader.proof.cells import cell_proof, either
from brewline.spec.types import WHOLE_TYPES, duckdb_type, is_nested

_MARKS = Marks(".", trusted=True)
_WHOLE = ("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger", "ubigint")
_TIMESTAMPS = ("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns", "timestamp with time zone")
_OTHERS = ("varchar", "boolean", "float", "double", "decimal", "date")
_YEAR_9999 = 253_370_764_800 * 10**6


def parquet_form(
    fields: Sequence[Field], positions: Mapping[str, int], columns: Sequence[tuple[str, DuckDBPyType]]
) -> Form | None:
    """Returns the form of a file with columns of these types, or None if only the referee can read it."""
    conditions, values = [], []
    for field in fields:
        if is_nested(field.type) or field.is_joined:
            return None
        if (at := positions.get(field.headers[0])) is None:
            values.append("NULL")
            continue
        if not (proof := _proof(field, f"c{at}", columns[at][1])):
            return None
        conditions.append(f"(c{at} IS NULL OR {proof[0]})")
        values.append(proof[1])
    names = ", ".join(f"c{at}" for at in range(len(columns)))
    schema = tuple((name, str(type_)) for name, type_ in columns)
    return Form(
        "parquet", f"f({names})", tuple(values), _MARKS, condition=" AND ".join(conditions), schema=schema
    )


def _proof(field: Field, name: str, stored: DuckDBPyType) -> tuple[str, str] | None:
    """Returns the condition that proves a value good, and the SQL that reads it."""
    text = f"{name}::VARCHAR"
    cell = cell_proof(field, text, field.format, _MARKS)
    if not cell or stored.id not in (*_WHOLE, *_TIMESTAMPS, *_OTHERS):
        return None
    if field.number and field.number.mark == ",":
        return None
    if cell.pattern is None:
        is_ascii = f"strlen({text}) = length({text})"
        return f"{is_ascii} OR NOT regexp_matches({text}, {literal(f'[{ACCENTS}]')})", cell.value
    if not field.nulls and not field.format:
        if field.number and field.type in WHOLE_TYPES and stored.id in _WHOLE:
            return f"TRY_CAST({name} AS {duckdb_type(field.type)}) IS NOT NULL", name
        if field.type == stored.id and field.type in ("float", "double"):
            return f"isfinite({name})", name
        if field.type == stored.id == "timestamp":
            return f"{name} BETWEEN '0001-01-01' AND '9999-12-31 23:59:59.999999'", name
        if field.type == "timestamp" and stored.id in _TIMESTAMPS:
            # Before 1970, DuckDB's casts between these types do not all round the same way.
            count = f"epoch_ns({name}) // 1000" if stored.id == "timestamp_ns" else f"epoch_us({name})"
            return f"try({count}) BETWEEN 1 AND {_YEAR_9999}", f"make_timestamp({count})"
        if field.type == stored.id == "date":
            return f"year({name}) BETWEEN 1 AND 9999", name
        if field.type == "boolean" == stored.id or duckdb_type(field.type) == str(stored):
            return "true", name
    return f"regexp_full_match({text}, {literal(either(cell.pattern, cell.markers))})", cell.value
