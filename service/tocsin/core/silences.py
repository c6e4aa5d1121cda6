"""Which silence covers a subject."""

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.quiet_records import Silence
from tocsin.core.records import Quiet
from tocsin.core.silence_index import SilenceIndex
from tocsin.core.subject import Subject
from tocsin.core.turn import Turn
from tocsin.core.wording import clock_time, one_line


def silence_over(turn: Turn, subject: Subject) -> Quiet | None:
    covering = [silence for silence in _live(turn).matching(subject) if silence.starts_at <= turn.now]
    if not covering:
        return None
    silence = max(covering, key=lambda each: each.ends_at)
    why = f" ({one_line(silence.comment, 100)})" if silence.comment else ""
    text = (
        f"silence {silence.key} by {silence.author}{why} lasts until {clock_time(silence.ends_at, turn.now)}."
    )
    return Quiet(reason=Reason.SILENCED, text=text, until=silence.ends_at, by=held_by(silence))


def _live(turn: Turn) -> SilenceIndex:
    state = turn.state
    if state.silence_index is None or state.silence_index.first_end <= turn.now:
        for silence in state.silences.find("live", 1):
            if silence.ends_at <= turn.now:
                state.silences.put(replace(silence, live=None))
        state.silence_index = SilenceIndex(state.silences.find("live", 1))
    return state.silence_index


def save_silence(turn: Turn, silence: Silence) -> Silence:
    turn.state.silence_index = None
    return turn.state.silences.put(silence)


def held_by(silence: Silence) -> str:
    return f"silence {silence.key}"
