"""This module makes the pattern for the good lines below a delimited file's header."""

import functools
from typing import NamedTuple

import re2

from brewline.duckdb_connection import literal
from brewline.reader.cells import LIKE_A_VALUE, Field
from brewline.reader.header import Header
from brewline.reader.model import Form, Marks
from brewline.reader.names import fold
from brewline.reader.proof.cells import BOOLEANS, NOT_TEXT, cell_proof, either, number_pattern, spelling_of
from brewline.reader.proof.lines import LinePattern, Prover, line_pattern
from brewline.reader.records import record_at
from brewline.reader.stops import Stops

_DELIMITERS = ",;\t|~^"
"""None of these can be part of a date or a null marker."""
_SPACES = r" \x{85}\x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
_LEADING = 4
"""A line is proven not to be blank by a value in one of its first few declared columns."""


class _Layout(NamedTuple):
    """This is all that a pattern depends on, apart from how the values are spelt."""

    fields: tuple[Field, ...]
    places: tuple[int | None, ...]
    """This holds each field's place in a line. An optional field may have none."""
    delimiter: str
    named_width: int
    width: int
    quoted: bool


def delimited_prover(data: bytes, header: Header, fields: tuple[Field, ...]) -> Prover:
    return _provers(header, fields).of(data)


class _Provers:
    """Makes the provers of files that share a header. Most such files are spelt like the one before."""

    def __init__(self, header: Header, fields: tuple[Field, ...]) -> None:
        places = tuple(header.positions.get(field.headers[0]) for field in fields)
        self._layout = _Layout(
            fields, places, header.delimiter, len(header.names), header.written_width, header.quoted
        )
        stops = Stops(header, fields, names=_may_look_like_a_header(self._layout, tuple(header.names)))
        self._first_stop = stops.first if stops.any else None
        self._latest: LinePattern | None = None

    def of(self, data: bytes) -> Prover:
        return Prover(data, functools.partial(self._learn, data), self._first_stop, self._latest)

    def _learn(self, data: bytes, start: int) -> LinePattern | None:
        learnt = _learn(data, self._layout, start)
        self._latest = learnt or self._latest
        return learnt


_provers = functools.lru_cache(64)(_Provers)


@functools.lru_cache(64)
def _may_look_like_a_header(layout: _Layout, names: tuple[str, ...]) -> bool:
    """Returns True if enough cells of a good line could hold column names for it to start another table."""
    present = [field for field, at in zip(layout.fields, layout.places, strict=True) if at is not None]
    typed = [field for field in present if field.type != "string"]
    values = {*BOOLEANS.split("|"), *(fold(marker) for field in typed for marker in field.nulls)}
    declared = (name for field in layout.fields for each in field.spellings.values() for name in each)
    if any(LIKE_A_VALUE.match(name) or name in values for name in map(fold, (*names, *declared))):
        return True
    texts = layout.named_width - len(typed)
    return texts >= min(2, len(present)) and 2 * texts >= len(present)


def _learn(data: bytes, layout: _Layout, start: int) -> LinePattern | None:
    record = record_at(data, start, layout.delimiter, layout.width, "")
    if not record or len(record.fields) != layout.width:
        return None
    samples = [
        (field, "" if at is None else record.fields[at])
        for field, at in zip(layout.fields, layout.places, strict=True)
    ]
    commas = any("," in sample and field.number and not field.number.mark for field, sample in samples)
    spellings = tuple(spelling_of(field, sample) for field, sample in samples)
    return _pattern(layout, "," if commas else ".", spellings)


@functools.lru_cache(64)
def _pattern(layout: _Layout, mark: str, spellings: tuple[str | None, ...]) -> LinePattern | None:
    places, delimiter = [at for at in layout.places if at is not None], layout.delimiter
    if delimiter not in _DELIMITERS or len(set(places)) < len(places):
        return None
    with_commas = any(field.number and field.number.mark == "," for field in layout.fields)
    marks = Marks(mark, trusted=mark == "." and delimiter != ";" and not with_commas)
    sign = re2.escape(delimiter)
    # Each cell has a pattern for when it is filled, and one for when it is not.
    other = rf'[^"{sign}{NOT_TEXT}]+|"(?:[^"{NOT_TEXT}]|"")+"'
    cells = [(other if at < layout.named_width else "", '""') for at in range(layout.width)]
    if layout.named_width == layout.width:
        # Whether rows may end in an empty field shows by their last bytes, so spaces must not pass for a value.
        cells[-1] = _text(sign), '""'
    types, values = ["VARCHAR"] * layout.width, []
    for field, at, spelling in zip(layout.fields, layout.places, spellings, strict=True):
        if not (cell := cell_proof(field, f"c{at}", spelling, marks)):
            return None
        values.append("NULL" if at is None else cell.value)
        if at is None:
            continue
        types[at] = cell.parsed_as
        if cell.pattern is None:
            # Only a file that quotes everything means a null by "".
            cells[at] = _text(sign), '""' * layout.quoted
            continue
        bare = in_quotes = either(cell.pattern, cell.markers)
        if field.number and (field.number.mark or mark) == delimiter:
            bare = either(number_pattern(field, None, marks), cell.markers)
        cells[at] = f'{bare}|"{in_quotes}"', '""'
    any_cell = [f"(?:{filled}|{empty}|)" for filled, empty in cells]
    leading = sorted(places)[:_LEADING]
    starts = (
        sign.join([*any_cell[:at], f"(?:{cells[at][0]})", *any_cell[at + 1 : leading[-1] + 1]])
        for at in leading
    )
    line = sign.join([f"(?:{'|'.join(starts)})", *any_cell[leading[-1] + 1 :]])
    columns = ", ".join(f"c{at}: '{type_}'" for at, type_ in enumerate(types))
    options = f"columns = {{{columns}, {literal(Form.RUN)}: 'INT'}}, "
    options += f"delim = {literal(delimiter)}, allow_quoted_nulls = true"
    return line_pattern(line, Form("csv", options, tuple(values), marks, delimiter))


def _text(sign: str) -> str:
    """Returns a pattern for text that needs no trimming, with quotes around it or without."""
    bare, bare_edge = (f'[^"{sign}{NOT_TEXT}{spaces}]' for spaces in ("", _SPACES))
    quoted, quoted_edge = (f'(?:[^"{NOT_TEXT}{spaces}]|"")' for spaces in ("", _SPACES))
    return f'{bare_edge}(?:{bare}*{bare_edge})?|"{quoted_edge}(?:{quoted}*{quoted_edge})?"'
