"""This module rewrites a column's cells from the file's format to the one that the spool holds."""

import dataclasses
import functools
import json
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, time

from brewline.reader.model import EMPTY_TEXT, TOTALS_LABEL, NamedZone, UnreadableValue, unnamed
from brewline.reader.numbers import NumberFormat, decimal_marks_in, may_hold_thousands
from brewline.reader.times import ABBREVIATION, NO_SUCH_TIME, calendar_pattern, fits_swapped, parse_time
from brewline.reader.zones import LocalTimes
from brewline.spec.source import TIME_TYPES, FileSource, SourceColumn, is_number
from brewline.spec.types import WHOLE_TYPES, is_nested

SWAPPED_DATES = 3
"""This many dates with day and month swapped show a wrong format, and not just a typo."""

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "on", "1", "1.0"), "true") | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0", "0.0"), "false"
)
_DATE = calendar_pattern("%Y-%m-%d")
ACCENTS = "\u0300-\u036f\u1160-\u11ff\u3099\u309a"
_DECOMPOSED = re.compile(f".[{ACCENTS}]{{1,8}}")
"""This matches a letter that is followed by separate accents, as macOS writes it."""
_SPECIAL = f'",\r\n\ud800-\udfff{ACCENTS}'
_NEEDS_CARE = re.compile(f"[{_SPECIAL}]")
_NOT_TEXT = re.compile("[\ud800-\udfff]")
LIKE_A_VALUE = re.compile(r"[-+−$€£(.]*\d(?!/[^\d\W])|(?i:true|false)$")
# As a marker, a label would let a row of totals load.
_LIKE_A_MARKER = re.compile(rf'(?!(?i:{TOTALS_LABEL})\b)[^\d"]{{1,12}}|0[-0/:. T]+|#DIV/0!')
_MAX_BAD_WORDS = 100
_IN_UTC = LocalTimes("", None, None)
"""All columns with no time zone share this, which has nothing to remember."""


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def composed(text: str) -> str:
    """Joins each letter with its accents, so that equal words group and join.

    Applying NFC to the whole text would alter some CJK names.
    """
    if text.isascii():
        return text
    return _DECOMPOSED.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)


class Field:
    """A field is a declared column with the source's settings applied."""

    def __init__(self, name: str, column: SourceColumn, source: FileSource) -> None:
        self._column, self._source = column, source
        self.name, self.type, self.optional = name, column.type, column.optional
        self.format = column.format if self.type in TIME_TYPES else None
        self.headers = [unnamed(column.position)] if column.position else column.headers(name)
        """The file's cells are handed over under these names."""
        self.is_joined = len(self.headers) > 1
        self.position = column.position
        self.spellings = {header: [header, *column.aliases] for header in column.headers(name)}
        """This holds, for each of `headers`, the names that a file may give it."""
        if column.position:
            self.spellings = {self.headers[0]: [*column.headers(name), *column.aliases]}
        self.must_be_named = not column.position or bool(column.from_)
        self.earliest_year = column.earliest_year or source.earliest_year
        # NA may be Namibia, so only the column itself can make text a null.
        shared = source.nulls if column.type != "string" and "nulls" not in column.model_fields_set else []
        self.nulls = frozenset(column.nulls or shared)
        # JSON and Parquet store NaN as a number, which arrives in this spelling.
        if is_number(self.type) and "NaN" in self.nulls:
            self.nulls |= {"nan"}
        marks = column if column.decimal or column.thousands else source
        accounting = bool(column.negatives or source.negatives)
        number = NumberFormat(self.type, marks.decimal, marks.thousands, accounting, column.unit)
        self.number = number if is_number(self.type) else None
        self.null_numbers = frozenset(self._null_numbers())
        self.timezone = (column.timezone or source.timezone) if self.type == "timestamp" else None
        self.is_time = self.type in TIME_TYPES
        self.bad_words: dict[str, str] = {}
        """This holds the cause for words such as n/a in a number column, since file after file has the same."""

    @functools.cached_property
    def all_plain(self) -> re.Pattern[str] | None:
        """Returns a pattern for cells, one a line, that need no rewriting."""
        return re.compile(f"(?:(?:{plain})?\n)*+") if (plain := self._plain()) else None

    def part(self, name: str, type_: str, verbatim: bool = False) -> "Field":
        """Returns a field for values inside this one, with its settings. No `verbatim` value is a null marker."""
        own: dict[str, object] = {"type": type_, "from_": None, "aliases": [], "position": None}
        return Field(
            name, self._column.model_copy(update=own | ({"nulls": []} if verbatim else {})), self._source
        )

    def _null_numbers(self) -> set[float]:
        """Returns the null markers that are numbers, so that -9999 also stands for -9999.0."""
        return {float(each) for each in self.nulls if self.number and re.fullmatch(r"-?\d+(\.\d+)?", each)}

    def _plain(self) -> str | None:
        if is_nested(self.type):
            return None
        if self.number:
            pattern = self.number.plain
        elif self.type == "string":
            pattern = rf"(?!\s)[^{_SPECIAL}]++(?<!\s)"
        elif self.type == "boolean":
            pattern = "true|false|True|False|TRUE|FALSE"
        elif self.type == "date":
            pattern = _DATE
        else:
            pattern = _DATE + r"[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6})?Z?"
        rewritten = self.format or self.timezone not in (None, "UTC") or self.null_numbers or self.is_joined
        return None if rewritten or any(re.fullmatch(pattern, each) for each in self.nulls) else pattern


