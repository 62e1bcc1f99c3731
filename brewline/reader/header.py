"""This module finds a delimited file's header, and with it the delimiter."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from brewline.reader.cells import LIKE_A_VALUE, Cells, Field
from brewline.reader.model import (
    LONG_LINE,
    MAX_LINE_BYTES,
    NamedZone,
    UnreadableFile,
    UnreadableValue,
    unnamed,
)
from brewline.reader.names import Names, excerpt, fold
from brewline.reader.records import line_at, record_at, text_of
from brewline.reader.zones import zone_in_notes, zones_of
from brewline.spec.source import TIME_TYPES, FileSource

DELIMITERS = ",;\t|"
MAX_HEADER_LINE = 200

_EXCELS_HINT = re.compile(rb'"?sep=(?![\w"\r\n .])([\x01-\x7f])"?[\r\n]', re.I)


@dataclass(frozen=True, eq=False)
class Header:
    delimiter: str
    names: list[str]
    """The names run up to the last column that has one, or that is declared by its position."""
    written_width: int
    """This counts the header's fields, including the empty ones that a trailing separator adds."""
    positions: dict[str, int]
    extra: list[str]
    quoted: bool
    """True if the header is quoted. Such a program quotes everything, so its "" is a null."""
    typed: dict[int, Field]
    """This holds, by position, the fields that are not text and that come from one column."""
    short_rows: bool
    escape: str | None
    comment: bytes | None
    zones: dict[str, NamedZone]
    """This holds, by header, the time zone that the file names for a timestamp."""
    timestamps: dict[str, int]
    noted: NamedZone | None = None
    """The file's metadata names this zone for every column."""

    @functools.cached_property
    def widest(self) -> int:
        """Returns the most fields that a row can have."""
        return max(self.written_width, len(self.names) + 1)

    def with_zones(self, noted: NamedZone | None, units: Sequence[str] = ()) -> "Header":
        """Returns the header with the zone that metadata names, and those in a row of units."""
        own = {header: zone for header, zone in self.zones.items() if zone is not self.noted}
        in_units = zones_of(
            {header: f"({units[at]})" for header, at in self.timestamps.items() if at < len(units)}
        )
        # A copy tells this zone from an equal one in a column's own name.
        noted = NamedZone(*noted) if noted else self.noted
        zones = (dict.fromkeys(self.timestamps, noted) if noted else {}) | in_units | own
        return replace(self, zones=zones, noted=noted)

    @functools.cached_property
    def is_utc(self) -> bool:
        return all(zone.timezone == "UTC" for zone in self.zones.values())

    def is_comment(self, data: bytes, start: int = 0) -> bool:
        return self.comment is not None and data.startswith(self.comment, start)

    @property
    def ends_in_time(self) -> bool:
        last = self.typed.get(len(self.names) - 1)
        return last is not None and last.type in TIME_TYPES

    def is_words(self, cells: Sequence[str]) -> bool:
        """Returns True if no field that should hold a number or a time starts like one."""
        return not any(LIKE_A_VALUE.match(cells[at]) for at in self.typed if at < len(cells))

    def reads_as_row(self, line: str) -> bool:
        """Returns True if this line would load by itself, so it cannot safely be taken for anything else."""
        cells = [cell.strip().strip('"') for cell in line.split(self.delimiter)]
        if len(cells) < len(self.names) or any(cells[len(self.names) :]):
            return False
        try:
            values = [Cells(field).read(cells[position]) for position, field in self.typed.items()]
        except UnreadableValue:
            return False
        return any(values)


class Candidate(NamedTuple):
    line: int
    start: int
    end: int
    next_line: int
    delimiter: str
    names: list[str]


