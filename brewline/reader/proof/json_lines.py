"""This module makes the pattern for flat JSON objects that have a line each."""

import functools
import json
from contextlib import suppress

import re2

from brewline.duckdb_connection import identifier, literal
from brewline.reader.cells import Field
from brewline.reader.model import MAX_LINE_BYTES, Form, Marks, UnreadableFile
from brewline.reader.names import Names, fold
from brewline.reader.proof.cells import NOT_TEXT, Cell, cell_proof, either, spelling_of
from brewline.reader.proof.lines import LinePattern, Prover, line_pattern
from brewline.reader.zones import zone_in_name

_MAX_KEYS = 500
# An escape may not stand for a NUL, an accent or half a surrogate pair.
_ESCAPE = (
    r'\\["\\/bfnrt]|\\u(?i:00[1-9a-f][\da-f]|0[124-9a-f][\da-f]{2}|[24-9abce][\da-f]{3}|30[0-8a-f][\da-f])'
)
_TEXT = rf'"(?:[^"\\{NOT_TEXT}]|{_ESCAPE})*"'
_ANY_VALUE = rf"{_TEXT}|-?(?:0|[1-9]\d{{0,30}})(?:\.\d{{1,30}})?(?:[eE][-+]?\d\d?)?|true|false"
_MARKS = Marks(".", trusted=True)


def json_prover(data: bytes, names: Names, fields: tuple[Field, ...]) -> Prover:
    return Prover(data, functools.partial(_learn, data, names, fields))


def _learn(data: bytes, names: Names, fields: tuple[Field, ...], start: int) -> LinePattern | None:
    end = data.find(b"\n", start, start + MAX_LINE_BYTES) + 1 or len(data)
    # The file counts as having this record's keys, so what follows it must cast no doubt on it.
    if end - start > MAX_LINE_BYTES or data[end : end + 1] not in (b"{", b""):
        return None
    with suppress(ValueError, RecursionError, UnreadableFile):
        record = json.loads(data[start:end].decode())
        if isinstance(record, dict) and len(record) <= _MAX_KEYS:
            keys = tuple(record)
            wanted = _wanted(names, fields, keys)
            spellings = tuple(
                spelling_of(field, str(record.get(key))) for field, key in zip(fields, wanted, strict=True)
            )
            return _pattern(names, fields, keys, spellings)
    return None


@functools.lru_cache(64)
def _wanted(names: Names, fields: tuple[Field, ...], keys: tuple[str, ...]) -> list[str | None]:
    """Returns each field's key, if the record has one for it."""
    positions = names.positions(keys, ordered=False)
    return [keys[positions[field.headers[0]]] if field.headers[0] in positions else None for field in fields]


@functools.lru_cache(64)
def _pattern(
    names: Names, fields: tuple[Field, ...], keys: tuple[str, ...], spellings: tuple[str | None, ...]
) -> LinePattern | None:
    """Returns a pattern for records with these keys in this order, of which most may be left out."""
    wanted, folded = _wanted(names, fields, keys), set(map(fold, keys))
    used = [key for key in wanted if key is not None]
    # Of two keys that are alike, one would take the other's column in a record that lacks that.
    if not used or len(set(used)) < len(used) or len(folded) < len(keys) or folded & names.parents:
        return None
    if fold(Form.RUN) in folded or not all(key.isprintable() for key in used):
        return None
    patterns, columns, values = dict.fromkeys(keys, _ANY_VALUE), [f"{literal(Form.RUN)}: 'INT'"], []
    for field, key, spelling in zip(fields, wanted, spellings, strict=True):
        cell = cell_proof(field, identifier(key or ""), spelling, _MARKS, json=True)
        zone = key and field.type == "timestamp" and zone_in_name(key)
        if not cell or (field.number and field.number.mark == ",") or (zone and zone.timezone != "UTC"):
            return None
        values.append("NULL" if key is None else cell.value)
        if key is not None:
            patterns[key] = _value(field, cell)
            columns.append(f"{literal(key)}: '{cell.parsed_as}'")
    first, *rest = (f"{_key(key)} ?: ?(?:{patterns[key]}|null)" for key in keys)
    later = "".join(
        f"(?:, ?{each}){'?' * (key != used[0])}" for key, each in zip(keys[1:], rest, strict=True)
    )
    form = Form("json", f"columns = {{{', '.join(columns)}}}", tuple(values), _MARKS, keys=keys)
    return line_pattern(rf"\{{ ?{first}{later} ?\}}", form)


def _key(key: str) -> str:
    spellings = {json.dumps(key), json.dumps(key, ensure_ascii=not key.isprintable())}
    return f"(?:{'|'.join(map(re2.escape, sorted(spellings)))})"


def _value(field: Field, cell: Cell) -> str:
    if cell.pattern is None:
        return _TEXT
    in_quotes = either(cell.pattern, [marker for marker in cell.markers if "\\" not in marker])
    if field.type == "boolean":
        return f'true|false|"{in_quotes}"'
    is_number = field.number or (field.format or "").startswith("epoch")
    return f'{cell.pattern}|"{in_quotes}"' if is_number else f'"{in_quotes}"'
