"""This module finds runs of proven lines in a text file, with one RE2 match for each run.

RE2 takes linear time, and about a tenth of what Python's own expressions would.
"""

from collections.abc import Callable
from typing import NamedTuple

import re2

from brewline.reader.model import Form, Proven

_TRIES = 8
"""After this many lines in a row that are not proven, only every `_NOW_AND_THEN`th is tried."""
_NOW_AND_THEN = 64
_MAX_PATTERNS = 4
"""A file may try this many, since each takes a millisecond or so to compile."""


class LinePattern(NamedTuple):
    lines: "re2._Regexp"
    """This matches as many proven lines as follow one another."""
    form: Form


def compiled(pattern: str) -> "re2._Regexp | None":
    """Compiles a pattern for UTF-8 bytes, or returns None if it is too large, as for thousands of columns."""
    options = re2.Options()
    options.log_errors, options.max_mem = False, 32 * 2**20
    try:
        return re2.compile(pattern.encode(), options)
    except (re2.error, UnicodeEncodeError):
        return None


def line_pattern(line: str, form: Form) -> LinePattern | None:
    lines = compiled(rf"(?:{line}(?:\r?\n|\z))*")
    return lines and LinePattern(lines, form)


class Prover:
    """Proves the lines of one file, with a pattern that it learns from one of them."""

    def __init__(
        self,
        data: bytes,
        learn: Callable[[int], LinePattern | None],
        first_stop: Callable[[bytes, int, int], int] | None = None,
        guess: LinePattern | None = None,
    ) -> None:
        """`learn` returns a pattern for lines that are spelt like the one at an offset.

        `first_stop` finds the first line in a range that must not be proven, though it may fit. `guess` is the
        pattern to try first.
        """
        self.data, self._learn, self._first_stop = data, learn, first_stop
        self._clear = range(0)
        """No line that starts at one of these offsets is a stop."""
        self.pattern = guess
        self._tried: set[int] = set()
        self._misses, self._last_asked, self._last_end = 0, (-1, -1), -1

    def run_end(self, start: int, end: int) -> int:
        """Returns the end of the proven lines that begin at `start`. It is `start` if there are none."""
        if self._first_stop:
            if start not in self._clear:
                self._clear = range(start, self._first_stop(self.data, start, end))
            end = min(end, self._clear.stop)
        if (start, end) == self._last_asked:
            self._misses = 0
            return self._last_end
        if self._misses < _TRIES or not self._misses % _NOW_AND_THEN:
            # The line that ended a run is known not to fit.
            may_fit = self.pattern and (start, end) != (self._last_end, self._last_asked[1])
            if may_fit and self._is_run(self.pattern, start, end):
                return self._last_end
            # One odd line is no reason to change a pattern that has worked.
            may_learn = (self._misses or not self.pattern) and len(self._tried) < _MAX_PATTERNS
            if may_learn and (learnt := self._learn(start)):
                self._tried.add(id(learnt))
                if self._is_run(learnt, start, end):
                    return self._last_end
        self._misses += 1
        return start

    def _is_run(self, pattern: LinePattern | None, start: int, end: int) -> bool:
        if not pattern or (stop := pattern.lines.match(self.data, start, end).end()) == start:
            return False
        self.pattern, self._misses, self._last_asked, self._last_end = pattern, 0, (start, end), stop
        return True

    def try_again(self) -> None:
        self._misses = min(self._misses, 1)

    def add_run(self, pieces: list[Proven], start: int, end: int, line: int) -> int:
        """Adds the lines that `run_end` has just found to the last piece or a new one, and returns the next line."""
        assert self.pattern
        data = self.data[start:end]
        if b"\r" in data:
            data = data.replace(b"\r", b"")
        if not data.endswith(b"\n"):
            data += b"\n"
        lines = range(line, line + data.count(b"\n"))
        if pieces and pieces[-1].form is self.pattern.form:
            pieces[-1].runs.append(lines)
            pieces[-1].data.append(data)
        else:
            pieces.append(Proven([lines], [data], self.pattern.form, settled=not pieces))
        return lines.stop
