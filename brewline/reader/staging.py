"""This SQL gives the rows of a spool's part their types, applies the checks and records what is set aside."""

import functools
from collections.abc import Sequence
from pathlib import Path

from brewline.duckdb_connection import Connection, identifier, literal
from brewline.errors import BrewlineError
from brewline.parquet import write_parquet
from brewline.reader.model import Rejected
from brewline.reader.sheets import OWN_CSV, ProvenLines, listed
from brewline.reader.spool import Part
from brewline.spec.checks import Check, compile_check
from brewline.spec.lineage import SOURCE_LINE
from brewline.spec.source import FileSource
from brewline.spec.types import SOURCE_FILE, duckdb_type

_MANY_FILES, _MANY_ROWS = 50, 50_000


class Staging:
    def __init__(self, source: FileSource, checks: Sequence[Check], with_lines: bool = False) -> None:
        self._source, self._with_lines = source, with_lines
        self._types = [duckdb_type(column.type) for column in source.columns.values()]
        self._rules = [compile_check(check, source.staged_columns) for check in checks]
        self._passes = " AND ".join(f"({rule.passes})" for rule in self._rules) or "true"
        self._had_failures = False

    def stage(self, connection: Connection, part: Part, rows: Path, set_aside: Path) -> None:
        """Writes a part's good rows, and those that are set aside if there are any.

        The rows that fail a check take a second query. A part is kept parsed for it if the one before had
        such rows, or if it has unreadable ones.
        """
        for sheet in part.sheets if self._rules and (self._had_failures or part.rejected.size) else ():
            if isinstance(sheet, ProvenLines):
                sheet.parse(connection, self._types)
        names = self._output(connection, part) + f', "#line" AS {SOURCE_LINE}' * self._with_lines
        is_mixed = len(part.sheets) > 1
        order = 'ORDER BY "#file", "#line", "#row"' * is_mixed
        typed = self._typed(part, numbered=is_mixed or self._with_lines)
        written = write_parquet(
            connection, f"SELECT {names} FROM ({typed}) WHERE {self._passes} {order}", rows
        )
        self._had_failures = written < part.rows and bool(self._rules)
        if self._had_failures:
            written += self._reject_failures(connection, part)
        if written != part.rows:
            raise BrewlineError(
                f"{part.rows:,} rows were read from {part.shares[0].report.key} and the files after it, but "
                f"{written:,} came out; nothing was loaded. This is a fault in brewline, so please report it"
            )
        if part.rejected.size:
            columns = "{file: 'INT', line: 'BIGINT', value: 'VARCHAR', name: 'VARCHAR', cause: 'VARCHAR'}"
            query = f"""SELECT {listed(_keys(part))}[file] AS {SOURCE_FILE}, line, name AS "column", value, cause
                FROM {part.rejected.scan(f"columns = {columns}, {OWN_CSV}")} ORDER BY file, line"""
            write_parquet(connection, query, set_aside)

    def _output(self, connection: Connection, part: Part) -> str:
        """Returns the output's select list, with an ENUM for a value that repeats in each row of a file.

        Parquet stores an ENUM as text without hashing it again for each row, which repays only with many
        files or rows.
        """
        names = {column.name: identifier(column.name) for column in self._source.staged_columns}
        if len(part.shares) >= _MANY_FILES or part.rows >= _MANY_ROWS:
            texts: dict[str, Sequence[str | None]] = {SOURCE_FILE: _keys(part)}
            for at, (name, column) in enumerate(self._source.path_columns.items()):
                if column.type == "string":
                    texts[name] = _path_values(part, at)
            for at, (name, values) in enumerate(texts.items()):
                if distinct := sorted(set(filter(None, values))):
                    connection.execute(
                        f"CREATE TEMP TYPE per_file_{at} AS ENUM (SELECT unnest({listed(distinct)}))"
                    )
                    names[name] = f"""({listed(values)}::per_file_{at}[])["#file"] AS {identifier(name)}"""
        return ", ".join(names.values())

    def _typed(self, part: Part, numbered: bool) -> str:
        """Returns the query for the part's typed rows. Numbering them keeps DuckDB to one thread."""
        columns = self._source.columns
        values = {name: _cut(f"v{at}", column.type) for at, (name, column) in enumerate(columns.items())}
        for at, (name, column) in enumerate(self._source.path_columns.items()):
            value = f'{listed(_path_values(part, at))}["#file"]::{duckdb_type(column.type)}'
            values[name] = _cut(value, column.type)
        values[SOURCE_FILE] = f'{listed(_keys(part))}["#file"]'
        names = [f"{value} AS {identifier(name)}" for name, value in values.items()]
        names += ['"#file"', *['"#line", "#row"'] * numbered]
        sheets = " UNION ALL ".join(sheet.query(self._types, numbered) for sheet in part.sheets)
        return f"SELECT {', '.join(names)} FROM ({sheets})"

    def _reject_failures(self, connection: Connection, part: Part) -> int:
        """Sets aside the rows that fail a check, and returns their number."""
        verdicts = ", ".join(rule.passes for rule in self._rules)
        values = ", ".join(_shown(rule.columns) for rule in self._rules)
        connection.execute(
            f"""SELECT "#file", "#line", [{verdicts}], [{values}]
            FROM ({self._typed(part, numbered=True)}) WHERE ({self._passes}) IS NOT TRUE"""
        )
        explain = functools.cache(self._explain)
        while block := connection.fetchmany(2048):
            for file, line, passed, texts in block:
                first, column, cause, labels = explain(*passed)
                part.failures.append((file, line, labels))
                part.reject(file, Rejected(line, column, texts[first] or "", cause))
        return len(part.failures)

    def _explain(self, *passed: bool | None) -> tuple[int, str | None, str, list[str]]:
        """Returns the place, column and cause of the first check that a row failed, and the labels of all."""
        failed = [at for at, verdict in enumerate(passed) if not verdict]
        rule = self._rules[first := failed[0]]
        verb = "fails the check" if passed[first] is False else "raises an error in the check"
        column = rule.columns[0] if len(rule.columns) == 1 else None
        return first, column, f"{verb}: {rule.label}", [self._rules[at].label for at in failed]


def _keys(part: Part) -> list[str]:
    return [share.report.key for share in part.shares]


def _path_values(part: Part, at: int) -> list[str | None]:
    return [share.path_values[at] if share.path_values else None for share in part.shares]


def _cut(value: str, type_: str) -> str:
    return f"date_trunc('millisecond', {value})" if type_ == "timestamp" else value


def _shown(columns: Sequence[str]) -> str:
    if len(columns) == 1:
        return f"{identifier(columns[0])}::VARCHAR"
    pairs = [f"concat({literal(name + '=')}, {identifier(name)})" for name in columns]
    return f"concat_ws(', ', {', '.join(pairs)})"
