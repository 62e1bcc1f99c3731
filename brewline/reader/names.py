"""This module matches the names in a file to the headers that the pipeline file asks for."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Collection, Sequence

from brewline.reader.cells import Field
from brewline.reader.model import UnreadableFile
from brewline.spec.types import is_nested

MAX_EXTRA = 1000
"""About this many undeclared keys are reported, since a file may use data as keys."""
_IGNORED = re.compile(r"^#|[\s_\-\ufeff]")
_UNNAMED = re.compile(r"\(column (\d{1,5})\)")


@functools.lru_cache(4096)
def _folded(name: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKC", name).casefold()) or name


def fold(name: str) -> str:
    """Returns a form of a name that is the same for Battery Level, batteryLevel and battery_level."""
    return _folded(name) if len(name) < 300 else name


def excerpt(text: str, limit: int = 200) -> str:
    """Returns text that is fit for a message: cut to `limit` characters, with bad bytes as escapes."""
    cut = text[:limit] + ("..." if len(text) > limit else "")
    if cut.isascii():
        return cut
    return re.sub("[\ud800-\udfff]", lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", cut)


class Names:
    def __init__(self, fields: Sequence[Field]) -> None:
        self._spellings: dict[str, list[str]] = {}
        for field in fields:
            for header, spellings in field.spellings.items():
                self._spellings[header] = list(dict.fromkeys(self._spellings.get(header, []) + spellings))
        self.headers = list(self._spellings)
        self._required = {header: field for field in fields if not field.optional for header in field.headers}
        self._placed = {field.position - 1: field for field in fields if field.position}
        self.all_placed = len(self._placed) == len(self.headers)
        self.least_width = max((field.position or 0 for field in self._required.values()), default=0)
        """A row needs this many fields to reach every required column that has a position."""
        self.timestamps = {
            header for field in fields if field.type == "timestamp" for header in field.headers
        }
        self.nested = {field.headers[0] for field in fields if is_nested(field.type)}
        self._exact = {name for spellings in self._spellings.values() for name in spellings}
        self.folded = set(map(fold, self._exact))
        initials = "".join(sorted(set("0123456789") - {name[:1] for name in self.folded}))
        self._may_be_one = re.compile(f"(?!-?[{initials}])." if initials else ".", re.S).match
        self.parents = {name[:at] for name in self.folded for at, sign in enumerate(name) if sign == "."}
        """A header such as a.b reaches into the objects that have these folded names."""

    def count_among(self, cells: Sequence[str]) -> int:
        """Returns how many of the declared names these cells hold. Folding is slow, and keeps a first digit."""
        return len(self.folded & set(map(fold, filter(self._may_be_one, cells))))

    def find(self, names: Sequence[str], ordered: bool = True) -> dict[str, list[int]]:
        """Returns the positions at which each header could be. An exact name wins over another spelling.

        `ordered` is false for the keys of a JSON object, among which `position` means nothing.
        """
        placed = self._placed if ordered else {}
        exact: dict[str, list[int]] = {}
        alike: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            if position not in placed:
                exact.setdefault(name, []).append(position)
                if name not in self._exact:
                    alike.setdefault(fold(name), []).append(position)
        found = {
            header: sorted({at for name in spellings for at in exact.get(name) or alike.get(fold(name), [])})
            for header, spellings in self._spellings.items()
        }
        for position, field in placed.items():
            [header] = field.headers
            fits = position < len(names) and (
                not field.must_be_named or fold(names[position]) in map(fold, self._spellings[header])
            )
            found[header] = [position] * fits
        return {header: positions for header, positions in found.items() if positions}

    def positions(self, names: Sequence[str], ordered: bool = True) -> dict[str, int]:
        found = self.find(names, ordered)
        for header, positions in found.items():
            if len(positions) > 1:
                first, second = (excerpt(names[position]) for position in positions[:2])
                choice = f"position: {positions[0] + 1} or position: {positions[1] + 1}"
                fix = (
                    choice
                    if first == second
                    else "from" + ", without aliases" * (len(self._spellings[header]) > 1)
                )
                raise UnreadableFile(
                    f'two columns could be "{header}"',
                    f'two columns could be "{header}": "{first}" and "{second}"; rename one, or choose with {fix}',
                )
        return {header: positions[0] for header, positions in found.items()}

    def missing(self, present: Collection[str]) -> list[str]:
        return [header for header in self._required if header not in present]

    def require(self, present: Collection[str], others: Sequence[str]) -> None:
        """Raises UnreadableFile if a required header is missing.

        `others` are the file's names that match no header.
        """
        missing = self.missing(present) or ([] if present else self.headers)
        if not missing:
            return
        lead = "no column " + ", ".join(f'"{header}"' for header in missing)
        for field in self._placed.values():
            if field.headers[0] in missing:
                named = f' named "{self._spellings[field.headers[0]][0]}"' * field.must_be_named
                lead = f"no column{named} at position {field.position}"
                raise UnreadableFile(
                    lead, f"{lead}; correct the position of {field.name}, or set optional: true"
                )
        blank = {name: int(found[1]) for name in others[:1000] if (found := _UNNAMED.fullmatch(name))}
        by_fold = {fold(name): excerpt(name) for name in others[:1000] if name not in blank}
        for header in missing:
            near = [name for name in by_fold if name.startswith(fold(header))]
            if near := near or difflib.get_close_matches(fold(header), by_fold, n=1):
                raise UnreadableFile(
                    lead, f'{lead}; if {header} is called "{by_fold[near[0]]}" here, set from to that'
                )
        if blank:
            at = blank.get(missing[0]) or min(blank.values())
            name = self._required[missing[0]].name if missing[0] in self._required else missing[0]
            raise UnreadableFile(
                lead,
                f"{lead}; column {at} has no name, so if it is {name}, set position: {at} and no from; "
                "set optional: true if files may lack it",
            )
        has = f" (the file has {excerpt(', '.join(others[:30]))})" if others else ""
        raise UnreadableFile(
            lead, f"{lead}{has}; set from if it has another name, or optional: true if files may lack it"
        )
