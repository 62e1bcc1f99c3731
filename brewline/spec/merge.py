"""Says which row of each key a merge table holds. Runs, `try` and `diff` all choose it with this SQL."""

from collections.abc import Mapping, Sequence

import duckdb

from brewline.duckdb_connection import connect, identifier, literal
from brewline.errors import ConfigError, suggest
from brewline.spec import dms
from brewline.spec.conditions import parse_condition
from brewline.spec.lineage import SOURCE_LINE
from brewline.spec.model import Model
from brewline.spec.types import SOURCE_FILE, Column, duckdb_type, is_nested

# AWS DMS's full load would sort after its later changes, and their date folders need not sort by time.
_DMS_ORDER = (
    f"NOT regexp_matches({SOURCE_FILE}, {literal(dms.FULL_LOAD)})",
    rf"regexp_replace({SOURCE_FILE}, {literal(dms.CHANGES)}, '\1\2')",
)


class Merge(Model):
    """The rule by which a merge table chooses among the rows of one key."""

    key: list[str]
    order_by: list[str] = []
    delete_when: str = "false"
    """This is DuckDB SQL over the table's columns."""

    @property
    def key_sql(self) -> str:
        return ", ".join(map(identifier, self.key))

    @property
    def lacks_key(self) -> str:
        return "(" + " OR ".join(f"{identifier(name)} IS NULL" for name in self.key) + ")"

    @property
    def is_delete(self) -> str:
        return f"coalesce(TRY({self.delete_when}), false)"

    def is_greatest(self, columns: Sequence[str], *last_terms: str) -> str:
        """Returns a window expression that is true for one row of each key.

        `columns` decide between rows that a recipe made from one line, so that nothing is left to chance.
        """
        decided = {*self.key, *self.order_by, SOURCE_FILE, SOURCE_LINE}
        terms = [
            *map(identifier, self.order_by),
            *_DMS_ORDER,
            SOURCE_FILE,
            SOURCE_LINE,
            *(identifier(name) for name in sorted(columns) if name not in decided),
            *last_terms,
        ]
        order = ", ".join(f"({term}) DESC NULLS LAST" for term in terms)
        # One sort takes half the time of PARTITION BY, which sorts many groups.
        key = f"row({self.key_sql})"
        return f"({key} IS DISTINCT FROM lag({key}) OVER (ORDER BY {self.key_sql}, {order}))"

    def under_names(self, names: Mapping[str, str]) -> "Merge":
        """Returns the same rule for a table whose columns have these other names."""
        return Merge(
            key=[names.get(name, "") for name in self.key],
            order_by=[names.get(name, "") for name in self.order_by],
            delete_when=self.delete_when,
        )


def compile_merge(
    key: Sequence[str], order_by: Sequence[str], delete_when: str | None, columns: Sequence[Column]
) -> Merge:
    """Checks the settings against the columns that the transform produces, or raises ConfigError."""
    merge = Merge(key=[name.lower() for name in key], order_by=[name.lower() for name in order_by])
    types, seen = dict(columns), set()
    for setting, names in (("key", merge.key), ("order_by", merge.order_by)):
        for name in names:
            lead = f'table.{setting}: "{name}"'
            if name not in types:
                raise ConfigError(
                    f"{lead} is not a column that the source or recipe gives; {suggest(name, types)}"
                )
            if is_nested(types[name]) or (setting == "key" and types[name] in ("float", "double")):
                raise ConfigError(f"{lead} is a {types[name]}; use text, a time, a whole number or a decimal")
            if name in seen:
                raise ConfigError(f"{lead} stands twice in key and order_by; remove one")
            seen.add(name)
    if delete_when is None:
        return merge
    try:
        return merge.model_copy(update={"delete_when": _condition(delete_when, columns)})
    except (ValueError, duckdb.Error) as error:
        raise ConfigError(f"table.delete_when: {str(error).splitlines()[0]}") from None


def _condition(text: str, columns: Sequence[Column]) -> str:
    sql, _ = parse_condition(text, tuple(name for name, _ in columns), owner="table")
    row = ", ".join(f"NULL::{duckdb_type(type_)} AS {identifier(name)}" for name, type_ in columns)
    with connect() as connection:
        if str(connection.execute(f"SELECT {sql} FROM (SELECT {row})").description[0][1]) != "BOOLEAN":
            raise ValueError("this is not a condition; compare it with something, as in op = 'D'")
    return sql
