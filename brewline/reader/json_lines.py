"""This module turns JSON records into rows. `from: a.b` reaches into a nested object."""

import re
from collections.abc import Iterator
from typing import Any

from brewline.reader.json_cells import BLOCK_BYTES, cell_of
from brewline.reader.json_records import TOO_DEEP, json_records, proven_or_parsed, with_line_feeds
from brewline.reader.json_wrapper import records_advice, wrapped_records
from brewline.reader.model import (
    Extra,
    NamedZone,
    Piece,
    Proven,
    Rejected,
    Rows,
    UnreadableFile,
)
from brewline.reader.names import MAX_EXTRA, Names, excerpt, fold
from brewline.reader.proof.json_lines import json_prover
from brewline.reader.rows import RowReader
from brewline.reader.zones import zones_of

_STARTS_AS_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*["}]|\s*\[\s*\]\s*\Z')
_BLOCK_ROWS = 10_000


def is_json(key: str, data: bytes) -> bool:
    named = key.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    return named or bool(_STARTS_AS_JSON.match(data))


def records_of(data: bytes, records: str | None) -> Iterator[tuple[int, Any] | Rejected]:
    return wrapped_records(data, records) if records else json_records(data)


def read_json(data: bytes, names: Names, reader: RowReader, records: str | None = None) -> Iterator[Piece]:
    try:
        yield from _pieces(data, names, reader, records)
    except UnreadableFile as error:
        raise UnreadableFile(error.summary, f"{error}{'' if records else records_advice(data)}") from None


def _pieces(data: bytes, names: Names, reader: RowReader, records: str | None) -> Iterator[Piece]:
    keys = _Keys(names)
    lines: list[int] = []
    rows: list[dict[str, str]] = []
    first_fault, zones, size = None, keys.zones, 0
    prover = (
        json_prover(with_line_feeds(data), names, reader.fields) if reader.may_skip and not records else None
    )
    for found in proven_or_parsed(prover) if prover else records_of(data, records):
        if isinstance(found, Proven):
            keys.note(found.form.keys)
            if rows and found.runs[0].start - lines[0] > _BLOCK_ROWS:
                yield _block(lines, rows, names, zones)
                lines, rows, size = [], [], 0
            yield Proven(found.runs, found.data, found.form, settled=not rows)
            continue
        try:
            row = found if isinstance(found, Rejected) else keys.row(*found)
        except RecursionError:
            row = Rejected(found[0], None, "", TOO_DEEP)
        if isinstance(row, Rejected):
            first_fault = first_fault or row
            yield row
            continue
        if len(rows) == _BLOCK_ROWS or size > BLOCK_BYTES or (rows and keys.zones is not zones):
            yield _block(lines, rows, names, zones)
            lines, rows, size = [], [], 0
        zones = keys.zones
        lines.append(found[0])
        rows.append(row)
        size += sum(map(len, row.values()))
    if rows:
        yield _block(lines, rows, names, zones)
    if keys.present or keys.extra:
        names.require(keys.present, list(keys.extra))
        yield Extra([excerpt(name) for name in keys.extra])
    elif first_fault:
        advice = "; if the file is in UTF-16, set encoding" * (b"\0" in data[:100])
        raise UnreadableFile(
            "no JSON record can be read",
            f"no JSON record can be read; line {first_fault.line}: {first_fault.cause}{advice}",
        )


def _block(lines: list[int], rows: list[dict[str, str]], names: Names, zones: dict[str, NamedZone]) -> Rows:
    return Rows(lines, {header: [row.get(header, "") for row in rows] for header in names.headers}, zones)


class _Keys:
    """Maps records to rows, and notes which keys the file has."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._known: dict[tuple[str, ...], tuple[dict[str, str], dict[str, NamedZone]]] = {}
        self.zones: dict[str, NamedZone] = {}
        """The keys of the latest record name these time zones."""
        self.present: set[str] = set()
        self.extra: dict[str, None] = {}

    def row(self, line: int, record: Any) -> dict[str, str] | Rejected:
        if not isinstance(record, dict):
            return Rejected(line, None, cell_of(record), "not a JSON object")
        flat = dict(self._flatten(record, "")) if self._names.parents else record
        try:
            wanted, zones = self._known.get(tuple(flat)) or self._match(tuple(flat))
        except UnreadableFile as error:
            return Rejected(line, None, cell_of(record), str(error))
        if not wanted:
            return Rejected(line, None, cell_of(record), "has none of the declared columns")
        if zones != self.zones:
            self.zones = zones
        return {header: cell_of(flat[key], header in self._names.nested) for header, key in wanted.items()}

    def note(self, keys: tuple[str, ...]) -> None:
        """Takes note of the keys of a record that does not come here."""
        if keys not in self._known:
            self._match(keys)

    def _flatten(self, record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in record.items():
            name = prefix + key
            opened = fold(name) in self._names.parents and (value is None or isinstance(value, dict))
            if opened:
                yield from self._flatten(value or {}, name + ".")
            if not opened or fold(name) in self._names.folded:
                yield name, value

    def _match(self, keys: tuple[str, ...]) -> tuple[dict[str, str], dict[str, NamedZone]]:
        wanted = {header: keys[at] for header, at in self._names.positions(keys, ordered=False).items()}
        self.present.update(wanted)
        if len(self.extra) < MAX_EXTRA:
            self.extra.update(dict.fromkeys(key for key in keys[:MAX_EXTRA] if key not in wanted.values()))
        zones = zones_of({header: key for header, key in wanted.items() if header in self._names.timestamps})
        if len(self._known) < 1000:
            self._known[keys] = wanted, zones
        return wanted, zones
