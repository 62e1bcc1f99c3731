"""Runs the reader and the recipe on local files, with no emulator and no ledger."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path

from brewline.commands.progress import OnProgress, Progress, ignore
from brewline.commands.trial.files import LocalFile, LocalFiles, lookup_files
from brewline.commands.trial.helpers import Helpers
from brewline.commands.trial.merging import rows_in_table
from brewline.commands.trial.outcome import Outcome
from brewline.commands.trial.reading import Reading
from brewline.compiler import compile_pipeline
from brewline.duckdb_connection import connect
from brewline.errors import BrewlineError, ConfigError
from brewline.parquet import scan, write_parquet
from brewline.project import Project
from brewline.reader import FileReport, Parts, read_files
from brewline.spec.checks import breaches
from brewline.spec.compiled import CompiledPipeline
from brewline.spec.lineage import SOURCE_LINE
from brewline.spec.pipeline import PipelineFile, Table
from brewline.spec.source import FileSource
from brewline.spec.stack import PipelineSettings
from brewline.spec.types import SOURCE_FILE, Column

_BATCH_FILES = PipelineSettings.model_fields["batch_files"].default
"""This is a deployed run's default batch size, so that a check's threshold counts the same rows."""
_GROUP_FILES = 2_000
_PARTS_AT_ONCE = 4
_DAY = re.compile(r"(?:19|20)\d\d\D{0,7}\d\d\D{0,5}\d\d")


def compile_reader_only(project: Project, name: str) -> CompiledPipeline:
    """Compiles a pipeline without its recipe, so that a trial shows the rows that the recipe would get."""
    file = project.file(name)
    if not file.files:
        raise ConfigError(f"{name}: it reads no files; run it with brewline run {name} --local DIR")
    table = Table(lineage=[SOURCE_LINE] if SOURCE_LINE in file.table.lineage_columns else [])
    bare = PipelineFile.model_construct(source=file.source, checks=file.checks, table=table)
    return compile_pipeline(name, bare, None, {}, for_trial=True)


def compile_for_trial(project: Project, name: str) -> CompiledPipeline:
    """Compiles a pipeline as its project does, but more quickly if it has no recipe."""
    file = project.file(name)
    if project.recipe_path(name) or not file.files or file.lookups:
        return project.compile(name)
    with project.locating():
        return compile_pipeline(name, file, None, {}, for_trial=True)


def run_trial(
    pipeline: CompiledPipeline,
    paths: Sequence[Path],
    folder: Path,
    lookups: Mapping[str, Path] = {},
    now: datetime | None = None,
    report: OnProgress = ignore,
    helpers: Helpers | None = None,
) -> Outcome:
    """Builds, in `folder`, the table that a first run on these files would build."""
    source = _source_of(pipeline)
    local = LocalFiles(source, paths, list(pipeline.lookups.values()))
    tables = {
        name: [_read_lookup(name, pipeline.lookups[name], files, folder / f"lookup-{at}.parquet")]
        for at, (name, files) in enumerate(lookup_files(pipeline.lookups, lookups, local.buckets).items())
    }
    outcome, now = Outcome(pipeline, local.notes, tables), now or datetime.now(UTC)
    groups = _groups(pipeline, local.files)
    reading = Reading(source, pipeline.checks, pipeline.keeps_lines, groups, folder, helpers)

    def tell(doing: str, group: int, growing: Sequence[FileReport] = ()) -> None:
        batch, read = group + 1 if len(groups) > 1 else 0, reading.reports
        counts = len(read), sum(each.rows_read for each in read), len(local.files)
        report(Progress(pipeline.name, doing, batch, len(groups), False, *counts, growing))

    # One group is transformed while the next is read.
    with ThreadPoolExecutor(1) as background:
        running: list[Future[None]] = []
        for number in range(len(groups)):
            shares = reading.read(number, partial(tell, "reading", number))
            tell("transforming", number)
            if running:
                running.pop().result()
            running.append(background.submit(_load_group, outcome, shares, now, len(groups) > 1))
        running.pop().result()
    if outcome.failure and outcome.rows_read == outcome.rows_set_aside:
        from brewline.load.table.culprits import about

        raise about("no row passes", outcome.failure)
    outcome.files.sort(key=lambda report: report.key)
    outcome.table_files.sort(key=lambda file: file[0])
    _check_thresholds(pipeline, outcome.files)
    if pipeline.layout.merge and outcome.table_files:
        _merge(outcome, folder / "merged.parquet")
    return outcome


def _load_group(outcome: Outcome, shares: Sequence[Future[Parts]], now: datetime, has_others: bool) -> None:
    """Adds one group's files to the outcome, and their rows to its table."""
    read = [share.result() for share in shares]
    rows = [paths for parts in read for paths in parts.rows]
    outcome.files += (report for parts in read for report in parts.reports)
    outcome.require_readable()
    outcome.set_aside_files += (path for parts in read for path in parts.set_aside)
    outcome.staged += chain(*rows)
    if _stores_rows_as_read(outcome.pipeline):
        outcome.rows_loaded = outcome.rows_read - outcome.rows_set_aside
        outcome.table_files = [("", path) for path in outcome.staged if outcome.rows_loaded]
        return
    # What runs a recipe takes a third of the time to start.
    from brewline.commands.trial.transform import load

    step = _PARTS_AT_ONCE if outcome.pipeline.rules.row_wise else len(rows)
    for first in range(0, len(rows), step):
        load(outcome, list(chain(*rows[first : first + step])), now, has_others or step < len(rows))


