"""Works out which rows a new version of a table takes over from the versions before it.

The new version loads what is in raw. From an `append` or `merge` table it then takes the rows of the files
that it could not load, and from a `snapshot` table it first takes every partition, of which its own run
replaces some.
"""

import dataclasses
import heapq
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from brewline.errors import BrewlineError, ConfigError
from brewline.load.entry import Counts, Entry, SourceRecord, TableFile, TableShape, Takeover
from brewline.load.ledger import Ledger
from brewline.load.runtime import Runtime
from brewline.load.scratch import Move, Reviewed
from brewline.load.table.evolution import column_origins, refines
from brewline.load.table.removal import files_holding
from brewline.spec.compiled import CompiledPipeline
from brewline.spec.conversions import always_converts
from brewline.spec.lineage import SOURCE_LINE
from brewline.spec.modes import RULES
from brewline.spec.places import Places
from brewline.spec.source import FileSource
from brewline.spec.unfinished import finished_key

MAX_MOVED_FILES = 2000
"""One batch reads about this many table files at the most."""


class Step(NamedTuple):
    """One batch of a takeover, and how far the takeover has come after it."""

    move: Move
    reviewed: Reviewed
    after: Takeover | None


def pending(runtime: Runtime, ledger: Ledger) -> Takeover | None:
    """Returns what is left to take over. A new version starts with those before it, back to one that was whole."""
    if ledger.newest:
        return ledger.newest.takeover
    versions = []
    for version in range(runtime.pipeline.version - 1, 0, -1):
        if newest := earlier_ledger(runtime, version).newest:
            versions.append(version)
            if not newest.takeover:
                break
    # A snapshot's rows cannot be told apart, so a half-finished version would double some.
    versions = versions if runtime.pipeline.rules.keeps_source_file else versions[-1:]
    return Takeover(versions=versions) if versions else None


def earlier_ledger(runtime: Runtime, version: int, until: int | None = None) -> Ledger:
    return Ledger(runtime.state, Places(runtime.pipeline.name, version), until)


def earlier_has_rows(runtime: Runtime, ledger: Ledger) -> bool:
    """True if this version is not whole yet, and one that it follows has rows."""
    left = pending(runtime, ledger)
    return any(earlier_ledger(runtime, version).files for version in (left.versions if left else ()))


def next_step(runtime: Runtime, ledger: Ledger, takeover: Takeover) -> Step:
    """Returns the next batch of rows to take over, which has none if the version has no more to give."""
    old = earlier_ledger(runtime, takeover.versions[0], takeover.head)
    assert old.newest
    move, reviewed, last_key = Move(shape=old.newest.shape), Reviewed(), None
    if not old.is_applied():
        move.in_scratch = {put.key: put.scratch for put in old.newest.puts if put.bucket == "curated"}
    if _obstacle(old.newest.shape, runtime.pipeline) is None:
        if runtime.pipeline.rules.keeps_source_file:
            last_key = _choose_sources(runtime, old, ledger, takeover.after_key, move, reviewed)
        elif runtime.pipeline.mode == "snapshot":
            later = (file for key, file in sorted(old.files.items()) if key > takeover.after_key)
            move.files = within_one_batch(runtime, later)
            reviewed.counts = Counts(rows_read=sum(file.rows for file in move.files))
            last_key = move.files[-1].key if move.files else None
    if last_key is not None:
        return Step(move, reviewed, takeover.model_copy(update={"head": old.head, "after_key": last_key}))
    rest = Takeover(versions=takeover.versions[1:], rows_lost=takeover.rows_lost)
    return Step(move, reviewed, rest if rest.versions else None)


def note_progress(runtime: Runtime, ledger: Ledger, entry: Entry, after: Takeover | None) -> None:
    """Writes into an entry what is left to take over. `after` is what Plan expects after a takeover batch."""
    before, pipeline = pending(runtime, ledger), runtime.pipeline
    if entry.kind != "takeover":
        # A rebuild is whole as soon as it is loaded, since it takes over first.
        entry.takeover = None if entry.forgets_sources else before
        return
    lost = (before.rows_lost if before else 0) + entry.counts.rows_removed
    if lost > pipeline.may_lose_rows:
        raise BrewlineError(
            f"at least {lost:,} rows of the earlier version cannot be taken over: they do not convert to the new "
            "types, or their table files are gone. Undo the change, or agree to lose them with "
            "`may_lose_rows` under `table`"
        )
    entry.takeover = after and after.model_copy(update={"rows_lost": lost})


