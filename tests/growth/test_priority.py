"""A critical failure does not wait for work that is about something else."""

import pytest

from tocsin.engine import batch, priority

LOG = {"type": "log"}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batch, "BATCH_SIZE", 5)
    monkeypatch.setattr(batch, "LONGEST_BATCH_SECONDS", 60)
    monkeypatch.setattr(priority, "SHORT_BACKLOG", 5)


def decided(rig):
    return [(event.dag_id, event.decision.reason) for event in rig.events if event.decision]


def test_it_passes_other_failures_with_its_own_dags_events_and_the_silences(rig):
    inhibit = [{"while": {"dag": "dag_19"}, "hold": {"dag": "dependent"}}]
    rig.follow(sections={"inhibit": inhibit}, log=LOG).running = False
    for number in range(20):
        rig.fails(dag=f"dag_{number}")
    rig.silences("1h", dag="muted")
    rig.retries(dag="payments")
    for dag in ("payments", "muted", "dependent"):
        rig.fails(dag=dag, severity="critical", attempt=2)
    rig.fails(dag="sensor", severity="critical", waits_for=[{"dag_id": "dag_19"}])

    assert [rig.engine.run_once(), rig.engine.has_left_work, rig.engine.run_once()] == [5, True, 4]
    assert decided(rig)[5:] == [
        ("", "silence"),
        ("payments", "retry"),
        ("payments", "opened"),
        ("muted", "silenced"),
    ]
    rig.decide()
    assert (len(decided(rig)), decided(rig)[-2]) == (26, ("dependent", "inhibited"))
    assert not rig.engine.has_left_work


@pytest.mark.parametrize("is_in_the_log", [False, True])
def test_it_passes_an_outage_that_is_critical_too(rig, monkeypatch, is_in_the_log):
    def fails(dag, reason, team="data"):
        said = {"error": "AirflowException: Bash command failed.", "log_tail": f"psql: error: {reason}"}
        fields = said if is_in_the_log else {"error": f"OperationalError: {reason}"}
        rig.fails(dag=dag, severity="critical", team=team, **fields)

    monkeypatch.setattr(priority, "MOST_CRITICAL", 3)
    rig.follow(log=LOG).running = False
    for number in range(30):
        if number == 15:
            fails("payments", 'relation "cards" does not exist')
            fails("ledger", "connection 99 to server at db failed: Connection refused", team="finance")
        fails(f"dag_{number}", f"connection {number} to server at db failed: Connection refused")
    assert [rig.engine.run_once(), rig.engine.run_once()] == [5, 3]
    assert [dag for dag, _ in decided(rig)[5:]] == ["payments", "ledger", "dag_29"]


def test_it_passes_deadlines_that_are_missed_in_one_instant(rig):
    expect = [{"dag": f"dag_{number}", "every": "1m"} for number in range(20)]
    rig.follow(sections={"expect": expect}, log=LOG).running = False
    rig.after("61s").fails(dag="payments", severity="critical")
    rig.engine.run_once()
    rig.engine.run_once()
    assert [each.kind for each in rig.incidents] == ["late"] * 5 + ["failed"]
    rig.decide()
    assert sum(each.kind == "late" for each in rig.incidents) == 20


def test_behind_a_few_events_it_keeps_its_turn(rig):
    rig.follow(log=LOG).running = False
    for number in range(8):
        rig.fails(dag=f"dag_{number}")
    rig.fails(dag="payments", severity="critical")
    rig.decide()
    assert rig.incidents[-1].dag_ids == ["payments"]


def test_an_engine_knows_of_the_silences_that_another_has_set_and_ended(rig):
    first, second = rig.follow(log=LOG).engine, batch.Engine(rig.node)
    assert rig.fails(dag="a").reason == "opened"
    rig.engine = second
    rig.silences("1h", dag="*")
    rig.engine = first
    assert rig.fails(dag="b").reason == "silenced"
    rig.engine = second
    rig.ends_silence(2)
    rig.engine = first
    assert rig.fails(dag="c").reason == "opened"


def test_a_silence_from_a_batch_that_was_rolled_back_does_not_cover_an_earlier_failure(rig, monkeypatch):
    rig.follow(log=LOG).running = False
    rig.fails(dag="before")
    rig.silences("1h", dag="*")
    rig.fails(dag="after")
    owe, errors = batch.owe, [ZeroDivisionError()]

    def fail_once(*given):
        if errors:
            raise errors.pop()
        return owe(*given)

    monkeypatch.setattr(batch, "owe", fail_once)
    rig.decide()
    assert decided(rig) == [("before", "opened"), ("", "silence"), ("after", "silenced")]
