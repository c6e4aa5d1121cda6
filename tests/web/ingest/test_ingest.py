import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.outputs import PSQL, printed
from tests.timeline import MIDNIGHT, Night
from tests.web.calls import ADMIN, FAILURE, INGEST
from tocsin.shared.limits import MAX_LOG_TAIL
from tocsin.store.events import event_log
from tocsin.web.ingest import views
from tocsin.web.ingest.posted_event import BadEvent, PostedEvent, parse_event


def post(client, body):
    data = body if isinstance(body, bytes) else json.dumps(body)
    return client.post("/api/v1/events", data=data, headers=INGEST)


def parsed(**fields):
    return parse_event({**FAILURE, **fields}, MIDNIGHT)


def test_an_event_is_committed_before_its_202_and_decided_later(client, rig):
    answer = post(client, {**FAILURE, "unknown": 1})
    assert (answer.status_code, answer.json) == (202, {"accepted": 1, "duplicates": 0, "rejected": []})
    assert (rig.events[0].deployment, rig.events[0].at, rig.events[0].decision) == ("default", MIDNIGHT, None)
    rig.settle()
    assert rig.events[0].severity == "error"


def test_a_bad_event_spares_the_rest_of_its_batch(client):
    answer = post(client, [FAILURE, {**FAILURE, "run_id": None}, 7, FAILURE])
    assert (answer.status_code, answer.json["accepted"]) == (202, 2)
    assert [each["index"] for each in answer.json["rejected"]] == [1, 2]
    assert post(client, [{}]).status_code == 422


def test_an_id_makes_a_resend_a_no_op(client, rig):
    event = {**FAILURE, "id": "a"}
    assert post(client, [event, event, {**event, "deployment": "staging"}]).json["duplicates"] == 1
    assert post(client, event).json == {"accepted": 0, "duplicates": 1, "rejected": []}
    assert len(rig.events) == 2


def test_a_batch_that_is_slow_to_read_holds_back_no_other(client, monkeypatch):
    is_being_read, may_end = threading.Event(), threading.Event()

    def parse_slowly(posted, now):
        if posted["dag_id"] == "slow":
            is_being_read.set()
            assert may_end.wait(60)
        return parse_event(posted, now)

    monkeypatch.setattr(views, "parse_event", parse_slowly)
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(post, client.application.test_client(), [{**FAILURE, "dag_id": "slow"}] * 20)
        assert is_being_read.wait(60)
        other = post(client, [FAILURE] * 30)
        assert not slow.done()
        may_end.set()
    assert (other.json["accepted"], slow.result().json["accepted"]) == (30, 20)


def test_requests_that_share_a_commit_each_get_their_own_answer(client):
    def post_own(number):
        batch = [{**FAILURE, "id": f"{number}-{n % 2}"} for n in range(2 + number % 3)]
        return post(client.application.test_client(), batch).json

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(post_own, range(40)))
    assert [(each["accepted"], each["duplicates"]) for each in answers] == [(2, n % 3) for n in range(40)]


@pytest.mark.parametrize("headers", [{}, ADMIN, {"Authorization": "Bearer é"}, {"Authorization": "ingest"}])
def test_only_the_ingest_token_may_post(client, headers):
    assert client.post("/api/v1/events", json=FAILURE, headers=headers).status_code == 401


def test_what_is_not_json_or_too_large_is_refused(client, rig):
    for body in (b"", b"{", b"[" * 100_000, b"1" * 10_000):
        assert post(client, body).status_code == 400
    assert post(client, [FAILURE] * 1001).status_code == 413
    assert post(client, {**FAILURE, "error": "x" * 5_300_000}).status_code == 413
    assert rig.events == []
    assert post(client, [FAILURE] * 1000).json["accepted"] == 1000