def _stores_rows_as_read(pipeline: CompiledPipeline) -> bool:
    """Returns True if the reader's files can serve as the table's, which saves writing every row again."""
    layout, transform = pipeline.layout, pipeline.transform
    has_work = (
        transform.steps or transform.script or layout.partition_by or layout.merge or pipeline.retention
    )
    as_read = [*_source_of(pipeline).staged_columns, *[Column(SOURCE_LINE, "long")] * pipeline.keeps_lines]
    # A plain table stores its timestamps in another unit.
    return not has_work and layout.format == "iceberg" and layout.stored_columns == as_read


def _merge(outcome: Outcome, path: Path) -> None:
    """Leaves one row for each key. It comes last, since a key's rows may be in any of the groups."""
    loaded = scan([path for _, path in outcome.table_files])
    with connect() as connection:
        rows = write_parquet(connection, rows_in_table(loaded, outcome.pipeline.layout), path)
    outcome.rows_in_history, outcome.table_files = outcome.rows_loaded - rows, [("", path)] if rows else []


def _groups(pipeline: CompiledPipeline, files: list[LocalFile]) -> list[list[LocalFile]]:
    """Splits the files into groups that the recipe runs on in turn, which keeps its memory bounded.

    Only a row-wise recipe can be split. A group writes a file for each partition that it touches, so files
    that likely share a partition go together.
    """
    if not pipeline.rules.row_wise or len(files) <= _GROUP_FILES or _stores_rows_as_read(pipeline):
        return [files]

    def likely_partition(file: LocalFile) -> tuple[list[str], list[str]]:
        named = [
            value for name, value in file.path_values.items() if name.lower() in pipeline.layout.partition_by
        ]
        return named, _DAY.findall(file.key)[:1]

    ordered = sorted(files, key=likely_partition)
    return [ordered[start : start + _GROUP_FILES] for start in range(0, len(files), _GROUP_FILES)]


def _source_of(pipeline: CompiledPipeline) -> FileSource:
    """Returns the pipeline's file source, or raises ConfigError if a trial cannot run this pipeline."""
    name, transform = pipeline.name, pipeline.transform
    emulator = f"brewline run {name} --local DIR"
    if pipeline.source_kind == "database":
        raise ConfigError(f"{name}: it syncs a database and reads no files; run it with {emulator}")
    if not pipeline.source:
        raise ConfigError(
            f"{name}: it queries the tables {', '.join(pipeline.upstream)} and reads no files; "
            f"run it and them with {emulator}"
        )
    reader_only = f"brewline try {name} PATH --no-recipe shows the rows that it would get"
    if transform.engine == "spark":
        raise ConfigError(f"{name}: its recipe needs Spark, as in {emulator}; {reader_only}")
    return pipeline.source


def _read_lookup(name: str, source: FileSource, files: list[LocalFile], rows: Path) -> Path:
    """Reads a lookup's files into one Parquet file, and returns its path.

    All of it must be readable, since a join to part of a lookup would be wrong.
    """
    aside = rows.with_name("lookup-set-aside.parquet")
    for report in read_files(map(LocalFile.read, files), source, [], rows, aside):
        if report.problem:
            raise BrewlineError(f'the lookup "{name}" is unreadable: {report.key}: {report.problem}')
    if aside.exists():
        with connect() as connection:
            key, line, column, _, cause = connection.execute(f"FROM {scan([aside])} LIMIT 1").fetchall()[0]
        place = f"{key}, line {line}{f', {column}' if column else ''}"
        raise BrewlineError(f'the lookup "{name}" has a bad row: {place}: {cause}')
    narrower = rows.with_suffix(".narrow.parquet")
    with connect() as connection:
        write_parquet(connection, f"SELECT * EXCLUDE ({SOURCE_FILE}) FROM {scan([rows])}", narrower)
    return narrower


def _check_thresholds(pipeline: CompiledPipeline, reports: Sequence[FileReport]) -> None:
    size = _BATCH_FILES if pipeline.rules.incremental else len(reports)
    for batch in (reports[start : start + size] for start in range(0, len(reports), size)):
        failures = Counter[str]()
        for report in batch:
            if report.check_failures:
                failures.update(report.check_failures)
        if broken := breaches(pipeline.checks, failures, sum(report.rows_read for report in batch)):
            raise BrewlineError(f"a run would stop, and load nothing of the batch: {'; '.join(broken)}")
