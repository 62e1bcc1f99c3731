"""This module splits JSON text into records: lines, joined or indented objects, or the items of an array.

After a fault it reads on only from a place that is certain to start a record, so that a nested object is
never taken for one.
"""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from brewline.reader.model import LONG_RECORD, MAX_LINE_BYTES, Proven, Rejected, UnreadableFile
from brewline.reader.proof.lines import Prover
from brewline.reader.records import text_of

_KEY = rb'("(?![,:\]}])(?:[^"\\\n]|\\.){0,300}+")\s*+:'
_OPENING = re.compile(rb"\{\s*+" + _KEY)
_NEXT_KEY = re.compile(_KEY)
_BETWEEN = re.compile(rb"(?:[\s,\x1e]|\xef\xbb\xbf|\x1a\Z)*+")
_ITEM_END = re.compile(rb"\s*+(?:,|\Z)")
# A string that ends in a brace is more likely the gap between two strings, with a quote missing before it.
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\\n]++|\\.)*+(?<!\{)(?<!\{ )")*+[\[\]{}]')
_SQUARE = re.compile(rb"[\[\]]")
TOO_DEEP = "nested too deeply"
_NESTED = "could be part of the faulty record before it"

_Found = tuple[int, Any] | Rejected


def json_records(data: bytes) -> Iterator[_Found]:
    """Yields each JSON value with its line number, or a rejection for a record that cannot be parsed."""
    return _Records(with_line_feeds(data)).all()


def proven_or_parsed(prover: Prover) -> Iterator[_Found | Proven]:
    """Yields what `json_records` does, but for the lines that are proven good. The text must have no CR."""
    return _Records(prover.data).all_but_proven(prover)


def with_line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


class JsonText:
    """Parses one value at a time from a file's bytes, and keeps count of the lines."""

    def __init__(self, data: bytes) -> None:
        self._data, self._start, self._end = data, self._skip(data, 0), len(data)
        self._decoder = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=self._object)
        self._repeated, self._window = False, 512
        self._line, self._counted, self._last_line = 1, 0, 0
        self._line_end = b"\n" if b"\n" in data else b"\r"

    @staticmethod
    def _skip(data: bytes, position: int) -> int:
        between = _BETWEEN.match(data, position)
        return between.end() if between else position

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            self._repeated = True
        return found

    def _line_at(self, position: int) -> int:
        """Numbers the record that starts here. One that shares a line counts as the next, so no two are equal."""
        self._line += self._data.count(self._line_end, self._counted, position)
        self._line = self._last_line = max(self._line, self._last_line + 1)
        self._counted = position
        return self._line

    def _rejected(self, start: int, end: int, cause: str) -> Rejected:
        text = text_of(self._data[start : min(end, start + 2000)]).rstrip()
        return Rejected(self._line_at(start), None, text, cause)

    def _parse(self, start: int) -> tuple[Any, int | None, str | None]:
        """Returns the value at `start`, its end (None if it is not JSON) and its fault, if it has one.

        Only a slice of the text is parsed, so that neither a fault nor a huge record costs much.
        """
        size = self._window
        while True:
            is_all, self._repeated = start + size >= self._end, False
            text = text_of(self._data[start : self._end if is_all else start + size])
            try:
                value, length = self._decoder.raw_decode(text)
                if length < len(text) or (is_all and self._end - start <= MAX_LINE_BYTES):
                    length = length if text.isascii() else len(text[:length].encode(errors="surrogateescape"))
                    self._window = 2 * length + 100 if length < 2**16 else 2**17
                    return value, start + length, "a key is given twice" if self._repeated else None
            except json.JSONDecodeError as error:
                if is_all or not (error.pos > len(text) - 12 or error.msg.startswith("Unterminated")):
                    reason = f"{error.msg.removesuffix(' at').lower()} at character {error.pos + 1}"
                    return None, None, f"not valid JSON: {reason}"
            except RecursionError:
                return None, None, TOO_DEEP
            except (ValueError, ArithmeticError):
                return None, None, "a number is too long"
            if size > MAX_LINE_BYTES:
                return None, None, LONG_RECORD
            size = min(8 * size, MAX_LINE_BYTES + 1)

    def _balanced_end(self, start: int, limit: int) -> int | None:
        """Returns the offset at which the record's brackets close, if they nest as one record's would."""
        data, position, opened = self._data, start, bytearray()
        while data[start] in b"{[" and (found := _TO_BRACKET.match(data, position, limit)):
            gap, position = position, found.end()
            bracket = data[position - 1]
            if bracket in b"{[":
                in_object = opened.endswith(b"{")
                if (
                    in_object
                    and bracket in b"{"
                    and not data[gap : position - 1].rstrip().endswith((b":", b'"'))
                ):
                    return None
                opened.append(bracket)
            elif bytes([opened.pop(), bracket]) not in (b"{}", b"[]"):
                return None
            elif not opened:
                return position
        return None


class _Records(JsonText):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        last = max(0, len(data) - 1000) + len(data[-1000:].rstrip(b" \t\n\x1a"))
        closed = data[last - 1 : last] == b"]"
        self._is_array = bool(re.match(rb"\s*+\[" if closed else rb"\s*+\[\s*+(?:\{|\Z)", data))
        if self._is_array:
            if not closed:
                raise UnreadableFile(
                    "not valid JSON: the array is not closed, so its last records may be lost"
                )
            self._start, self._end = self._skip(data, self._start + 1), last - 1
        self._last_good: dict[str, Any] | int = {}
        """This is the last whole object, or its offset if it was proven and has not been parsed."""
        self._margin, self._next_margin = self._margin_pattern(), -1
        self._next_square = self._searched = -1

    def _margin_pattern(self) -> re.Pattern[bytes] | None:
        """Returns a pattern for a line that is indented like the first record, where that tells records apart."""
        data, start = self._data, self._start
        indent = data[data.rfind(b"\n", 0, start) + 1 : start]
        if data[start : start + 1] != b"{" and not indent.strip():
            indent = min(re.findall(rb"(?m)^([ \t]*+)\{", data[:MAX_LINE_BYTES]), key=len, default=indent)
        if indent.strip() or re.compile(rb'\{[^\n}]*+\n%s"' % indent).match(data, start):
            return None
        return re.compile(rb"\n%s(?=%s)" % (indent, rb"\{" if self._is_array else rb"[^\s\]},]"))

    def all(self) -> Iterator[_Found]:
        position = self._start
        while position < self._end:
            found: list[_Found] = []
            position = self._record(position, found)
            yield from found

    def all_but_proven(self, prover: Prover) -> Iterator[_Found | Proven]:
        """Yields a block's proven lines as one piece, and then the records that stand among them."""
        data, position = self._data, self._start
        proven: list[Proven] = []
        others: list[_Found] = []
        block_end = position + MAX_LINE_BYTES
        while position < self._end:
            starts_line = not self._is_array and data[position - 1 : position] in (b"", b"\n")
            if starts_line and (end := self._proven_end(prover, position)) > position:
                self._line = prover.add_run(proven, position, end, self._line_at(position))
                self._counted, position = end, self._skip(data, end)
            else:
                position = self._record(position, others)
            if len(proven) != 1 or position >= block_end or position >= self._end:
                yield from (*proven[:1], *others, *proven[1:])
                proven, others, block_end = [], [], position + MAX_LINE_BYTES

    def _proven_end(self, prover: Prover, start: int) -> int:
        """Returns the end of the proven lines, less the last if what follows it may be part of it."""
        end = prover.run_end(start, min(start + MAX_LINE_BYTES, self._end))
        while start < end < self._end:
            last = max(start, self._data.rfind(b"\n", start, end - 1) + 1)
            if self._data.startswith(b"{", end):
                self._last_good = last
                break
            if self._accept(self._parse(last)[0], end - 1):
                break
            end = last
        return end

    def _record(self, start: int, found: list[_Found]) -> int:
        """Adds the record at `start`, or what is wrong with it, to `found`, and returns the offset of the next."""
        value, end, fault = self._parse(start)
        if end is not None and self._accept(value, end):
            found.append(self._rejected(start, end, fault) if fault else (self._line_at(start), value))
            return self._skip(self._data, end)
        fault = fault or "not valid JSON: text follows the value"
        end, doubtful = self._past_fault(start)
        for first, stop in zip([start, *doubtful], [*doubtful, end], strict=True):
            found.append(self._rejected(first, stop, fault if first == start else _NESTED))
        return self._skip(self._data, end)

    def _accept(self, value: Any, end: int) -> bool:
        """Returns True if the value is a whole record, and then remembers it if it is an object."""
        is_object = type(value) is dict
        is_whole = is_object and self._data.startswith(b"{", self._skip(self._data, end))
        if (is_whole := is_whole or self._ends_well(value, end)) and is_object:
            self._last_good = value
        return is_whole

    def _ends_well(self, value: Any, end: int) -> bool:
        """Returns False if what follows a value may be the rest of it, after a stray closing brace."""
        data, following = self._data, self._skip(self._data, end)
        if following >= self._end or self._margin_after(end) == following:
            return True
        if not isinstance(value, dict):
            return (
                bool(_ITEM_END.match(data, end, self._end))
                if self._is_array
                else b"\n" in data[end:following]
            )
        if key := _NEXT_KEY.match(data, following):
            # A key that the record has already belongs to the next, whose opening brace is lost.
            return text_of(key[1][1:-1]) in value
        if self._is_array:
            return b"," in data[end:following] and data[following] not in b"]}"
        return data.startswith(b"{", following) or (
            b"\n" in data[end:following] and data[following] not in b"]}"
        )

    def _margin_after(self, position: int) -> int:
        """Returns the offset of the next line that is indented like a record, or else the end."""
        if not self._next_margin > position >= self._searched:
            found = self._margin and self._margin.search(self._data, position, self._end)
            self._searched, self._next_margin = position, found.end() if found else self._end
        return self._next_margin

    def _past_fault(self, start: int) -> tuple[int, list[int]]:
        """Returns the end of the faulty record, and the offsets in it of objects that may be records too."""
        limit = self._margin_after(start)
        if end := self._balanced_end(start, limit):
            following = self._skip(self._data, end)
            if following >= limit or _OPENING.match(self._data, following):
                return end, []
        end, inside = self._next_record(start, limit)
        if self._is_array and end == self._end:
            rest = self._data[start:end].rstrip()
            if not rest.endswith(b"}") or rest.count(b"[") != rest.count(b"]"):
                raise UnreadableFile(
                    f"not valid JSON, from line {self._line_at(start)}: "
                    "there is no telling where the next record starts"
                )
        neighbours = (self._last_object(), self._parse(end)[0]) if inside else ()
        shapes = [tuple(each) for each in neighbours if isinstance(each, dict)]
        return end, [at for at, keys in inside if keys in shapes]

    def _next_record(self, start: int, limit: int) -> tuple[int, list[tuple[int, tuple[str, ...]]]]:
        """Returns the offset of the first object that cannot be nested, and the keys of those before it."""
        data, own = self._data, _OPENING.match(self._data, start)
        inside: list[tuple[int, tuple[str, ...]]] = []
        open_lists, counted = 0, start
        for opening in _OPENING.finditer(data, start + 1, limit):
            at = opening.start()
            open_lists += data.count(b"[", counted, at) - data.count(b"]", counted, at)
            before, counted = data[max(counted, at - 200) : at], at
            sign = before.rstrip()[-1:]
            # Behind other text on its line, such as //, an object may be anything.
            if not (data[start] in b'{"' or sign == b"}" or b"\n" in before[len(before.rstrip()) :]):
                continue
            value, end, _ = self._parse(at)
            if end is None:
                is_like_a_record = (own and own[1] == opening[1]) or text_of(
                    opening[1][1:-1]
                ) in self._last_object()
            else:
                is_like_a_record = sign == b"}" or self._ends_well(value, end)
            if not is_like_a_record:
                continue
            if sign == b"}":
                may_be_nested = open_lists > 0 and self._in_a_list(at)
            else:
                may_be_nested = (
                    sign in (b":", b"[") or (sign == b"," and open_lists > 0) or self._in_a_list(at)
                )
            if not may_be_nested:
                return at, inside
            if end is not None:
                inside.append((at, tuple(value)))
        return limit, inside

    def _last_object(self) -> dict[str, Any]:
        found = self._parse(self._last_good)[0] if isinstance(self._last_good, int) else self._last_good
        self._last_good = found
        return found

    def _in_a_list(self, position: int) -> bool:
        """Returns True if a list closes after this offset before another opens."""
        if self._next_square < position:
            found = _SQUARE.search(self._data, position, self._end)
            self._next_square = found.start() if found else self._end
        return self._next_square < self._end and self._data.startswith(b"]", self._next_square)
