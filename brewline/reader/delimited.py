"""This module reads delimited text a block of lines at a time. It passes over the lines that are proven good."""

import codecs
import csv
import re
from collections.abc import Iterator
from itertools import repeat, takewhile

from brewline.reader.header import Candidate, Header, Headers
from brewline.reader.model import (
    EMPTY_TEXT,
    LONG_LINE,
    LONG_RECORD,
    MAX_LINE_BYTES,
    Extra,
    Piece,
    Proven,
    Rejected,
    UnreadableFile,
)
from brewline.reader.proof.delimited import delimited_prover
from brewline.reader.proof.lines import Prover
from brewline.reader.quotes import is_whole, past_fault, swallowed_rows
from brewline.reader.records import Record, line_at, line_ends, record_at, text_of
from brewline.reader.rows import RowReader
from brewline.reader.stops import Stops
from brewline.reader.totals import TOTALS, totals_rows
from brewline.reader.widths import filled, rows_of
from brewline.reader.zones import zone_in_notes

_RULE = re.compile(rb"(?=[^\r\n]{0,20}---)[-+:|,;\t ]++(?:\r\n?|\n)")
"""This matches the dashes that database shells and Markdown draw below a header."""
_FIRST_LINES = 6


def read_delimited(data: bytes, headers: Headers, reader: RowReader) -> Iterator[Piece]:
    # DOS programs end a file with Ctrl-Z.
    data = data.removesuffix(b"\x1a")
    header, place = headers.find(data)
    reader.semicolons = header.delimiter == ";"
    if header.extra:
        yield Extra(header.extra)
    for line, above in enumerate(data[: place.start].splitlines(), 1):
        if not header.is_comment(above) and header.reads_as_row(text := text_of(above)):
            yield Rejected(line, None, text, f"a row above the header, which is on line {place.line}")
    yield from _Body(data, headers, header, place, reader).pieces()


