"""Cuts a trial's files into shares, which this process and its helpers take in turn."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from brewline.commands.trial.files import LocalFile
from brewline.commands.trial.helpers import SHARE_FILES, Helpers
from brewline.reader import FileReport, Parts, read_in_parts
from brewline.spec.checks import Check
from brewline.spec.source import FileSource

_PART_BYTES = 16 * 2**20

_OnStart = Callable[[Sequence[FileReport]], object]


class Reading:
    def __init__(
        self,
        source: FileSource,
        checks: Sequence[Check],
        with_lines: bool,
        groups: Sequence[Sequence[LocalFile]],
        folder: Path,
        helpers: Helpers | None,
    ) -> None:
        """The helpers start on their shares at once."""
        self._read, numbers = partial(_read_share, source, checks, with_lines, folder), itertools.count()
        self._groups = [
            {next(numbers): files[at : at + SHARE_FILES] for at in range(0, len(files), SHARE_FILES)}
            for files in groups
        ]
        self._shares = {
            number: helpers.pool.submit(self._read, number, files)
            for group in self._groups
            for number, files in group.items()
            if helpers and number % (helpers.processes + 1)
        }

    def read(self, group: int, on_start: _OnStart) -> list[Future[Parts]]:
        """Reads this process's shares of a group. Returns all of its shares, of which helpers may still have some.

        `on_start` gets the reports of each share that is read here, as a list that grows.
        """
        for number, files in self._groups[group].items():
            if number not in self._shares:
                self._shares[number] = own = Future[Parts]()
                own.set_result(self._read(number, files, on_start))
        return [self._shares[number] for number in self._groups[group]]

    @property
    def reports(self) -> list[FileReport]:
        """Returns the reports of the shares that are finished."""
        return [report for each in self._shares.values() if each.done() for report in each.result().reports]


def _read_share(
    source: FileSource,
    checks: Sequence[Check],
    with_lines: bool,
    folder: Path,
    number: int,
    files: Sequence[LocalFile],
    on_start: _OnStart = lambda _: None,
) -> Parts:
    (own := folder / f"share-{number}").mkdir()
    return read_in_parts(map(LocalFile.read, files), source, checks, own, _PART_BYTES, with_lines, on_start)
