"""Settling an alert's claim to a ping: hold it, leave it to a storm, ping, or only update."""

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.digests import tally_quiet_failure
from tocsin.core.holds import put_on_hold
from tocsin.core.pings import Claim, Verdict, is_acknowledged, pinged, resume, told, weigh, with_failed_run
from tocsin.core.quiet import quiet_for
from tocsin.core.records import Hold, Incident, Listener, Quiet, Way
from tocsin.core.rules import Route
from tocsin.core.severity import gravest
from tocsin.core.storms import remind_of_storm, storm_of, storm_takes
from tocsin.core.turn import Turn
from tocsin.core.wording import listed


def settle(turn: Turn, claim: Claim, incident: Incident, fails_anew: bool) -> None:
    """For a failure that has just come. Saves the incident."""
    quiet = quiet_for(turn, claim.alert, claim.route)
    if quiet or not (claim.receivers or claim.route.escalate):
        tally_quiet_failure(turn, claim, quiet.reason if quiet else Reason.NOBODY)
    if hold := claim.alert.hold:
        # The claim that was put off may be the stronger one.
        way = claim.way if hold.way in (Way.REPEATS, Way.FOLDS) or claim.way is Way.DIFFERS else hold.way
        claim = replace(claim, way=way, severity=gravest(claim.severity, hold.severity))
    if quiet:
        _hold(turn, claim, quiet)
        turn.save(incident)
        turn.note(
            quiet.reason, f"{claim.what}. Incident {incident.key} holds its ping: {quiet.text}", incident.key
        )
    else:
        _tell(
            turn,
            claim,
            with_failed_run(incident, claim.receivers, turn.now) if fails_anew or hold else incident,
        )


def settle_again(turn: Turn, claim: Claim) -> None:
    """For a claim that was held."""
    incident = turn.state.incidents[claim.alert.incident_id]
    if quiet := quiet_for(turn, claim.alert, claim.route):
        _hold(turn, claim, quiet)
        turn.save(incident)
        turn.note(quiet.reason, f"{claim.alert.name} is still held: {quiet.text}", incident.key)
    else:
        _tell(turn, claim, with_failed_run(incident, claim.receivers, turn.now), released=True)


def _hold(turn: Turn, claim: Claim, quiet: Quiet) -> None:
    hold = Hold(quiet=quiet, way=claim.way, severity=claim.severity, receivers=claim.receivers)
    put_on_hold(turn, claim.alert, hold)


def _was_taken_while_held(turn: Turn, claim: Claim, incident: Incident) -> bool:
    """Whoever did so needs no ping to know of it."""
    taken = incident.acknowledgement
    if taken is None or taken.ends_at <= turn.now or taken.at < claim.alert.opened_at:
        return False
    latest = turn.state.failures[claim.alert.latest_failure]
    return claim.way is not Way.DIFFERS or bool(latest.ending) or is_acknowledged(latest, turn.now)


def _while_acknowledged(
    claim: Claim, incident: Incident, verdict: Verdict, storm: Incident | None
) -> tuple[Incident, Verdict]:
    """Receivers that heard of its other failures from an earlier route must not be left out for good."""
    if verdict.receivers is None:
        unaware = () if storm or claim.alert.hold else claim.receivers
        audience = {**dict.fromkeys(unaware, Listener()), **incident.audience}
        return replace(incident, audience=audience), verdict
    return incident, verdict if verdict.receivers or claim.route.escalate else replace(
        verdict, receivers=None
    )


def _ending_the_snooze(verdict: Verdict, incident: Incident, route: Route) -> Verdict:
    """A ping takes the place of the snooze's end, so it goes to all whom that would have woken."""
    snoozing = (name for name in route.to if name in incident.audience)
    return replace(verdict, receivers=tuple(dict.fromkeys((*(verdict.receivers or ()), *snoozing))))


def _tell(turn: Turn, claim: Claim, incident: Incident, released: bool = False) -> None:
    hold, storm = claim.alert.hold, storm_of(turn, incident)
    if hold:
        turn.state.alerts.put(replace(claim.alert, hold=None))
        if _was_taken_while_held(turn, claim, incident):
            claim = replace(claim, way=Way.REPEATS)
    verdict = weigh(claim, incident, {*incident.audience, *(storm.audience if storm else ())}, turn.now)
    for waiting in filter(None, (incident, storm)):
        resume(turn, waiting)
    is_first = bool(verdict.receivers or claim.route.escalate) and not (
        incident.pings or incident.escalation or storm
    )
    if released and verdict.receivers is None and is_acknowledged(incident, turn.now):
        verdict = Verdict(Reason.REPEATED, f"{claim.what}, and {incident.acknowledged_by} already has it.")
    elif released:
        reason = Reason.RELEASED if verdict.receivers else verdict.reason
        verdict = replace(
            verdict, reason=reason, text=f"{claim.what} and is not mended, now that the quiet is over."
        )

    if is_acknowledged(incident, turn.now):
        incident, verdict = _while_acknowledged(claim, incident, verdict, storm)
    if verdict.receivers is not None and incident.snoozed_until:
        verdict = _ending_the_snooze(verdict, incident, claim.route)
    if verdict.receivers is None:
        turn.save(incident)
    elif storm and verdict.reason is Reason.REMINDED and not incident.pings:
        turn.save(told(incident, claim.severity, turn.now))
        remind_of_storm(turn, storm, claim)
        verdict = Verdict(Reason.REPEATED, verdict.text)
    elif is_first and storm_takes(turn, claim, incident):
        return
    else:
        if incident.acknowledged_at or incident.checks:
            # Nobody has this one yet. Should it end first, the rest may all be taken.
            incident = replace(incident, unacknowledged=claim.alert.latest_failure)
        incident = pinged(turn, incident, verdict, claim.severity, claim.route)
        turn.save(replace(incident, lead=claim.alert.key))
    done = (
        f"Opened incident {incident.key} on route {incident.route}"
        if not incident.version
        else f"Updated incident {incident.key}"
    )
    receivers = verdict.receivers or ()
    turn.note(
        verdict.reason,
        f"{verdict.text} {done} and pinged {listed(receivers) or 'nobody'}.",
        incident.key,
        receivers,
    )
