"""A seeded schedule in which rows are merged by key, pass their time and are erased, on real Parquet files."""

import json
from datetime import date, timedelta

from brewline.errors import ConfigError
from brewline.load.table import compaction
from brewline.load.table.iceberg.pointer import DEPLOYED_METADATA
from tests.load import schedule
from tests.load.iceberg.support import DAY
from tests.load.oracle import Version
from tests.load.rows.oracle import KEPT_DAYS, Row, RowOracle
from tests.load.sim import erasures, shortcuts
from tests.load.sim.world import World

TABLES = ("merge", "merge", "merge", "iceberg", "parquet")
"""The last two are the formats of an append table."""
OPERATIONS = ("erase_person", "erase_file", "wait_days", "roll_back", "raise_version")
FOCUSES = (*["/entries/"] * 3, "update_table", "/erasures/", "/history/", "/lock/", "/final/", "/applied")
PEOPLE = [f"{name}@example.com" for name in ("ann", "bob", "cyd", "dee", "eve")]
COLUMNS = {
    "id": "long",
    "version": "int",
    "person": "string",
    "day": "date",
    "op": "string",
    "upload": "string",
}
MERGE = {"mode": "merge", "key": ["id"], "order_by": ["version"], "delete_when": "op = 'D'"}


class RealWorld(World):
    validates = False

    def __enter__(self):
        shortcuts.seed_names(self)
        return super().__enter__()


def play(seed, table=None, faults=schedule.CALL_FAULTS, only=OPERATIONS):
    """Raises AssertionError if a promise is broken. Returns how often each thing happened."""
    with RealWorld(seed) as world:
        return RowSchedule(world, faults, table or TABLES[seed % len(TABLES)], only).play()


