"""What is broken now, and every incident."""

from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlencode

from flask import Blueprint, render_template, request

from tocsin.access.roles import Role
from tocsin.engine.clock import PULSE
from tocsin.history.event_filters import EventFilter
from tocsin.history.events import list_events
from tocsin.history.filters import IncidentFilter
from tocsin.history.incident_lists import list_incidents
from tocsin.history.now import NowStarts, lately_resolved, open_rows, row_with
from tocsin.node import Node
from tocsin.store import health
from tocsin.store.database import Connection
from tocsin.store.events import event_log
from tocsin.web.pages.team_choice import page_team
from tocsin.web.routes import asked_query, route, validated

blueprint = Blueprint("now", __name__)


_LONGEST_WAIT = timedelta(seconds=15)


class Backlog(NamedTuple):
    events: int
    since: datetime
    has_worker: bool


@route(blueprint, "GET", "/", Role.VIEWER)
def page(query: NowStarts, node: Node, connection: Connection) -> str:
    team = page_team(connection)
    ended, more_ended = lately_resolved(connection, node.config.url, query.resolved_from, team)
    return render_template(
        "now.html",
        open=open_rows(connection, node.config.url, query, team),
        ended=ended,
        ended_from=query.resolved_from,
        more_ended=more_ended,
        takes_writes=node.database.takes_writes,
        backlog=_backlog(connection, node.clock()),
        last_event=next(iter(list_events(connection, EventFilter(limit=1)).items), None),
    )


@route(blueprint, "GET", "/incidents/<int:incident_id>/row", Role.VIEWER)
def whole_row(incident_id: int, query: NowStarts, node: Node, connection: Connection) -> str:
    team = request.args.get("team", "").strip()
    incidents, part = row_with(connection, incident_id, node.config.url, query, team)
    return render_template("whole_row.html", incident_id=incident_id, incidents=incidents, part=part)


@route(blueprint, "GET", "/incidents", Role.VIEWER)
def every_incident(node: Node, connection: Connection) -> str:
    wanted = validated(IncidentFilter, {"limit": 50, **asked_query(), "team": page_team(connection)})
    found = list_incidents(connection, wanted, node.config.url)
    return render_template("incidents.html", page=found, wanted=wanted)


@blueprint.app_template_global()
def part_url(name: str, start: int) -> str:
    """This page at another part of one section. The other sections stay where they are."""
    starts: dict[str, object] = {
        key: value for key, value in request.args.items() if key.endswith("_from") or key == "team"
    }
    starts[f"{name}_from"] = start or None
    query = urlencode({key: value for key, value in starts.items() if value or key == "team"})
    return f"{request.script_root}{request.path}{'?' * bool(query)}{query}#{name}"


def _backlog(connection: Connection, now: datetime) -> Backlog | None:
    """What waits for the engine, if that is long enough for Now to be wrong."""
    pulse = health.last_pulse(connection)
    has_worker = pulse is not None and now - pulse < 2 * PULSE
    waiting = [
        health.first_timer_due(connection),
        *(each.arrived_at for each in event_log.pending(connection, 1)),
    ]
    since = min((each for each in waiting if each and each <= now), default=None)
    if since is None or (has_worker and now - since < _LONGEST_WAIT):
        return None
    return Backlog(health.count_pending(connection), since, has_worker)
