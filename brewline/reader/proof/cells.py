"""This module gives each column the RE2 pattern that proves a cell good, and the SQL that then reads it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import re2

from brewline.duckdb_connection import literal
from brewline.reader.cells import ACCENTS, Field
from brewline.reader.model import Marks
from brewline.reader.numbers import NumberFormat
from brewline.reader.times import calendar_pattern
from brewline.spec.source import TIME_TYPES
from brewline.spec.types import WHOLE_TYPES, duckdb_type

NOT_TEXT = rf"\x00-\x1f\x{{d800}}-\x{{dfff}}\x{{feff}}{ACCENTS}"
"""Text with one of these signs goes to the referee, which may refuse or change it."""
_WORDS = ("true", "false", "yes", "no", "t", "f", "y", "n", "0", "1")
BOOLEANS = "|".join(sorted({spelt for word in _WORDS for spelt in (word, word.upper(), word.title())}))

_EXACT_DIGITS = 15
"""A number of this many digits comes through a double unchanged."""
_HOUR, _SIXTY = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_CLOCK = rf"[T ]{_HOUR}:{_SIXTY}:{_SIXTY}(?:\.\d{{1,9}})?"
_OFFSET = rf"[-+](?:0\d|1[0-4])(?::?{_SIXTY})?"
_ENDS_IN_OFFSET, _WITH_OFFSET = re.compile(f"{_CLOCK}{_OFFSET}$"), "with an offset"
_CLOCK_CODES = {
    "%H": r"(?:[01]?\d|2[0-3])",
    "%I": "(?:0?[1-9]|1[0-2])",
    "%M": _SIXTY,
    "%S": _SIXTY,
    "%p": "[AP]M",
}
_KNOWN_CODES = re.compile(r"(?:%[Ymd][-/.]){2}%[Ymd](?:[ T_](?:%H:%M(?::%S)?|%I:%M(?::%S)? %p))?")
_ORDERS = {"day-first": "%d{0}%m{0}%Y", "month-first": "%m{0}%d{0}%Y"}
_SAMPLE_TIME = re.compile(r"\d\d?([-/.])\d\d?\1\d{4}(?:([ T])\d\d?:\d\d(:\d\d)?( [AP]M)?)?")
_EPOCHS = {
    "epoch-seconds": (r"[1-9]\d{0,9}", 10**6),
    "epoch-milliseconds": (r"[1-9]\d{10,12}", 10**3),
    "epoch-microseconds": (r"[1-9]\d{13,15}", 1),
}


class Cell(NamedTuple):
    """A cell is proven if it fits `pattern` or is one of `markers`."""

    pattern: str | None
    """Text has none, since each format has its own way of writing it."""
    markers: Sequence[str]
    parsed_as: str
    """DuckDB's parser reads the cell as this type."""
    value: str
    """This SQL turns what the parser has read into the column's value."""


def spelling_of(field: Field, sample: str) -> str | None:
    """Returns the field's format, or a narrower one that suits the sample, such as strptime codes for day-first."""
    if field.type == "timestamp" and not field.format and _ENDS_IN_OFFSET.search(sample):
        return _WITH_OFFSET
    if field.format in _ORDERS and (found := _SAMPLE_TIME.fullmatch(sample)):
        mark, gap, seconds, half = found.groups()
        clock = f"{gap}{'%I' if half else '%H'}:%M{':%S' * bool(seconds)}{' %p' * bool(half)}" if gap else ""
        return _ORDERS[field.format].format(mark) + clock
    return field.format


def cell_proof(
    field: Field, name: str, spelling: str | None, marks: Marks, json: bool = False
) -> Cell | None:
    """Returns the proof for a field whose cell is called `name` in SQL, or None if only the referee can read it."""
    type_, text, pattern, value = duckdb_type(field.type), name, None, None
    if field.is_joined or field.timezone not in (None, "UTC"):
        return None
    if number := field.number:
        if number.unit and re.fullmatch(r"[-+\d.,eE]+", number.unit):
            return None
        mark = number.mark or marks.decimal
        pattern = number_pattern(field, mark, marks, json)
        if mark == ",":
            text = f"replace({name}, ',', '.')"
            value = f"{text}::{type_}"
    elif field.type in TIME_TYPES:
        if not (time := _time_proof(field.type, name, spelling)):
            return None
        pattern, value = time
    elif field.type == "boolean":
        pattern = BOOLEANS
    elif field.type != "string":
        return None
    # DuckDB's JSON parser knows fewer spellings than its casts, and would round a number twice.
    if json and field.type != "double":
        value = value or name
    if not field.nulls:
        return Cell(pattern, (), "VARCHAR" if value else type_, value or name)
    is_null = f"{name} IN ({', '.join(map(literal, sorted(field.nulls)))})"
    if field.null_numbers:
        numbers = ", ".join(f"'{each!r}'::DOUBLE" for each in sorted(field.null_numbers))
        is_null += f" OR TRY_CAST({text} AS DOUBLE) IN ({numbers})"
    markers = [each for each in sorted(field.nulls) if pattern and _is_plain_marker(each)]
    return Cell(
        pattern,
        markers,
        "VARCHAR",
        f"CASE WHEN {is_null} THEN NULL ELSE CAST({value or name} AS {type_}) END",
    )