class RowSchedule(schedule.Schedule):
    late_operations = (*schedule.Schedule.late_operations, "update_table")
    rounds = (3, 5)

    def __init__(self, world, faults, table, operations):
        super().__init__(world, faults, FOCUSES, "append", lookup=False)
        self._table, self._version, self._partition_by = table, 1, None
        self._oracle = RowOracle(table == "merge", lambda: world.scheduler.now)
        self._operations = self._random.sample(operations, self._random.randint(1, len(operations)))
        self._events = [*self._events, *self._operations]
        self._erased_people, self._began, self._pointer = set(), {}, None
        world.patch(compaction, "MERGE_FILE_ROWS", self._random.choice((4, 100)))
        world.patch(compaction, "MERGE_TABLE_PIECES", 2)
        world.catalog.on_update = self._pointer_moved

    def _between_runs(self):
        super()._between_runs()
        if self._seen["trigger"] and self._random.random() < 0.7:
            self._do(self._random.choice(self._operations))

    def _troubles(self):
        return super()._troubles() + self._seen["raise_version"]

    def _mend_source(self):
        if self._oracle.may_fail(self._oracle.tick):
            for key, versions in list(self._versions.items()):
                if versions and self._oracle.may_have_no_good_row(versions[-1].kept):
                    self.delete(key)

    # What senders do

    def change(self):
        super().change()
        # A merge gives rows back only when a loaded file changes, which chance alone makes rare.
        if sent := [key for key, versions in self._versions.items() if versions]:
            self._do(self._random.choice(("add", "replace")), self._random.choice(sent))

    def replace(self, key, **options):
        random, today = self._random, self._scheduler.now.date()
        upload, lines, kept, keyless = f"{key[3]}{len(self._versions[key])}", [",".join(COLUMNS)], [], []
        for line in range(2, random.randint(3, 7)):
            age = random.choice((None, 0, 0, 3, 8, 12))
            day = None if age is None else today - timedelta(days=age)
            version, person = random.choice((None, 1, 2, 3)), random.choice(PEOPLE)
            row = Row(random.randrange(4), version, person, day, random.choice("IUUD"), upload, key, line)
            text = ",".join("" if cell is None else str(cell) for cell in row[: len(COLUMNS)])
            # The first row is always good, so that only an erasure can leave the file with none.
            if line == 2 or random.random() >= 0.15:
                lines.append(text)
                kept.append(row)
            elif self._table == "merge" and random.random() < 0.5:
                lines.append(text[1:])
                keyless.append(line)
            else:
                lines.append(f"{text},a field too many")
        text = "".join(f"{line}\n" for line in lines)
        self._upload(key, Version(text, kept=tuple(kept), bad_lines=tuple(keyless)), **options)

    def empty(self, key):
        self._upload(key, Version(",".join(COLUMNS) + "\n"))

    # What operators do

    def _deploy(self):
        random = self._random
        if self._table != "parquet" or self._partition_by is None:
            finer = [] if self._table == "parquet" else [["bucket(2, id)"], ["month(day)"]]
            self._partition_by = random.choice([[], ["op"], ["day"], ["person"], *finer])
        table = {
            **(MERGE if self._table == "merge" else {"format": self._table, "lineage": ["source_line"]}),
            "partition_by": self._partition_by,
            "version": self._version,
            "retention": {"column": "day", "keep": f"{KEPT_DAYS} days"},
        }
        file = {"source": {"path": "in/<.*>.csv", "columns": COLUMNS}, "table": table}
        self._world.deploy(
            {"pipelines/readings.yaml": json.dumps(file)}, batch_files=random.choice((1, 2, 100))
        )

    def deploy(self):
        self._deploy()

    def raise_version(self):
        # A plain table's new version shows its rows as they come.
        if self._table != "parquet":
            self._version += 1
            self._deploy()
            self._oracle.version_raised()

    def erase_person(self):
        person = self._random.choice(PEOPLE[:3])
        self._erased_people.add(person)
        self._oracle.erasure_asked(person)
        erasures.ask(self._world, "person", [person])

    def erase_file(self):
        key = self._random.choice(schedule.KEYS)
        try:
            erasures.ask(self._world, file=key)
        except ConfigError:
            # The table has not read it.
            return
        self._oracle.erasure_asked(key)

    def wait_days(self):
        # A commit is assumed to reach S3 within a day, if at all.
        self._scheduler.sleep(DAY / 2)
        self._land_late_writes()
        self._scheduler.sleep(self._random.choice((2, 5)) * DAY)

    def roll_back(self):
        if self._table == "parquet" or (head := self._world.ledger().head) < 2:
            return
        request = {"to_batch": self._random.randint(max(1, head - 3), head - 1), "head": head}
        self._oracle.rollbacks_running += 1
        self._oracle.rolled_back()
        self._scheduler.join((execution := self._world.start(wait=True, rollback=request)).actor)
        self._seen["rolled_back"] += execution.status == "SUCCEEDED"
        self._oracle.rolled_back()
        self._oracle.rollbacks_running -= 1

    def trigger(self):
        self._began.setdefault(self._oracle.tick, self._scheduler.now)
        return super().trigger()

    # What is checked

    def _shown(self):
        def rows(name):
            return [self._typed(Row(*row)) for row in self._world.rows(*Row._fields, name=name)]

        return rows("readings"), rows("readings_history") if self._table == "merge" else []

    def _typed(self, row):
        """A plain table's partition values are text."""
        if row.day == "__HIVE_DEFAULT_PARTITION__":
            return row._replace(day=None)
        return row._replace(day=date.fromisoformat(row.day)) if isinstance(row.day, str) else row

    def _pointer_moved(self):
        """The history's pointer moves first, so the two agree whenever the table's own does."""
        if (url := self._world.pointer()) != self._pointer and DEPLOYED_METADATA not in url:
            self._pointer = url
            self._seen["commit_checked"] += 1
            self._oracle.check_commit(*self._shown())

    def _check_write(self, bucket):
        if bucket == "state" and "/entries/" in self._world.s3.last_changed:
            self._seen["batch"] += len(self._world.s3.versions[bucket][self._world.s3.last_changed]) == 1

    def _check_success(self, started):
        # Another run may be publishing a plain table, and a history table may be one commit ahead.
        if self._world.ledger().is_applied():
            self._oracle.check_success(started, self._began[started], *self._shown())

    def _check_accounts(self, book):
        table, history = self._shown()
        for record in book.sources():
            held = sum(row.source_file == record.key for row in (*table, *history))
            assert record.rows_loaded == held, f"{record.key} has {held} rows, and its record is {record}"
            if not record.problem:
                missing = record.rows_set_aside + record.rows_expired + record.rows_erased
                assert record.rows_read == held + missing, f"a row of {record} is not accounted for"

    def _check_at_rest(self, book):
        since = erasures.so_far(self._world)
        self._do("request_replay")
        self.trigger()
        self._scheduler.run()
        for person in self._erased_people:
            found = erasures.holding(self._world, person, since)
            assert not found, f"{person} is still in {found}"
