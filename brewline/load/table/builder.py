"""Builds a batch's table files in scratch, and notes where the commit must send them."""

import itertools
import math
import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from brewline.duckdb_connection import Connection
from brewline.errors import BrewlineError
from brewline.load.entry import Holds, Put, TableFile, TableShape
from brewline.load.run import Batch
from brewline.load.runtime import Runtime
from brewline.load.scratch import Prepared, Scratch
from brewline.load.table.compaction import compaction_targets, file_rows, is_small
from brewline.load.table.files import NewRows, RowCounts, rewrite
from brewline.load.table.iceberg.data_files import DataFileWriter
from brewline.load.table.old_rows import OldRows
from brewline.load.table.removal import Removal
from brewline.load.table.spans import Spans
from brewline.load.table.stamps import Stamp
from brewline.load.table.typed import sort_terms, typed_rows
from brewline.spec.compiled import SortKey
from brewline.spec.places import HISTORY

# One PutObject or CopyObject takes no more. Past it, an entry could never be applied.
_MAX_FILE_BYTES = 5 * 10**9
_MAX_KEY_BYTES = 1024
_FETCH_AHEAD_BYTES = 2**30


class Builder:
    """Writes the files of one Prepare task, and records them in `prepared`.

    A plain table's file is changed by overwriting it, so that its other rows are never missing. An Iceberg
    table's file never changes: another takes its place.
    """

    def __init__(
        self,
        runtime: Runtime,
        batch: Batch,
        shape: TableShape,
        table_rows: int,
        connection: Connection,
        folder: Path,
        prepared: Prepared,
    ) -> None:
        self._runtime, self._scratch, self._batch = runtime, Scratch(runtime, batch), batch
        self.shape, self.connection, self._folder, self.prepared = shape, connection, folder, prepared
        self._table_rows, self._file_rows = table_rows, file_rows(shape.layout, table_rows)
        merge = shape.layout.merge
        self._sort = (
            [SortKey(column=name) for name in merge.key] if merge else runtime.pipeline.transform.sort
        )
        self._writer = DataFileWriter(shape.layout, shape.field_ids) if shape.field_ids else None
        retention = runtime.pipeline.retention
        self.spans = Spans(shape, retention.column) if retention else None
        # A late attempt at this task must not overwrite a file whose size the commit has recorded.
        self._attempt, self._numbers = uuid.uuid4().hex[:8], itertools.count()

    def new_rows(self, rows: Sequence[Path] | str, stamp: Stamp | None = None) -> NewRows:
        """Opens files or a relation with the table's columns, to be passed to `add_rows`."""
        return NewRows(self.connection, rows, self.shape.layout, self._sort, self._writer, stamp)

    def remove_rows(self, removals: Sequence[Removal]) -> None:
        by_key = {each.file.key: each for each in removals}
        for file, old in self.fetch([each.file for each in removals]):
            rows = self._rewrite([old], by_key[file.key], out := self.local_path())
            if rows != file.rows:
                self._supersede(file, rows, out)
            old.unlink()
            out.unlink()

    def replace_file(self, file: TableFile, query: str, moved_from: Collection[TableFile]) -> None:
        """Puts a query's rows in the place of an Iceberg table's file. They must belong to its partition."""
        assert self._writer
        order = ", ".join(sort_terms(self.shape.layout.columns, self._sort))
        rows = self._writer.write(
            self.connection, f"FROM ({query}) ORDER BY {order}", out := self.local_path()
        )
        self._supersede(file, rows, out, moved_from)
        out.unlink()

    def _supersede(
        self, file: TableFile, rows: int, path: Path, moved_from: Collection[TableFile] = ()
    ) -> None:
        if self._writer or not rows:
            self.prepared.removes.append(file.key)
        if rows:
            kept = file.model_copy(update={"rows": rows})
            kept.inherit(moved_from)
            if self._writer:
                kept.key, kept.last_batch = self._new_key(file.partition, file.holds), self._batch.number
            self._runtime.state.upload(path, self._note(kept, path, filtered=True))

    def add_rows(
        self,
        new: NewRows,
        counts: RowCounts,
        neighbours: Sequence[TableFile] = (),
        moved_from: Collection[TableFile] = (),
        holds: Holds = "current",
    ) -> None:
        """Writes a file for each partition in `counts`, which may also take in small files among `neighbours`.

        `moved_from` are the table files that the rows come from, if they are being written again.
        """
        rows, donors = Counter[str](), defaultdict[str | None, list[TableFile]](list)
        for (partition, _), count in counts.items():
            rows[partition] += count
        for donor in moved_from:
            donors[donor.partition if self.has_current_partitioning(donor) else None].append(donor)
        targets = compaction_targets(self._runtime, neighbours, self.prepared, self._file_rows)
        most_rows = file_rows(self.shape.layout, self._table_rows + rows.total())
        paths = {partition: self.local_path() for partition in sorted(rows)}
        new.write(paths)
        number, uploads = self._batch.number, []
        for partition, path in paths.items():
            file = TableFile(
                key=self._new_key(partition, holds),
                partition=partition,
                rows=rows[partition],
                size=0,
                first_batch=number,
                last_batch=number,
                generation=self.shape.generation,
                holds=holds,
            )
            small = is_small(path.stat().st_size, file.rows, self._file_rows)
            if merged := list(self.fetch(targets.get(partition, ()) if small else ())):
                parts = [*(old for _, old in merged), path]
                file.rows = self._rewrite(parts, None, path := self.local_path())
                for part in parts:
                    part.unlink()
                if self._writer:
                    self.prepared.removes += [target.key for target, _ in merged]
                else:
                    [(only, _)] = merged
                    file.key = only.key
            file.inherit([*donors[partition], *donors[None], *(target for target, _ in merged)])
            pieces = self._cut(file, path, math.ceil(file.rows / most_rows))
            uploads += [(out, self._note(each, out, filtered=False)) for each, out in pieces]
        self._runtime.each(lambda upload: self._runtime.state.upload(*upload), uploads)
        for path, _ in uploads:
            path.unlink()

    def _cut(self, file: TableFile, path: Path, pieces: int) -> Iterator[tuple[TableFile, Path]]:
        """Cuts a merge table's file into pieces of equal length, each with its own range of keys."""
        if not self._writer or pieces <= 1:
            yield file, path
            return
        source = typed_rows(self.connection, [path], self.shape.layout)
        for start, stop in itertools.pairwise(file.rows * at // pieces for at in range(pieces + 1)):
            query = f"{source} LIMIT {stop - start} OFFSET {start}"
            rows = self._writer.write(self.connection, query, out := self.local_path())
            yield (
                file.model_copy(update={"key": self._new_key(file.partition, file.holds), "rows": rows}),
                out,
            )
        path.unlink()

    def has_current_partitioning(self, file: TableFile) -> bool:
        """True if the file was partitioned as new files are, so that its rows would get the same partition."""
        is_current = file.generation == self.shape.generation
        return is_current and (not self._writer or self._writer.could_write(file.partition))

    def local_path(self) -> Path:
        return self._folder / f"built-{next(self._numbers)}.parquet"

    def _new_key(self, partition: str, holds: Holds) -> str:
        """Returns a name that is never used again. Only a plain table needs a folder for each partition."""
        table, name = self._runtime.places.table, f"{self._batch.number:06}-{self._batch.id}"
        if self._writer:
            folder = table if holds == "current" else table + HISTORY
            return f"{folder}data/{name}-{self._attempt}-{next(self._numbers)}.parquet"
        return f"{table}{partition}{name}.parquet"

    def fetch(self, files: Sequence[TableFile]) -> Iterator[tuple[TableFile, Path]]:
        """Downloads table files, a few ahead of their use, and yields them with today's columns.

        One that was deleted by hand is forgotten, so that a replay can mend the table.
        """
        paths, layout = {file.key: self.local_path() for file in files}, self.shape.layout
        downloads = self._runtime.stream(
            lambda file: self._runtime.curated.download(file.key, paths[file.key]),
            files,
            weight=lambda file: file.size / _FETCH_AHEAD_BYTES,
        )
        with closing(downloads):
            for file, found in zip(files, downloads, strict=True):
                if not found:
                    self.prepared.removes += [file.key] * (file.key not in self.prepared.removes)
                    continue
                path = paths[file.key]
                if self._writer:
                    old = OldRows(
                        self.connection, self.shape, layout, {name: name for name, _ in layout.columns}
                    )
                    if not old.is_current(path, file):
                        old.convert(path, file, converted := self.local_path())
                        converted.replace(path)
                yield file, path

    def _rewrite(self, paths: Sequence[Path], without: Removal | None, out: Path) -> int:
        return rewrite(self.connection, paths, without, self.shape.layout, self._sort, out, self._writer)

    def _note(self, file: TableFile, path: Path, filtered: bool) -> str:
        """Records a finished file, and returns the key in scratch to upload it to."""
        file.size = path.stat().st_size
        file.span = self.spans.measure(self.connection, path, file) if self.spans else None
        if file.size > _MAX_FILE_BYTES or len(file.key.encode()) > _MAX_KEY_BYTES:
            raise BrewlineError(
                f"{file.key} is over S3's limit of 5 GB or of 1,024 bytes a key; partition otherwise"
            )
        key = self._scratch.final_key(f"{self._attempt}-{len(self.prepared.puts)}")
        self.prepared.files.append(file)
        self.prepared.puts.append(
            Put(scratch=key, bucket="curated", key=file.key, size=file.size, filtered=filtered)
        )
        if self._writer:
            self.prepared.stats[file.key] = self._writer.stats.pop(path)
        return key
