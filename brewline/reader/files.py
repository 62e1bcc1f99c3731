"""This module reads one file after another into a spool, whatever the format of each."""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from brewline.reader.avro import is_avro
from brewline.reader.cells import Cells, Field, composed
from brewline.reader.contents import Content, contents, naming
from brewline.reader.delimited import read_delimited
from brewline.reader.grid import Grids
from brewline.reader.header import Headers
from brewline.reader.json_lines import is_json, read_json
from brewline.reader.logs import is_log, log_lines
from brewline.reader.model import (
    Extra,
    FileReport,
    Member,
    NeedsEveryRow,
    Piece,
    Proven,
    RawFile,
    Rejected,
    Rewritten,
    Rows,
    UnreadableFile,
    UnreadableValue,
)
from brewline.reader.names import Names, excerpt
from brewline.reader.nested import NestedRowReader
from brewline.reader.parquet import is_parquet, read_parquet
from brewline.reader.rows import RowReader
from brewline.reader.spool import Spool
from brewline.reader.unpack import as_utf8
from brewline.reader.zip_file import Allowance, ZipFile
from brewline.spec import dms
from brewline.spec.source import FileSource

_Part = Proven | Rewritten | Rejected


class FileReader:
    def __init__(self, source: FileSource, folder: Path) -> None:
        self._source, self._folder = source, folder
        self._fields = [Field(name, column, source) for name, column in source.columns.items()]
        self._path_fields = [Field(name, column, source) for name, column in source.path_columns.items()]
        self._names = Names(self._fields)
        self._headers = Headers(self._fields, self._names, source)
        self._full_load_headers: Headers | None = None
        if not source.header and self._fields[0].optional and self._fields[1:]:
            # AWS DMS starts each change with its operation, and leaves that field out of a full load.
            self._full_load_headers = Headers(self._fields, Names(self._fields[1:]), source)
        self._grids = Grids(self._fields, self._names, source)

    def read(self, file: RawFile, spool: Spool, may_skip: bool = True) -> None:
        """Adds a file to the spool. Without `may_skip`, nothing is proven, and the referee reads every row."""
        report = FileReport(file.key)
        spool.begin(report, len(file.data))
        try:
            spool.set_path_values([_path_value(field, file) for field in self._path_fields])
            return self._add(file, report, spool, may_skip and not self._names.nested)
        except UnreadableFile as error:
            return spool.set_file_aside(error)
        except NeedsEveryRow:
            spool.take_back()
        self.read(file, spool, may_skip=False)

    def _add(self, file: RawFile, report: FileReport, spool: Spool, may_skip: bool) -> None:
        allowance, last_line = Allowance(file.limit), 0
        for content in contents(file, self._source.members, allowance):
            parts = self._parts(content, report, allowance, may_skip)
            if content.member is None:
                for part in parts:
                    spool.add(part)
                continue
            report.members.append(Member(excerpt(content.member), last_line))
            with naming(content.member):
                last_line = _add_after(last_line, parts, spool)

    def _parts(
        self, content: Content, report: FileReport, allowance: Allowance, may_skip: bool
    ) -> Iterator[_Part]:
        """Yields one file's rows as the spool takes them, and reports its extra columns."""
        reader = (NestedRowReader if self._names.nested else RowReader)(self._fields)
        reader.may_skip = may_skip
        # Parquet and workbooks grow as they are read, and many in one archive share its limit.
        counted = len(content.data) if isinstance(content.data, bytes) else 0
        for piece in self.pieces(content, reader, allowance.limit):
            if isinstance(piece, Extra):
                _report_extra(report, piece.names)
            elif isinstance(piece, Rows):
                if content.member:
                    size = len(piece.lines) + sum(sum(map(len, cells)) for cells in piece.fields.values())
                    allowance.spend(max(0, size - counted))
                    counted = max(0, counted - size)
                yield from reader.read(piece)
            else:
                if isinstance(piece, Proven):
                    reader.skip(piece)
                yield piece
        reader.finish()
        if isinstance(reader, NestedRowReader):
            _report_extra(report, reader.extra)

    def pieces(self, content: Content, reader: RowReader, limit: int) -> Iterator[Piece]:
        data, source = content.data, self._source
        if isinstance(data, ZipFile):
            from brewline.reader.workbook import read_workbook

            return read_workbook(data, self._grids)
        if is_parquet(data):
            # A member's rows must be seen, to count against the archive's limit.
            reader.may_skip &= content.member is None
            return read_parquet(data, self._names, reader, self._folder, limit)
        if is_avro(data):
            from brewline.reader.avro.rows import read_avro

            return read_avro(data, self._names, limit)
        data = as_utf8(data, source.encoding)
        if is_json(content.name, data):
            return read_json(data, self._names, reader, source.records)
        if is_log(data, source):
            return self._grids.read(functools.partial(log_lines, data, source))
        if self._full_load_headers and re.search(dms.FULL_LOAD, content.name):
            return read_delimited(data, self._full_load_headers, reader)
        return read_delimited(data, self._headers, reader)


def _add_after(lines_before: int, parts: Iterator[_Part], spool: Spool) -> int:
    """Adds a member's rows with their lines moved past those of the members before, and returns the last line."""
    last = lines_before
    for part in parts:
        if isinstance(part, Rejected):
            spool.add(part._replace(line=part.line + lines_before))
            last = max(last, part.line + lines_before)
            continue
        if isinstance(part, Proven):
            last = max(last, part.runs[-1][-1] + lines_before)
            runs = [range(run.start + lines_before, run.stop + lines_before) for run in part.runs]
            spool.add(part._replace(runs=runs))
        else:
            last = max(last, part.lines[-1] + lines_before)
            spool.add(part._replace(lines=[line + lines_before for line in part.lines]))
    return last


def _report_extra(report: FileReport, names: Iterable[str]) -> None:
    report.extra_columns = list(dict.fromkeys([*report.extra_columns, *names]))


def _path_value(field: Field, file: RawFile) -> str | None:
    value = file.path_values.get(field.name, "")
    if field.type == "string":
        return composed(value) if value and value not in field.nulls else None
    try:
        return Cells(field).read(value) or None
    except UnreadableValue as error:
        raise UnreadableFile(
            f"the path gives a bad value for {field.name}",
            f'the path gives "{excerpt(value)}" for {field.name}: {error}',
        ) from None
