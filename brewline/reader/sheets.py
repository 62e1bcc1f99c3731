"""A sheet holds the rows of many raw files that one call of DuckDB can read, since they are written alike."""

import json
import operator
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from brewline.duckdb_connection import Connection, file_list, identifier, literal
from brewline.reader.model import Form, Proven, Rewritten

_CSV = r"""header = false, auto_detect = false, quote = '"', escape = '"', new_line = '\n'"""
OWN_CSV = "delim = ',', allow_quoted_nulls = false"
"""The reader writes its own files in this way."""


def listed(values: Sequence[str | int | None], type_: str = "VARCHAR") -> str:
    """Returns the values as one SQL constant, which is far quicker to plan than a list of thousands."""
    return f"""from_json({literal(json.dumps(values))}, '["{type_}"]')"""


def _number_at(numbers: Sequence[int], place: str) -> str:
    """Returns SQL for one of these numbers, by a place that counts from 1.

    Uneven ones are cut from one text, since DuckDB would copy a list for each chunk of rows.
    """
    if len(steps := set(map(operator.sub, numbers[1:], numbers)) or {0}) == 1:
        return f"({numbers[0]} + ({place} - 1)::BIGINT * {steps.pop()})"
    width = max(len(str(min(numbers))), len(str(max(numbers))))
    text = f"%0{width}d" * len(numbers) % tuple(numbers)
    return f"substr('{text}', ({place} - 1) * {width} + 1, {width})"


class TextFile:
    """Holds the lines of one raw file after another, and can forget those of the last."""

    def __init__(self, folder: Path) -> None:
        # DuckDB caches by path, so no two files share one.
        self.path, self.size = folder / f"{uuid.uuid4()}.txt", 0
        self._stream = self.path.open("wb", buffering=2**20)
        self._longest_line, self._last_file, self._last_start = 2**12, 0, 0

    def write(self, data: bytes, file: int, longest_line: int) -> None:
        if file != self._last_file:
            self._last_file, self._last_start = file, self.size
        self.size += self._stream.write(data)
        if longest_line > self._longest_line:
            self._longest_line = longest_line

    def forget(self, file: int) -> None:
        if file == self._last_file:
            self.size = self._stream.seek(self._last_start)
            self._stream.truncate()

    def scan(self, options: str, format_: str = "csv") -> str:
        """Returns the call that reads all that has been written."""
        self._stream.flush()
        if format_ == "csv":
            buffer = max(4 * self._longest_line, min(self.size, 2**22))
            options += f", {_CSV}, max_line_size = {self._longest_line}, buffer_size = {buffer}"
        else:
            options += ", format = 'newline_delimited', records = true, maximum_object_size = 4194304"
        return f"read_{format_}({file_list([self.path])}, hive_partitioning = false, {options})"

    def remove(self) -> None:
        self._stream.close()
        self.path.unlink(missing_ok=True)


class Sheet(ABC):
    @property
    @abstractmethod
    def size(self) -> int:
        """Returns the bytes that it holds."""

    @abstractmethod
    def query(self, types: Sequence[str], numbered: bool) -> str:
        """Returns SQL for the rows' values, as v0, v1 and so on, and for the number of their file, as "#file".

        If `numbered`, it adds "#line", and "#row" for the order of the rows that share a line.
        """

    @abstractmethod
    def forget(self, file: int) -> None:
        """Removes the rows of a file, which must be the spool's last."""

    @abstractmethod
    def remove(self) -> None:
        """Deletes all that it has written."""


class _TextSheet(Sheet):
    def __init__(self, folder: Path) -> None:
        self.text = TextFile(folder)

    @property
    def size(self) -> int:
        return self.text.size

    def forget(self, file: int) -> None:
        self.text.forget(file)

    def remove(self) -> None:
        self.text.remove()


class RewrittenRows(_TextSheet):
    """Holds the rows that the referee has read, each with its file's number and its line."""

    def add(self, piece: Rewritten, file: int) -> None:
        rows = [f"{row},{file},{line}\n" for row, line in zip(piece.rows, piece.lines, strict=True)]
        self.text.write("".join(rows).encode(), file, 4 * max(map(len, rows)))

    def query(self, types: Sequence[str], numbered: bool) -> str:
        columns = ", ".join(f"v{at}: {literal(type_)}" for at, type_ in enumerate(types))
        scan = self.text.scan(f"columns = {{{columns}, '#file': 'INT', '#line': 'BIGINT'}}, {OWN_CSV}")
        names = '*, row_number() OVER () AS "#row"' if numbered else '* EXCLUDE ("#line")'
        return f"SELECT {names} FROM {scan}"


