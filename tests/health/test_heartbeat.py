"""The heartbeat goes on exactly while a failure would reach someone."""

import logging

import pytest
from sqlalchemy import event

from tests.fakes.monitor import CHECK
from tests.servers.waiting import eventually
from tocsin.config.problems import RulesError
from tocsin.config.rules_file.loader import load_config
from tocsin.delivery.receiver_tests import test_on_record as send_test
from tocsin.health.heartbeat import Heartbeat
from tocsin.loop import Loop

TO_CHAT = [{"name": "all", "to": ["chat"]}]


class Monitored:
    def __init__(self, rig, monitor):
        self.rig, self.monitor = rig, monitor
        self.heartbeat = Heartbeat(rig.node)

    def follow(self, routes=None, heartbeat=None, **receivers):
        return self.rig.follow(routes, {"heartbeat": heartbeat or self.monitor.ping_url}, **receivers)

    def pings_after(self, duration="1m"):
        before = self.monitor.pings
        self.rig.after(duration)
        self.heartbeat.beat()
        self.rig.pass_time()
        return self.monitor.pings > before


@pytest.fixture
def monitored(rig, monitor, caplog):
    caplog.set_level(logging.INFO)
    return Monitored(rig, monitor)


def test_it_pings_at_once_and_then_as_often_as_asked(monitored, monitor):
    monitored.follow()
    assert [monitored.pings_after(each) for each in ("0", "59s", "1s")] == [True, False, True]
    monitored.follow(heartbeat={"url": monitor.ping_url, "every": "10m"})
    assert [monitored.pings_after(each) for each in ("0", "9m", "1m")] == [True, False, True]
    assert {request.method for request in monitor.requests} == {"GET"}


def test_it_stops_while_an_event_waits_and_says_why_once(monitored, rig, caplog):
    monitored.follow().running = False
    rig.fails()
    assert [monitored.pings_after() for _ in range(3)] == [True, False, False]
    rig.running = True
    assert monitored.pings_after("15s")
    assert [record.message for record in caplog.records if "heartbeat" in record.name] == [
        "The heartbeat stops. An event has waited over 2m for the engine.",
        "The heartbeat resumes: engine and delivery are healthy again.",
    ]


def test_it_stops_while_a_timer_waits(monitored, rig, caplog):
    monitored.follow().fails()
    rig.snoozes("10m")
    rig.running = False
    assert [monitored.pings_after("11m"), monitored.pings_after()] == [True, False]
    assert "A timer has waited" in caplog.text


def test_it_stops_while_nothing_sends(monitored, rig, slack, caplog):
    monitored.follow(chat=slack.settings).running = False
    rig.fails()
    rig.decide()
    assert [monitored.pings_after("5m"), monitored.pings_after()] == [True, False]
    assert "A message for chat has waited 6m" in caplog.text


def test_it_stops_while_the_database_takes_no_writes(monitored, rig, caplog):
    monitored.follow().running = False
    assert monitored.pings_after()
    read_only = (
        "PRAGMA query_only = on" if rig.database.is_sqlite else "SET default_transaction_read_only = on"
    )
    event.listen(rig.database._engine, "engine_connect", lambda each: each.exec_driver_sql(read_only))
    assert not monitored.pings_after()
    assert "The heartbeat stops. Cannot use the database" in caplog.text


def test_it_waits_for_a_loops_first_step_and_stops_when_the_loop_only_fails(monitored, caplog):
    monitored.follow()
    divisor = [1]
    engine = Loop("engine", lambda: 1 / divisor[0], every=0.01)
    monitored.heartbeat = Heartbeat(monitored.rig.node, engine)
    assert not monitored.pings_after("1s")
    with engine:
        eventually(lambda: engine.has_stepped)
        assert monitored.pings_after()
        divisor[0] = 0
        eventually(lambda: "The engine failed" in caplog.text)
        engine.watch.due_at -= 2 * engine.watch.patience
        assert not monitored.pings_after()
    assert "The heartbeat stops. The engine has hung or failed for 2m" in caplog.text


def test_a_broken_receiver_whose_fallback_delivered_is_for_tocsin_to_report(monitored, slack, smtp):
    slack.refuse(500)
    monitored.follow(TO_CHAT, chat={**slack.settings, "fallback": "mail"}, mail=smtp.settings).fails()
    assert all(monitored.pings_after() for _ in range(12))
    assert len(smtp.mails) == 2


def test_it_goes_on_if_another_route_notified_of_the_same_failure(monitored, slack, smtp):
    slack.refuse_with("invalid_auth")
    routes = [{"to": ["chat"], "continue": True}, {"to": ["mail"]}]
    monitored.follow(routes, chat={**slack.settings, "fallback": "mail"}, mail=smtp.settings).fails()
    assert monitored.pings_after("10m")


