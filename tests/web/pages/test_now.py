"""Now has one row for a cause, and no cut list hides anything."""

import re
from html import unescape

import pytest

from tests.core.dependencies.teams import TIMEOUT, wait
from tests.engine.rig import URL
from tests.web.calls import ADMIN
from tocsin.core.model.events import Noted
from tocsin.history import incidents, now
from tocsin.history.now import NowStarts, lately_resolved, open_rows

LOG = {"type": "log"}
OUTAGE = 'OperationalError: connection to server at "warehouse.internal", port 5432 failed: timeout expired'


@pytest.fixture
def by_team(rig):
    routes = [{"name": team, "match": {"team": team}, "to": "chat"} for team in ("ads", "growth", "ingest")]
    return rig.follow([*routes, {"name": "rest", "to": "chat"}], chat=LOG)


def rows(rig, **starts):
    with rig.database.read() as connection:
        return open_rows(connection, URL, NowStarts(**starts)).rows


def read(client, path):
    response = client.get(path, headers=ADMIN)
    assert response.status_code == 200
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def fails_alone(rig, dag, **fields):
    rig.fails(dag=dag, error=f"KeyError: '{dag}'", **fields)


def names(count):
    return [f"dag_{chr(103 + number // 20)}{chr(103 + number % 20)}" for number in range(count)]


def test_an_outage_of_several_teams_is_one_row_that_keeps_its_key(by_team, client):
    by_team.fails(dag="a", error=OUTAGE, team="ads")
    fails_alone(by_team, "newer")
    for dag in "bc":
        by_team.fails(dag=dag, error=OUTAGE, team="growth")
    outage, other = rows(by_team)
    assert (outage.key, outage.headline, outage.teams) == (1, "3 tasks in 3 DAGs failed", ["ads", "growth"])
    assert ([each.id for each in outage.stands_for], other.key) == ([3, 1], 2)
    by_team.acknowledges(3)
    assert (rows(by_team)[0].key, rows(by_team)[0].state) == (1, "open")
    assert "2 incidents with this cause, 1 acknowledged" in read(client, "/")
    assert read(client, "/").startswith("(2) Now")


def test_a_row_of_several_teams_says_how_much_is_still_open_once_some_has_recovered(by_team, client):
    for dag, team in zip("abcd", ("ads", "ads", "growth", "growth"), strict=True):
        by_team.fails(dag=dag, error=OUTAGE, team=team)
    assert "alerts open" not in read(client, "/")
    by_team.succeeds(dag="a", attempt=2)
    assert "4 tasks · 4 DAGs · 3 alerts open" in read(client, "/")


def test_a_storm_on_two_routes_is_one_row(rig, client):
    route = {"storm_limit": 2, "continue": True}
    rig.follow(
        [{"name": "one", "to": "chat", **route}, {"name": "two", "to": "mail", **route}], chat=LOG, mail=LOG
    )
    for dag in names(10):
        fails_alone(rig, dag)
    storm, *others = rows(rig)
    assert ([rig.detail(each.id).kind for each in storm.stands_for], len(others)) == (["storm", "storm"], 2)
    assert all(dag in read(client, f"/incidents/{storm.key}/row") for dag in names(10)[2:])


def test_a_mild_root_stands_as_high_as_what_it_blocks(by_team, client):
    by_team.fails(dag="ingest", team="ingest", severity="warning")
    by_team.fails(
        "wait", TIMEOUT, dag="growth", waits_for=[wait("ingest.load")], team="growth", severity="critical"
    )
    fails_alone(by_team, "other")
    root, _ = rows(by_team)
    assert (root.id, root.severity, root.urgency) == (1, "warning", "critical")
    assert [(each.id, each.teams) for each in root.blocked] == [(2, ["growth"])]
    assert "It blocks critical work" in read(client, "/")
    by_team.resolves(1)
    assert [each.key for each in rows(by_team)] == [2, 3]


def test_more_counts_acknowledged_rows_and_leads_to_them(by_team, client, monkeypatch):
    monkeypatch.setitem(now._SIZES, "rows", 2)
    for dag in "abcde":
        fails_alone(by_team, dag, severity="info" if dag == "e" else "error")
    by_team.acknowledges(1)
    assert re.findall(r'rows_from=(\d)#rows">and (\d) more', client.get("/", headers=ADMIN).text) == [
        ("2", "2"),
        ("4", "1"),
    ]
    assert [each.key for each in rows(by_team, rows_from=2)] == [2, 1]
    assert "2 on earlier pages" in read(client, "/?rows_from=2")


