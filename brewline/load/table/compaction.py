"""Decides how large a table's files are, and which small ones are merged with a batch's new rows."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

from brewline.load.entry import TableFile
from brewline.load.runtime import Runtime
from brewline.load.scratch import Prepared
from brewline.spec.compiled import Layout

MAX_SMALL_FILES = 5
SMALL_FILE_BYTES = 16 * 2**20
MERGE_FILE_ROWS = 250_000
MERGE_TABLE_PIECES = 16

# Compaction must not be what makes a task time out. Each rewritten file counts for at least a MiB.
_COMPACTION_BYTES_PER_TASK = 2**30
_COMPACTION_BYTES_PER_FILE = 32 * 2**20


def file_rows(layout: Layout, table_rows: int) -> float:
    """Returns the most rows that a new file of the table may have.

    Changing one row of a merge table writes its whole file again, so such a table is cut into
    `MERGE_TABLE_PIECES` files or more, once it has the rows of one full file.
    """
    if not layout.merge:
        return math.inf
    return math.ceil(min(max(table_rows, MERGE_FILE_ROWS) / MERGE_TABLE_PIECES, MERGE_FILE_ROWS))


def is_small(size: int, rows: int, most_rows: float) -> bool:
    """True for a file that compaction may merge with another."""
    return size < SMALL_FILE_BYTES and rows <= most_rows / 4


def compaction_targets(
    runtime: Runtime, files: Sequence[TableFile], prepared: Prepared, most_rows: float
) -> dict[str, list[TableFile]]:
    """Chooses, for each partition that has enough small files, those that are merged with the new rows."""
    removed, filtered = set(prepared.removes), {file.key for file in prepared.files}
    small = defaultdict(list)
    for file in files:
        if is_small(file.size, file.rows, most_rows) and file.key not in removed:
            small[file.partition].append(file)
    targets, budget = {}, _COMPACTION_BYTES_PER_TASK
    most = runtime.deployment.memory.share(_COMPACTION_BYTES_PER_FILE)
    for partition in sorted(small, key=lambda partition: -len(small[partition])):
        free = [file for file in small[partition] if file.key not in filtered]
        if len(small[partition]) < MAX_SMALL_FILES or not free or budget <= 0:
            continue
        if runtime.pipeline.layout.format == "parquet":
            # Merging several would take several writes, with rows missing or doubled in between.
            targets[partition] = [max(free, key=lambda file: file.last_batch)]
        else:
            free.sort(key=lambda file: file.size)
            sums = itertools.accumulate(file.size for file in free)
            chosen = free[: max(1, sum(size <= most for size in sums))]
            targets[partition] = sorted(chosen, key=lambda file: file.first_batch)
        budget -= sum(max(file.size, 2**20) for file in targets[partition])
    return targets
