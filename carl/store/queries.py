"""Run the named queries of sql/queries/SUBJECT.sql, as `rows(db, "subject.name", parameter=...)`.

A query starts at a line `-- name: verb-noun`. `IN :ids` takes a list of text of any length. A result column has the
type of the table column of the same name, or the one that a line `-- types: name=date, other=int` gives it.
`({name})` stands for another query of the same file.
"""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, Boolean, Connection, CursorResult, Date, DateTime, Double, Text, bindparam, text
from sqlalchemy.sql.elements import ColumnClause
from sqlalchemy.sql.selectable import TextualSelect
from sqlalchemy.types import TypeEngine

from carl.core.bundled import bundled
from carl.store.tables import metadata
from carl.store.tables.base import Instant

_TYPES: dict[str, TypeEngine[Any]] = {
    "bool": Boolean(),
    "date": Date(),
    "datetime": DateTime(),
    "float": Double(),
    "instant": Instant(),
    "int": BigInteger(),
    "text": Text(),
}
_COLUMNS = {column.name: column.type for table in metadata.sorted_tables for column in table.columns}
_LIST = re.compile(r"\bIN :(\w+)")
# One parameter for the whole list: SQLite limits their number, and Postgres plans a long IN slowly.
_IN_LIST = {"postgresql": r"= ANY(CAST(:\1 AS text[]))", "sqlite": r"IN (SELECT value FROM json_each(:\1))"}

# Each query's result columns, once seen. SQLAlchemy matches named ones anew at every call, but ordered ones only once.
_ORDERS: dict[str, tuple[str, ...]] = {}


def rows(db: Connection, name: str, /, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
    result = db.execute(*prepare(db, name, parameters))
    _ORDERS.setdefault(name, tuple(result.keys()))
    return result


def prepare(db: Connection, name: str, parameters: Mapping[str, Any]) -> tuple[TextualSelect, dict[str, Any]]:
    lists = _lists(name)
    pack = list if db.dialect.name == "postgresql" else lambda values: json.dumps(list(values))
    values = {key: pack(value) if key in lists else value for key, value in parameters.items()}
    # SQLite compares times as text, so they must be spelled as the columns spell them.
    times = tuple((key, _TYPES[kind]) for key, value in values.items() if (kind := _time_kind(value)))
    return _statement(name, db.dialect.name, times, _ORDERS.get(name)), values


@cache
def column_types(name: str) -> dict[str, TypeEngine[Any]]:
    declared = ",".join(re.findall(r"^-- types:(.*)", _source(name), re.MULTILINE))
    return _COLUMNS | {column: _TYPES[kind] for column, kind in re.findall(r"(\w+)=(\w+)", declared)}


@cache
def _lists(name: str) -> list[str]:
    return _LIST.findall(_source(name))


def _time_kind(value: object) -> str | None:
    if isinstance(value, datetime):
        return "instant" if value.tzinfo else "datetime"
    return "date" if hasattr(value, "toordinal") else None


@cache
def _statement(
    name: str, dialect: str, times: tuple[tuple[str, TypeEngine[Any]], ...], order: tuple[str, ...] | None
) -> TextualSelect:
    sql = _LIST.sub(_IN_LIST[dialect], re.sub(r"--.*", "", _source(name))).strip().removesuffix(";")
    query, types = text(sql).bindparams(*(bindparam(key, type_=kind) for key, kind in times)), column_types(name)
    if order:
        return query.columns(*(ColumnClause(column, types.get(column)) for column in order))
    return query.columns(**{column: kind for column, kind in types.items() if column in sql})


@cache
def _source(name: str) -> str:
    subject, _, query = name.partition(".")
    file = (bundled("sql") / "queries" / f"{subject}.sql").read_text(encoding="utf-8")
    _, *parts = re.split(r"^-- name: (\S+)\n", file, flags=re.MULTILINE)
    sql = dict(zip(parts[::2], parts[1::2], strict=True))[query]
    return re.sub(r"\(\{([\w-]+)\}\)", lambda part: f"({_source(f'{subject}.{part[1]}').replace(';', '')})", sql)