def candidates(
    data: bytes, given: str | None, escape: str | None = None, comment: str | None = None, blank: bool = False
) -> Iterator[Candidate]:
    """Yields each of the first lines, split by each delimiter that the file may have.

    A comment comes without its mark, since it may be the header. A line of nothing but delimiters comes only
    with `blank`.
    """
    stated = _EXCELS_HINT.match(data)
    delimiters = given or (stated[1].decode() if stated else DELIMITERS)
    start, left, mark = 0, MAX_HEADER_LINE, (comment or "").encode()
    for line in itertools.count(1):
        content_end, end = line_at(data, start)
        if content_end - start > MAX_LINE_BYTES:
            raise UnreadableFile(f"line {line}: {LONG_LINE}")
        skip = len(mark) * data.startswith(mark, start)
        present = [each for each in delimiters if data.find(each.encode(), start, end) >= 0]
        # A quoted name may hold a line break, with the first delimiter on the next line.
        for delimiter in present or (delimiters if data.startswith(b'"', start) else delimiters[0]):
            record = record_at(data, start + skip, delimiter, 10_000, "", escape)
            if record and (any(record.fields) or (blank and present)) and not (skip and record.lines > 1):
                yield Candidate(line, start, record.end, line + record.lines, delimiter, record.fields)
            elif record and not record.fields:
                return
        left -= not skip
        if not left or (start := end) >= min(len(data), MAX_LINE_BYTES):
            return


def zone_above(data: bytes, place: Candidate) -> NamedZone | None:
    """Returns the time zone that the lines above a file's first header state."""
    return zone_in_notes(map(text_of, data[: place.start].splitlines()))


