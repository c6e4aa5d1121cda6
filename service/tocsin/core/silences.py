"""Which silence covers a subject."""

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.matching import any_of
from tocsin.core.quiet_records import Silence
from tocsin.core.records import Quiet
from tocsin.core.subject import Subject
from tocsin.core.turn import Turn
from tocsin.core.wording import clock_time, one_line

_NAME = "silence "


def silence_over(turn: Turn, subject: Subject) -> Quiet | None:
    covering: list[Silence] = []
    for silence in turn.state.silences.find("live", 1):
        if silence.ends_at <= turn.now:
            turn.state.silences.put(replace(silence, live=None))
        elif silence.starts_at <= turn.now and covers(silence, subject):
            covering.append(silence)
    if not covering:
        return None
    silence = max(covering, key=lambda each: each.ends_at)
    why = f" ({one_line(silence.comment, 100)})" if silence.comment else ""
    text = (
        f"silence {silence.key} by {silence.author}{why} lasts until {clock_time(silence.ends_at, turn.now)}."
    )
    return Quiet(reason=Reason.SILENCED, text=text, until=silence.ends_at, by=held_by(silence))


def covers(silence: Silence, subject: Subject) -> bool:
    return all(any(map(any_of(texts, name), subject.values(name))) for name, texts in silence.match.items())


def held_by(silence: Silence) -> str:
    return f"{_NAME}{silence.key}"


def silence_named(turn: Turn, held_by: str | None) -> Silence | None:
    if held_by and held_by.startswith(_NAME):
        return turn.state.silences.get(int(held_by.removeprefix(_NAME)))
    return None
