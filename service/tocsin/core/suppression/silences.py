"""Silences: setting and ending them, and which one covers an alert."""

from tocsin.core.context import Context
from tocsin.core.instants import instant
from tocsin.core.model.alerts import Quiet
from tocsin.core.model.decisions import Reason
from tocsin.core.model.events import SilenceCreated, SilenceEnded
from tocsin.core.model.keys import key_of
from tocsin.core.model.record import SILENCES_MARK, Counter, replace
from tocsin.core.model.subject import Subject
from tocsin.core.model.suppression import Silence
from tocsin.core.model.timers import TimerKind
from tocsin.core.routing.matching import described
from tocsin.core.routing.silence_index import SilenceIndex
from tocsin.core.wording import one_line


def silence_over(context: Context, subject: Subject) -> Quiet | None:
    """Each of its faults needs one. It lasts until the first of them has none."""
    longest = []
    for fault in subject.by_fault():
        matching = _index(context).matching(fault)
        covering = [each for each in matching if each.starts_at <= context.now < each.ends_at]
        if not covering:
            return None
        longest.append(max(covering, key=lambda each: each.ends_at))
    silence = min(longest, key=lambda each: each.ends_at)
    why = f" ({one_line(silence.comment, 100)})" if silence.comment else ""
    until = instant(silence.ends_at)
    text = f"silence {silence.key} by {silence.author}{why} lasts until {until}."
    return Quiet(reason=Reason.SILENCED, text=text, until=silence.ends_at, by=held_by(silence))


def _index(context: Context) -> SilenceIndex:
    """Brought up to date if another process has changed the silences, or a transaction was rolled back."""
    index, mark = _index_and_mark(context)
    if index.mark != mark:
        live = set(map(int, context.silences.keys("live", 1)))
        index.mark = None
        index.remove(index.silences.keys() - live)
        for silence in context.silences.each(sorted(live - index.silences.keys())):
            index.add(silence)
        index.mark = mark
    if index.is_untidy:
        over = [each for each in index.silences.values() if each.ends_at <= context.now]
        for silence in context.silences.each([each.key for each in over]):
            _save(context, replace(silence, live=None))
        index.remove(each.key for each in over)
        index.tidy()
    return index


def _index_and_mark(context: Context) -> tuple[SilenceIndex, int]:
    counter, index = context.counters.get(SILENCES_MARK), context.silence_index
    if counter is None and index.mark:
        index.clear()  # It is of a database that has been emptied, whose numbers may come again.
    return index, counter.value if counter else 0


def _save(context: Context, silence: Silence) -> Silence:
    """The mark is a hash of all changes. A count could come again with other silences after a rollback."""
    index, before = _index_and_mark(context)
    mark = int(key_of(before, silence.key, silence.live)[:15], 16)
    context.counters.put(Counter(key=SILENCES_MARK, value=mark))
    if index.mark == before:
        index.mark = mark
        if silence.live:
            index.add(silence)
        else:
            index.remove([silence.key])
    return context.silences.put(silence)


def held_by(silence: Silence) -> str:
    return f"silence {silence.key}"


def silence_of(event: SilenceCreated) -> Silence:
    return Silence(
        key=event.seq,
        match=event.match,
        starts_at=event.starts_at,
        ends_at=event.ends_at,
        author=event.author,
        comment=event.comment,
    )


def begin_silence(context: Context, event: SilenceCreated) -> None:
    silence = _save(context, silence_of(event))
    covered = described(silence.match) or "everything"
    times = f"from {instant(silence.starts_at)} until {instant(silence.ends_at)}"
    context.note(Reason.SILENCE, f"{silence.author} set silence {silence.key} {times}, over: {covered}.")


def end_silence(context: Context, event: SilenceEnded) -> str | None:
    """Gives the name under which it has held alerts, unless it is already over."""
    silence = context.silences.get(event.silence_id)
    if silence is None or silence.ends_at <= context.now:
        context.note(Reason.NO_CHANGE, f"Silence {event.silence_id} is already over.")
        return None
    _save(context, replace(silence, ends_at=context.now, live=None))
    context.note(Reason.SILENCE, f"{event.author} ended silence {silence.key}.")
    context.cancel_timer(TimerKind.RELEASE, held_by(silence))
    return held_by(silence)