class Headers:
    """Finds each file's header, and caches it by the first line, which most files of a source share."""

    def __init__(self, fields: Sequence[Field], names: Names, source: FileSource) -> None:
        self._fields, self._names, self._short_rows = fields, names, source.short_rows
        self._delimiter, self._written, self.unit_rows = source.delimiter, source.header, source.unit_rows
        self._escape, self._comment = source.escape, source.comment
        self._known: dict[bytes, tuple[Header, Candidate]] = {}

    def find(self, data: bytes) -> tuple[Header, Candidate]:
        if not self._written:
            return self._declared(data)
        first_line = data[: line_at(data, 0)[1]]
        if (known := self._known.get(first_line)) and self._is_final(*known, data):
            return known
        place = self._best(data)
        found = self.at(place, data).with_zones(zone_above(data, place)), place
        if place.end == len(first_line) and len(self._known) < 100:
            self._known[first_line] = found
        return found

    def named(self, names: list[str]) -> Header:
        """Returns the header that has these names, for a file whose lines are split elsewhere."""
        return self.at(Candidate(0, 0, 0, 1, self._delimiter or ",", names), b"")

    def is_another(self, header: Header, cells: Sequence[str]) -> bool:
        """Returns True if these cells, below `header`, start a table of their own, as in joined files."""
        if not header.typed:
            folded = set(map(fold, filter(None, cells)))
            return len(header.names) > 1 and folded == set(map(fold, filter(None, header.names)))
        named = self._names.count_among(cells)
        enough = named >= min(2, len(header.positions)) and 2 * named >= len(header.positions)
        return enough and not header.reads_as_row(header.delimiter.join(cells))

    def suits(self, names: list[str]) -> bool:
        """Returns True if a header with these names has every required column."""
        return not self._names.missing(self._names.find(self._padded(names)))

    def _is_comment(self, line: Candidate, data: bytes) -> bool:
        return self._comment is not None and data.startswith(self._comment.encode(), line.start)

    def _padded(self, names: list[str]) -> list[str]:
        """Returns the names with a blank one for each declared position that lies past the header's end."""
        return names + [""] * (self._names.least_width - len(names))

    def _is_final(self, header: Header, place: Candidate, data: bytes) -> bool:
        """Returns True if no later line could be a better header."""
        if len(header.positions) == len(self._names.headers):
            return True
        return header.reads_as_row(text_of(data[place.end : line_at(data, place.end)[0]]))

    def _declared(self, data: bytes) -> tuple[Header, Candidate]:
        """Makes a header for a file that has none, with the delimiter that gives a line the declared fields."""
        names = self._names.headers
        for line in candidates(data, self._delimiter, self._escape, self._comment):
            if self._is_comment(line, data):
                continue
            if len(line.names) >= len(names) and not any(line.names[len(names) :]):
                place = Candidate(1, 0, 0, 1, line.delimiter, names)
                return self.at(place, data), place
        raise UnreadableFile(
            f"none of the first {MAX_HEADER_LINE} lines has {len(names)} fields; with header: false, "
            "declare a column for each field, in order"
        )

    def _best(self, data: bytes) -> Candidate:
        """Returns the first of the lines that have most of the declared names."""
        best, best_score, text_start, text_end = None, (False, 0, 0), 0, 0
        for candidate in candidates(data, self._delimiter, self._escape, self._comment):
            # A line inside a quoted text is no header.
            if text_start < candidate.start < text_end:
                continue
            if candidate.next_line > candidate.line + 1:
                text_start, text_end = candidate.start, candidate.end
            # A position fits any line, so only a name shows that the line is the header.
            named = not self._names.folded.isdisjoint(map(fold, candidate.names))
            found = self._names.find(self._padded(candidate.names)) if named else {}
            usable = bool(found) and not self._names.missing(found)
            unique = all(len(positions) == 1 for positions in found.values())
            if len(found) == len(self._names.headers) or (
                usable and unique and self._is_final(self.at(candidate, data), candidate, data)
            ):
                return candidate
            score = (usable, len(found) + named, 0 if found else len(candidate.names))
            if score > best_score:
                best, best_score = candidate, score
        if not best_score[1] and self._names.all_placed and (nameless := self._nameless(data)):
            return nameless
        if best is None or not best_score[1]:
            raise UnreadableFile("no header with the declared columns", self._why_none(data, best))
        return best

    def _nameless(self, data: bytes) -> Candidate | None:
        """Returns the first line that is wide enough for columns known only by position, unless it is a row."""
        for line in candidates(data, self._delimiter, self._escape, self._comment, blank=True):
            if len(line.names) >= self._names.least_width and not self._is_comment(line, data):
                is_row = self.at(line, data).reads_as_row(text_of(data[line.start : line.end]))
                return None if is_row else line
        return None

    def _why_none(self, data: bytes, widest: Candidate | None) -> str:
        if b"\0" in data[:1000]:
            return "the file is not CSV, JSON Lines or Parquet; if it is text, set encoding"
        if re.match(rb"\s*<(?:\?xml|!doctype|html|table)", data, re.I):
            return "the file is HTML or XML, such as an error page; save it as CSV, JSON Lines or Parquet"
        if widest and len(widest.names) == 1 and self._names.find(re.split("[,;]", widest.names[0])):
            return (
                "each line is one field, as Excel saves a file that it opened with the wrong delimiter; "
                "use the original, or see the setting delimiter"
            )
        seen = widest.delimiter.join(widest.names) if widest else text_of(data[: line_at(data, 0)[0]])
        return (
            f"no header: none of the first {MAX_HEADER_LINE} lines names a declared column, such as "
            f'"{self._names.headers[0]}" (line {widest.line if widest else 1} is "{excerpt(seen, 100)}"); '
            "see the settings from, header, delimiter and encoding"
        )

    def at(self, place: Candidate, data: bytes) -> Header:
        written = self._padded(place.names)
        positions = self._names.positions(written)
        used = set(positions.values())
        names = written[: max((at + 1 for at, name in enumerate(written) if name or at in used), default=0)]
        extra = [name or unnamed(at + 1) for at, name in enumerate(names) if at not in used]
        if self._names.missing(positions) and any(excerpt(name, len(name)) != name for name in extra):
            raise UnreadableFile(
                f'no column "{self._names.missing(positions)[0]}", and the header is not text in the '
                "source's encoding; set encoding, as in windows-1252"
            )
        self._names.require(positions, extra + [unnamed(at + 1) for at in range(len(names), len(written))])
        timestamps = {header: at for header, at in positions.items() if header in self._names.timestamps}
        return Header(
            place.delimiter,
            names,
            len(written),
            positions,
            [excerpt(name) for name in extra],
            quoted=data.count(b'"', place.start, place.end) >= 2 * len(names),
            typed={
                positions[field.headers[0]]: field
                for field in self._fields
                if field.type != "string" and not field.is_joined and field.headers[0] in positions
            },
            short_rows=self._short_rows,
            escape=self._escape,
            zones=zones_of({header: names[at] for header, at in timestamps.items()}),
            timestamps=timestamps,
            comment=self._comment.encode() if self._comment else None,
        )
