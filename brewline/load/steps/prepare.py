"""The Prepare step builds, in scratch, the final files of each partition that the batch touches."""

import tempfile
from datetime import datetime
from pathlib import Path

from brewline.duckdb_connection import connect
from brewline.errors import BrewlineError, CellError
from brewline.load import lock
from brewline.load.conditions import conditions
from brewline.load.erasure.records import open_work
from brewline.load.erasure.search import Search
from brewline.load.erasure.versions import version_of
from brewline.load.purge import build_purge
from brewline.load.run import Batch, Caller
from brewline.load.runtime import Runtime
from brewline.load.scratch import Manifest, Prepared, Reviewed, Scratch, output_hash
from brewline.load.steps.transform import download, run_recipe
from brewline.load.table.builder import Builder
from brewline.load.table.change import build_move, build_share
from brewline.load.table.evolution import column_origins
from brewline.load.table.old_rows import OldRows
from brewline.load.table.removal import files_holding
from brewline.load.table.shape import next_shape
from brewline.load.table.stamps import Stamp


def prepare(runtime: Runtime, caller: Caller, batch: Batch, index: int) -> None:
    lock.check(runtime, caller)
    runtime, ledger = version_of(runtime, batch)
    ledger.require_next(batch.number)
    pipeline, scratch = runtime.pipeline, Scratch(runtime, batch)
    shape, _ = next_shape(runtime.deployment, ledger)
    output = scratch.output()
    prepared = Prepared(output=output_hash(output))
    unwanted = conditions(runtime, ledger, datetime.fromisoformat(batch.began))
    with tempfile.TemporaryDirectory() as name, connect() as connection:
        table_rows = sum(file.rows for file in ledger.files.values())
        builder = Builder(runtime, batch, shape, table_rows, connection, Path(name), prepared)
        if batch.kind == "load":
            reviewed = scratch.read(Reviewed, batch.round) if pipeline.source else Reviewed()
            scratch.check_staged(reviewed.objects)
            new, counts = None, {}
            if output and (reviewed.rows_staged or not pipeline.source):
                paths = download(runtime, [item.key for item in output], Path(name))
                new = builder.new_rows(paths, Stamp(batch.number, batch.began))
                prepared.screened = new.keep_out(unwanted) if unwanted else []
                counts = new.count()
                if shape.layout.merge:
                    new.check_mergeable()
            elif reviewed.rows_staged:
                _confirm_no_rows(runtime, reviewed, Path(name), caller.now)
            if pipeline.rules.keeps_source_file:
                kept_out = {each.source_file for each in prepared.screened}
                _check_sources({key for _, key in counts} | kept_out, reviewed, batch)
            share = slice(index, None, len(batch.prepare))
            replaced = list(files_holding(ledger.files.values(), reviewed.replaced))
            build_share(runtime, ledger, builder, new, counts, replaced, share)
        elif batch.kind == "retention" or batch.kind == "erasure":
            manifest = scratch.read(Manifest)
            if manifest.purge:
                build_purge(runtime, ledger, builder, manifest.purge, batch.kind, unwanted[batch.kind])
            elif step := manifest.erasure:
                search = Search(runtime, ledger, builder, open_work(runtime, step.trial))
                scratch.write(search.in_files(step.files[index :: len(batch.prepare)]), index)
        elif move := scratch.read(Manifest).move:
            old = OldRows(connection, move.shape, shape.layout, column_origins(move.shape, pipeline))
            build_move(runtime, ledger, builder, old, move, batch.kind == "alter", unwanted)
    scratch.write(prepared, index)


def _confirm_no_rows(runtime: Runtime, reviewed: Reviewed, folder: Path, now: datetime) -> None:
    """Drops the batch unless the recipe really leaves no rows.

    What DataBrew writes for no rows is unknown, so lost output would pass for rows that were removed.
    """
    transform = runtime.pipeline.transform
    may_write_nothing = transform.engine == "databrew"
    if not may_write_nothing or (
        transform.sql and run_recipe(runtime, reviewed, folder / "rows.parquet", now)
    ):
        raise BrewlineError("the transform's output is missing, so the batch was dropped; run again")


def _check_sources(found: set[str | None], reviewed: Reviewed, batch: Batch) -> None:
    if strange := found - {record.key for record in reviewed.records if record.loaded_in == batch.number}:
        raise CellError(
            "the transform gave rows whose source_file is not in this batch",
            f"the transform gave rows whose source_file ({strange.pop()!r}) is not in this batch; "
            "each row must keep the source_file it came with",
        )
