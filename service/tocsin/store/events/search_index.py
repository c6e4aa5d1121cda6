"""Keeping up what finds an event by its error, and a late one by when it happened."""

from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from functools import cache
from hashlib import blake2b

from sqlalchemy import Connection, Executable, delete, exists, insert, select

from tocsin.core.model.events import Event, RoutedEvent
from tocsin.store.bulk import Row, delete_where, execute_many, select_among
from tocsin.store.database import insert_into
from tocsin.store.events.searched_text import searched_text
from tocsin.store.tables import error_texts, event_errors, late_events

BLOCK = 2_048
"""The events of one block of numbers share the row of a text. So texts stand in their events' order."""
LATE = timedelta(minutes=1)
_ADD_ERROR, _ADD_LATE = insert(event_errors), insert(late_events)
_USED_TEXTS = select(event_errors.c.text_id)


def digest_of(seq: int, text: str) -> str:
    return f"{seq // BLOCK}:{blake2b(text.encode(), digest_size=10).hexdigest()}"


class Entries:
    """Made ahead, so that the write lock is held briefly."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._late: list[Row] = []
        self._digests: dict[int, str] = {}
        self._texts: dict[str, Row] = {}
        for event in events:
            if event.arrived_at - event.at >= LATE:
                self._late.append({"seq": event.seq, "at": event.at})
            if isinstance(event, RoutedEvent) and event.error:
                text = searched_text(event.error)
                digest = self._digests[event.seq] = digest_of(event.seq, text)
                self._texts.setdefault(digest, {"id": event.seq, "digest": digest, "body": text})

    def add_texts(self, connection: Connection) -> Mapping[str, int]:
        """Gives their ids, by digest."""
        texts = list(self._texts.values())
        return dict(connection.execute(_add_text(connection.dialect.name), texts).all()) if texts else {}

    def add_to(self, connection: Connection, text_ids: Mapping[str, int]) -> None:
        errors = [{"seq": seq, "text_id": text_ids[digest]} for seq, digest in self._digests.items()]
        execute_many(connection, _ADD_ERROR, errors)
        execute_many(connection, _ADD_LATE, self._late)


@cache
def _add_text(dialect: str) -> Executable:
    """RETURNING also makes it few statements, and SQLite writes a piece of its index after each."""
    new = insert_into(dialect, error_texts)
    # The update changes nothing, and gives the id of a text that is there already.
    kept = new.on_conflict_do_update(index_elements=["digest"], set_={"digest": new.excluded.digest})
    return kept.returning(*error_texts.c["digest", "id"])


def remove(connection: Connection, seqs: Collection[int]) -> None:
    """A text goes with its last event."""
    delete_where(connection, late_events.c.seq, seqs)
    if ids := {text_id for (text_id,) in select_among(connection, _USED_TEXTS, event_errors.c.seq, seqs)}:
        delete_where(connection, event_errors.c.seq, seqs)
        is_used = exists().where(event_errors.c.text_id == error_texts.c.id)
        connection.execute(delete(error_texts).where(error_texts.c.id.in_(ids), ~is_used))
