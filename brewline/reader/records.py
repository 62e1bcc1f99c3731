"""This module splits delimited text into fields, strictly enough that a stray quote is noticed."""

import functools
import re
from typing import NamedTuple

from brewline.reader.model import EMPTY_TEXT, MAX_LINE_BYTES

LINE_END = re.compile(rb"\r\n?|\n")
_WITHOUT_QUOTES = re.compile(rb'[^"\r\n]*+\r?\n')
_QUOTE_OR_END = re.compile(rb'["\r\n]')


class Record(NamedTuple):
    fields: list[str]
    """A record that is longer than the limit has none."""
    end: int
    """The next line starts at this offset."""
    lines: int


def text_of(data: bytes) -> str:
    """Decodes UTF-8. A bad byte becomes a surrogate, which costs only the row that needs it."""
    return data.decode(errors="surrogateescape")


def line_at(data: bytes, start: int) -> tuple[int, int]:
    """Returns the offsets at which the line's content ends and the next line starts."""
    found = LINE_END.search(data, start)
    return found.span() if found else (len(data), len(data))


def line_ends(data: bytes, start: int, end: int) -> int:
    count = data.count(b"\n", start, end)
    if returns := data.count(b"\r", start, end):
        count += returns - data.count(b"\r\n", start, end)
    return count


@functools.cache
def _field(delimiter: str, escape: str | None) -> re.Pattern[bytes]:
    mark, space = re.escape(delimiter), "[ ]*+" if delimiter == "\t" else r"[ \t]*+"
    in_quotes, bare = '[^"]*+(?:""[^"]*+)*+', rf"[^{mark}\r\n]*+"
    if escape:
        sign = re.escape(escape)
        pair = rf"{sign}(?:\r\n|[\s\S]|\Z)"
        in_quotes, bare = f'(?:[^"{sign}]++|""|{pair})*+', rf"(?:[^{mark}{sign}\r\n]++|{pair})*+"
    value = rf'{space}(?:"({in_quotes})"{space}|(?!")({bare}))'
    return re.compile(rf"{value}(?:({mark})|\r\n?|\n|\Z)".encode())


def _unescaped(text: str, delimiter: str, escape: str | None, in_quotes: bool) -> str:
    """Removes the escapes. One before an ordinary letter stays, as in \\N and C:\\temp."""
    if not escape or escape not in text:
        return text.replace('""', '"') if in_quotes else text
    pattern = rf'{re.escape(escape)}(["\r\n{re.escape(delimiter + escape)}])' + '|"(")' * in_quotes
    return re.sub(pattern, lambda found: found[0][1], text)


def record_at(
    data: bytes, start: int, delimiter: str, width: int, empty: str = EMPTY_TEXT, escape: str | None = None
) -> Record | None:
    """Parses the record at `start`, or returns None if a quote is not closed properly.

    A quoted empty field becomes `empty`.

    A record that spans lines is given up once it passes `width` fields, so that stray quotes cost linear time.
    One that is longer than the limit is followed to its end, but its fields are left out.
    """
    if not escape and (simple := _WITHOUT_QUOTES.match(data, start, start + MAX_LINE_BYTES)):
        return Record(list(map(str.strip, text_of(simple[0]).split(delimiter))), simple.end(), 1)
    match, limit = _field(delimiter, escape).match, start + MAX_LINE_BYTES + 2
    fields, count, position, lines = [], 0, start, 1
    while found := match(data, position):
        is_quoted, position, count = found.start(1) >= 0, found.end(), count + 1
        if is_quoted or escape:
            lines += line_ends(data, *found.span(2 - is_quoted))
        if position < limit:
            text = text_of(found[2 - is_quoted])
            if is_quoted or escape:
                text = _unescaped(text, delimiter, escape, is_quoted)
            fields.append(text.strip() or empty * is_quoted)
        elif found[3] and not escape:
            # Past the limit only quotes matter, so go straight to the field that has the next.
            stop = _QUOTE_OR_END.search(data, position)
            position = data.rfind(found[3], position - 1, stop.start() if stop else len(data)) + 1
        if lines > 1 and count > width:
            return None
        if not found[3]:
            return Record(fields if position < limit else [], position, lines)
    return None
