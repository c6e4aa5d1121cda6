"""What an incident blocks: DAGs, their teams and their deadlines."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache

from sqlalchemy import Connection, Select, bindparam, func, select, union_all

from tocsin.core.deadlines.successes import is_met
from tocsin.core.model.deadlines import Deadline
from tocsin.core.model.incidents import Incident, LinkType
from tocsin.core.model.keys import key_of
from tocsin.core.model.subject import Kind
from tocsin.core.wording import work_name
from tocsin.history.incident_dags import further_dags, with_all_dags
from tocsin.history.views.graphs import DeadlineAtRisk, ImpactView
from tocsin.history.views.incidents import LinkedIncident
from tocsin.store import tables
from tocsin.store.bulk import as_list, is_among
from tocsin.store.records import RecordStore

MOST_TEAMS = 100
MOST_DEADLINES = 100
DEADLINES_AHEAD = timedelta(days=2)
_DAGS_SEARCHED = 250
_IMPACT = tables.impacts.c
_IS_OPEN = _IMPACT.incident_id == bindparam("incident"), _IMPACT.open_dag.is_not(None)
_NEAREST = (
    select(_IMPACT.dag_id).where(*_IS_OPEN).order_by(_IMPACT.depth, _IMPACT.dag_id).limit(bindparam("most"))
)
_BY_TEAM = select(_IMPACT.team, func.count()).where(*_IS_OPEN).group_by(_IMPACT.team)
_EDGE, _DEADLINE = tables.edges.c, tables.deadlines.c


def impact_of(
    connection: Connection, incident: Incident, linked: Sequence[LinkedIncident], most: int
) -> ImpactView:
    """Open incidents that it has caused count too: an `inhibit` rule needs no edge."""
    if incident.resolved or incident.kind is Kind.RETRYING:
        return ImpactView()
    dag_ids: list[str] = []
    by_team: dict[str | None, int] = {}
    if incident.has_impact:
        dag_ids += connection.scalars(_NEAREST, {"incident": incident.key, "most": max(most, _DAGS_SEARCHED)})
        by_team = dict(connection.execute(_BY_TEAM, {"incident": incident.key}).all())
    unlisted = sum(by_team.values()) - len(dag_ids)
    caused = [each for each in linked if each.type is LinkType.CAUSES and each.state != "resolved"]
    if not unlisted:
        own_dags = {*with_all_dags(connection, incident).dag_ids} if caused else ()
        others = (
            dag_id for each in caused for dag_id in _dags_of(connection, each) if dag_id not in own_dags
        )
        dag_ids = list(dict.fromkeys((*dag_ids, *others)))
    teams = {
        *filter(None, by_team),
        *(team for each in caused if {*each.dag_ids} & {*dag_ids} for team in each.teams),
    }
    own = () if incident.kind is Kind.LATE else incident.dag_ids
    searched = [*own, *dag_ids][: max(most, _DAGS_SEARCHED)]
    deadlines = _deadlines(connection, incident, searched)
    return ImpactView(
        dag_ids=dag_ids[:most],
        dag_count=len(dag_ids) + unlisted,
        teams=sorted(teams)[:MOST_TEAMS],
        deadlines=deadlines[: max(most, MOST_DEADLINES)],
    )


def _dags_of(connection: Connection, linked: LinkedIncident) -> list[str]:
    is_whole = linked.dag_count == len(linked.dag_ids)
    return linked.dag_ids if is_whole else [*linked.dag_ids, *further_dags(connection, linked.incident_id)]


def _deadlines(connection: Connection, incident: Incident, dag_ids: Sequence[str]) -> list[DeadlineAtRisk]:
    store, keys = RecordStore(connection), [key_of(incident.deployment, dag_id) for dag_id in dag_ids]
    dialect = connection.dialect.name
    coming = [
        each
        for each in store.query(Deadline, _deadlines_of_dags(dialect), among=as_list(dialect, keys))
        if each.expectation.can_be_foreseen
        and not (is_met(each) or each.misses)
        and each.due_at <= incident.changed_at + DEADLINES_AHEAD
    ]
    names = dict(zip(keys, dag_ids, strict=True))
    views: dict[str, DeadlineAtRisk] = {}
    for deadline in sorted(coming, key=lambda each: (each.due_at, each.key)):
        work, dag_id = deadline.expectation, names.get(deadline.dag)
        name = work.asset or work_name(dag_id or "", work.task_id)
        views.setdefault(name, DeadlineAtRisk.of(work, name=name, dag_id=dag_id, due_at=deadline.due_at))
    return list(views.values())


@cache
def _deadlines_of_dags(dialect: str) -> Select[str]:
    """Their own, and those of the assets that they produce."""
    produced = select(_EDGE.produced).where(is_among(dialect, _EDGE.dag), _EDGE.produced.is_not(None))
    # With an OR, PostgreSQL would read every deadline.
    ways = is_among(dialect, _DEADLINE.dag), _DEADLINE.dag.in_(produced)
    keys = union_all(*(select(_DEADLINE.key).where(each) for each in ways))
    return select(_DEADLINE.body).where(_DEADLINE.key.in_(keys))
