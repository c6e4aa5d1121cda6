"""Finding the urgent events among very many pending ones."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import JSON, Connection, Select, and_, bindparam, cast, func, or_, select, type_coerce

from tocsin.core.model.events import FAILURES, EventType
from tocsin.core.model.severity import Severity
from tocsin.store.events.event_log import STORED, StoredEvent, read
from tocsin.store.tables import events

# People's actions and faults have none. A silence must come before what it covers.
NO_DAG = ""
_START_OF_ERROR = 200

_EVENT, _OWN = events.c, events.alias("own").c
_IS_PENDING = _EVENT.reason.is_(None)
_FIRST, _LAST = select(func.min(_EVENT.seq)).where(_IS_PENDING), select(func.max(_EVENT.seq))
_IS_URGENT = or_(
    *(_EVENT.type == kind for kind in (*FAILURES, EventType.SLA_MISSED, EventType.AIRFLOW_BROKEN)),
    _EVENT.dag_id == NO_DAG,
)
# The `coalesce`s keep the database from choosing that column's index, and reading a whole history by it.
_DAG = func.coalesce(_EVENT.dag_id, _EVENT.dag_id).label("dag_id")
_FAILING = select(_DAG).distinct().where(_IS_PENDING, _EVENT.seq > bindparam("after"), _IS_URGENT).subquery()
_ONE_TOO_MANY = (
    select(_OWN.seq)
    .where(_OWN.dag_id == _FAILING.c.dag_id, _OWN.seq >= bindparam("first"))
    .order_by(_OWN.seq)
    .offset(bindparam("most"))
    .limit(1)
    .scalar_subquery()
)
_URGENT_DAGS = select(_FAILING.c.dag_id).where(_ONE_TOO_MANY.is_(None)).limit(bindparam("dags"))
# The column `severity` is set only by the decision. A label of that name is found too, which does no harm.
IS_CRITICAL_FAILURE = and_(
    or_(*(_EVENT.type == kind for kind in FAILURES)), _EVENT.body.like(f'%"severity":"{Severity.CRITICAL}"%')
)
_OF_DAG = (
    STORED.where(_EVENT.dag_id == bindparam("dag"), _EVENT.seq >= bindparam("first"))
    .where(func.coalesce(_EVENT.reason, "") == "")
    .order_by(_EVENT.seq)
    .limit(bindparam("most"))
)


def first_pending_seq(connection: Connection) -> int | None:
    return connection.scalars(_FIRST).first()


def last_seq(connection: Connection) -> int:
    return connection.scalar(_LAST) or 0


def critical_failures(connection: Connection, after: int, most: int) -> Sequence[tuple[str, str | None, str]]:
    """The newest after `after` that are pending: the DAG, the team and how the error begins."""
    return connection.execute(_critical(connection.dialect.name), {"after": after, "most": most}).all()


@cache
def _critical(dialect: str) -> Select[str, str | None, str]:
    body = (type_coerce if dialect == "sqlite" else cast)(_EVENT.body, JSON)
    texts = body["error", "log", "errors", 0, "message"], body["error", "message"]
    error = func.substr(func.coalesce(*(each.as_string() for each in texts), ""), 1, _START_OF_ERROR)
    return (
        select(_EVENT.dag_id, body["team"].as_string(), error)
        .where(_IS_PENDING, _EVENT.seq > bindparam("after"), IS_CRITICAL_FAILURE)
        .order_by(_EVENT.seq.desc())
        .limit(bindparam("most"))
    )


def urgent_dags(connection: Connection, after: int, first: int, most: int, dags: int) -> Sequence[str]:
    """Those with an urgent event pending after `after`, and no more than `most` events from `first` on."""
    return connection.scalars(
        _URGENT_DAGS, {"after": after, "first": first, "most": most, "dags": dags}
    ).all()


def pending_of(connection: Connection, dag: str, first: int, most: int) -> list[StoredEvent]:
    return read(connection, _OF_DAG, dag=dag, first=first, most=most)
