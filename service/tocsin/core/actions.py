"""What people do: acknowledge, snooze, resolve, silence, and what is only put on record."""

from msgspec.structs import replace

from tocsin.core.acknowledging import acknowledge
from tocsin.core.decisions import Reason
from tocsin.core.events import Event
from tocsin.core.matching import Matcher
from tocsin.core.quiet_records import Silence
from tocsin.core.records import Acknowledgement, Incident, TimerKind
from tocsin.core.releasing import release, resume_all
from tocsin.core.resolving import resolve
from tocsin.core.silences import held_by, save_silence
from tocsin.core.turn import Turn
from tocsin.core.twins import followers_of
from tocsin.core.wording import clock_time


def take_acknowledgement(turn: Turn, event: Event) -> None:
    """A snooze is an acknowledgement with an end, at which the incident pings."""
    if incident := _unresolved(turn, event):
        given = Acknowledgement(
            by=event.author, at=turn.now, incident_id=incident.key, snoozed_until=event.ends_at
        )
        acknowledge(turn, incident, given, event.via)


def take_resolution(turn: Turn, event: Event) -> None:
    if incident := _unresolved(turn, event):
        resolve(turn, incident, event.author, event.via, event.seen_until)


def _unresolved(turn: Turn, event: Event) -> Incident | None:
    incident = turn.state.incidents.get(event.incident_id or 0)
    if incident and not incident.resolved:
        return incident
    turn.note(Reason.NO_CHANGE, f"Incident {event.incident_id} is not open.")
    return None


def add_note(turn: Turn, event: Event) -> None:
    text = f"{event.author} noted: {event.comment}"
    turn.note(Reason.NOTE, text, event.incident_id)
    if incident := turn.state.incidents.get(event.incident_id or 0):
        for other in followers_of(turn, incident):
            turn.note(Reason.NOTE, text, other.key)


def record_rerun(turn: Turn, event: Event) -> None:
    turn.note(Reason.RERUN, f"{event.author} {event.comment}", event.incident_id)


def record_resend(turn: Turn, event: Event) -> None:
    turn.note(Reason.RESENT, f"{event.author} had it sent to {event.receiver} again.", event.incident_id)


def record_test(turn: Turn, event: Event) -> None:
    turn.note(Reason.TESTED, f"{event.author} tested {event.receiver}. {event.comment}")


def silence_of(event: Event) -> Silence:
    return Silence(
        key=event.seq,
        match=event.match or {},
        starts_at=event.starts_at or event.arrived_at,
        ends_at=event.ends_at or event.arrived_at,
        author=event.author or "",
        comment=event.comment or "",
    )


def begin_silence(turn: Turn, event: Event) -> None:
    silence = save_silence(turn, silence_of(event))
    covered = Matcher.from_texts(silence.match) or "everything"
    times = f"from {clock_time(silence.starts_at, turn.now)} until {clock_time(silence.ends_at, turn.now)}"
    turn.note(Reason.SILENCE, f"{silence.author} set silence {silence.key} {times}, over: {covered}.")


def end_silence(turn: Turn, event: Event) -> None:
    silence = turn.state.silences.get(event.silence_id or 0)
    if silence is None or silence.ends_at <= turn.now:
        turn.note(Reason.NO_CHANGE, f"Silence {event.silence_id} is already over.")
        return
    save_silence(turn, replace(silence, ends_at=turn.now, live=None))
    turn.note(Reason.SILENCE, f"{event.author} ended silence {silence.key}.")
    turn.state.cancel_timer(TimerKind.RELEASE, held_by(silence))
    release(turn, held_by(silence))
    resume_all(turn)