def test_an_alert_is_never_refused_for_its_errors_text(client, rig):
    message = "nul\0 lone\ud800 " + "x" * 100_000
    assert post(client, {**FAILURE, "task_id": "a\0", "error": {"message": message}}).json["accepted"] == 1
    latin = b"\xef\xbb\xbf" + json.dumps(FAILURE).encode()[:-1] + b', "error": "caf\xe9\n"}'
    assert post(client, latin).json["accepted"] == 1
    rig.settle()
    assert rig.events[0].error.message.startswith("nul\ufffd lone\ufffd xx")
    assert len(rig.events[0].error.message) == 4000
    assert [event.decision.reason for event in rig.events] == ["nobody", "nobody"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("type", "task.exploded"),
        ("type", "incident.resolved"),
        ("type", None),
        ("dag_id", ""),
        ("dag_id", ["orders"]),
        ("task_id", None),
        ("run_id", " "),
        ("at", "yesterday"),
        ("at", "0001-01-01T00:00:00+05:00"),
        ("try_number", 2**40),
        ("try_number", True),
        ("map_index", -2),
        ("severity", "high"),
        ("labels", ["a"]),
        ("tags", {"a": 1}),
    ],
)
def test_a_bad_field_is_named(field, value):
    with pytest.raises(BadEvent, match=f"^{field}: "):
        parsed(**{field: value})


def test_what_only_describes_an_event_is_fixed():
    event = parsed(
        severity="CRITICAL", labels={"tier": 1}, tags="a", error="boom", map_index=None, at="2026-03-08 23:00"
    )
    assert (event.severity, event.labels, event.tags, str(event.error)) == (
        "critical",
        {"tier": "1"},
        ("a",),
        "boom",
    )
    assert event.at.isoformat() == "2026-03-08T23:00:00+00:00"


def test_long_names_that_begin_alike_stay_apart():
    first, second = (parsed(dag_id="d" * 9000 + end).dag_id for end in "ab")
    assert first != second
    assert len(first) == 250


def test_a_long_traceback_keeps_its_end():
    assert parsed(error={"traceback": "frame\n" * 9000 + "KeyError"}).error.traceback.endswith("KeyError")


def test_a_log_tail_is_masked_keeps_its_end_and_gives_the_reason():
    lines = [*(f"copied part {number}" for number in range(5000)), "export PGPASSWORD=hunter2x", PSQL]
    for tail in ("\r\n".join(lines), lines):
        event = parsed(**printed() | {"log_tail": tail})
        assert (len(event.log_tail), "hunter2x" in event.log_tail) == (
            pytest.approx(MAX_LOG_TAIL, abs=1),
            False,
        )
        assert "Connection refused" in event.error.summary
    assert parsed(type="task.succeeded", log_tail=PSQL).log_tail is None


def test_plain_secrets_are_masked_whoever_sends_them():
    text = "postgresql://etl:p@ss@db:5432/x with Bearer abcdef0123456789"
    error = parsed(error={"message": text, "traceback": text}).error
    assert error.message == error.traceback == "postgresql://etl:***@db:5432/x with Bearer ***"


_text = st.text(st.characters(), max_size=12)
_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _text,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["type", "message", "chain"]) | _text, inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(sorted(PostedEvent.model_fields)), _json, max_size=2))
def test_any_json_is_refused_or_can_be_stored_and_decided(fields):
    try:
        event = parsed(**fields)
    except BadEvent:
        return
    body = event_log.row_of(event)["body"]
    assert event_log.StoredEvent(0, MIDNIGHT, body).decode() == event
    assert Night().send(event).reason == "opened"


_WHOLE = {
    **FAILURE,
    "at": "2026-03-08T23:00:00+01:00",
    "run_at": 1773000000,
    "try_number": 1,
    "error": {"type": "KeyError", "message": "a", "chain": [{"type": "OSError"}]},
    "labels": {"tier": "1"},
    "expect": [{"by": "06:00", "within": "1h"}],
}
_SLIPS = [
    *(bytes([each]) for each in b'"\\[]{},:-09 \0\xff'),
    b"\\ud800",
    b"\\u0000",
    b"NaN",
    b"e999",
    b"9" * 20,
]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 330), st.integers(0, 3), st.sampled_from(_SLIPS)), max_size=2))
def test_a_damaged_body_is_stored_or_refused_with_a_reason(client, slips):
    body = json.dumps(_WHOLE).encode()
    for start, length, slip in slips:
        body = body[:start] + slip + body[start + length :]
    answer = post(client, body)
    outcome = {202: "accepted", 400: "error", 422: "rejected"}[answer.status_code]
    assert answer.json[outcome]
