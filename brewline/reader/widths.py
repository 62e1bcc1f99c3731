"""This module tells rows from faulty records, by how their fields line up with the header."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from brewline.reader.header import Header
from brewline.reader.model import EMPTY_TEXT, Extra, NeedsEveryRow, Piece, Proven, Rejected, Rows, unnamed

_ZEROS = str.maketrans("123456789", "000000000")
_COMMENT = re.compile(r"(#|//|%|;|--|!)(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!|-*$)|#+$")
BACKSLASHES = r'; if a backslash escapes the sign after it, set escape: "\\"'


class _Habits(NamedTuple):
    """This is what a file's other rows show about fields past the header's last name."""

    may_be_shifted: bool = False
    may_be_short: bool = False
    has_unnamed: bool = False
    any_exact: bool = False


def comment_advice(line: str) -> str:
    """Returns the end of a cause for a faulty line that looks like a comment, or else nothing."""
    found = _COMMENT.match(line)
    return f'; if the line is a comment, set comment: "{found[1] or "#"}"' if found else ""


def filled(cell: str) -> bool:
    return bool(cell.strip()) and cell != EMPTY_TEXT


def rows_of(
    header: Header,
    lines: Sequence[int],
    records: list[list[str]],
    cut_off: bool,
    proven: Sequence[Proven] = (),
) -> Iterator[Piece]:
    """Yields the records that are rows, and a rejection for each faulty one.

    `cut_off` says that the last record has no line end, so it may be the end of a broken upload. The `proven`
    lines stand among the records, and help to tell which of them are odd.
    """
    if header.short_rows:
        for record in records[: len(records) - cut_off]:
            record += [""] * (len(header.names) - len(record))
    if cut_off and header.ends_in_time and _last_time_is_cut(records, len(header.names)):
        name = header.typed[len(header.names) - 1].name
        yield Rejected(lines[-1], name, records.pop()[-1], "the file ends in the middle of this value")
        lines = lines[:-1]
    columns = _columns(header, records) if not proven or len(records[0]) == header.written_width else None
    if columns is None:
        kept: list[int] = []
        for row, cause in enumerate(_faults(header, records, cut_off, proven)):
            if cause is None:
                kept.append(row)
            elif cause:
                text = header.delimiter.join(map(str.strip, records[row])).replace(EMPTY_TEXT, "")
                if advice := comment_advice(records[row][0].strip()) * (not header.comment):
                    cause = cause.partition(";")[0] + advice
                elif not header.escape and f"\\{header.delimiter}" in text + header.delimiter:
                    cause += BACKSLASHES
                yield Rejected(lines[row], None, text, cause)
        if not kept:
            return
        beyond = range(len(header.names), header.written_width)
        if used := [at for at in beyond if any(filled("".join(records[row][at : at + 1])) for row in kept)]:
            yield Extra([unnamed(at + 1) for at in used])
        lines, columns = (
            [lines[row] for row in kept],
            list(zip(*(records[row] for row in kept), strict=False)),
        )
    fields = {name: list(map(str.strip, columns[at])) for name, at in header.positions.items()}
    yield Rows(lines, fields, header.zones, columns[0])


def _columns(header: Header, records: list[list[str]]) -> list[tuple[str, ...]] | None:
    """Returns the cells by column in the usual case, where all records are alike and none is blank."""
    width = len(header.names)
    if len(widths := set(map(len, records))) != 1 or widths.pop() < width:
        return None
    columns = list(zip(*records, strict=True))
    if not {"", EMPTY_TEXT}.isdisjoint(map(str.strip, columns[0])):
        return None
    return None if any("".join(column).strip() for column in columns[width:]) else columns


def _faults(
    header: Header, records: list[list[str]], cut_off: bool, proven: Sequence[Proven]
) -> Iterator[str | None]:
    """Yields, for each record, None if it is a row, "" if it is blank, or else what is wrong with it."""
    width, written = len(header.names), header.written_width
    any_wider = written > width or max(map(len, records), default=0) > width
    may_be_shifted, may_be_short, has_unnamed, any_exact = (
        _habits(header, records, proven) if any_wider else _Habits()
    )
    for record in records:
        if not any(map(filled, record)):
            yield ""
        elif has_unnamed and len(record) == written > width:
            yield None
        elif len(record) < width:
            cause = f"the row ends after {len(record)} of the header's {width} fields"
            may_be_meant = 2 * len(record) > width and not (cut_off and record is records[-1])
            yield cause + "; if rows leave out empty fields at their end, set short_rows: true" * may_be_meant
        elif len(record) == width and may_be_short and not filled(record[-1]):
            yield "the row has one field fewer than the others"
        elif len(record) > width and (may_be_shifted or any(map(filled, record[width:]))):
            yield (
                f"the row has {len(record)} fields and the header {written if has_unnamed else width}; "
                f"a value with {header.delimiter!r} in it needs quotes"
            ) + (
                f"; if the header has fewer names than the rows have fields, declare a column with "
                f"position: {len(record)}, and give a position to each column that is not below its name"
                if not any_exact
                else ""
            )
        else:
            yield None


def _habits(header: Header, records: list[list[str]], proven: Sequence[Proven]) -> _Habits:
    width, written = len(header.names), header.written_width
    # A proven line has the header's written width, and nothing past its last name.
    count = sum(len(run) for piece in proven for run in piece.runs)
    proven_exact, proven_wide = (count, 0) if written == width else (0, count)
    whole = [record for record in records if len(record) == width and any(map(filled, record))]
    exact = len(whole) + proven_exact
    trailing = sum(len(record) > width and not any(map(filled, record[width:])) for record in records)
    trailing += proven_wide
    # Where the last column can be empty, a rare extra separator may as well be one inside a value.
    may_be_shifted = (
        trailing
        and written == width
        and exact > sum(len(record) > width for record in records)
        and (not all(filled(record[-1]) for record in whole) or _may_end_empty(header, proven))
    )
    # Where rows end in a separator, one that lacks a field has just the header's number of them.
    may_be_short = not header.short_rows and trailing > exact and (written > width or trailing > 2 * exact)
    if may_be_short and proven_exact and _may_end_empty(header, proven):
        raise NeedsEveryRow
    # The empty fields at a header's end are columns with no name, if the rows have as many.
    as_written = sum(len(record) == written for record in records) + count
    has_unnamed = as_written > sum(width <= len(record) < written for record in records)
    return _Habits(bool(may_be_shifted), may_be_short, has_unnamed, exact > 0)


def _may_end_empty(header: Header, proven: Sequence[Proven]) -> bool:
    """Returns True if the last field of one of these lines is empty."""
    ends = [f"{header.delimiter}{empty}\n".encode() for empty in ("", '""')]
    return any(end in data for piece in proven for data in piece.data for end in ends)


def _last_time_is_cut(records: list[list[str]], width: int) -> bool:
    """Returns True if the file ends in a time such as 08:15, while its other times have seconds."""
    ends = [record[-1].strip().translate(_ZEROS) for record in records[-20:] if len(record) == width]
    if len(ends) < 3 or len(records[-1]) != width or not ends[-1]:
        return False
    others = {re.sub(r"(?<=:00)\.0+$", "", end) for end in ends[:-1]}
    return len(others) == 1 and (whole := others.pop()) != ends[-1] and whole.startswith(ends[-1])
