"""`brewline try` runs the reader and the recipe on local files."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from brewline.cli.output import SET_ASIDE, F, format_option, print_json, print_rows, printable, say
from brewline.cli.progress import showing_progress
from brewline.cli.wording import some
from brewline.commands.trial import results
from brewline.commands.trial.helpers import helpers_for
from brewline.commands.trial.nulls import Nulled, nulled_values
from brewline.commands.trial.outcome import Outcome
from brewline.commands.trial.run import compile_for_trial, compile_reader_only, run_trial
from brewline.project import Project
from brewline.spec.compiled import history_name

_SHOWN_ROWS = 50
_SHOWN_FAULTS = 20


def _lookups(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, Path]:
    pairs = [value.partition("=") for value in values]
    if not all(name and path for name, _, path in pairs):
        raise click.BadParameter("write it as NAME=FILE")
    return {name: Path(path) for name, _, path in pairs}


lookup_option = click.option(
    "--lookup",
    "lookups",
    multiple=True,
    metavar="NAME=FILE",
    callback=_lookups,
    help="A lookup's file, if it does not lie at its own path in the folder.",
)


def sample_options(command: F) -> F:
    """Adds the options that say how to read a file for which there is no pipeline file."""
    for option in (
        click.option(
            "--header-line",
            type=click.IntRange(0),
            metavar="N",
            help="The sample's header is on this line, if that is in doubt. 0 says that it has none.",
        ),
        click.option("--records", metavar="KEY", help='The list of rows in a JSON object, or "" for none.'),
        click.option("--sheet", help="The sheet to read, in a workbook that has several."),
        click.option("--members", metavar="PATH", help="The files to read in a zip archive, as in <.*>.csv."),
        click.option("--comment", help="A line of the sample that starts with this text is not a row."),
        click.option("--delimiter", help="Needed only if it is not a comma, a semicolon, a tab or a pipe."),
        click.option("--encoding", help="The sample's encoding, if not UTF-8, as in windows-1252."),
    ):
        command = option(command)
    return command


@click.command("try", short_help="Run the reader and the recipe on local files.")
@click.argument("arguments", nargs=-1, required=True, metavar="PIPELINE PATH...")
@click.option(
    "--recipe",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run this recipe on one file, with inferred types, in place of a pipeline.",
)
@sample_options
@click.option("--no-recipe", is_flag=True, help="Stop after the reader and the checks.")
@lookup_option
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Write the rows here, as Parquet."
)
@format_option("csv", "json")
def command(
    arguments: tuple[str, ...],
    recipe: Path | None,
    header_line: int | None,
    no_recipe: bool,
    lookups: dict[str, Path],
    out: Path | None,
    format_: str,
    **given: str | None,
) -> None:
    """Run the reader and the recipe on local files, with no emulator and no ledger.

    PIPELINE is a name or a pipeline file. A folder stands for the raw bucket; a single file is read whatever
    its name. --format csv prints every row, and --format json a report with all that was set aside.

    \b
      brewline try weather samples/raw --out table
      brewline try --recipe recipes/clean.json customers.csv
    """
    if recipe:
        if len(arguments) != 1 or no_recipe:
            raise click.UsageError("--recipe takes one file, and neither a pipeline nor --no-recipe")
    else:
        if len(arguments) < 2:
            raise click.UsageError("give a pipeline, and then at least one file or folder")
        if header_line is not None:
            raise click.UsageError(
                "--header-line goes with --recipe; a pipeline finds its header by its names"
            )
        if key := next((key for key, value in given.items() if value), None):
            raise click.UsageError(f"--{key} goes with --recipe; for a pipeline, set source.{key}")
    paths = [Path(each) for each in (arguments if recipe else arguments[1:])]
    with tempfile.TemporaryDirectory(prefix="brewline-") as folder:
        with helpers_for(paths) as helpers:
            if recipe:
                from brewline.commands.draft.bare import bare_pipeline

                pipeline, notes = bare_pipeline(recipe, paths[0], lookups, given, header_line)
            else:
                compile_ = compile_reader_only if no_recipe else compile_for_trial
                pipeline, notes = compile_(*Project.locate(arguments[0])), []
            with showing_progress(each_batch=False) as report:
                used = {} if no_recipe else lookups
                outcome = run_trial(pipeline, paths, Path(folder), used, report=report, helpers=helpers)
        nulled = nulled_values(outcome)
        if out:
            results.save_table(outcome, out)
        if format_ == "json":
            print_json(results.as_json(outcome) | {"turned_to_null": [each._asdict() for each in nulled]})
        elif format_ == "csv" or not out:
            _print_table(outcome, format_)
        notes = [*dict.fromkeys([*notes, *outcome.notes]), *_faults(outcome), *map(_nulled, nulled)]
        for message in [*notes, _summary(outcome, out)]:
            say(printable(message))
    if outcome.set_any_aside:
        raise SystemExit(SET_ASIDE)


def _print_table(outcome: Outcome, format_: str) -> None:
    cut = format_ == "table" and outcome.rows_in_table > _SHOWN_ROWS
    rows = results.rows_as_text(outcome, _SHOWN_ROWS if cut else None)
    print_rows([column.name for column in outcome.columns], rows, format_)
    if cut:
        say(f"These are the first {_SHOWN_ROWS} rows; --format csv prints all.")


def _faults(outcome: Outcome) -> Iterator[str]:
    """Yields messages on the columns that were not loaded, and examples of what was set aside."""
    if extra := results.extra_columns(outcome):
        yield f"not in the pipeline file, so not loaded: {', '.join(extra)}"
    unreadable = [report for report in outcome.files if report.problem]
    for report in unreadable[:_SHOWN_FAULTS]:
        yield f"set aside {report.key}: {report.problem}"
    shown = min(len(unreadable), _SHOWN_FAULTS)
    for key, line, column, value, cause in results.set_aside_examples(outcome, _SHOWN_FAULTS):
        cut = value if len(value) <= 100 else value[:100] + "..."
        yield f'set aside {key}, line {line}{f", {column}" if column else ""}: "{cut}": {cause}'
        shown += 1
    if more := len(unreadable) + outcome.rows_set_aside - shown:
        yield f"and {more:,} more; --format json lists all"


def _nulled(found: Nulled) -> str:
    return f"{found.step} turned {some(found.values, 'value')} to null, in {found.column}"


def _summary(outcome: Outcome, out: Path | None) -> str:
    unreadable = sum(bool(report.problem) for report in outcome.files)
    removed = outcome.rows_read - outcome.rows_set_aside - outcome.rows_too_old - outcome.rows_loaded
    merged = (
        f"; merged, {outcome.rows_in_table:,} in the table and {outcome.rows_in_history:,} in "
        f"{history_name(outcome.pipeline.name)}"
    )
    return (
        f"{some(len(outcome.files) - unreadable, 'file')} read"
        + (f" and {unreadable:,} set aside" if unreadable else "")
        + f"; {some(outcome.rows_read, 'row')}: {outcome.rows_loaded:,} loaded{f' into {out}' if out else ''}, "
        + (f"{abs(removed):,} {'removed' if removed > 0 else 'added'} by the recipe, " if removed else "")
        + (f"{outcome.rows_too_old:,} too old for table.retention, " if outcome.rows_too_old else "")
        + f"{outcome.rows_set_aside:,} set aside"
        + (merged if outcome.pipeline.layout.merge else "")
    )
