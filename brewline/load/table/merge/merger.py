"""Elects the greatest row of each key that a batch touches, and writes again the files that this changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from brewline.duckdb_connection import identifier
from brewline.load.entry import Counts, Holds, TableFile
from brewline.load.ledger import Ledger
from brewline.load.runtime import Runtime
from brewline.load.table.builder import Builder
from brewline.load.table.files import NewRows
from brewline.load.table.fit import partition_inputs
from brewline.load.table.merge.search import FileSearch
from brewline.load.table.removal import Removal
from brewline.load.table.typed import typed_rows
from brewline.parquet import no_rows
from brewline.spec.types import SOURCE_FILE, Column

_INCOMING = """(FROM placed WHERE "#place" = 'current' AND "#holds" IS DISTINCT FROM 'current') AS incoming"""
_OUTGOING = """(FROM removed WHERE "#holds" = 'current' UNION ALL
    SELECT * EXCLUDE ("#place", "#to") FROM placed WHERE "#holds" = 'current' AND "#place" <> 'current') AS outgoing"""
# A file that is searched is likely to be written again, so the first ones are downloaded only once.
_KEPT_BYTES = 2**28


class Merger:
    """Works in temporary tables, whose rows have the table's columns and two more.

    "#file" numbers the file that a row is in, and "#holds" gives that file's kind. A new row has neither.
    """

    def __init__(self, runtime: Runtime, ledger: Ledger, builder: Builder) -> None:
        self._builder, self._sql = builder, builder.connection.execute
        self._layout = layout = builder.shape.layout
        assert layout.merge
        self._rule, self._key = layout.merge, layout.merge.key_sql
        self._files = list(ledger.files.values())
        self._numbers = {file.key: number for number, file in enumerate(self._files)}
        self._on_disk: dict[str, str] = {}
        self._room = _KEPT_BYTES
        self._columns = ", ".join(identifier(name) for name, _ in layout.stored_columns)
        key = [Column(name, dict(layout.columns)[name]) for name in self._rule.key]
        self._search = FileSearch(runtime, ledger, builder.connection, key)

    def merge(self, new: NewRows | None, removals: Sequence[Removal]) -> None:
        """Builds the files that add the new rows and take the removed ones away."""
        arrived = new.query if new else no_rows(self._layout.stored_columns)
        self._sql(
            f"""CREATE TEMP TABLE contenders AS
                SELECT *, NULL::INT AS "#file", NULL::VARCHAR AS "#holds" FROM ({arrived});
            CREATE TEMP TABLE removed AS FROM contenders LIMIT 0"""
        )
        leaving = {each.file.key: each.sql for each in removals if self._search.may_remove_rows(each)}
        for file, rows in self._open(each.file for each in removals if each.file.key in leaving):
            self._sql(
                f"INSERT INTO removed SELECT *, {self._origin(file)} FROM ({rows}) WHERE {leaving[file.key]}"
            )
        self._gather_rivals(leaving)
        self._elect()
        self._succeed_in_place()
        self._builder.prepared.changes = self._count_changes()
        self._write_files(leaving)

    def _gather_rivals(self, leaving: dict[str, str]) -> None:
        """Adds to the contenders each stored row that may be the greatest of a key that the batch touches."""
        vacated = f"""SELECT {self._key} FROM removed WHERE "#holds" <> 'superseded'"""
        touched = f"""(SELECT {self._key} FROM contenders WHERE "#file" IS NULL UNION {vacated})"""
        self._gather("current", touched, leaving)
        # A row that stays in the table is greater than all of its key's history.
        settled = f"""SELECT {self._key} FROM contenders WHERE "#holds" = 'current'"""
        self._gather("deletes", f"{touched} EXCEPT {settled}", leaving)
        if leaving:
            self._gather("superseded", f"{vacated} EXCEPT {settled}", leaving)

    def _gather(self, holds: Holds, keys: str, leaving: dict[str, str]) -> None:
        if not any(file.holds == holds for file in self._files):
            return
        self._sql(f"CREATE OR REPLACE TEMP TABLE unsettled AS {keys}")
        for file, rows in self._open(self._search.with_keys(holds, "unsettled")):
            self._sql(
                f"""INSERT INTO contenders SELECT *, {self._origin(file)}
                FROM ({rows}) SEMI JOIN unsettled USING ({self._key}) WHERE NOT {leaving.get(file.key, "false")}"""
            )

    def _elect(self) -> None:
        """Gives each contender the kind of file that it belongs in ("#place"), and that file if it exists ("#to")."""
        names = [name for name, _ in self._layout.columns if name not in self._layout.stamped]
        is_greatest = self._rule.is_greatest(names, "\"#holds\" = 'current'")
        self._sql(
            f"""CREATE TEMP TABLE placed AS SELECT *, CASE WHEN "#place" = "#holds" THEN "#file" END AS "#to" FROM (
                SELECT *, CASE
                    WHEN {self._rule.is_delete} THEN 'deletes'
                    WHEN {is_greatest} AND NOT {self._rule.lacks_key} THEN 'current'
                    ELSE 'superseded' END AS "#place"
                FROM contenders);
            DROP TABLE contenders"""
        )

    def _succeed_in_place(self) -> None:
        """Sends a row to its predecessor's file if it stays in that partition, which keeps key ranges narrow."""
        fits = self._builder.has_current_partitioning
        outdated = [at for at, file in enumerate(self._files) if not fits(file)]
        same = [f"placed.{identifier(name)} = outgoing.{identifier(name)}" for name in self._rule.key]
        same += [
            f"({ours}) IS NOT DISTINCT FROM ({theirs})"
            for ours, theirs in zip(
                *(partition_inputs(self._layout, each) for each in ("placed", "outgoing")), strict=True
            )
        ]
        self._sql(
            f"""UPDATE placed SET "#to" = outgoing."#file" FROM {_OUTGOING} WHERE "#place" = 'current'
            AND outgoing."#file" NOT IN (SELECT unnest({outdated}::INT[])) AND {" AND ".join(same)}"""
        )

    def _count_changes(self) -> Counts:
        """A row counts as updated only if it differs in more than where it came from."""
        own = {SOURCE_FILE, *self._layout.lineage}
        names = [identifier(name) for name, _ in self._layout.columns if name not in own]
        differs = (
            " OR ".join(f"incoming.{name} IS DISTINCT FROM outgoing.{name}" for name in names) or "false"
        )
        came, went = 'incoming."#place" IS NOT NULL', 'outgoing."#file" IS NOT NULL'
        [(inserted, updated, deleted)] = self._sql(
            f"""SELECT count(*) FILTER (NOT {went}), count(*) FILTER ({came} AND {went} AND ({differs})),
                count(*) FILTER (NOT {came})
            FROM {_INCOMING} FULL JOIN {_OUTGOING} USING ({self._key})"""
        ).fetchall()
        return Counts(rows_inserted=inserted, rows_updated=updated, rows_deleted=deleted)

    def _write_files(self, leaving: dict[str, str]) -> None:
        """Writes again each file that loses a row, and new files for the rows that have none to go to."""
        changed, donors = set[int](), defaultdict[int | Holds | None, list[TableFile]](list)
        for origin, to, place in self._sql(
            'SELECT "#file", "#to", "#place" FROM placed UNION SELECT "#file", NULL, NULL FROM removed ORDER BY ALL'
        ).fetchall():
            donors[place if to is None else to] += [] if origin is None else [self._files[origin]]
            if origin not in (None, to):
                changed.add(origin)
        for file, rows in self._open(self._files[number] for number in sorted(changed)):
            number = self._numbers[file.key]
            self._builder.replace_file(
                file,
                f"""SELECT * FROM ({rows})
                ANTI JOIN (SELECT {self._key} FROM placed WHERE "#file" = {number}) USING ({self._key})
                WHERE NOT {leaving.get(file.key, "false")}
                UNION ALL SELECT {self._columns} FROM placed WHERE "#to" = {number}""",
                donors[number],
            )
        for holds in get_args(Holds):
            if holds in donors:
                self._write_new_files(holds, donors[holds])

    def _write_new_files(self, holds: Holds, donors: Sequence[TableFile]) -> None:
        new = self._builder.new_rows(
            f"""(SELECT {self._columns} FROM placed WHERE "#to" IS NULL AND "#place" = '{holds}')"""
        )
        counts = new.count()
        filled = {partition for partition, _ in counts}
        neighbours = [file for file in self._files if file.holds == holds and file.partition in filled]
        self._builder.add_rows(new, counts, neighbours, donors, holds)

    def _origin(self, file: TableFile) -> str:
        return f"{self._numbers[file.key]}, '{file.holds}'"

    def _open(self, files: Iterable[TableFile]) -> Iterator[tuple[TableFile, str]]:
        """Yields each file with a query of its rows. Few stay on disk, so the table may be of any size."""
        missing = []
        for file in files:
            if file.key in self._on_disk:
                yield file, self._on_disk[file.key]
            else:
                missing.append(file)
        for file, path in self._builder.fetch(missing):
            yield file, (rows := typed_rows(self._builder.connection, [path], self._layout))
            if file.size <= self._room:
                self._on_disk[file.key], self._room = rows, self._room - file.size
            else:
                path.unlink()