def either(pattern: str, markers: Sequence[str]) -> str:
    return f"(?:{'|'.join([pattern, *map(re2.escape, markers)])})"


def _is_plain_marker(marker: str) -> bool:
    """Returns False for a marker that needs quotes, or that the referee would take as a sign of the decimal mark."""
    return bool(re.fullmatch(r"(?! )[\w #?/\\*+.-]+(?<! )", marker, re.A)) and not re.search(r"\.\d", marker)


def number_pattern(field: Field, mark: str | None, marks: Marks, json: bool = False) -> str:
    """Returns a pattern for numbers that fit the field's type. With no `mark`, they have no fraction."""
    number = field.number
    assert number
    before, after = _digits(number, json)
    # JSON has no leading zeros, and its -0 is 0.
    digits = (rf"[1-9]\d{{0,{before - 1}}}" if json else rf"\d{{1,{before}}}") if before else "0"
    whole = f"0|-?{digits}" if before else "0"
    sign = mark and re2.escape(mark)
    if number.type in WHOLE_TYPES:
        # Programs that hold whole numbers as floats write 12.0.
        return f"-?{_below(number.limit)}|(?:{whole})" + (f"(?:{sign}0)?" if sign else "")
    if sign and after and (marks.trusted or number.decimal or number.thousands):
        whole += rf"|-?(?:0|{digits}){sign}\d{{1,{after}}}"
    elif sign and after:
        # Whether 1,234 is a fraction depends on the file's other values.
        places = rf"\d{{1,{min(after, 2)}}}" + (rf"|\d{{4,{after}}}" if after > 3 else "")
        whole += rf"|-?(?:0{sign}\d{{1,{after}}}|{digits}{sign}(?:{places}))"
    return rf"(?:{whole})(?:[eE][-+]?\d\d?)?" if number.type == "double" and not field.nulls else whole


def _digits(number: NumberFormat, json: bool) -> tuple[int, int]:
    """Returns how many digits a number may have before its decimal mark, and after it."""
    if number.type in WHOLE_TYPES:
        return min(len(str(number.limit)) - 1, _EXACT_DIGITS), 0
    if not number.type.startswith("decimal"):
        return _EXACT_DIGITS, 20
    before, after = number.digits
    return (min(before, _EXACT_DIGITS - min(after, 6)), min(after, 6)) if json else (before, after)


def _below(limit: int) -> str:
    """Returns a pattern for the numbers from 1 to just below `limit`."""
    text = str(limit)
    alike = [
        rf"{text[:at]}[{int(not at)}-{int(digit) - 1}]\d{{{len(text) - at - 1}}}"
        for at, digit in enumerate(text)
        if int(digit) > (not at)
    ]
    return "(?:" + "|".join([rf"[1-9]\d{{0,{len(text) - 2}}}", *alike]) + ")"


def _time_proof(type_: str, name: str, spelling: str | None) -> tuple[str, str | None] | None:
    """Returns a pattern, and SQL unless DuckDB's parser reads such a time by itself."""
    # Day-first and month-first fall back on the usual order.
    if not spelling or spelling in _ORDERS:
        clock = f"(?:{_CLOCK}Z?|[T ]{_HOUR}:{_SIXTY})?" if type_ == "timestamp" else ""
        return calendar_pattern("%Y-%m-%d") + clock, None
    if spelling == _WITH_OFFSET:
        # Read as a TIMESTAMP, a time would lose its offset. One could push a later time past the year 9999.
        date = calendar_pattern("%Y-%m-%d", thousands="[12]")
        return f"{date}{_CLOCK}(?:Z|{_OFFSET})", f"make_timestamp(epoch_us({name}::TIMESTAMPTZ))"
    if spelling in _EPOCHS and type_ == "timestamp":
        pattern, microseconds = _EPOCHS[spelling]
        return pattern, f"make_timestamp({name}::BIGINT * {microseconds})"
    day, clock = spelling[:8], spelling[8:]
    if not _KNOWN_CODES.fullmatch(spelling) or len({*day[1::3]}) < 3 or (clock and type_ == "date"):
        return None
    pattern = calendar_pattern(day, padded=False) + re.sub("%.", lambda code: _CLOCK_CODES[code[0]], clock)
    return pattern, f"strptime({name}, {literal(spelling)})::{duckdb_type(type_)}"