class Cells:
    """Reads one field of one file, and remembers what earlier rows showed."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self.marks: set[str] = set()
        """The column is proven to use these decimal marks."""
        self.dotted_thousands = False
        self.trusted = "."
        self.swapped: list[str] = []
        """These values could be read only with day and month in the other order."""
        self.order_proven = False
        self._local = LocalTimes(field.name, field.timezone, None) if field.timezone else _IN_UTC

    def follow(self, named: NamedZone | None) -> None:
        """Takes note of the time zone that the file names for the rows to come."""
        if named != self._local.named:
            self._local = LocalTimes(self.field.name, self.field.timezone, named)

    def learn_marks(self, values: Sequence[str]) -> None:
        number = self.field.number
        if number:
            text = "\n".join(map(number.bare, values) if number.unit or number.accounting else values)
            self.marks |= decimal_marks_in(text)
            self.dotted_thousands |= may_hold_thousands(text, number.type in WHOLE_TYPES)

    def read_all(self, values: Sequence[str]) -> tuple[Sequence[str], dict[int, str]]:
        """Returns the cells for the spool and, by position, the cause for each that cannot be read."""
        field = self.field
        if field.type == "string" and not field.nulls and not _NEEDS_CARE.search("".join(values)):
            return values, {}
        if (cells := self._all_at_once(values)) is not None:
            return cells, {}
        cells, causes = [], {}
        known: dict[tuple[str, type], tuple[str, str | None]] = {}
        # Only a time in a format or a zone tells of later rows, so any other value is read once.
        is_independent = self._local.is_utc and not field.format
        plain = field.all_plain if is_independent and field.is_time and len(values) > 1 else None
        for position, value in enumerate(values):
            if cause := field.bad_words.get(value):
                cells.append("")
                causes[position] = cause
                continue
            if plain and "\n" not in value and plain.fullmatch(value + "\n"):
                cells.append(value)
                continue
            if not (read := known.get((value, type(value)))):
                try:
                    read = self.read(value), None
                except UnreadableValue as error:
                    read = "", str(error)
                if is_independent or (self._local.is_utc and read[1] is None):
                    known[value, type(value)] = read
            cells.append(read[0])
            if read[1] is not None:
                causes[position] = read[1]
        return cells, causes

    def _all_at_once(self, values: Sequence[str]) -> list[str] | None:
        field = self.field
        if not field.all_plain or not self._local.is_utc:
            return None
        text = "\n".join(values) + "\n"
        if field.number:
            if "." in text and "." not in self.trusted:
                return None
            if self.trusted == ",":
                text = text.replace(",", ".")
        if not field.all_plain.fullmatch(text) or text.count("\n") > len(values):
            return None
        return text.split("\n")[:-1]

    def read(self, value: str) -> str:
        field = self.field
        if not value or value in field.nulls:
            return ""
        if value == EMPTY_TEXT:
            return '""' if field.type == "string" and "" not in field.nulls else ""
        if not value.isascii() and _NOT_TEXT.search(value):
            raise UnreadableValue(
                "has bytes that are not text in the source's encoding; "
                "if the file is in another, set encoding, as in windows-1252"
            )
        # A nested column is read in `nested`. Here it only helps to tell a row from a title.
        if field.type == "string" or (is_nested(field.type) and value[0] in "[{"):
            return quoted(composed(value))
        # Only JSON and Parquet keep spaces around a value.
        if value != value.strip():
            return self.read(value.strip())
        try:
            return self._typed(value)
        except UnreadableValue as error:
            if not _LIKE_A_MARKER.fullmatch(value):
                raise
            kind = "not a date or time" if field.is_time else error
            marker = json.dumps(str(value), ensure_ascii=False)
            cause = f'{kind}; if it means "no value", set nulls: [{marker}]'
            # With no digit in it, no file's marks or order of dates bear on the cause.
            if value.isascii() and value[0] != "0" and len(field.bad_words) < _MAX_BAD_WORDS:
                field.bad_words[value] = cause
            raise UnreadableValue(cause) from None

    def _typed(self, value: str) -> str:
        field = self.field
        if field.number:
            if field.null_numbers and self._is_null_number(value):
                return ""
            return field.number.read(value, self.trusted)
        if field.type == "boolean":
            if value.lower() not in _BOOLEANS:
                raise UnreadableValue("not true or false")
            return _BOOLEANS[value.lower()]
        try:
            moment = self._time(value)
        except UnreadableValue:
            if len(self.swapped) < SWAPPED_DATES and fits_swapped(value, field.format):
                self.swapped.append(value)
            raise
        self.order_proven = self.order_proven or moment.day > 12
        if field.type == "date":
            if moment.time() != time():
                raise UnreadableValue("has a time of day, which a date would lose; use the type timestamp")
            return moment.date().isoformat()
        try:
            if moment.tzinfo:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
            elif not self._local.is_utc:
                moment = self._local.to_utc(moment)
        except OverflowError:
            raise UnreadableValue(NO_SUCH_TIME) from None
        return moment.isoformat()

    def _time(self, value: str) -> datetime:
        field = self.field
        try:
            return parse_time(value, field.format, field.earliest_year)
        except UnreadableValue:
            if not (found := ABBREVIATION.search(value)):
                raise
        moment = parse_time(value[: found.start()] + value[found.end() :], field.format, field.earliest_year)
        return moment if field.type == "date" or moment.tzinfo else self._local.abbreviated(moment, found[1])

    def _is_null_number(self, value: str) -> bool:
        assert self.field.number
        wide = dataclasses.replace(self.field.number, type="double")
        return float(wide.read(value, self.trusted)) in self.field.null_numbers
