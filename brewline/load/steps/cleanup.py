"""The Cleanup step commits the batch with one create-only write, and then makes it visible."""

from brewline.errors import BrewlineError
from brewline.load import lock, rollup, telemetry
from brewline.load.apply import apply_newest
from brewline.load.checkpoint import advance_checkpoint
from brewline.load.entry import Entry
from brewline.load.erasure import batches as erasure
from brewline.load.erasure.versions import version_of
from brewline.load.failures import BadData, describe
from brewline.load.next_entry import next_entry
from brewline.load.run import Caller, Run
from brewline.load.runtime import Runtime
from brewline.load.scratch import Manifest, Scratch, clear_scratch
from brewline.load.steps.review import MAX_LISTINGS
from brewline.load.table.iceberg import pointer


def cleanup(runtime: Runtime, caller: Caller, run: Run) -> Run:
    lock.check(runtime, caller)
    errors = [result.error for result in run.results if result.error]
    for error in errors:
        if error.Error != BadData.__name__ or not runtime.pipeline.source or run.current_batch.kind != "load":
            raise BrewlineError(describe(error))
    run.results, run.next = [], "isolate" if errors else "checkpoint"
    if errors:
        run.error = errors[0]
        return run
    runtime, ledger = version = version_of(runtime, run.current_batch)
    entry = ledger.newest
    if entry is None or entry.batch != run.current_batch.id:
        # That commit's metadata may still be in scratch, so nothing can be built on it.
        ledger.require_next(run.current_batch.number)
        manifest = Scratch(runtime, run.current_batch).read(Manifest)
        if manifest.erasure and manifest.erasure.action in ("search", "sweep"):
            erasure.conclude(version, run.current_batch, manifest.erasure)
            advance_checkpoint(caller, run)
            return run
        if moved := rollup.moved_upstream(runtime, manifest):
            return _query_again(caller, run, moved)
        entry = next_entry(runtime, caller, run, run.current_batch, ledger, manifest)
        if entry.iceberg and runtime.is_deployed:
            pointer.check(runtime)
        # Before the commit: a crash may then count a batch twice, but cannot silence an alarm.
        _measure(runtime, caller, entry)
        entry = ledger.commit(entry)
    if not ledger.is_applied():
        apply_newest(runtime, ledger)
    clear_scratch(runtime, ledger.head, caller.now)
    ledger.snapshot_if_due()
    if runtime.is_deployed:
        run.committed.append(entry.number)
        run.head, run.counts = entry.number, run.counts + entry.reported
    if entry.kind != "load":
        run.chores = sorted({*run.chores, entry.kind})
    elif entry.counts.has_files or entry.counts.rows_loaded or not runtime.pipeline.source:
        run.outcome = "loaded"
    run.request.rollback, backlog = None, run.current_backlog
    if entry.takeover and backlog.taken == backlog.batches and not (backlog.more or run.list_again):
        backlog.more = run.caught_up = True
    backlog.more |= run.erasure_waits
    run.caught_up &= entry.takeover is not None
    advance_checkpoint(caller, run)
    return run


def _query_again(caller: Caller, run: Run, moved: str) -> Run:
    if run.listings >= MAX_LISTINGS:
        raise BrewlineError(
            f"{moved} changed during each of {MAX_LISTINGS} queries; the table was kept as it is"
        )
    run.list_again = True
    advance_checkpoint(caller, run)
    return run


def _measure(runtime: Runtime, caller: Caller, entry: Entry) -> None:
    counts = entry.counts
    metrics: dict[str, float] = {
        "FilesLoaded": counts.files_loaded,
        "RowsLoaded": counts.rows_loaded,
        "FilesSetAside": counts.files_set_aside,
        "RowsSetAside": counts.rows_set_aside,
    }
    if entry.brings_new_rows:
        metrics["BatchesWithNewRows"] = 1
    if entry.lag is not None:
        metrics["LagSeconds"] = entry.lag
    telemetry.log(runtime, caller, "committing", metrics, batch=entry.number, **counts.model_dump())
