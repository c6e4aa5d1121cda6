"""Writing many rows at the driver's speed: SQLAlchemy spends more on a row than SQLite does."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeVarTuple

from msgspec import json
from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Dialect,
    Insert,
    LargeBinary,
    Select,
    Table,
    Text,
    any_,
    bindparam,
    cast,
    delete,
    func,
    select,
)
from sqlalchemy import Row as ResultRow
from sqlalchemy import column as column_named
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.sql.dml import UpdateBase
from sqlalchemy.types import NullType

from tocsin.store.database import insert_into

Row = dict[str, Any]
Ts = TypeVarTuple("Ts")

# Only a few, since the driver keeps the statement of each size.
_ROWS_PER_INSERT = (512, 256, 128, 64, *range(32, 0, -1))
_MANY = 10
VALUES_PER_QUERY = 5_000


def in_chunks(values: Iterable[Any]) -> Iterator[list[Any]]:
    rest = iter(values)
    while chunk := list(islice(rest, VALUES_PER_QUERY)):
        yield chunk


def is_among(dialect: str, column: Column[Any]) -> ColumnElement[bool]:
    """Its parameter `among` takes what `as_list` gives. So one statement serves any number of values."""
    if dialect == "sqlite":
        return column.in_(select(func.json_each(bindparam("among")).table_valued("value")))
    return column == any_(cast(bindparam("among", type_=NullType()), ARRAY(column.type)))


def as_list(dialect: str, values: Iterable[Any]) -> object:
    return json.encode(list(values)).decode() if dialect == "sqlite" else list(values)


def select_among(
    connection: Connection, query: Select[*Ts], column: Column[Any], values: Iterable[Any], **others: object
) -> Iterator[ResultRow[*Ts]]:
    """The query, narrowed to these values. It is compiled once, so it must be a constant."""
    dialect = connection.dialect.name
    for chunk in in_chunks(values):
        given = {"among": as_list(dialect, chunk), **others}
        yield from connection.execute(_narrowed(dialect, query, column), given).all()


@cache
def _narrowed(dialect: str, query: Select[*Ts], column: Column[Any]) -> Select[*Ts]:
    return query.where(is_among(dialect, column))


def delete_where(connection: Connection, column: Column[Any], values: Iterable[Any]) -> None:
    dialect = connection.dialect.name
    for chunk in in_chunks(values):
        connection.execute(_delete(dialect, column), {"among": as_list(dialect, chunk)})


@cache
def _delete(dialect: str, column: Column[Any]) -> UpdateBase:
    return delete(column.table).where(is_among(dialect, column))


def upsert(connection: Connection, table: Table, rows: Sequence[Row], *, adding: bool = False) -> None:
    """A row replaces the one with its primary key or, with `adding`, adds its numbers to that one's."""
    dialect = connection.dialect.name
    if dialect == "sqlite" or adding or len(rows) < _MANY:
        execute_many(connection, _upsert(dialect, table, adding), rows)
    else:
        connection.execute(_upsert_from_json(table), {"rows": json.encode(rows).decode()})


@cache
def _upsert_from_json(table: Table) -> UpdateBase:
    """For PostgreSQL, where a statement costs more than its row. No two rows may have the same key."""
    columns = (column_named(each.key, each.type) for each in table.c)
    listed = func.json_to_recordset(cast(bindparam("rows", type_=Text), JSON))
    rows = listed.table_valued(*columns).render_derived(with_types=True)
    return _on_conflict(
        insert_into("postgresql", table).from_select(list(table.c), select(rows)), adding=False
    )


@cache
def _upsert(dialect: str, table: Table, adding: bool) -> UpdateBase:
    return _on_conflict(insert_into(dialect, table), adding)


def _on_conflict(insert: sqlite.Insert | postgresql.Insert, adding: bool) -> UpdateBase:
    table = insert.table
    new = {column: insert.excluded[column.key] for column in table.c if not column.primary_key}
    sums = {column: column + value for column, value in new.items() if isinstance(column.type, BigInteger)}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=sums if adding else new)


def execute_many(connection: Connection, statement: UpdateBase, rows: Sequence[Row]) -> None:
    """Every row has the same keys, two or more. They are changed to the driver's values."""
    if not rows:
        return
    sql, processors, order = _compiled(connection.dialect, statement, tuple(rows[0]))
    _process(processors, rows)
    connection.exec_driver_sql(sql, list(map(order, rows)) if order else rows)


def insert_many(connection: Connection, statement: Insert, rows: Sequence[Row]) -> None:
    """For SQLite. Its driver gives up the interpreter at each statement, and busy threads then keep it."""
    sql, processors, order = _compiled(connection.dialect, statement, tuple(rows[0]))
    assert order
    _process(processors, rows)
    one_more = "," + sql.rpartition("VALUES")[2]
    values, left = map(order, rows), len(rows)
    for size in _ROWS_PER_INSERT:
        count, left = divmod(left, size)
        for _ in range(count):
            connection.exec_driver_sql(
                sql + one_more * (size - 1), tuple(chain.from_iterable(islice(values, size)))
            )


def _process(processors: Mapping[str, Callable[[Any], Any]], rows: Sequence[Row]) -> None:
    for name, process in processors.items():
        # Times are slow to write out, and most rows share theirs.
        done = {value: process(value) for value in {row[name] for row in rows}}
        for row in rows:
            row[name] = done[row[name]]


@lru_cache(maxsize=256)
def _compiled(
    dialect: Dialect, statement: UpdateBase, names: tuple[str, ...]
) -> tuple[str, Mapping[str, Callable[[Any], Any]], Callable[[Row], tuple[Any, ...]] | None]:
    compiled = statement.compile(dialect=dialect, column_keys=list(names))
    processors = {
        name: process
        for name in names
        if not isinstance(compiled.binds[name].type, LargeBinary)
        and (process := compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect))
    }
    return str(compiled), processors, itemgetter(*compiled.positiontup) if compiled.positiontup else None
