"""What a table of keyed, dated and erasable rows may hold. It knows the uploads and requests, and never the ledger."""

from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

KEPT_DAYS = 10


class Row(NamedTuple):
    id: int
    version: int | None
    person: str
    day: date | None
    op: str
    upload: str
    """It names the version of the file that the row came in."""
    source_file: str
    source_line: int

    @property
    def rank(self):
        return self.version is not None, self.version, self.source_file, self.source_line


def winners(rows):
    """Returns the greatest row of each key, which may be a delete marker."""
    return {row.id: row for row in sorted(rows, key=lambda row: row.rank)}


class RowOracle:
    def __init__(self, merges, now):
        self._merges, self._now = merges, now
        self.tick = self.commits_in_flight = self.rollbacks_running = 0
        self._uploads, self._current, self._touched = defaultdict(set), {}, {}
        self._possible = defaultdict(lambda: {()})
        """For each file, the rows of each of its versions that the table may hold."""
        self._asked, self._gone = {}, set()
        """The people and the files whose erasure was asked for, each with its tick, and those that must be gone."""
        self._keys_at_risk, self._keys_gone = set(), set()
        self._winners, self._disturbed_at, self._has_unseen_winners = {}, 0, False
        self._beside_keyless = set()
        """It holds the good rows of each version that also has a row without its key."""

    # What was done

    def uploaded(self, key, version):
        self._touch(key, version.kept if version.readable else None)
        if version.readable:
            self._uploads[key].add(version.kept)
            self._possible[key].add(version.kept)
        if version.bad_lines:
            self._beside_keyless.add(version.kept)

    def deleted(self, key):
        self._touch(key, None)

    def erasure_asked(self, person_or_file):
        self.tick += 1
        self._asked.setdefault(person_or_file, self.tick)
        self._note_risks(self._winners.values())

    def rolled_back(self):
        for key, versions in self._uploads.items():
            self._possible[key] |= {(), *versions}
        self.disturbed()

    def commit_landed(self):
        self.commits_in_flight -= 1
        self.disturbed()

    def disturbed(self):
        """No run that has begun by now answers for the table."""
        self.tick += 1
        self._disturbed_at = self.tick

    def version_raised(self):
        """An erasure also searches a version that no query has seen yet, where any row may be winning."""
        self._has_unseen_winners = True
        self.disturbed()

    def may_fail(self, started):
        """A batch in which no row passes fails the run, unless this version of the table has had rows."""
        has_had_rows = not self._has_unseen_winners and any(map(all, self._possible.values()))
        return not has_had_rows and any(map(self.may_have_no_good_row, self._beside_keyless))

    def may_have_no_good_row(self, version):
        """True if erasures may have left this version of a file with only rows that lack their key."""
        return version in self._beside_keyless and all(map(self._may_be_erased, version))

    def replayed(self, keys):
        pass

    # What must hold

    def check_commit(self, table, history):
        """Holds for every state that a query can see."""
        rows = [*table, *history]
        assert len(set(rows)) == len(rows), "a row is there twice"
        now = winners(rows) if self._merges else {}
        if self._merges:
            wanted = {row for row in now.values() if row.op != "D"}
            assert set(table) == wanted, f"the table has {table}, and its rows merge to {wanted}"
        self._note_risks(now.values())
        self._note_erased_keys(set(rows))
        for row in rows:
            assert not {row.person, row.source_file} & self._gone, f"{row} was erased"
            assert row.id not in self._keys_gone, f"{row} is of a key that was erased"
        for key in {*self._possible, *(row.source_file for row in rows)}:
            assert any(self._holds(rows, key, version) for version in self._possible[key]), (
                f"{key} has {[row for row in rows if row.source_file == key]}, which is no version that it may have"
            )
        self._winners = now

    def check_success(self, started, began, table, history):
        """A run answers for all that was uploaded or asked for before it began, and not touched since."""
        if started >= self._disturbed_at and not self.commits_in_flight and not self.rollbacks_running:
            self._gone |= {each for each, tick in self._asked.items() if tick <= started}
            for key, rows in self._current.items():
                if rows is not None and self._touched[key] <= started and not self.may_have_no_good_row(rows):
                    self._possible[key] = {rows}
            old = [row for row in (*table, *history) if _is_past_its_time(row, began)]
            assert not old, f"{old} is past its time"
        self.check_commit(table, history)

    def _holds(self, rows, key, version):
        found = {row for row in rows if row.source_file == key}
        return found <= set(version) and all(map(self._may_be_missing, set(version) - found))

    def _may_be_missing(self, row):
        return self._may_be_erased(row) or _is_past_its_time(row, self._now())

    def _may_be_erased(self, row):
        return {row.person, row.source_file} & self._asked.keys() or row.id in self._keys_at_risk

    def _note_risks(self, winning):
        if self._merges and self._has_unseen_winners:
            winning = [row for versions in self._uploads.values() for rows in versions for row in rows]
        self._keys_at_risk |= {row.id for row in winning if row.person in self._asked}

    def _note_erased_keys(self, rows):
        """A winning row that has gone with no other cause than its person's erasure takes its key along."""
        for row in self._winners.values():
            has_other_cause = (
                len(self._possible[row.source_file]) > 1
                or row not in next(iter(self._possible[row.source_file]))
                or row.source_file in self._asked
                or _is_past_its_time(row, self._now())
                or self._has_unseen_winners
            )
            if row not in rows and row.person in self._asked and not has_other_cause:
                self._keys_gone.add(row.id)

    def _touch(self, key, rows):
        self.tick += 1
        self._current[key], self._touched[key] = rows, self.tick


def _is_past_its_time(row, now):
    return row.day is not None and row.day < now.date() - timedelta(days=KEPT_DAYS)