def within_one_batch(runtime: Runtime, files: Iterator[TableFile]) -> list[TableFile]:
    """Returns as many of the first files as one Prepare task can write again, and at least one."""
    chosen, room = list[TableFile](), runtime.deployment.batch_bytes // 4
    for file in itertools.islice(files, min(MAX_MOVED_FILES, runtime.deployment.batch_files)):
        if chosen and file.size > room:
            break
        chosen.append(file)
        room -= file.size
    return chosen


def check_rows_at_risk(runtime: Runtime, ledger: Ledger) -> None:
    """Refuses a new version that may lose rows which only an earlier one has, unless the user has agreed."""
    pipeline, takeover = runtime.pipeline, pending(runtime, ledger)
    rows, causes = 0, dict[str, None]()
    for version in takeover.versions if takeover else ():
        old = earlier_ledger(runtime, version)
        assert old.newest
        if cause := risk(old.newest.shape, pipeline) or _starts_empty(old.newest.shape, pipeline):
            rows += _rows_only_there(runtime, old, ledger)
            causes[cause] = None
    if rows > pipeline.may_lose_rows:
        raise ConfigError(
            f"{pipeline.name}: table.version: {rows:,} rows cannot be loaded from raw again, and version "
            f"{pipeline.version} may not be able to take them over, since {'; '.join(causes)}. Undo that change, or "
            f"agree to lose the rows that do not convert with `may_lose_rows: {rows}` under `table`"
        )


def check_return(runtime: Runtime, ledger: Ledger, deployed_version: int) -> None:
    """Refuses to go back to a version that lacks rows of expired files, unless the user has agreed.

    A version that has commits takes nothing over, so it never gets the files that came and went in its absence.
    """
    pipeline = runtime.pipeline
    if not ledger.newest or deployed_version == pipeline.version:
        return
    deployed = earlier_ledger(runtime, deployed_version)
    if (
        rows := _rows_only_there(runtime, deployed, ledger) if deployed.newest else 0
    ) > pipeline.may_lose_rows:
        raise ConfigError(
            f"{pipeline.name}: table.version: version {deployed_version} has {rows:,} rows that cannot be loaded "
            f"from raw again, and that version {pipeline.version} may lack. Choose a version that was never used, "
            f"which takes them over, or agree to lose them with `may_lose_rows: {rows}` under `table`"
        )


def risk(old: TableShape, pipeline: CompiledPipeline) -> str | None:
    """Returns the reason why some rows of the old version may not be taken over, if there is one."""
    return _obstacle(old, pipeline) or _risky_type(old, pipeline)


def _obstacle(old: TableShape, pipeline: CompiledPipeline) -> str | None:
    """Returns the reason why no row of the old version has a place in the new one, if there is such a reason."""
    if old.mode != pipeline.mode and not (
        RULES[old.mode].keeps_source_file and pipeline.rules.keeps_source_file
    ):
        return f"table.mode changes from {old.mode} to {pipeline.mode}"
    merge = pipeline.layout.merge
    if merge and not merge.order_by and SOURCE_LINE not in old.layout.lineage:
        return f"they have no {SOURCE_LINE}, and without table.order_by a merge could not tell which is the latest"
    return None


def _risky_type(old: TableShape, pipeline: CompiledPipeline) -> str | None:
    origins, before = column_origins(old, pipeline), dict(old.layout.columns)
    for name, type_ in pipeline.layout.columns:
        if name in origins and not always_converts(was := before[origins[name]], type_):
            return f'column "{name}" changes from {was} to {type_}'
    if old.mode == "snapshot" and not refines(old, pipeline.layout, origins):
        return "a snapshot would replace its new partitions whole, with earlier rows in them"
    return None


def _starts_empty(old: TableShape, pipeline: CompiledPipeline) -> str | None:
    """Returns the reason why a `replace` table is empty until its new version is built, if it is.

    An Iceberg table is not, since it shows its old version in the meantime.
    """
    if old.mode == "replace" and "parquet" in (old.layout.format, pipeline.layout.format):
        return "a plain `replace` table starts each version empty"
    return None


def _rows_only_there(runtime: Runtime, old: Ledger, new: Ledger) -> int:
    assert old.newest
    match old.newest.shape.mode:
        case "append" | "merge":
            return sum(
                record.rows_loaded for record, _ in _left_behind(runtime, old, new, "", will_load=True)
            )
        case "snapshot":
            loads = (old.entry(number) for number in range(old.head, 0, -1))
            newest = next((entry.number for entry in loads if entry.kind == "load"), 0)
            return sum(file.rows for file in old.files.values() if file.first_batch != newest)
        # While its source has a file, the next run would replace these rows anyway.
        case "replace" if (source := runtime.pipeline.source) and not _has_a_file(runtime, source):
            return sum(file.rows for file in old.files.values())
    return 0


