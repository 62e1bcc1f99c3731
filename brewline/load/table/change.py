"""Decides which files a batch adds to a table, and which it removes. It changes nothing that a query sees.

Each Prepare task works out the change for its share of the partitions, and Cleanup joins the shares in one
ledger entry. A publisher then makes that entry visible.
"""

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import assert_never

from brewline.load.entry import Entry, Reason, TableFile
from brewline.load.ledger import Ledger
from brewline.load.runtime import Runtime
from brewline.load.scratch import Move, Prepared
from brewline.load.table.builder import Builder
from brewline.load.table.files import NewRows, RowCounts
from brewline.load.table.old_rows import OldRows
from brewline.load.table.removal import Removal
from brewline.spec.modes import Mode

_REWRITTEN_FILE_BYTES = 128 * 2**20


def build_share(
    runtime: Runtime,
    ledger: Ledger,
    builder: Builder,
    new: NewRows | None,
    counts: RowCounts,
    removals: Sequence[Removal] = (),
    share: slice = slice(None),
) -> None:
    """Builds the files of one Prepare task's share of the partitions. A file stands in `removals` only once."""
    touched = {partition for partition, _ in counts} | {each.file.partition for each in removals}
    mine = set(sorted(touched)[share])
    counts = {group: rows for group, rows in counts.items() if group[0] in mine}
    builder.prepared.rows = [(partition, key, rows) for (partition, key), rows in counts.items()]
    if runtime.pipeline.layout.merge:
        # pyiceberg is slow to load, and only a merge reads manifests here.
        from brewline.load.table.merge import Merger

        assert mine == touched, "a key may move between partitions, so one task merges them all"
        Merger(runtime, ledger, builder).merge(new, removals)
        return
    builder.remove_rows([each for each in removals if each.file.partition in mine])
    if new:
        neighbours = [file for file in ledger.files.values() if file.partition in mine]
        builder.add_rows(new, counts, neighbours if runtime.pipeline.rules.incremental else ())


def build_move(
    runtime: Runtime,
    ledger: Ledger,
    builder: Builder,
    old: OldRows,
    move: Move,
    rewrites: bool,
    unwanted: Mapping[Reason, str],
) -> None:
    """Builds new files from the rows of old ones: the table's own, or those of its earlier version.

    Of the latter, it leaves out those that meet a condition in `unwanted`.
    """

    def converted(files: Iterable[TableFile]) -> list[Path]:
        paths = []
        for file in files:
            stored, out = builder.local_path(), builder.local_path()
            waiting = move.in_scratch.get(file.key)
            # A file that was deleted by hand has no rows to give.
            if (waiting and runtime.state.download(waiting, stored)) or runtime.curated.download(
                file.key, stored
            ):
                old.convert(stored, file, out, move.source_files)
                stored.unlink()
                paths.append(out)
        return paths

    if not rewrites:
        new = builder.new_rows(paths) if (paths := converted(move.files)) else None
        if new and unwanted:
            builder.prepared.screened = new.keep_out(unwanted)
        build_share(runtime, ledger, builder, new, new.count() if new else {})
        return
    builder.prepared.removes += [file.key for file in move.files]
    for group in _rewritten_together(move.files, runtime.deployment.memory.share(_REWRITTEN_FILE_BYTES)):
        if paths := converted(group):
            new = builder.new_rows(paths)
            builder.add_rows(new, new.count(), moved_from=group, holds=group[0].holds)


def join_shares(entry: Entry, mode: Mode, ledger: Ledger, shares: Sequence[Prepared]) -> None:
    """Writes the whole change into the entry that will commit it."""
    entry.puts += [put for share in shares for put in share.puts]
    entry.files = [file for share in shares for file in share.files]
    entry.removes = [key for share in shares for key in share.removes]
    if entry.kind != "load":
        return
    entry.counts = sum((share.changes for share in shares), entry.counts)
    match mode:
        case "append" | "merge":
            pass
        case "replace":
            entry.removes = list(ledger.files)
        case "snapshot":
            produced = {file.partition for file in entry.files}
            entry.removes = [key for key, old in ledger.files.items() if old.partition in produced]
        case _:
            assert_never(mode)


def _rewritten_together(files: Sequence[TableFile], most_bytes: int) -> Iterator[list[TableFile]]:
    """Groups files by partition, so that each new file has few origins, and small files become one."""
    kind = operator.attrgetter("partition", "holds")
    for _, same in itertools.groupby(sorted(files, key=kind), kind):
        group: list[TableFile] = []
        for file in same:
            if group and sum(each.size for each in group) + file.size > most_bytes:
                yield group
                group = []
            group.append(file)
        yield group
