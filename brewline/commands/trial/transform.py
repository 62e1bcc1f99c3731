"""Runs a trial's recipe on staged rows, and writes the table's files."""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import duckdb

from brewline.commands.trial.outcome import Outcome
from brewline.duckdb_connection import connect, identifier
from brewline.errors import BrewlineError, ConfigError, DataError
from brewline.load.entry import utc_text
from brewline.load.scratch import Screened
from brewline.load.table.culprits import find_culprits, write_set_aside
from brewline.load.table.files import write_in_order
from brewline.load.table.probe import Probe
from brewline.load.table.screen import screen
from brewline.load.table.stamps import Stamp
from brewline.load.table.typed import with_table_types
from brewline.reader import name_members
from brewline.recipe.compiler import MAX_STEPS, compile_for_files
from brewline.recipe.run import explaining_failure, open_inputs
from brewline.spec.compiled import Layout


def load(outcome: Outcome, staged: list[Path], now: datetime, is_part: bool) -> None:
    """Transforms some staged files, without the rows that a run would set aside for making that fail."""
    try:
        return _transform(outcome, staged, now)
    except DataError as error:
        outcome.failure = error
    pipeline, reports = outcome.pipeline, {report.key: report for report in outcome.files}
    sql = pipeline.transform.sql or _compile_on_rows(outcome, staged, now)
    rest, aside = staged[0].with_suffix(".rest.parquet"), staged[0].with_suffix(".aside.parquet")
    with connect() as connection:
        probe = Probe(connection, staged, outcome.lookups, now, sql, outcome.pipeline.layout)
        files = probe.files()
        found = find_culprits(probe, files, has_worked=lambda: is_part)
        probe.write(found.rest(files), rest)
        write_set_aside(probe, found, files, {key: reports[key].lines for key in found.rows}, aside)
    name_members(aside, {key: reports[key].members for key in found.rows})
    outcome.set_aside_files.append(aside)
    for key, rows in found.rows.items():
        reports[key].rows_set_aside += len(rows)
    for key, cause in found.files.items():
        reports[key].problem, reports[key].rows_read, reports[key].rows_set_aside = str(cause), 0, 0
    outcome.require_readable()
    first = outcome.staged.index(staged[0])
    outcome.staged[first : first + len(staged)] = [rest]
    _transform(outcome, [rest], now)


def _transform(outcome: Outcome, staged: list[Path], now: datetime) -> None:
    sql = outcome.pipeline.transform.sql or _compile_on_rows(outcome, staged, now)
    layout, steps = outcome.pipeline.layout, outcome.pipeline.transform.steps
    with connect() as connection:
        try:
            with explaining_failure():
                open_inputs(connection, staged, outcome.lookups, now)
                if layout.folder_columns and len(steps) < MAX_STEPS:
                    names = [
                        name for name in connection.sql(sql).columns if name.lower() in layout.partition_by
                    ]
                    if outcome.pipeline.transform.script:
                        sql = (
                            f"FROM ({sql}) ORDER BY {', '.join(map(identifier, names))}, row_number() OVER ()"
                        )
                    else:
                        sql = _compile_on_rows(outcome, staged, now, together=names)
                stamped = Stamp(1, utc_text(now)).on(f"({sql})", layout)
                query, late = f"FROM {stamped}", list[Screened]()
                if retention := outcome.pipeline.retention:
                    connection.execute(
                        f"CREATE TEMP TABLE unscreened AS {with_table_types(connection, stamped, layout)}"
                    )
                    query, late = screen(
                        connection, "FROM unscreened", layout, {"retention": retention.condition(now)}
                    )
                files, rows = write_in_order(connection, query, layout, staged[0])
        except duckdb.OutOfMemoryException:
            raise BrewlineError("the recipe does not fit in this machine's memory; try fewer files") from None
    outcome.rows_loaded += rows
    outcome.rows_too_old += sum(each.rows for each in late)
    outcome.table_files += files.items()


def _compile_on_rows(
    outcome: Outcome, staged: list[Path], now: datetime, together: Sequence[str] = ()
) -> str:
    """Returns the recipe's SQL, compiled against the staged rows.

    A step such as PIVOT takes its columns from the data, and so may the table of a recipe with no pipeline. A
    last SORT, which merges with the recipe's own, brings rows that agree in `together` next to each other.
    """
    pipeline = outcome.pipeline
    keys = json.dumps([{"sourceColumn": name, "ordering": "ASCENDING"} for name in together])
    last = [{"Action": {"Operation": "SORT", "Parameters": {"expressions": keys}}}] if together else []
    try:
        sql, produced = compile_for_files(
            [*pipeline.transform.steps, *last], staged, outcome.lookups, now, columns=pipeline.input_columns
        )
    except ConfigError as error:
        raise ConfigError("; ".join([f"{pipeline.name}: {error}", *outcome.notes])) from None
    if not pipeline.has_table:
        outcome.pipeline = pipeline.model_copy(update={"layout": Layout(columns=produced)})
    return sql
