"""The Isolate step takes what made a transform fail out of the batch, and sends the rest round again."""

import tempfile
from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path

from brewline.duckdb_connection import Connection, connect
from brewline.errors import BrewlineError, DataError
from brewline.load import lock
from brewline.load.checkpoint import advance_checkpoint
from brewline.load.entry import Put
from brewline.load.erasure.matching import Erased, withheld
from brewline.load.erasure.screening import blank_set_aside
from brewline.load.failures import BadData, describe
from brewline.load.job_search import MAX_JOB_RUNS, JobSearch, may_be_the_data
from brewline.load.ledger import Ledger
from brewline.load.listing import PendingFile
from brewline.load.remaining import Remaining
from brewline.load.retries import transform_mark
from brewline.load.run import Caller, Failure, Run
from brewline.load.runtime import Runtime
from brewline.load.scratch import Manifest, Reviewed, Scratch, Slice, Staged, StagedObject
from brewline.load.steps.transform import download, fetch_lookups
from brewline.load.table.culprits import Culprits, FailsOnEverything, about, find_culprits, write_set_aside
from brewline.load.table.probe import Probe
from brewline.reader import Member, name_members

ROUNDS_PER_BATCH = 3
"""This many rounds take no more of an execution's history than one batch does."""
MAX_ROUNDS = MAX_JOB_RUNS + 3
_MAX_SKIPPED_BATCHES = 3


def isolate(runtime: Runtime, caller: Caller, run: Run) -> Run:
    lock.check(runtime, caller)
    failure = run.error
    if failure and not _is_worth_a_round(runtime, failure, run.current_batch.round):
        run.next = "fail"
        return run
    run.error = None
    if not _make_room(run):
        return _leave_batch(caller, run)
    try:
        with tempfile.TemporaryDirectory() as folder, connect() as connection:
            _Round(runtime, caller, run, connection, Path(folder)).play(failure)
    except FailsOnEverything as error:
        run.skipped += 1
        if run.skipped > _MAX_SKIPPED_BATCHES:
            raise
        # A later batch may show that the recipe works.
        run.unfinished = error.shown(runtime.pipeline.governed)[:2000]
        return _leave_batch(caller, run)
    return run


def _is_worth_a_round(runtime: Runtime, failure: Failure, round_: int) -> bool:
    transform = runtime.pipeline.transform
    # Our own run of the recipe costs little, and is better evidence than the job's words.
    can_try = failure.Error == "States.TaskFailed" and bool(transform.sql) and not round_
    suspect = failure.Error == BadData.__name__ or may_be_the_data(failure, transform.engine)
    return round_ < MAX_ROUNDS and (can_try or suspect)


def _make_room(run: Run) -> bool:
    """Counts rounds as batches, and leaves those that no longer fit in the history to a new execution."""
    run.batches += run.current_batch.round % ROUNDS_PER_BATCH == 0
    backlog, room = run.current_backlog, run.batches_left
    if backlog.batches - backlog.taken > room:
        backlog.batches, backlog.more = backlog.taken + max(0, room), True
    return room >= 0


def _leave_batch(caller: Caller, run: Run) -> Run:
    advance_checkpoint(caller, run)
    run.next = "checkpoint"
    return run


