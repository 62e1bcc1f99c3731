"""The ledger is a series of numbered, create-only entries in S3. Snapshots spare a run from reading them all."""

import bisect
import dataclasses
import heapq
import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from brewline.duckdb_connection import connect, literal
from brewline.errors import BrewlineError
from brewline.load.bucket import Bucket
from brewline.load.entry import Entry, SourceRecord, TableFile
from brewline.memory import fitted
from brewline.spec.places import Places

SNAPSHOT_EVERY_ENTRIES = 25
SNAPSHOT_EVERY_SOURCES = 50_000

_SOURCE = TypeAdapter(SourceRecord)
_SQL_TYPES: dict[object, str] = {int: "BIGINT", list[str]: "VARCHAR[]"}
_SOURCE_COLUMNS = {
    field.name: _SQL_TYPES.get(field.type, "VARCHAR") for field in dataclasses.fields(SourceRecord)
}


class _Files(BaseModel):
    """The table's files, as a snapshot of the ledger stores them."""

    files: list[TableFile]
    retired: dict[str, int] = {}


# Format 1 stored the list alone.
_STORED_FILES: TypeAdapter[_Files | list[TableFile]] = TypeAdapter(_Files | list[TableFile])


class Ledger:
    """A table's ledger as it stood when it was opened, plus what has been committed through this object."""

    def __init__(self, state: Bucket, places: Places, until: int | None = None) -> None:
        """With `until`, it is the ledger as it stood after that entry."""
        self._state, self._places = state, places
        self._entries, self._snapshots = f"{places.ledger}entries/", f"{places.ledger}snapshots/"
        self._applied = f"{places.ledger}applied"
        self.newest: Entry | None = None
        self.files: dict[str, TableFile] = {}
        self.retired: dict[str, int] = {}
        """The files that only earlier Iceberg snapshots use, each with the entry that let go of it."""
        self._recent: dict[str, SourceRecord] = {}
        # A snapshot's JSON is written last, so it vouches for the Parquet beside it.
        complete = [item.key for item in state.list(self._snapshots) if item.key.endswith(".json")]
        complete = [key for key in complete if until is None or _number(key) <= until]
        self._base = self.head = _number(complete[-1]) if complete else 0
        self._base_has_sources = bool(self._base)
        if self._base:
            stored = _STORED_FILES.validate_json(self._read(complete[-1]))
            stored = _Files(files=stored) if isinstance(stored, list) else stored
            self.files, self.retired = {file.key: file for file in stored.files}, stored.retired
        for item in state.list(self._entries, after=self._entry_key(self._base)):
            if self.head == until:
                break
            if _number(item.key) != self.head + 1:
                raise _damaged(state.url(self._entry_key(self.head + 1)), "is missing")
            self._take(self.entry(self.head + 1))
        if self._base and not self.newest:
            self.newest = self.entry(self._base)

    def entry(self, number: int) -> Entry:
        key = self._entry_key(number)
        try:
            return Entry.model_validate_json(self._read(key))
        except ValidationError:
            raise _damaged(self._state.url(key), "cannot be read by this release of brewline") from None

    def has_entry(self, number: int) -> bool:
        """An entry that a snapshot covers may be lost, and runs go on without it."""
        return self._state.size(self._entry_key(number)) is not None

    def sources(self) -> Iterator[SourceRecord]:
        """Yields the record of every raw key ever read, in key order, without holding them all in memory."""
        recent = sorted(self._recent.values(), key=lambda record: record.key)
        older = (record for record in self._snapshot_sources() if record.key not in self._recent)
        return heapq.merge(older, recent, key=lambda record: record.key)

    def lookup(self, keys: Iterable[str]) -> list[SourceRecord]:
        """Returns the records of those of these raw keys that have one."""
        wanted = set(keys)
        older = self._snapshot_sources(sorted(wanted - self._recent.keys()))
        return [*older, *(self._recent[key] for key in sorted(wanted & self._recent.keys()))]

    def before_conversion(self) -> "Ledger | None":
        """Returns the ledger as of its last entry for a plain table, if it has one."""
        if self.newest and not self.newest.iceberg:
            return self
        plain = bisect.bisect_left(range(1, self.head + 1), True, key=lambda at: bool(self.entry(at).iceberg))
        return Ledger(self._state, self._places, until=plain) if plain else None

    def require_next(self, number: int) -> None:
        """Raises if this batch number is taken, which happens when a dead run's commit reaches S3 late."""
        if self.head >= number:
            raise _overtaken(number)

    def commit(self, entry: Entry) -> Entry:
        """Writes the next entry, which is the point of no return.

        It returns the stored entry. For a repeated task, that is the one that its first attempt wrote.
        """
        data = entry.model_dump_json().encode()
        if not self._state.create(self._entry_key(entry.number), data):
            stored = self.entry(entry.number)
            if stored.batch != entry.batch:
                raise _overtaken(entry.number)
            entry = stored
        self._take(entry)
        return entry

    def overwrite(self, entry: Entry) -> None:
        """Stores an entry again. Only an erasure does this, to take values out of it."""
        self._state.put(self._entry_key(entry.number), entry.model_dump_json().encode())

    def is_applied(self) -> bool:
        """True if the table shows the newest entry."""
        marker = self._state.get(self._applied) if self.head else None
        applied = int(marker.data) if marker and marker.data.isdigit() else 0
        # A later entry may have come since the ledger was opened. If it is gone, its rows would load twice.
        if applied > self.head and not self.has_entry(applied):
            raise _damaged(self._state.url(self._entry_key(applied)), "is missing")
        return applied >= self.head

    def mark_applied(self) -> None:
        self._state.put(self._applied, str(self.head).encode())

    def snapshot_if_due(self) -> None:
        most_sources = fitted(SNAPSHOT_EVERY_SOURCES)
        if self.head - self._base >= SNAPSHOT_EVERY_ENTRIES or len(self._recent) >= most_sources:
            # The one before stays, since `status` may be reading it.
            self.snapshot(self.sources(), keeps_previous=True)

    def snapshot(self, sources: Iterable[SourceRecord], keeps_previous: bool) -> None:
        """Stores the sources and every table file as of the newest entry, and deletes earlier snapshots."""
        with tempfile.TemporaryDirectory() as folder, connect() as connection:
            lines, merged = Path(folder, "sources.jsonl"), Path(folder, "merged.parquet")
            # Streamed in order, since a join and a sort of a long history would not fit in a small Lambda.
            with lines.open("wb") as file:
                file.writelines(_SOURCE.dump_json(record) + b"\n" for record in sources)
            rows = f"FROM read_json({literal(lines)}, format = 'nd', columns = {json.dumps(_SOURCE_COLUMNS)})"
            connection.execute(f"COPY ({rows}) TO {literal(merged)} (COMPRESSION zstd, ROW_GROUP_SIZE 20480)")
            self._state.upload(merged, self._snapshot_key(self.head, "parquet"))
        files = _Files(files=list(self.files.values()), retired=self.retired)
        self._state.put(
            self._snapshot_key(self.head, "json"), files.model_dump_json(exclude_defaults=True).encode()
        )
        listed, oldest = self._state.list(self._snapshots), self._base if keeps_previous else self.head
        self._state.delete([item.key for item in listed if _number(item.key) < oldest])
        self._base, self._base_has_sources, self._recent = self.head, True, {}

    def _take(self, entry: Entry) -> None:
        if entry.forgets_sources:
            self._recent, self._base_has_sources = {}, False
        self._recent.update((record.key, record) for record in entry.sources)
        for key in entry.removes:
            self.files.pop(key, None)
        self.files.update((file.key, file) for file in entry.files)
        for key, span in entry.measured.items():
            self.files[key] = self.files[key].model_copy(update={"span": span})
        if entry.iceberg:
            self.retired.update(dict.fromkeys([*entry.removes, *entry.retires], entry.number))
            for key in [*entry.deletes, *(file.key for file in entry.files)]:
                self.retired.pop(key, None)
        self.head, self.newest = entry.number, entry

    def _snapshot_sources(self, only: list[str] | None = None) -> Iterator[SourceRecord]:
        if not self._base_has_sources or only == []:
            return
        with tempfile.TemporaryDirectory() as folder, connect() as connection:
            query = f"FROM {literal(self._download_snapshot(Path(folder)))}"
            if only:
                connection.execute(f"{query} WHERE key IN (SELECT unnest(?::VARCHAR[]))", [only])
            else:
                connection.execute(query)
            while rows := connection.fetchmany(10_000):
                # An earlier release's snapshot lacks the last columns, so new fields go at the end.
                yield from itertools.starmap(SourceRecord, rows)

    def _download_snapshot(self, folder: Path) -> Path:
        key, path = self._snapshot_key(self._base, "parquet"), folder / "snapshot.parquet"
        if not self._state.download(key, path):
            raise _damaged(self._state.url(key), "is missing")
        return path

    def _read(self, key: str) -> bytes:
        if (stored := self._state.get(key)) is None:
            raise _damaged(self._state.url(key), "is missing")
        return stored.data

    def _entry_key(self, number: int) -> str:
        return f"{self._entries}{number:010}.json"

    def _snapshot_key(self, number: int, suffix: str) -> str:
        return f"{self._snapshots}{number:010}.{suffix}"


def _overtaken(number: int) -> BrewlineError:
    return BrewlineError(f"another run committed batch {number} first; this one was dropped")


def _number(key: str) -> int:
    return int(key.rpartition("/")[2].partition(".")[0])


def _damaged(url: str, fault: str) -> BrewlineError:
    return BrewlineError(f"the ledger's {url} {fault}; restore it from the bucket's earlier versions")