def test_an_old_incident_that_has_just_ended_comes_first(by_team):
    for dag in "abcdefg":
        fails_alone(by_team, dag)
    for number in (2, 3, 4, 5, 6, 7, 1):
        by_team.after("1m").resolves(number)
    with by_team.database.read() as connection:
        latest, rest = lately_resolved(connection, URL)
        older, _ = lately_resolved(connection, URL, rest)
    assert [each.id for each in latest + older] == [1, 7, 6, 5, 4, 3, 2]


def test_events_that_no_worker_decides_are_warned_of(by_team, client):
    by_team.succeeds()
    assert "Nothing is broken" in read(client, "/")
    by_team.running = False
    by_team.fails(run="2026-03-10")
    by_team.after("1m")
    assert "No worker is running" in read(client, "/")
    assert "Nothing is broken" not in read(client, "/")


@pytest.mark.parametrize("others", [0, now.MOST_WITHIN + 1])
def test_a_row_says_that_a_message_was_not_delivered(rig, webhook, client, others):
    routes = [{"match": {"team": team}, "to": "chat"} for team in names(others)]
    rig.follow([*routes, {"to": "hook"}], hook=webhook.settings, chat=LOG)
    webhook.refuse(403)
    for team in (*names(others), "last"):
        rig.fails(dag=team, team=team, error=OUTAGE)
    [row] = (each for each in rows(rig) if each.key == 1)
    assert (row.delivery.reached, [each.receiver for each in row.delivery.undelivered]) == (
        bool(others),
        ["hook"],
    )
    assert "Not delivered to hook" in read(client, "/")


def test_incidents_are_listed_by_team_severity_cause_and_state(by_team, client):
    by_team.fails(dag="a", error=OUTAGE, team="ads", severity="critical")
    by_team.fails(dag="b", error=OUTAGE, team="growth")
    fails_alone(by_team, "c", team="ads")
    by_team.acknowledges(2)
    by_team.resolves(3)

    def listed(query):
        return [each["id"] for each in client.get(f"/api/v1/incidents?{query}", headers=ADMIN).json["items"]]

    assert (listed("team=ads"), listed("team=ad"), listed("severity=critical")) == ([3, 1], [], [1])
    assert listed(f"cause={by_team.detail(1).cause_key}") == listed("state=unresolved") == [2, 1]
    assert (
        'href="/incidents?severity=error"'
        in client.get("/incidents?team=ads&severity=error", headers=ADMIN).text
    )


def test_the_api_says_where_the_rest_of_each_list_begins(by_team, client, monkeypatch):
    for name in ("alerts", "attempts", "notes"):
        monkeypatch.setitem(incidents.SIZES, name, 2)
    for dag in "abcde":
        by_team.fails(dag=dag, error=OUTAGE)
        by_team.acts(Noted, incident_id=1, comment=dag)
    for name, field in ("alerts", "dag_id"), ("attempts", "name"), ("notes", "text"):
        found, start = [], 0
        while start is not None:
            detail = client.get(f"/api/v1/incidents/1?{name}_from={start}", headers=ADMIN).json
            found += [each[field][0] for each in detail[name]]
            start = detail["parts"][name]["next"]
        assert (sorted(found), detail["parts"][name]["total"]) == (list("abcde"), 5)
    assert "Affected: only 5 now Previous" in read(client, "/incidents/1?alerts_from=99")
    assert client.get("/api/v1/incidents/1?alerts_from=-1", headers=ADMIN).status_code == 400


def test_held_rows_come_last_and_no_storm_hides_tocsins_own_fault(rig):
    rig.follow([{"to": "chat", "storm_limit": 1}], chat=LOG).silences("1h", dag="held")
    for dag in ("first", "second", "held"):
        fails_alone(rig, dag)
    rig.saves({"tocsin.yaml": "routes: ["})
    assert [each.headline.split()[0] for each in rows(rig)] == [
        "Tocsin's",
        "Storm",
        "first.load",
        "held.load",
    ]


def test_a_name_alone_leads_to_its_dag_and_its_task(client, rig):
    rig.follow(chat=LOG).fails(deployment="prod")
    assert "See the DAG orders" in read(client, "/history?q=orders.load")
    assert "in prod" in read(client, "/task?dag_id=orders&task_id=load")
