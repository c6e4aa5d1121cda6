"""What a batch expects to need comes in one query, and does not outlive the batch."""

import gc
import weakref

from sqlalchemy import event

from tocsin.core.model.keys import key_of
from tocsin.core.model.record import LAST_INCIDENT
from tocsin.core.state import State
from tocsin.store.records import RecordStore


def test_all_that_is_expected_comes_with_the_first_lookup(rig):
    rig.follow(log={"type": "log"}).fails(dag="orders")
    with rig.database.read() as connection:
        statements, state = [], State(RecordStore(connection))
        event.listen(connection, "before_cursor_execute", lambda *given: statements.append(given[2]))
        state.dags.expect("key", dags := [key_of("default", name) for name in ("orders", "unknown")])
        state.counters.expect("key", [LAST_INCIDENT])
        assert statements == []
        assert state.incidents[1].dag_ids == ("orders",)
        assert [each.dag_id for each in state.dags.each(dags)] == ["orders"]
        assert state.counters[LAST_INCIDENT].value == 1
    assert len(statements) == 1


def test_a_table_is_freed_with_its_state_although_it_still_expects_something(rig):
    gc.disable()
    try:
        with rig.database.read() as connection:
            state = State(RecordStore(connection))
            state.incidents.expect("key", [1])
            table = weakref.ref(state.incidents)
            del state
        assert table() is None
    finally:
        gc.enable()
