"""This module rewrites one file's rows in the spool's format, and rejects those that cannot be read."""

import re
import sys
from collections.abc import Iterator, Sequence

from brewline.reader.cells import LIKE_A_VALUE, SWAPPED_DATES, Cells, Field
from brewline.reader.model import (
    EMPTY_TEXT,
    Form,
    NeedsEveryRow,
    Proven,
    Rejected,
    Rewritten,
    Rows,
    UnreadableFile,
)
from brewline.reader.names import excerpt
from brewline.reader.widths import comment_advice

MAX_UNIT_ROWS = 3
"""Up to this many rows of units below a header are recognised with no `unit_rows` setting."""
_MAX_FORMS = 8
_THREE_PLACES = re.compile(r"\.\d{3}")


class RowReader:
    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = tuple(fields)
        self.may_skip = False
        """True if rows that are proven good need not come here."""
        self.semicolons = False
        """True if the file has semicolons, and so comes from where 1.000 is usually a thousand."""
        self._decimal_points = False
        """True once a number in the file has proven that its point is decimal."""
        self._has_read = self._has_zones = False
        self._skipped: dict[Form, None] = {}
        """Rows in these forms were skipped."""
        self._first_skipped = sys.maxsize
        self._columns: dict[Field, Cells] = {}
        """Each is made when it is first needed, since in most files few or none are."""

    def skip(self, piece: Proven) -> None:
        """Takes note of rows that do not come here."""
        if piece.form not in self._skipped:
            self._skipped[piece.form] = None
            self._first_skipped = min(self._first_skipped, piece.runs[0].start)
            self.may_skip = len(self._skipped) < _MAX_FORMS
            self._judge_skipping()

    def read(self, rows: Rows) -> Iterator[Rewritten | Rejected]:
        rejected: dict[int, Rejected] = {}
        cells_of, count = rows.fields.get, len(rows.lines)
        blank = [""] * count
        values = [
            _joined(field, rows, rejected) if field.is_joined else cells_of(field.headers[0]) or blank
            for field in self.fields
        ]
        if rows.zones or not self._only_points(values):
            self._columns = {field: self._columns.get(field) or Cells(field) for field in self.fields}
            self._choose_marks(values)
            self._has_zones |= any(zone.timezone != "UTC" for zone in rows.zones.values())
            if self._skipped:
                self._judge_skipping(values)
        columns = []
        failed: set[int] = set()
        for field, column in zip(self.fields, values, strict=True):
            # Once every row has failed, only times can still bear on later rows.
            if not field.is_time and len(failed) == count:
                continue
            if not (reader := self._columns.get(field)):
                reader = self._columns[field] = Cells(field)
            if field.type == "timestamp":
                reader.follow(next(filter(None, map(rows.zones.get, field.headers)), None))
            cells, causes = reader.read_all(column)
            columns.append(cells)
            for row, cause in causes.items():
                failed.add(row)
                rejected.setdefault(row, Rejected(rows.lines[row], field.name, column[row], cause))
        if failed and not self._has_read and rows.lines[0] <= self._first_skipped:
            self._name_unit_rows(rows.lines, values, failed, rejected)
        for row, found in rejected.items() if rows.starts else ():
            if found.value == rows.starts[row].strip() and (advice := comment_advice(found.value)):
                rejected[row] = found._replace(cause=found.cause.partition(";")[0] + advice)
        self._has_read = True
        yield from rejected.values()
        if len(rejected) == count:
            return
        kept = [row for row in range(count) if row not in rejected] if rejected else None
        if kept is not None:
            columns = [[column[row] for row in kept] for column in columns]
        lines = rows.lines if kept is None else [rows.lines[row] for row in kept]
        yield Rewritten(lines, list(map(",".join, zip(*columns, strict=True))))

    def finish(self) -> None:
        """Refuses a file that seems to have day and month the other way round.

        If 3/25 and its like fail as day-first, then 3/8, which did not fail, was misread too.
        """
        for reader in self._columns.values():
            if len(reader.swapped) == SWAPPED_DATES and not reader.order_proven:
                if self._skipped:
                    raise NeedsEveryRow
                raise UnreadableFile(
                    f"{reader.field.name} has day and month the other way round",
                    f'{reader.field.name} has dates such as "{excerpt(reader.swapped[0])}", with day and month the '
                    f"other way round than in the format {reader.field.format}",
                )

    def _judge_skipping(self, values: Sequence[Sequence[str]] = ()) -> None:
        """Raises NeedsEveryRow if the skipped rows and the others could change how each other is read.

        That is so if they differ in their decimal marks or time zones, or if a number such as 1,234 needs other rows
        to show what it is.
        """
        marks, *others = {form.marks for form in self._skipped}
        if others or self._has_zones:
            raise NeedsEveryRow
        for at, field in enumerate(self.fields) if self._columns else ():
            if (number := field.number) and (reader := self._columns.get(field)):
                if reader.dotted_thousands or not reader.marks <= {number.mark or marks.decimal}:
                    raise NeedsEveryRow
                is_open = values and not (marks.trusted or number.decimal or number.thousands)
                if is_open and any(map(number.is_either_way, values[at])):
                    raise NeedsEveryRow

    def _name_unit_rows(
        self,
        lines: Sequence[int],
        values: Sequence[Sequence[str]],
        failed: set[int],
        rejected: dict[int, Rejected],
    ) -> None:
        """Gives rows of units a cause of their own.

        A single cell's cause would advise making "°C" a null marker, which is the wrong fix.
        """
        typed = [column for field, column in zip(self.fields, values, strict=True) if field.type != "string"]
        for row in range(MAX_UNIT_ROWS):
            cells = {column[row] for column in typed} - {"", EMPTY_TEXT} if row in failed else set()
            if len(cells) < 2 or lines[row] > self._first_skipped or any(map(LIKE_A_VALUE.match, cells)):
                return
            cause = f"words in place of values; if the row gives units, set unit_rows: {row + 1}"
            rejected[row] = rejected[row]._replace(cause=cause)

    def _only_points(self, values: Sequence[Sequence[str]]) -> bool:
        """Returns True if skipped rows have decimal points, and nothing here could suggest otherwise."""
        if not self._skipped or not next(iter(self._skipped)).marks.trusted:
            return False
        text = " ".join([" ".join(values[at]) for at, field in enumerate(self.fields) if field.number])
        return text.isascii() and "," not in text and not _THREE_PLACES.search(text)

    def _choose_marks(self, values: Sequence[Sequence[str]]) -> None:
        """Decides, for each column, which mark counts as decimal where it could be thousands.

        1,234 is a fraction only in a column with plain decimal commas, and 1.234 is one unless the file has
        such commas, or has semicolons and no plain decimal point.
        """
        for reader, column in zip(self._columns.values(), values, strict=True):
            reader.learn_marks(column)
        in_file = set().union(*(reader.marks for reader in self._columns.values()))
        self._decimal_points |= "." in in_file
        for reader in self._columns.values():
            if not (number := reader.field.number):
                continue
            if number.decimal or number.thousands:
                contradicted = number.mark and reader.marks and number.mark not in reader.marks
                reader.trusted = "" if contradicted else "."
            elif reader.marks:
                reader.trusted = "" if len(reader.marks) > 1 else min(reader.marks)
            else:
                unproven = self.semicolons and not self._decimal_points
                reader.trusted = "" if "," in in_file or reader.dotted_thousands or unproven else "."


def _joined(field: Field, rows: Rows, rejected: dict[int, Rejected]) -> Sequence[str]:
    """Returns the cells of a column that the file has in several, and rejects the rows that lack some."""
    parts = [rows.fields.get(header) or [""] * len(rows.lines) for header in field.headers]
    joined = []
    for row, cells in enumerate(zip(*parts, strict=True)):
        given = [cell for cell in cells if cell and cell != EMPTY_TEXT and cell not in field.nulls]
        joined.append(" ".join(given))
        if 0 < len(given) < len(cells):
            cause = f"needs a value in each of {', '.join(field.headers)}"
            rejected.setdefault(row, Rejected(rows.lines[row], field.name, joined[-1], cause))
    return joined
