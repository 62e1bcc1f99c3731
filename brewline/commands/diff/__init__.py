"""Works out how a change to a pipeline alters its table's columns and, on sample files, its rows."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from brewline.commands.diff.report import PipelineDiff, Retyped
from brewline.commands.diff.revision import project_at
from brewline.commands.diff.rows import compare_rows
from brewline.commands.diff.verdict import judge
from brewline.commands.trial.helpers import helpers_for
from brewline.commands.trial.nulls import nulled_values
from brewline.commands.trial.run import run_trial
from brewline.errors import BrewlineError, ConfigError
from brewline.load.retention import set_aside_kept_from
from brewline.project import Project
from brewline.spec.compiled import CompiledPipeline
from brewline.spec.types import Column

__all__ = ["PipelineDiff", "diff_pipeline", "diff_projects", "project_at"]


def diff_pipeline(
    project: Project,
    name: str,
    paths: Sequence[Path],
    base: str,
    *,
    lookups: Mapping[str, Path] = {},
    show_values: bool = False,
) -> PipelineDiff:
    """Compares a pipeline with its version at the git revision `base`.

    Raises ConfigError for files that the pipeline cannot take.
    """
    with project_at(project, base) as earlier:
        if name not in earlier.names:
            project.file(name)
        return diff_projects(
            earlier, project, name, paths, lookups=lookups, show_values=show_values, strict=True
        )


def diff_projects(
    base: Project,
    project: Project,
    name: str,
    paths: Sequence[Path],
    *,
    lookups: Mapping[str, Path] = {},
    show_values: bool = False,
    strict: bool = False,
) -> PipelineDiff:
    """Compares a pipeline's versions in two projects, on the files in `paths` if there are any.

    Files that are not for this pipeline are an error if `strict`, and otherwise only leave its rows
    uncompared.
    """
    new = project.compile(name) if name in project.names else None
    try:
        old = base.compile(name) if name in base.names else None
        notes = [] if old else ["The pipeline is new."]
    except ConfigError as error:
        old, notes = None, [f"The base does not compile, so all counts as new: {error}"]
    diff = PipelineDiff(
        name,
        changed=old != new or not new,
        notes=notes if new else ["The pipeline is removed. Its table's files stay."],
    )
    origins: dict[str, str] = {}
    if old and new and old.has_table and new.has_table:
        kind, origins, verdict = judge(old, new)
        if diff.changed:
            diff.kind, diff.notes = kind, [*verdict, *_transform_notes(old, new), *_retention_notes(old, new)]
    before, after = (dict(side.layout.columns) if side else {} for side in (old, new))
    _add_columns(diff, before, after, origins)
    if new and paths:
        try:
            _add_rows(diff, old, new, origins, paths, lookups, show_values)
        except ConfigError as error:
            if strict and new.source and new.transform.sql:
                raise
            diff.notes.append(f"Rows were not compared: {error}")
    return diff


def _add_columns(
    diff: PipelineDiff, before: Mapping[str, str], after: Mapping[str, str], origins: Mapping[str, str]
) -> None:
    diff.added = [Column(*each) for each in after.items() if each[0] not in origins]
    diff.removed = [Column(*each) for each in before.items() if each[0] not in origins.values()]
    diff.renamed = {name: was for name, was in origins.items() if name != was}
    types = (Retyped(name, before[was], after[name]) for name, was in origins.items())
    diff.retyped = [each for each in types if each.before != each.after]


def _transform_notes(old: CompiledPipeline, new: CompiledPipeline) -> Iterator[str]:
    if old.transform.engine != new.transform.engine:
        yield f"The engine changes from {old.transform.engine} to {new.transform.engine}."
    if old.transform.sort != new.transform.sort:
        yield "The sort order changes."


def _retention_notes(old: CompiledPipeline, new: CompiledPipeline) -> Iterator[str]:
    now, rule = datetime.now(UTC), new.retention
    if rule and rule.removes_more_than(old.retention, new.renamed, now):
        yield (
            f"The next run removes any row whose {rule.column} is before {rule.first_day(now)}. "
            "The preview says how many the table has."
        )
    elif old.retention and (not rule or rule.first_day(now) < old.retention.first_day(now)):
        back = (
            "only with a replay of their files" if new.rules.incremental else "if the source still has them"
        )
        yield f"Rows are kept for longer. Those that have expired come back {back}."
    if new.source and (day := set_aside_kept_from(new, now)) > set_aside_kept_from(old, now):
        yield f"Rows that were set aside before {day} are deleted."


def _add_rows(
    diff: PipelineDiff,
    old: CompiledPipeline | None,
    new: CompiledPipeline,
    origins: Mapping[str, str],
    paths: Sequence[Path],
    lookups: Mapping[str, Path],
    show_values: bool,
) -> None:
    """Runs both versions on the files, and adds to `diff` how their rows differ, or why one did not run."""

    def cause(error: BrewlineError) -> str:
        # A run's message can quote a row.
        return str(error) if show_values or isinstance(error, ConfigError) else "brewline try shows why"

    now = datetime.now(UTC)
    with (
        tempfile.TemporaryDirectory(prefix="brewline-") as first,
        tempfile.TemporaryDirectory() as second,
        helpers_for(paths) as helpers,
    ):
        try:
            after = run_trial(new, paths, Path(first), lookups, now, helpers=helpers)
        except ConfigError:
            raise
        except BrewlineError as error:
            diff.fails = True
            diff.notes.append(f"The pipeline now fails on these files: {cause(error)}")
            return
        alone = f"It now loads {after.rows_loaded:,} rows from these files, and sets {after.rows_set_aside:,} aside."
        if after.rows_too_old:
            alone += f" Another {after.rows_too_old:,} are too old to load."
        if new.layout.merge:
            alone += f" Merged by key, they leave {after.rows_in_table:,} in the table."
        if not old:
            diff.notes.append(alone)
            diff.notes += [
                f"Values that {step} turns to null in {column}: {count:,}."
                for step, column, count in nulled_values(after)
            ]
            return
        try:
            known = {name: path for name, path in lookups.items() if name in old.lookups}
            before = run_trial(old, paths, Path(second), known, now, helpers=helpers)
        except BrewlineError as error:
            diff.notes += [f"The base does not run on these files: {cause(error)}", alone]
            return
        diff.rows = compare_rows(before, after, origins, now, show_values)