def test_it_stops_if_an_escalation_reaches_nobody(monitored, rig, slack, pagerduty):
    pagerduty.refuse(400)
    routes = [{"to": ["chat"], "escalate": [{"after": "30m", "to": ["pager"]}]}]
    monitored.follow(routes, chat=slack.settings, pager=pagerduty.settings).fails()
    assert [monitored.pings_after("29m"), monitored.pings_after()] == [True, False]
    rig.acknowledges()
    assert monitored.pings_after()


def test_transient_errors_with_no_fallback_stop_it_after_five_minutes_until_they_pass(monitored, slack):
    slack.refuse(500)
    monitored.follow(chat=slack.settings).fails()
    assert [monitored.pings_after("4m"), monitored.pings_after()] == [True, False]
    slack.recover()
    assert monitored.pings_after("3m")


def test_the_log_is_nobody(monitored, slack, caplog):
    slack.refuse_with("invalid_auth")
    monitored.follow(chat=slack.settings, log={"type": "log"}).fails()
    assert not monitored.pings_after()
    assert "Nobody could be notified of incident 1, since chat is broken" in caplog.text


def test_it_stays_stopped_while_nobody_knows_that_the_only_receiver_is_broken(monitored, rig, slack):
    slack.refuse_with("invalid_auth")
    monitored.follow(chat=slack.settings).fails()
    rig.after("1m").succeeds(attempt=2)
    assert not monitored.pings_after("1d")


@pytest.mark.parametrize(
    "deal_with_it",
    [
        lambda rig: send_test(rig.node, "chat", "ada", None),
        lambda rig: rig.fails(dag="other", error="KeyError: 'id'"),
        lambda rig: [rig.acknowledges(1), rig.resolves(2)],
    ],
    ids=["a test", "a later message", "by hand"],
)
def test_an_old_permanent_error_that_was_dealt_with_stops_it_no_longer(monitored, rig, slack, deal_with_it):
    slack.refuse_with("not_in_channel")
    monitored.follow(chat=slack.settings).fails()
    assert not monitored.pings_after()
    slack.recover()
    deal_with_it(rig)
    assert monitored.pings_after()


def test_a_failed_edit_does_not_stop_it(monitored, rig, slack):
    monitored.follow([{"match": {"kind": "failed"}, "to": ["chat"]}, {"to": []}], chat=slack.settings).fails()
    slack.refuse_with("invalid_auth")
    rig.after("1m").fails("other")
    assert rig.delivery("chat").state == "failed"
    assert monitored.pings_after("10m")


def test_a_blip_at_the_monitor_is_soon_tried_again_and_raises_nothing(monitored, rig, monitor):
    monitored.follow()
    monitor.refuse(502, times=1)
    assert [monitored.pings_after(), monitored.pings_after("15s")] == [False, True]
    assert rig.incidents == []


def test_a_monitor_that_stays_down_is_one_alert_without_the_url(monitored, rig, monitor, slack, caplog):
    monitored.follow(chat=slack.settings)
    monitor.refuse(503, f"no upstream for /{CHECK}")
    for _ in range(5):
        monitored.pings_after()
    assert rig.incidents == []
    for _ in range(5):
        monitored.pings_after()
    assert len(rig.events) == len(slack.notifications) == 1
    assert "heartbeat is broken" in slack.posts[0].shown
    assert CHECK not in slack.posts[0].shown + caplog.text + rig.detail().model_dump_json()
    monitor.recover()
    assert monitored.pings_after()
    assert rig.detail().state == "resolved"


def test_a_check_that_does_not_exist_is_an_alert_which_ends_when_the_heartbeat_is_removed(
    monitored, rig, monitor
):
    monitored.follow(heartbeat=f"{monitor.url}/mistyped")
    monitored.pings_after()
    assert "knows no such check" in rig.detail().cause
    rig.follow()
    monitored.pings_after()
    assert rig.detail().state == "resolved"


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (f"hc-ping.example/{CHECK}", "must be a URL"),
        (f"{{url: 'http://127.0.0.1/{CHECK}', every: 0}}", "1s or longer"),
        (f"{{url: 'http://127.0.0.1/{CHECK}', evry: 1m}}", 'Did you mean "every"'),
        (f"['http://127.0.0.1/{CHECK}']", "expected keys with values"),
        ("${PING_URL}", "PING_URL is not set"),
    ],
)
def test_a_mistake_is_named_without_the_url(typed, words):
    with pytest.raises(RulesError, match=f"tocsin.yaml:2: .*{words}") as refused:
        load_config(f"routes: [{{to: []}}]\nheartbeat: {typed}".encode(), "tocsin.yaml", {})
    assert CHECK not in str(refused.value)


@pytest.mark.parametrize("typed", ["${PING_URL}", "{url: '${PING_URL}', every: 5m}"])
def test_the_rules_can_be_checked_without_the_secret(typed):
    content = f"routes: [{{to: []}}]\nheartbeat: {typed}".encode()
    assert load_config(content, "tocsin.yaml", {}, need_secrets=False).heartbeat is None
