"""Words the phrases that several commands print."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from brewline.cli.output import printable

if TYPE_CHECKING:
    from brewline.commands.operate.history import Commit
    from brewline.commands.operate.set_aside import SetAside
    from brewline.load.entry import Counts, Kind

_CHORES = {"alter": "changed the table in place", "rollback": "rolled back", "expire": "expired snapshots"}


def some(count: int, noun: str) -> str:
    """Returns a count with its noun, as in "1 file" or "2,000 files"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def outcome_text(outcome: str, counts: "Counts", chores: "Collection[Kind]" = ()) -> str:
    """Words what a run did. `chores` are the kinds of its batches that were not loads."""
    parts = (
        [] if outcome == "loaded" or (chores and outcome == "nothing_new") else [outcome.replace("_", " ")]
    )
    parts += [text for kind, text in _CHORES.items() if kind in chores]
    if "takeover" in chores or counts.rows_taken_over:
        parts.append(f"took over {some(counts.rows_taken_over, 'row')}")
    if "retention" in chores or counts.rows_expired:
        parts.append(f"expired {some(counts.rows_expired, 'row')}")
    if "erasure" in chores or counts.rows_purged:
        parts.append(f"erased {some(counts.rows_purged, 'row')}")
    if outcome == "loaded" or counts.files_loaded:
        files = f" from {some(counts.files_loaded, 'file')}" if counts.files_loaded else ""
        parts.append(f"loaded {some(counts.rows_loaded, 'row')}{files}")
    for count, noun, verb in (
        (counts.files_replaced, "file", "replaced"),
        (counts.files_unchanged, "file", "unchanged"),
        (counts.rows_removed, "row", "removed by the transform"),
        # A query reads no files, so all of its rows would otherwise count as added.
        (counts.rows_read and counts.rows_added, "row", "added by the transform"),
        (counts.rows_lost, "row", "lost in the takeover"),
        (counts.rows_too_old, "row", "too old to load"),
        (counts.rows_erased, "row", "left out as erased"),
        (counts.rows_inserted, "row", "inserted"),
        (counts.rows_updated, "row", "updated"),
        (counts.rows_deleted, "row", "deleted"),
        (counts.rows_set_aside, "row", "set aside"),
        (counts.files_set_aside, "file", "set aside"),
    ):
        if count:
            parts.append(f"{some(count, noun)} {verb}")
    return "; ".join(parts)


def change_text(commit: "Commit") -> str:
    """Words what a commit did to its table."""
    entry, parts = commit.entry, list(commit.alterations)
    match entry.kind:
        case "load":
            parts.append(outcome_text("loaded", entry.counts))
        case "retention" if entry.measured and not entry.removes and not entry.files:
            parts.append(f"read the dates of {some(len(entry.measured), 'file')}, for table.retention")
        case "erasure" if entry.closes:
            parts.append("finished an erasure, which no rollback can cross")
        case "takeover" | "retention" | "erasure":
            parts.append(outcome_text("nothing_new", entry.reported, [entry.kind]))
        case "alter":
            parts += [f"rewrote {some(len(entry.removes), 'file')}"] if entry.removes else []
        case "rollback":
            parts.append(f"rolled back to batch {entry.restores}")
        case "expire":
            parts.append(f"expired snapshots; deleted {some(len(entry.deletes), 'file')}")
    return "; ".join(parts) or "changed the table's settings"


def set_aside_text(item: "SetAside") -> str:
    place = [item.source_file, *([f"line {item.line}"] if item.line else [])]
    if item.column:
        place.append(f'{item.column} "{(item.value or "")[:80]}"')
    return printable(f"{', '.join(place)}: {item.cause}")