class _Body:
    def __init__(
        self, data: bytes, headers: Headers, header: Header, place: Candidate, reader: RowReader
    ) -> None:
        self._data, self._headers, self._header, self._reader = data, headers, header, reader
        self._last_prover: tuple[Header, Prover] | None = None
        self._position, self._line = place.end, place.next_line
        self._totals = totals_rows(data, header, place.end)
        self._unusable: str | None = None
        """This says why the rows below a later header cannot be read."""
        self._skip_unit_rows()

    def _skip_unit_rows(self) -> None:
        if len(self._header.names) > 1 and (rule := _RULE.match(self._data, self._position)):
            self._position, self._line = rule.end(), self._line + 1
        for _ in range(self._headers.unit_rows):
            while self._header.is_comment(self._data, self._position):
                self._header = self._header.with_zones(zone_in_notes([self._comment_at(self._position)]))
                self._position, self._line = line_at(self._data, self._position)[1], self._line + 1
            header = self._header
            record = record_at(self._data, self._position, header.delimiter, header.widest, "", header.escape)
            if not record or not record.fields or not self._header.is_words(record.fields):
                return
            self._header = self._header.with_zones(None, record.fields)
            self._position, self._line = record.end, self._line + record.lines

    def pieces(self) -> Iterator[Piece]:
        data = self._data
        while (start := self._position) < len(data):
            end = self._block_end()
            if end is None:
                yield from self._record_by_record(start + 1, False, None)
                continue
            cut_off = not data.endswith((b"\n", b"\r"), start, end)
            # Whether the file's last time is cut short shows only beside the times above it.
            proving = not (cut_off and self._header.ends_in_time) and self._starts_well(end)
            if not proving and (records := self._one_record_a_line(data[start:end], end)) is not None:
                lines = range(self._line, self._line + len(records))
                self._position, self._line = end, lines.stop
                yield from rows_of(self._header, lines, records, cut_off)
            else:
                while self._position < end:
                    yield from self._record_by_record(end, cut_off, self._prover() if proving else None)

    def _prover(self) -> Prover | None:
        """Returns the prover for the lines below the current header, if they can have one."""
        if self._unusable or not self._reader.may_skip or not self._header.is_utc:
            return None
        if not self._last_prover or self._last_prover[0] is not self._header:
            self._last_prover = self._header, delimited_prover(self._data, self._header, self._reader.fields)
        return self._last_prover[1]

    def _starts_well(self, end: int) -> bool:
        """Returns True if one of the block's first lines is proven. If none is, splitting them all is quicker."""
        start = self._position
        if prover := self._prover():
            prover.try_again()
            for _ in range(_FIRST_LINES):
                if start < end and prover.run_end(start, end) > start:
                    return True
                start = self._data.find(b"\n", start, end) + 1 or end
        return False

    def _block_end(self) -> int | None:
        """Returns the end of the last whole line within the limit, or None if the first line exceeds it."""
        data, start = self._data, self._position
        if len(data) - start <= MAX_LINE_BYTES:
            return len(data)
        last = max(data.rfind(mark, start, start + MAX_LINE_BYTES + 1) for mark in (b"\n", b"\r"))
        return line_at(data, last)[1] if last >= 0 else None

    def _one_record_a_line(self, block: bytes, end: int) -> list[list[str]] | None:
        """Splits a block's lines all at once, or returns None if one of them needs the full parser."""
        if self._unusable or (self._totals and self._totals[0] < end) or codecs.BOM_UTF8 in block:
            return None
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if Stops(self._header, self._reader.fields).first(block, 0, len(block)) < len(block):
            return None
        text, delimiter = text_of(block), self._header.delimiter
        lines = text.removesuffix("\n").split("\n")
        if '"' not in text:
            return list(map(str.split, lines, repeat(delimiter)))
        # The csv module cannot tell "" from nothing, and takes a quote after a tab for text.
        if (not self._header.quoted and re.search(r'"\s*"', text)) or (
            delimiter != "\t" and re.search('\t *"', text)
        ):
            return None
        try:
            records = list(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True))
        except csv.Error:
            return None
        return records if len(records) == len(lines) else None

    def _record_by_record(self, end: int, cut_off: bool, prover: Prover | None) -> list[Piece]:
        """Reads up to `end`, or up to the next header."""
        data, header = self._data, self._header
        empty = "" if header.quoted else EMPTY_TEXT
        lines: list[int] = []
        records: list[list[str]] = []
        proven: list[Proven] = []
        others: list[Piece] = []
        last_end = 0
        while (start := self._position) < end and self._header is header:
            limit = min([end, *(at for at in self._totals if at >= start)]) if self._totals else end
            if prover and (stop := prover.run_end(start, limit)) > start:
                self._position, self._line = stop, prover.add_run(proven, start, stop, self._line)
                continue
            # Files that were joined keep their byte-order marks.
            if data.startswith(codecs.BOM_UTF8, start):
                start += len(codecs.BOM_UTF8)
            if header.comment and header.is_comment(data, start):
                others += self._comment(start)
                continue
            record = record_at(data, start, header.delimiter, header.widest, empty, header.escape)
            if record is None or (record.fields and record.lines > 1 and not is_whole(record, header)):
                rejected, self._position = past_fault(data, start, self._line, header)
                self._line += line_ends(data, start, self._position)
                others += rejected
                continue
            if self._headers.is_another(header, record.fields):
                others += self._switch_header(start, record)
                break
            if not record.fields:
                span = f"; its quoted text ends on line {self._line + record.lines - 1}"
                cause = LONG_RECORD + span if record.lines > 1 else LONG_LINE
                others.append(Rejected(self._line, None, text_of(data[start : start + 300]), cause))
            elif reason := self._unusable or (start in self._totals and TOTALS):
                if any(map(filled, record.fields)):
                    others.append(
                        Rejected(self._line, None, text_of(data[start : record.end]).strip(), reason)
                    )
            elif record.lines > 1 and (rows := swallowed_rows(data[start : record.end], self._line, header)):
                others += rows
            else:
                lines.append(self._line)
                records.append(record.fields)
                last_end = record.end
            self._position, self._line = record.end, self._line + record.lines
        if records:
            others += rows_of(header, lines, records, cut_off and last_end == len(data), proven)
        return [*proven, *others]

    def _comment_at(self, start: int) -> str:
        end = min(line_at(self._data, start)[0], start + MAX_LINE_BYTES)
        return text_of(self._data[start + len(self._header.comment or b"") : end])

    def _comment(self, start: int) -> Iterator[Piece]:
        """Skips a comment, unless it is the header of a joined file. It may name the time zone."""
        header, text, end = self._header, self._comment_at(start), line_at(self._data, start)[1]
        names = [name.strip(' "') for name in text.split(header.delimiter)]
        if self._headers.is_another(header, names) and self._headers.suits(names):
            yield from self._switch_header(start, Record(names, end, 1))
            return
        if header.timestamps and (noted := zone_in_notes([text])):
            self._header = header.with_zones(noted)
        self._position, self._line = end, self._line + 1

    def _switch_header(self, start: int, record: Record) -> Iterator[Piece]:
        """Starts to use a header found in mid-file, whose columns may come in another order."""
        names = [name.replace(EMPTY_TEXT, "") for name in record.fields]
        line, self._position, self._line = self._line, record.end, self._line + record.lines
        above = map(text_of, reversed(self._data[max(0, start - 2000) : start].splitlines()))
        notes = takewhile(lambda text: not self._header.reads_as_row(text), above)
        noted = self._header.noted and (zone_in_notes(notes) or self._header.noted)
        try:
            place = Candidate(line, start, record.end, self._line, self._header.delimiter, names)
            self._header, self._unusable = self._headers.at(place, self._data).with_zones(noted), None
            self._skip_unit_rows()
            yield Extra(self._header.extra)
        except UnreadableFile as error:
            self._unusable = f"line {line} starts another table: {error}"
            yield Rejected(line, None, text_of(self._data[start : record.end]).strip(), self._unusable)
