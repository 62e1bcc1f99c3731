"""These helpers build SQL trees.

Templates are our own constant text, and users' text enters only as leaves.
"""

import functools
import math
import re
from collections.abc import Container, Iterable
from decimal import Decimal
from typing import TypeAlias

from sqlglot import exp, parse_one

from brewline.spec.types import duckdb_type, is_nested

Sql: TypeAlias = exp.Expr
Argument: TypeAlias = "Sql | str | float | Decimal | bool | Iterable[Argument] | None"

DIALECT = "duckdb"

_KEEP_A_VALUE = re.compile(
    "paren|add|sub|mul|abs|round|ceil|floor|upper|lower|year|month|day|weekofyear|strftime"
)
"""These operations give null only for a null argument."""


@functools.cache
def _template(text: str) -> Sql:
    return parse_one(text, read=DIALECT)


def sql(template: str, **arguments: Argument) -> Sql:
    """Parses the template, and replaces each `$name` with a tree, a literal or a list."""

    def fill(node: Sql) -> Sql:
        return _operand(tree(arguments[node.name])) if isinstance(node, exp.Placeholder) else node

    return _template(template).transform(fill)


def tree(value: Argument) -> Sql:
    if isinstance(value, exp.Expr):
        return value.copy()
    if isinstance(value, float):
        return cast(exp.Literal.string(repr(value) if math.isfinite(value) else str(value)), "double")
    if isinstance(value, Decimal):
        return exp.Literal.number(f"{value:f}")
    if value is None or isinstance(value, str | int):
        return exp.convert(value)
    return exp.Array(expressions=[tree(item) for item in value])


def call(function: str, *arguments: Argument) -> Sql:
    return exp.Anonymous(this=function, expressions=[tree(argument) for argument in arguments])


def cast(value: Sql, type_: str, *, or_null: bool = False) -> Sql:
    return (exp.TryCast if or_null else exp.Cast)(this=value.copy(), to=_data_type(type_).copy())


def case(branches: Iterable[tuple[Sql, Argument]], default: Argument = None) -> Sql:
    ifs = [exp.If(this=test.copy(), true=tree(result)) for test, result in branches]
    return exp.Case(ifs=ifs, default=tree(default)) if ifs else tree(default)


def all_of(tests: Iterable[Sql]) -> Sql:
    return exp.and_(*tests)


def may_be_null(node: Sql, present: Container[str]) -> bool:
    """Returns False if an expression is sure to have a value wherever the columns in `present` have one."""
    if isinstance(node, exp.Column):
        return node.name not in present
    if isinstance(node, exp.Case):
        parts = [
            *(branch.args["true"] for branch in node.args["ifs"]),
            node.args.get("default") or exp.null(),
        ]
    elif type(node) is exp.Cast:
        parts = [node.this]
    elif _KEEP_A_VALUE.fullmatch(node.name.lower() if isinstance(node, exp.Anonymous) else node.key):
        parts = list(node.iter_expressions())
    else:
        return not isinstance(node, exp.Literal | exp.Boolean)
    return any(may_be_null(part, present) for part in parts)


def column(name: str, table: str | None = None) -> Sql:
    return exp.column(name, table, quoted=True)


@functools.cache
def _data_type(type_: str) -> exp.DataType:
    if is_nested(type_):
        # Field names are quoted by duckdb_type; sqlglot's parser would lose those that are keywords.
        return exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=duckdb_type(type_))
    return exp.DataType.build(duckdb_type(type_), dialect=DIALECT)


def _operand(node: Sql) -> Sql:
    loose = isinstance(node, exp.Binary | exp.Unary | exp.Predicate) and not isinstance(node, exp.Paren)
    return exp.Paren(this=node) if loose or (node.is_number and node.name.startswith("-")) else node