class ProvenLines(_TextSheet):
    """Holds runs of proven lines as their files have them, but for the run's number at the end of each line."""

    def __init__(self, folder: Path, form: Form) -> None:
        super().__init__(folder)
        self._form, self._rows = form, 0
        is_json = form.format == "json"
        self._end = b"}\n" if is_json else b"\n"
        self._numbered_end = (f',"{form.RUN}":%d}}\n' if is_json else f"{form.delimiter}%d\n").encode()
        self._runs: list[tuple[int, int, int]] = []
        """This holds each run's file, its first line, and the number of rows before it in the sheet."""
        self._table: str | None = None

    def add(self, piece: Proven, file: int) -> None:
        for at, lines in enumerate(piece.runs):
            self._runs.append((file, lines.start, self._rows))
            self._rows += len(lines)
            data, end = piece.data[at], self._numbered_end % len(self._runs)
            self.text.write(data.replace(self._end, end), file, len(data) + len(end))

    def forget(self, file: int) -> None:
        super().forget(file)
        while self._runs and self._runs[-1][0] == file:
            self._rows = self._runs.pop()[2]

    def parse(self, connection: Connection, types: Sequence[str]) -> None:
        """Parses the lines into a table of this connection, which repays if they are queried twice."""
        self._table, form = identifier(self.text.path.stem), self._form
        scan = self.text.scan(form.options, form.format)
        values = ", ".join(_typed(form.values, types))
        connection.execute(
            f"CREATE TEMP TABLE {self._table} AS SELECT {values}, {identifier(form.RUN)} FROM {scan}"
        )

    def query(self, types: Sequence[str], numbered: bool) -> str:
        form, run = self._form, identifier(self._form.RUN)
        values = [f"v{at}" for at in range(len(types))] if self._table else form.values
        files = [file for file, _, _ in self._runs]
        names = [*_typed(values, types), f'{_number_at(files, run)}::INT AS "#file"']
        if numbered:
            shifts = _number_at([line - before for _, line, before in self._runs], run)
            row = "rowid" if self._table else "row_number() OVER () - 1"
            names += [f'{row} + {shifts}::BIGINT AS "#line"', '0 AS "#row"']
        return f"SELECT {', '.join(names)} FROM {self._table or self.text.scan(form.options, form.format)}"


class ProvenParquet(Sheet):
    """Holds whole Parquet files, of which the rows that meet the form's condition are proven."""

    def __init__(self, folder: Path, form: Form) -> None:
        self._folder, self._form, self._size = folder, form, 0
        self._paths: dict[int, Path] = {}

    @property
    def size(self) -> int:
        return self._size

    def add(self, piece: Proven, file: int) -> None:
        if file not in self._paths:
            self._paths[file] = self._folder / f"{uuid.uuid4()}.parquet"
            self._size += self._paths[file].write_bytes(piece.data[0])

    def forget(self, file: int) -> None:
        if path := self._paths.pop(file, None):
            self._size -= path.stat().st_size
            path.unlink()

    def query(self, types: Sequence[str], numbered: bool) -> str:
        form, files = self._form, list(self._paths)
        file = f"{listed(files, 'INT')}[file_index::BIGINT + 1]" if files[1:] else files[0]
        # The optimiser may work out a value before it has tested the condition.
        names = [*_typed(form.values, types, "try" * (form.condition != "true")), f'{file} AS "#file"']
        names += ['file_row_number + 1 AS "#line"', '0 AS "#row"'] * numbered
        scan = f"read_parquet({file_list(self._paths.values())}, hive_partitioning = false) {form.options}"
        return f"SELECT {', '.join(names)} FROM {scan} WHERE {form.condition}"

    def remove(self) -> None:
        for path in self._paths.values():
            path.unlink(missing_ok=True)


def _typed(values: Sequence[str], types: Sequence[str], function: str = "") -> list[str]:
    pairs = enumerate(zip(values, types, strict=True))
    return [f"{function}(CAST({value} AS {type_})) AS v{at}" for at, (value, type_) in pairs]