class _Round:
    def __init__(
        self, runtime: Runtime, caller: Caller, run: Run, connection: Connection, folder: Path
    ) -> None:
        self._runtime, self._now, self._run, self._folder = runtime, caller.now, run, folder
        self._pipeline, self._batch = runtime.pipeline, run.current_batch
        self._scratch = scratch = Scratch(runtime, self._batch)
        if self._batch.round:
            self._left = scratch.read(Remaining, self._batch.round)
            staged = [self._left.kept]
        else:
            self._left = Remaining(**dict(scratch.read(Reviewed)), files=self._staged_rows())
            staged = [scratch.staged_key(index, None) for index in self._batch.stage]
            staged = [key for key in staged if key in self._left.objects]
        scratch.check_staged(self._left.objects)
        self._files, start = {}, 0
        for key, rows in self._left.files.items():
            if rows:
                self._files[key] = range(start, start := start + rows)
        paths, lookups = download(runtime, staged, folder), fetch_lookups(runtime, self._left, folder)
        sql, layout = self._pipeline.transform.sql, self._pipeline.layout
        self._probe = Probe(connection, paths, lookups, self._now, sql, layout)

    def play(self, failure: Failure | None) -> None:
        """Takes in how the last transform ended, and sets up the next state."""
        left, found = self._left, Culprits()
        if not self._batch.round and self._pipeline.transform.sql:
            found = find_culprits(self._probe, self._files, self._has_worked)
        if not found and failure and not left.search:
            if failure.Error == BadData.__name__:
                found = self._files_of_unfit_output(failure)
            elif self._pipeline.rules.row_wise and may_be_the_data(failure, self._pipeline.transform.engine):
                left.search = JobSearch(files=list(self._files), trying=list(self._files))
                self._keep(list(self._files.values()))
            if not found and not left.search:
                self._run.error, self._run.next = failure, "fail"
                return
        if left.search:
            self._search(left.search, failure)
        else:
            self._set_aside(found)
            self._stage(found.rest(self._files))
            self._keep(found.rest(self._files))
        self._batch.round += 1
        self._batch.searching = left.search is not None
        self._scratch.write(left, self._batch.round)
        self._scratch.write(Reviewed.model_validate(left.model_dump()), self._batch.round)

    def _files_of_unfit_output(self, failure: Failure) -> Culprits:
        """Looks in a job's output. A row that lacks its key goes alone, and any other takes its file along."""
        output = [item.key for item in self._scratch.output()]
        if not output or not self._pipeline.rules.keeps_source_file:
            return Culprits()
        paths = download(self._runtime, output, Path(tempfile.mkdtemp(dir=self._folder)))
        with connect() as connection:
            probe = Probe(connection, paths, {}, self._now, None, self._pipeline.layout, by_file=True)
            if (files := probe.files()).keys() - self._files.keys():
                raise BrewlineError(describe(failure))
            found = find_culprits(probe, files, self._has_worked, by_row=False)
            keyless = probe.keyless()
        return Culprits(rows=self._probe.rows_at(keyless)) if keyless else found

    def _search(self, search: JobSearch, failure: Failure | None) -> None:
        search.learn(cause := describe(failure) if failure else None)
        if cause is None and search.trying == search.loadable:
            self._end_search(search)
            self._run.next = "prepare"
        elif search.choose(self._batch.id):
            self._stage([self._files[key] for key in search.trying])
        elif search.only_the_data_fails and self._has_worked():
            search.blamed = search.failed_alone
            self._end_search(search)
            self._stage([])
        else:
            lead = f"the transform failed on all that it was given, such as {search.trying[0]}"
            raise FailsOnEverything(lead, f"{lead}: {cause}")

    def _end_search(self, search: JobSearch) -> None:
        summary = "the transform fails on it"
        blamed = {
            key: DataError(summary, f"{summary}: {cause[:500]}") for key, cause in search.blamed.items()
        }
        self._set_aside(Culprits(files=blamed))
        if undecided := sorted(set(search.files) - {*search.cleared, *blamed}):
            self._left.withdraw(self._leaving(dict.fromkeys(undecided, "the transform may fail on it")))
            self._run.unfinished = (
                f"{MAX_JOB_RUNS} job runs did not find every file that the transform fails on; "
                f"the next run goes on with {undecided[0]} and {len(undecided) - 1:,} more"
            )
        self._left.search = None
        self._keep([span for key, span in self._files.items() if key in self._left.files])

    def _set_aside(self, found: Culprits) -> None:
        left, mark = self._left, transform_mark(self._pipeline)
        for key, errors in list(found.rows.items()):
            # A replacement with no good row must not wipe the rows of the version before.
            if len(errors) == len(self._files[key]) and left.replaces_rows(key):
                found.files[key] = about("every row fails", next(iter(found.rows.pop(key).values())))
        if found.rows:
            left.set_rows_aside({key: len(errors) for key, errors in found.rows.items()}, mark)
            self._record_rows(found)
        if found.files:
            causes = [error.shown(self._pipeline.governed) for error in found.files.values()]
            problems = dict(zip(found.files, withheld(self._runtime, causes), strict=True))
            left.set_files_aside(problems, self._leaving(problems), mark)
            for key, problem in problems.items():
                self._run.notice(f"set aside {key}: {problem}")

    def _leaving(self, causes: Mapping[str, str]) -> dict[str, PendingFile]:
        """Returns these files as Plan listed them. Raises if the rest would be wrong without one of them."""
        slices = self._runtime.each(lambda index: self._scratch.read(Slice, index), self._batch.stage)
        files = {
            file.key: file for part in slices if not part.lookup for file in part.files if file.key in causes
        }
        for key, file in files.items():
            if file.snapshot:
                raise BrewlineError(
                    f"the table was kept as it is, since the transform fails on a snapshot: {key}"
                )
            if not self._pipeline.rules.incremental:
                raise BrewlineError(
                    f"the table was kept as it is, since {key} cannot be loaded: {causes[key]}"
                )
        return files

    def _record_rows(self, found: Culprits) -> None:
        numbers = array("I")
        staged = [at for at in self._batch.stage if self._scratch.staged_key(at, None) in self._left.objects]
        maps = [self._scratch.lines_key(index) for index in staged]
        for path in download(self._runtime, maps, Path(tempfile.mkdtemp(dir=self._folder))):
            numbers.frombytes(path.read_bytes())
        if self._batch.round:
            # Stage's lines are those of the first round's rows.
            numbers = array("I", self._probe.lines())
        lines = {key: numbers[self._files[key].start : self._files[key].stop] for key in found.rows}
        write_set_aside(self._probe, found, self._files, lines, path := self._folder / "set-aside.parquet")
        members = {
            key: [Member(*member) for member in some]
            for index in self._batch.stage
            for key, some in self._scratch.read(Staged, index).members.items()
            if key in found.rows
        }
        name_members(path, members)
        if erased := Erased.open(self._runtime):
            blank_set_aside(erased, path)
        put = Put(
            scratch=self._scratch.final_key("set-aside-transform"),
            bucket="state",
            key=f"{self._runtime.places.set_aside}{self._batch.number:010}-transform.parquet",
            size=path.stat().st_size,
        )
        self._runtime.state.upload(path, put.scratch)
        self._left.puts.append(put)

    def _stage(self, rows: Sequence[range]) -> None:
        """Makes these rows the transform's whole input, under a key that no late write can reach."""
        state, objects = self._runtime.state, self._left.objects
        old = [key for key in objects if key.startswith(self._runtime.places.staged)]
        state.delete([*old, *(item.key for item in self._scratch.output())])
        for key in old:
            del objects[key]
        self._run.next = "transform" if rows else "prepare"
        if rows:
            self._probe.write(rows, path := self._folder / "staged.parquet")
            key = self._scratch.staged_key(len(self._batch.stage) + self._batch.round, None)
            objects[key] = StagedObject(state.upload(path, key), path.stat().st_size)

    def _keep(self, rows: Sequence[range]) -> None:
        """Stores the rows that later rounds choose from."""
        self._probe.write(rows, path := self._folder / "kept.parquet")
        self._left.kept = self._scratch.kept_key(self._batch.round)
        self._runtime.state.upload(path, self._left.kept)

    def _staged_rows(self) -> dict[str, int]:
        rows = {}
        reviewed = self._scratch.read(Reviewed)
        for index in self._batch.stage:
            if self._scratch.staged_key(index, None) in reviewed.objects:
                rows.update(self._scratch.read(Staged, index).rows)
        return rows

    def _has_worked(self) -> bool:
        """True if this recipe has made rows for the table with these lookups, even if they have gone since."""
        if not self._pipeline.rules.incremental:
            return False
        now = (self._pipeline.transform.hash, self._scratch.read(Manifest).lookups)
        records = Ledger(self._runtime.state, self._runtime.places).sources()
        return any(
            (each.rows_loaded or each.rows_expired or each.rows_erased) and (each.recipe, each.lookups) == now
            for each in records
        )
