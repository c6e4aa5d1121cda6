"""When a route has too many new incidents at once, one message stands for the rest."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.keys import key_of
from tocsin.core.pings import Claim, Verdict, is_acknowledged, pinged, told
from tocsin.core.quiet_records import Openings, Weather
from tocsin.core.records import Ending, Incident, IncidentState, TimerKind
from tocsin.core.severity import gravest
from tocsin.core.subject import Kind
from tocsin.core.turn import Turn
from tocsin.core.wording import counted, listed, span

STORM_WINDOW = timedelta(minutes=5)
LONGEST_STORM = timedelta(hours=1)


def storm_of(turn: Turn, incident: Incident) -> Incident | None:
    storm = turn.state.incidents[incident.storm_id] if incident.storm_id else None
    return storm if storm and not storm.resolved else None


def storm_takes(turn: Turn, claim: Claim, incident: Incident) -> bool:
    """Count an incident that is about to be told for the first time. Past the limit, put it in the storm."""
    limit = claim.route.storm_limit
    if limit is None:
        return False
    # Early warnings must not use up what the failures that follow them are allowed.
    key = key_of(claim.route.name, incident.kind is Kind.RETRYING)
    weather = turn.state.weather.get(key) or Weather(key=key)
    before = tuple(each for each in weather.recent if turn.now - each.second < STORM_WINDOW)
    weather = turn.state.weather.put(replace(weather, recent=_with_one_more(before, claim, turn.now)))
    storm = turn.state.incidents.get(weather.storm_id) if weather.storm_id else None
    if storm and storm.raging and (storm.resolved or storm.acknowledged_at):
        # Whoever dealt with the storm has not seen this one. It pings, and those behind it make a new storm.
        turn.state.weather.put(replace(weather, storm_id=None))
        return False
    if storm and not storm.raging:
        storm = None
    if storm is None and sum(each.incidents for each in before) < limit:
        return False
    seen = gravest(storm.severity if storm else None, *(each.severity for each in before))
    if claim.severity.rank > seen.rank:
        return False

    if incident.kind is Kind.RETRYING:
        turn.save(told(incident, claim.severity, turn.now))
        turn.note(
            Reason.STORM, f"{claim.what}. The route is past its storm limit, and does not warn.", incident.key
        )
        return True
    if storm is None:
        storm = replace(
            turn.new_incident(Kind.STORM, claim.route.name, incident.deployment, claim.severity), raging=True
        )
        turn.state.weather.put(replace(weather, storm_id=storm.key))
    _take(turn, storm, claim, incident)
    calm_at = min(_calm_at(weather.recent, limit, turn.now), storm.opened_at + LONGEST_STORM)
    turn.state.set_timer(TimerKind.STORM, storm.key, calm_at)
    return True


def _with_one_more(recent: tuple[Openings, ...], claim: Claim, now: datetime) -> tuple[Openings, ...]:
    second = now.replace(microsecond=0)
    if recent and recent[-1].second >= second:
        last = recent[-1]
        return *recent[:-1], Openings(last.second, last.incidents + 1, gravest(last.severity, claim.severity))
    return *recent, Openings(second, 1, claim.severity)


def _calm_at(recent: tuple[Openings, ...], limit: int, now: datetime) -> datetime:
    """When the route will be under its limit again, if nothing more comes."""
    count = 0
    for each in reversed(recent):
        count += each.incidents
        if count >= limit:
            return each.second + STORM_WINDOW
    return now + STORM_WINDOW


def _take(turn: Turn, storm: Incident, claim: Claim, incident: Incident) -> None:
    storm = replace(
        storm,
        seen_at=turn.now,
        severity=gravest(storm.severity, claim.severity),
        alert_count=storm.alert_count + 1,
        open_alerts=storm.open_alerts + 1,
        dag_ids=tuple(dict.fromkeys((*storm.dag_ids, *incident.dag_ids))),
    )
    newcomers = tuple(name for name in claim.receivers if name not in storm.audience)
    if newcomers or storm.told_at is None:
        limit = claim.route.storm_limit
        text = f"Route {storm.route} had more incidents in {span(STORM_WINDOW)} than its limit of {limit}."
        storm = pinged(turn, storm, Verdict(Reason.STORM, text, newcomers), storm.severity, claim.route)
        turn.note(
            Reason.STORM,
            f"{text} Storm {storm.key} pinged {listed(newcomers) or 'nobody'}.",
            storm.key,
            newcomers,
        )
    turn.save(storm)
    turn.save(replace(told(incident, claim.severity, turn.now), storm_id=storm.key))
    text = f"{claim.what}. Incident {incident.key} is told in storm {storm.key} and its summary."
    turn.note(Reason.STORM, text, incident.key)


def calm(turn: Turn, storm: Incident) -> Incident:
    if storm.raging:
        storm = turn.state.incidents.put(replace(storm, raging=False))
        if not (storm.open_alerts or storm.resolved):
            _end(turn, storm)
    return turn.state.incidents[storm.key]


def remind_of_storm(turn: Turn, storm: Incident, claim: Claim) -> None:
    """Its incidents' reminders come as one too."""
    due = storm.told_at is not None and turn.now - storm.told_at >= claim.route.repeat_after
    if due and not is_acknowledged(storm, turn.now):
        text = f"{claim.what} again. The storm has {counted(storm.open_alerts, 'incident')} still open."
        turn.save(
            pinged(turn, storm, Verdict(Reason.REMINDED, text, claim.receivers), storm.severity, claim.route)
        )
        turn.note(
            Reason.REMINDED,
            f"{text} Pinged {listed(claim.receivers) or 'nobody'}.",
            storm.key,
            claim.receivers,
        )


def leave_storm(turn: Turn, incident: Incident) -> None:
    if storm := storm_of(turn, incident):
        storm = replace(storm, open_alerts=storm.open_alerts - 1)
        if storm.unacknowledged == incident.key:
            turn.state.set_timer(TimerKind.FOLLOW, storm.key, turn.now)
        # While it rages it waits for more, unless a person has closed the last of it.
        if storm.open_alerts or (storm.raging and not incident.resolved_by):
            turn.save(storm)
        else:
            _end(turn, storm)


def _end(turn: Turn, storm: Incident) -> None:
    turn.save(replace(storm, state=IncidentState.RESOLVED, resolved_at=turn.now, ending=Ending.ALL_ENDED))
    turn.note(Reason.RESOLVED, f"Every incident of storm {storm.key} has ended.", storm.key)