def _has_a_file(runtime: Runtime, source: FileSource) -> bool:
    """True if raw has a file that a run would load."""
    # SourceListing reads its landmarks from the state bucket, which a preview may not do.
    start, items = runtime.deployment.load_from, runtime.raw.list(source.pattern.prefix)
    keys = (item.key for item in items if not start or item.modified >= start)
    return any(source.pattern.match(key) is not None for key in keys)


def _choose_sources(
    runtime: Runtime, old: Ledger, new: Ledger, after_key: str, move: Move, reviewed: Reviewed
) -> str | None:
    """Fills in the raw files whose rows the batch takes over. Returns the last one's key."""
    chosen = list(
        itertools.islice(_left_behind(runtime, old, new, after_key), runtime.deployment.batch_files)
    )
    while True:
        move.files = [
            each.file for each in files_holding(old.files.values(), (record for record, _ in chosen))
        ]
        if len(chosen) <= 1 or len(within_one_batch(runtime, iter(move.files))) == len(move.files):
            break
        del chosen[len(chosen) // 2 :]
    move.source_files = [record.key for record, _ in chosen]
    for record, unread in chosen:
        # A version that the new table set aside stays on record, so that it is tried again once it can be read.
        read = (
            {name: getattr(unread, name) for name in ("etag", "modified", "reader", "problem")}
            if unread
            else {}
        )
        reviewed.records.append(
            dataclasses.replace(
                record,
                read_in=new.head + 1,
                loaded_in=new.head + 1,
                rows_read=record.rows_loaded,
                rows_loaded=0,
                rows_set_aside=0,
                rows_expired=0,
                rows_erased=0,
                partitions=[],
                **read,
            )
        )
        reviewed.counts.rows_read += record.rows_loaded
    return chosen[-1][0].key if chosen else None


def _left_behind(
    runtime: Runtime, old: Ledger, new: Ledger, after_key: str, will_load: bool = False
) -> Iterator[tuple[SourceRecord, SourceRecord | None]]:
    """Yields, in key order, the files that have rows in the old version and can give none to the new one.

    Each comes with the new version's record of it, if that found it unreadable. A file that is still in raw was
    left out on purpose if source.path or load_from says so. Any other came after the new version's listing, and
    counts as left behind unless a run `will_load` it first.
    """
    source, start, first, last = runtime.pipeline.source, runtime.deployment.load_from, None, ""
    # A file that was moved or renamed has been loaded under its new key.
    arrived: set[str | None] = set()
    for key, (before, now) in _by_key(old.sources(), new.sources()):
        if before and before.rows_loaded:
            first, last = first or key, key
        elif now and now.sha256:
            arrived |= {key, now.sha256}
    prefix = os.path.commonprefix([first or "", last])  # noqa: RUF071 (S3's prefixes are not paths.)
    listing = runtime.raw.list(prefix, after=after_key) if first else iter(())
    item = next(listing, None)
    for key, (before, now) in _by_key(old.sources(), new.sources()):
        if key <= after_key or not before or not before.rows_loaded:
            continue
        if now and now.sha256:
            # As within one version, a replacement with no good row takes no rows away.
            if now.sha256 != before.sha256 and 0 < now.rows_read == now.rows_set_aside:
                problem = now.problem or "every row is bad, so the earlier version keeps its rows"
                yield before, dataclasses.replace(now, problem=problem)
            continue
        while item and item.key < key:
            item = next(listing, None)
        is_stranded = source and source.pattern.match(key) is None
        if source and is_stranded:
            heir = before.moved_to or (finished_key(key) if source.pattern.is_unfinished(key) else key)
            if {heir, before.sha256} & arrived:
                continue
        if now and now.problem:
            yield before, now
        elif (
            not item or item.key != key or not (will_load or is_stranded or (start and item.modified < start))
        ):
            yield before, None


def _by_key(*ledgers: Iterator[SourceRecord]) -> Iterator[tuple[str, Sequence[SourceRecord | None]]]:
    """Lines up the records that each ledger has of each key."""
    tagged = (zip(records, itertools.repeat(at)) for at, records in enumerate(ledgers))
    for key, found in itertools.groupby(
        heapq.merge(*tagged, key=lambda pair: pair[0].key), lambda pair: pair[0].key
    ):
        records = {at: record for record, at in found}
        yield key, [records.get(at) for at in range(len(ledgers))]
