"""The DAGs of a large incident or storm, of which its record and its messages have only the first."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from tocsin.core.model.incidents import N
from tocsin.core.model.keys import key_of
from tocsin.core.model.record import replace
from tocsin.store.bulk import select_among
from tocsin.store.tables import dags, incident_dags

_FURTHER = (
    select(incident_dags.c.dag_id)
    .where(incident_dags.c.incident_id == bindparam("incident"))
    .order_by(incident_dags.c.place)
)
# An outage has thousands, too many to decode. In a text of the JSON, these quotes would be escaped.
_PAUSED = select(dags.c.dag_id).where(dags.c.body.contains('"paused":true'))


def further_dags(connection: Connection, incident_id: int) -> Iterable[str]:
    return connection.scalars(_FURTHER, {"incident": incident_id})


def with_all_dags(connection: Connection, incident: N) -> N:
    if not incident.more_dags:
        return incident
    return replace(
        incident, dag_ids=(*incident.dag_ids, *further_dags(connection, incident.key)), more_dags=0
    )


def paused_among(connection: Connection, deployment: str, dag_ids: Iterable[str]) -> list[str]:
    dag_keys = (key_of(deployment, dag_id) for dag_id in dag_ids)
    return sorted(dag_id for (dag_id,) in select_among(connection, _PAUSED, dags.c.key, dag_keys))
