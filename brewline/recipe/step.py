"""An operation uses a Step to read and check its parameters, and to change the table."""

import dataclasses
import json
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from brewline.errors import ConfigError, suggest
from brewline.recipe import values
from brewline.recipe.conditions import condition_test
from brewline.recipe.frame import Field, Frame, Input, NullTest, Value
from brewline.recipe.run import lookup_view
from brewline.recipe.sql import Sql, all_of, case, cast, may_be_null, sql, tree
from brewline.recipe.values import Kind
from brewline.spec.types import Column

T = TypeVar("T")

MAX_NEW_COLUMNS = 1_000


class CannotRun(Exception):
    """DataBrew may well take this step, but we cannot tell what it would do."""


class NeedsData(CannotRun):
    """The step runs, but only its rows can tell which columns it makes."""


class MissingParameter(ConfigError):
    """The step lacks a parameter that its operation needs."""


class Step:
    def __init__(
        self, label: str, step: Mapping[str, Any], frame: Frame, lookups: Mapping[str, Sequence[Column]]
    ) -> None:
        self.label = label
        self.frame = frame
        self.parameters: Mapping[str, str] = step["Action"].get("Parameters", {})
        self._lookups = lookups
        self._named: list[Field] = []
        self._conditions = [
            (each, condition_test(each, self.field(each["TargetColumn"]), label))
            for each in step.get("ConditionExpressions", [])
        ]
        self.ignored_conditions = bool(self._conditions)
        self._named.clear()

    @property
    def condition(self) -> Sql | None:
        """Returns SQL that is true for the rows that the step applies to, or None if it applies to all."""
        self.ignored_conditions = False
        return all_of(test for _, test in self._conditions) if self._conditions else None

    def take_conditions(self, name: str, field: Field) -> list[Sql]:
        """Removes the conditions of one kind on one column, for an operation that gives them its own meaning."""
        taken = [
            pair
            for pair in self._conditions
            if (pair[0]["Condition"], pair[0]["TargetColumn"]) == (name, field.name)
        ]
        self._conditions = [pair for pair in self._conditions if pair not in taken]
        return [test for _, test in taken]

    def __contains__(self, key: str) -> bool:
        return key in self.parameters

    def first_of(self, *keys: str) -> str:
        """Returns the first of these parameter names that the step has, and raises if it has none."""
        for key in keys:
            if key in self:
                return key
        raise MissingParameter(f"{' or '.join(keys)} is required")

    def text(self, key: str, default: str | None = None) -> str:
        return self.parameters[self.first_of(key)] if default is None else self.parameters.get(key, default)

    def number(self, key: str, default: str | None = None) -> Decimal:
        return values.parse_number(self.text(key, default), key)

    def integer(self, key: str, default: int | None = None, *, low: int = 0, high: int = 2**31 - 2) -> int:
        number = self.number(key, None if default is None else str(default))
        if not low <= number <= high or number != int(number):
            raise ConfigError(f"{key} must be a whole number from {low:,} to {high:,}, not {number}")
        return int(number)

    def flag(self, key: str, default: bool = False) -> bool:
        return self.choice(key, ("true", "false"), str(default)) == "true"

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        return values.choose(self.text(key, default), choices, key)

    def json(self, key: str, shape: type[T], default: str | None = None) -> T:
        text = self.text(key, default)
        try:
            value = json.loads(text, parse_float=str, parse_int=str)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, shape):
            raise ConfigError(f"{key} must be a JSON {'list' if shape is list else 'object'}, not {text}")
        return value

    def texts(self, key: str, default: str | None = None) -> list[str]:
        return [values.scalar_text(item, key) for item in self.json(key, list, default)]

    def records(self, key: str, required: str, optional: str = "") -> list[dict[str, Any]]:
        """Reads a parameter that is a JSON list of objects with these keys."""
        records, known = self.json(key, list), [*required.split(), *optional.split()]
        if not records or not all(isinstance(record, dict) for record in records):
            raise ConfigError(f"{key} must list objects with {', '.join(required.split())}")
        for record in records:
            if unknown := [name for name in record if name not in known]:
                raise ConfigError(f'{key}: unknown key "{unknown[0]}"; {suggest(unknown[0], known)}')
            for name in required.split():
                if not isinstance(record.get(name), str):
                    raise ConfigError(f"{key}: each entry needs {name}, as text")
        return list(records)

    def field(self, name: str, among: Sequence[Field] | None = None) -> Field:
        fields = self.frame.fields if among is None else among
        for field in fields:
            if field.name == name:
                self._named.append(field)
                return field
        raise ConfigError(f'there is no column "{name}"; {suggest(name, [field.name for field in fields])}')

    def column(self, key: str = "sourceColumn") -> Field:
        return self.field(self.text(key))

    def columns(self, key: str = "sourceColumns") -> list[Field]:
        if not (names := self.texts(key)):
            raise ConfigError(f"{key} names no column")
        return [self.field(name) for name in names]

    def sources(self) -> list[Field]:
        """Returns the step's source columns.

        The console writes sourceColumns where the guide has sourceColumn.
        """
        one = self.first_of("sourceColumns", "sourceColumn") == "sourceColumn"
        return [self.column()] if one else list(dict.fromkeys(self.columns()))

    def operand(self, kind: Kind, column: str = "sourceColumn", value: str = "value") -> Value:
        """Returns a function's argument, which is either a column or a constant."""
        if column in self and value in self:
            raise ConfigError(f"give {column} or {value}, not both")
        if self.first_of(column, value) == column:
            return self.read(self.column(column), kind)
        return values.constant(self.text(value), kind, value)

    def read(self, field: Field, kind: Kind) -> Value:
        return values.read_as(field, kind, self.label)

    def convert(self, value: Value, type_: str) -> Sql:
        return values.convert(value, type_, self.label)

    def first_where(self, branches: Sequence[tuple[Sql, Value | None]], default: Value | None) -> Value:
        """Builds a CASE expression, in a type that holds every result. None stands for null."""
        results = [*(result for _, result in branches), default]
        type_ = values.common_type([result.type for result in results if result] or ["string"])
        *cells, last = (self.convert(result, type_) if result else None for result in results)
        return Value(cast(case(zip((test for test, _ in branches), cells, strict=True), last), type_), type_)

    def labels(self, test: Sql, of: Value | None = None) -> Value:
        """Returns trueString where the test is true, and else falseString. It is null where `of` is."""
        unknown = [(sql("$x IS NULL", x=of.sql), None)] if of else []
        branches = [*unknown, (test, self.text("trueString", "True"))]
        return Value(case(branches, self.text("falseString", "False")), "string")

    def distinct(self, value: Sql) -> list[Any]:
        """Returns the different values that an expression has in the data, sorted and without null."""
        if not self.frame.probe:
            raise NeedsData
        query = self.frame.select(value).distinct().where(sql("$x IS NOT NULL", x=value)).order_by("1")
        found = [row[0] for row in self.frame.probe(self.frame.text_of(query.limit(MAX_NEW_COLUMNS + 1)))]
        if len(found) > MAX_NEW_COLUMNS:
            raise ConfigError(f"it would make over {MAX_NEW_COLUMNS:,} columns; group the values first")
        return found

    def lookup(self, name: str) -> Input:
        return self.frame.read(lookup_view(name), self._lookups[name])

    def add(self, value: Value, after: Field | None = None) -> None:
        self.add_all([(self.text("targetColumn"), value)], after)

    def add_all(self, columns: Sequence[tuple[str, Value]], after: Field | None = None) -> None:
        """Adds columns after the last one that they are made from. They are null where a condition fails."""
        if not columns:
            self.ignored_conditions = False
            return
        fields = self.frame.fields
        used = {node.name for _, value in columns for node in value.sql.walk() if node.key == "column"}
        sources = [
            index
            for index, field in enumerate(fields)
            if used & {field.sql.name, (field.written or field.sql).name}
        ]
        at = fields.index(after) + 1 if after else max(sources, default=len(fields) - 1) + 1
        slots = self.frame.compute(*(self._where(value, tree(None)) for _, value in columns))
        names, made = zip(*columns, strict=True)
        self._watch(", ".join(names), [f for f in self._named if f in fields], made, slots)
        whole = self.condition is None
        fields[at:at] = [
            Field(slot, value.type, value.date_format, value.written if whole else None, name=name)
            for slot, (name, value) in zip(slots, columns, strict=True)
        ]

    def replace(self, field: Field, value: Value) -> None:
        """Changes a column in place. Rows where a condition fails keep their value."""
        if self.condition is None:
            [slot] = self.frame.compute(cast(value.sql, value.type))
        else:
            type_ = values.common_type([field.type, value.type])
            value = Value(self.convert(value, type_), type_)
            [slot] = self.frame.compute(self._where(value, self.convert(field, type_)))
        self._watch(field.name, [field], [value], [slot])
        self.swap(field, Field(slot, value.type, value.date_format, name=field.name))

    def rename(self, field: Field, name: str) -> None:
        self.swap(field, dataclasses.replace(field, name=name))

    def swap(self, old: Field, *new: Field) -> None:
        at = self.frame.fields.index(old)
        self.frame.fields[at : at + 1] = new

    def remove_rows(self, test: Sql | None = None) -> None:
        """Removes the rows that pass the test and the step's conditions. A row whose test is null stays."""
        tests = [each for each in (test, self.condition) if each is not None]
        if not tests:
            raise ConfigError("it needs ConditionExpressions, to say which rows go")
        self.frame.keep(case([(all_of(tests), False)], True))

    def _watch(self, name: str, inputs: Sequence[Field], made: Sequence[Value], slots: Sequence[Sql]) -> None:
        """Has the rows counted in which no input is missing, and yet every new slot is null."""
        present = {field.sql.name for field in inputs}
        if inputs and all(may_be_null(value.sql, present) for value in made):
            tests = [sql("NOT $x", x=values.is_missing(field)) for field in dict.fromkeys(inputs)]
            tests += [sql("$x IS NULL", x=slot) for slot in slots]
            tests += [test for _, test in self._conditions]
            self.frame.watch(NullTest(self.label, name, all_of(tests)))

    def _where(self, value: Value, otherwise: Sql) -> Sql:
        result = cast(value.sql, value.type)
        return result if self.condition is None else case([(self.condition, result)], otherwise)
