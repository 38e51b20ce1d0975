"""Run the named queries of sql/queries/SUBJECT.sql, as `rows(db, "subject.name", parameter=...)`.

A query starts at a line `-- name: verb-noun`. `IN :ids` takes a list of text of any length. A result column has the
type of the table column of the same name, or the one that a line `-- types: name=date, other=int` gives it.
`{name}` stands for another query of the same file or of definitions.sql, and `{subject.name}` for any other.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, Boolean, Connection, CursorResult, Date, DateTime, Double, Text, column, text
from sqlalchemy.sql.selectable import TextualSelect
from sqlalchemy.types import TypeEngine

from carl.core.bundled import bundled
from carl.store.database import is_postgres
from carl.store.tables import metadata
from carl.store.tables.base import Instant

_TYPES = {"bool": Boolean, "date": Date, "datetime": DateTime, "float": Double, "instant": Instant}
_TYPES |= {"int": BigInteger, "text": Text}
_COLUMNS = {one.name: one.type for table in metadata.sorted_tables for one in table.columns}
_LIST = re.compile(r"\bIN :(\w+)")
# One parameter for the whole list: SQLite limits their number, and Postgres plans a long IN slowly.
_IN_LIST = {"postgresql": r"= ANY(CAST(:\1 AS text[]))", "sqlite": r"IN (SELECT value FROM json_each(:\1))"}
_result_columns: dict[tuple[str, str], tuple[str, ...]] = {}  # By query and dialect, from the first result.


@dataclass(frozen=True, eq=False)
class Query:
    sql: str
    types: Mapping[str, TypeEngine[Any]]


def rows(db: Connection, name: str, /, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
    result = db.execute(*prepare(db, name, parameters))
    if (key := (name, db.dialect.name)) not in _result_columns and result.returns_rows:
        _result_columns[key] = tuple(result.keys())
    return result


def prepare(db: Connection, name: str, parameters: Mapping[str, Any]) -> tuple[TextualSelect, dict[str, Any]]:
    postgres, dialect = is_postgres(db), db.dialect.name
    values = {key: _parameter(value, postgres) for key, value in parameters.items()}
    return _statement(QUERIES[name], dialect, _result_columns.get((name, dialect))), values


def _parameter(value: Any, postgres: bool) -> Any:
    if isinstance(value, datetime):
        value = Instant.utc(value) if value.tzinfo else value
        # SQLite compares times as text, so they must be spelled as the columns spell them.
        return value if postgres else value.isoformat(" ", "microseconds")
    if isinstance(value, date):
        return value if postgres else value.isoformat()
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    return list(value) if postgres else json.dumps(list(value))


@cache
def _statement(query: Query, dialect: str, columns: tuple[str, ...] | None) -> TextualSelect:
    """By position once the columns are known, because SQLAlchemy would match their names anew for every result."""
    sql = text(_LIST.sub(_IN_LIST[dialect], query.sql))
    if columns is None:
        return sql.columns(**query.types)
    return sql.columns(*(column(one, query.types.get(one)) for one in columns))


def _read_all() -> dict[str, Query]:
    """A name that is used twice, an unknown type or an unknown name in braces fails here, at import."""
    sources: dict[str, str] = {}
    for file in (bundled("sql") / "queries").glob("*.sql"):
        _, *parts = re.split(r"^-- name: (\S+)\n", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
        if len(set(parts[::2])) < len(parts[::2]):
            raise ValueError(f"{file} has two queries of one name.")
        sources |= {f"{file.stem}.{name}": sql for name, sql in zip(parts[::2], parts[1::2], strict=True)}

    def read(name: str) -> Query:
        declared = re.findall(r"(\w+)=(\w+)", ",".join(re.findall(r"^-- types:(.*)", sources[name], re.MULTILINE)))
        types: dict[str, TypeEngine[Any]] = {}

        def include(match: re.Match[str]) -> str:
            nearby = (f"{subject}.{match[1]}" for subject in (name.partition(".")[0], "definitions"))
            other = read(next((one for one in nearby if one in sources), match[1]))
            types.update(other.types)
            return other.sql

        sql = re.sub(r"\{([\w.-]+)\}", include, re.sub(r"--.*", "", sources[name])).strip().removesuffix(";")
        stored = {word: _COLUMNS[word] for word in re.findall(r"\w+", sql) if word in _COLUMNS}
        return Query(sql, stored | types | {key: _TYPES[kind]() for key, kind in declared})

    return {name: read(name) for name in sources}


QUERIES = _read_all()
IS_REAL = text(QUERIES["definitions.is-real"].sql)
