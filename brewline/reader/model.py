"""The parts of the reader hand these values to each other."""

import functools
from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from brewline.errors import CellError

MAX_FILE_BYTES = 256 * 2**20
"""A file may be this large, both as it is stored and once it is unpacked."""
MAX_LINE_BYTES = 2**20
LONG_LINE = f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
LONG_RECORD = f"the record is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"

TOTALS_LABEL = (
    "grand totals?|totals?|totale|totaal|sum|summe|gesamt|somme|合计|合計|总计|Итого|averages?|mean"
)

EMPTY_TEXT = "\udfff\ud800"
"""This stands for a cell that holds the empty string, since "" is a null. No valid text can contain it."""


def unnamed(position: int) -> str:
    """Returns what stands for the header of the column at this place, counted from 1."""
    return f"(column {position})"


def file_limit(limit: int = MAX_FILE_BYTES) -> str:
    """Words a limit on a file's size, with what to do about a file that is over it."""
    more_memory = "raise memory_mb in the stack config, or " if limit < MAX_FILE_BYTES else ""
    return f"the limit of {limit >> 20} MiB; {more_memory}split it"


@dataclass(frozen=True)
class RawFile:
    """A raw file has a key, its stored bytes, and the values of its path's parameters."""

    key: str
    data: bytes
    path_values: Mapping[str, str]
    limit: int = MAX_FILE_BYTES
    """There is memory for this many bytes of it, once it is unpacked."""


class Member(NamedTuple):
    """This is one file in an archive."""

    name: str
    lines_before: int
    """Its lines count on from this one, the last of the member before."""


@dataclass
class FileReport:
    """A report says what became of one file's rows."""

    key: str
    problem: str | None = None
    """This says why the whole file is set aside. Its counts are then zero."""
    rows_read: int = 0
    rows_set_aside: int = 0
    extra_columns: list[str] = field(default_factory=list)
    check_failures: dict[str, int] = field(default_factory=dict)
    problem_summary: str = "the file is unreadable"
    """The problem in words that quote nothing of the file."""
    members: list[Member] = field(default_factory=list)
    proven_lines: list[range] = field(default_factory=list, compare=False, repr=False)
    rewritten_lines: "array[int]" = field(default_factory=lambda: array("I"), compare=False, repr=False)
    failed_lines: list[int] = field(default_factory=list, compare=False, repr=False)
    """Of the rows that were proven or rewritten, those on these lines failed a check."""

    @functools.cached_property
    def lines(self) -> "array[int]":
        """Returns the line of each good row, in the order of the rows."""
        read, taken = array("I"), 0
        for run in self.proven_lines:
            above = bisect_left(self.rewritten_lines, run.start, taken)
            read += self.rewritten_lines[taken:above]
            read.extend(run)
            taken = above
        read += self.rewritten_lines[taken:]
        good, taken = array("I"), 0
        for line in sorted(self.failed_lines):
            at = bisect_left(read, line, taken)
            good += read[taken:at]
            taken = at + 1
        return good + read[taken:]


class UnreadableFile(CellError):
    """The whole file is set aside."""


class NeedsEveryRow(Exception):
    """The referee must read the file again, with the rows that were proven, since they bear on the others."""


class UnreadableValue(Exception):
    """The value's row is set aside."""


class Typed(str):
    """This text is a number or a time that JSON or Parquet stored as one, so no format setting applies."""

    __slots__ = ()


class NamedZone(NamedTuple):
    """A file names this time zone."""

    text: str
    """These are the file's own words."""
    timezone: str | None
    """This value of the setting `timezone` means the same. It is None if the words fit several, as CST does."""


class Rejected(NamedTuple):
    """This row is set aside, for the given cause."""

    line: int
    column: str | None
    value: str
    cause: str


class Rows(NamedTuple):
    """This is a block of a file's rows, as text."""

    lines: Sequence[int]
    fields: Mapping[str, Sequence[str]]
    """This holds the cells by the header that the pipeline file asks for. An optional one may be missing."""
    zones: Mapping[str, NamedZone] = {}
    """This holds, by header too, the time zone that the file names for a column."""
    starts: Sequence[str] = ()
    """In a delimited file, this holds each line's first cell."""


class Rewritten(NamedTuple):
    """These rows were rewritten in the spool's format: the declared columns in order, with commas."""

    lines: Sequence[int]
    rows: Sequence[str]


class Marks(NamedTuple):
    """A proof takes numbers to be written in this way."""

    decimal: str
    trusted: bool
    """True if 1.234 is a fraction unless other values suggest thousands. If not, it is never proven."""


@dataclass(frozen=True)
class Form:
    """This tells DuckDB how to read proven rows. Those of all the files that have one form are read together."""

    RUN: ClassVar[str] = "#brewline run"
    """The spool adds a field of this name to the end of each line of text."""

    format: Literal["csv", "json", "parquet"]
    options: str
    """This SQL names the file's cells, and says how to parse them."""
    values: tuple[str, ...]
    """This holds the SQL for each declared column."""
    marks: Marks
    delimiter: str = ""
    condition: str = ""
    """The proven rows of a Parquet file are those that meet this."""
    schema: tuple[tuple[str, str], ...] = ()
    """Parquet files can be read together only if their columns have the same names and types."""
    keys: tuple[str, ...] = field(default=(), compare=False)
    """In JSON, these are the keys of the record that the form was made for."""

    def __hash__(self) -> int:
        # It is looked up for each run, and a string remembers its hash.
        return hash(self.options)


class Proven(NamedTuple):
    """These rows are known to be good, and go to DuckDB as the file has them."""

    runs: list[range]
    """These are the rows' lines. Other rows stand between two runs."""
    data: list[bytes]
    """This holds each run's lines, ending in LF, or else just the whole of a Parquet file."""
    form: Form
    settled: bool
    """True if no row that came before this piece stands below one that is still to come, so a part may end here."""


class Extra(NamedTuple):
    """The file has these columns, which the pipeline file does not declare."""

    names: Sequence[str]


Piece = Rows | Proven | Rejected | Extra
