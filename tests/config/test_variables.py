"""Variables in the rules file, anchors, and variables that nothing reads."""

import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.config.test_rules_file import complaint, load
from tocsin.config.rules_file.json_schema import json_schema
from tocsin.config.rules_file.live_config import LiveConfig
from tocsin.config.rules_file.review import mistakes
from tocsin.config.rules_file.warnings import warnings
from tocsin.config.settings import Settings
from tocsin.config.unknown_variables import OF_THE_SERVICE, unknown_variables

ROOT = Path(__file__).parents[2]
PAGER = "routes: [{to: pager}]\nreceivers:\n  pager:\n    type: pagerduty\n    routing_key: %s\n"
MAIL = """routes: [{to: m}]
receivers: {m: {type: email, host: h, from: a@b, to: <c@d>, username: u, password: '%s'}}"""


def key_in(config):
    return config.receivers["pager"].routing_key.get_secret_value()


@pytest.mark.parametrize(
    "typed", ["$PD_KEY", "${PD_KEY:-x}", "${PD_KEY-x}", "${OTHER:-key}", "!ENV PD_KEY", "!env ${PD_KEY}"]
)
def test_other_ways_to_name_a_variable_work(typed):
    config = load(PAGER % typed, {"PD_KEY": "key"})
    assert (key_in(config), mistakes(config)) == ("key", [])


@pytest.mark.parametrize(
    "typed",
    [
        *("$UNSET", "!ENV UNSET", "${UNSET:-}", "${PD_KEY", "${ PD_KEY }", "${env:PD_KEY}", "${PD_KEY:?no}"),
        *("${A:-${PD_KEY}}", "$(PD_KEY)", "'%PD_KEY%'", "'{PD_KEY}'", "${{ secrets.PD_KEY }}", "env:PD_KEY"),
        *("\"{{ env_var('PD_KEY') }}\"", "os.environ['PD_KEY']", "!secret pd_key", "PD_KEY", "<your key>"),
        *("${QUOTED}", "${UNFILLED}"),
    ],
)
def test_what_names_no_variable_is_a_mistake(typed):
    environ = {"PD_KEY": "key", "QUOTED": '"key"', "UNFILLED": "${PD_KEY}"}
    [mistake] = mistakes(load(PAGER % typed, environ))
    assert (mistake.line, mistake.text.partition(":")[0]) == (5, "routing_key")


@pytest.mark.parametrize("password", ["pa$HOME", "$ecret", "a!$BCD-e", "x{y}{{z", "50%off%", "$2b$12$abc"])
def test_a_password_stays_as_it_is(password):
    config = load(MAIL % password, {"HOME": "/root"})
    assert (config.receivers["m"].password.get_secret_value(), mistakes(config)) == (password, [])


def test_a_shells_words_in_a_template_or_an_error_stay_and_give_no_secret_away():
    text = "echo $PD_KEY ${PD_KEY:-x}"
    routes = f"[{{to: [], match: {{error: '{text}'}}, template: {{body: '{text}'}}}}, {{to: []}}]"
    config = load(f"routes: {routes}", {"PD_KEY": "key"})
    assert config.templates["route-1"].body.source == text
    assert (config.rules.routes[0].match.texts, mistakes(config)) == ({"error": (text,)}, [])


def test_a_secrets_file_is_followed_however_it_is_named(tmp_path):
    (tmp_path / "rules").write_text(PAGER % "!ENV KEY")
    (tmp_path / "key").write_text("old")
    live = LiveConfig(Settings({"TOCSIN_CONFIG": str(tmp_path / "rules"), "KEY_FILE": str(tmp_path / "key")}))
    (tmp_path / "key").write_text("new")
    live.refresh()
    live.refresh()
    assert key_in(live.current) == "new"


@pytest.mark.parametrize(
    ("section", "fix"),
    [
        ('receivers: {a: {type: slack, token: t, channel: "#alerts-{{ team }}"}}', '"template" takes'),
        ('receivers: {a: {type: slack, token: t, channel: "#alerts-{team}"}}', '"template" takes'),
        ('receivers: {a: {type: slack, token: t, channel: "#alerts-$TEAM"}}', "${NAME}"),
        ('receivers: {a: {type: email, host: h, from: a@b, to: "{{owner}}@b"}}', '"template" takes'),
        ('causes: [{title: "{{ dag }} is down", match: {dag: a}}]', '"template" takes'),
        ('expect: {dag: a, every: 1h, runbook: "https://wiki/{{ dag }}"}', '"template" takes'),
        ('receivers: {a: {type: slack, token: t, channel: "#a, #b"}}', "one channel"),
        ("receivers: {a: {type: slack, token: xapp-1, channel: a}}", "xoxb-"),
        ("receivers: {a: {type: pagerduty, routing_key: 'https://pd.example/k/enqueue'}}", "key alone"),
        ("expect: {dag: a, every: 1M}", "30d"),
        ("heartbeat: {url: 'https://a.example', every: 1M}", "30d"),
    ],
)
def test_what_cannot_work_in_a_setting_is_a_mistake(section, fix):
    [mistake] = mistakes(load(f"routes: [{{to: []}}]\n{section}"))
    assert (mistake.line, fix in mistake.text) == (2, True)


def test_single_braces_in_a_template_are_a_mistake():
    [mistake] = mistakes(load("routes: [{to: [], template: {title: '{dag} {{dag}} failed'}}]"))
    assert "Write {{ dag }}" in mistake.text


def test_settings_that_nothing_uses_are_warned_of():
    text = "receivers: {a: {type: log}}\nwindows: {b: {timezone: UTC}}\nroutes: [{to: a, mention: U012AB3CD}]"
    assert [each.line for each in warnings(load(text))] == [2, 3]


def test_keys_that_start_with_x_hold_anchors():
    text = """
x-slack: &slack {type: slack, token: t}
x-unused: {empty: , token: "${UNSET}"}
receivers: {chat: {<<: *slack, channel: "#a"}}
routes: [{to: [chat]}]
"""
    assert load(text).receivers["chat"].description == "Slack #a"
    jsonschema.validate(yaml.safe_load(text), json_schema())
    assert 'starts with "x-"' in complaint(text.replace("x-slack", "shared"))


def test_an_error_repeats_a_key_as_it_was_typed():
    said = complaint("routes: [{to: [], Repeat-Afer: 1h, x-note: a, Group-Window: 1}]")
    assert re.findall("Repeat-Afer|x-note|Group-Window", said) == ["Group-Window", "Repeat-Afer", "x-note"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("TOCSIN_DB_URL", "TOCSIN_DATABASE_URL"),
        ("TOCSIN_DATABSE_URL_FILE", "TOCSIN_DATABASE_URL_FILE"),
        ("TOSCIN_DATABASE_URL", "TOCSIN_DATABASE_URL"),
        ("tocsin_database_url", "TOCSIN_DATABASE_URL"),
        ("TOCSIN_REDIS_URL", "TOCSIN_BROKER_URL"),
        ("TOCSIN_CONFIG_FILE", "TOCSIN_CONFIG"),
        ("TOCSIN_PORT", "TOCSIN_BIND"),
        ("TOCSIN_RETENSION", "TOCSIN_RETENTION"),
    ],
)
def test_a_misspelt_variable_is_a_mistake_until_the_right_one_is_set(name, meant):
    [mistake] = mistakes(load("routes: [{to: []}]", {name: "hush"}))
    assert mistake.text == f"{name} is set, but Tocsin has no such setting. Did you mean {meant}?"
    assert not mistakes(load("routes: [{to: []}]", {name: "hush", meant: "x"}))


def test_the_variables_of_others_pass_and_the_rest_are_warned_of():
    environ = {
        **dict.fromkeys(["TOCSIN_PORT", "TOCSIN_PORT_8470_TCP", "TOCSIN_REDIS_PORT"], "tcp://10.0.0.1:8470"),
        **dict.fromkeys(
            ["TOCSIN_SERVICE_HOST", "TOCSIN_DB_SERVICE_PORT_SQL", "TOCSIN_PORT_80_TCP_ADDR"], "1"
        ),
        **dict.fromkeys(["TOCSIN_URL", "TOCSIN_TOKEN_FILE", "TOCSIN_PAGER", "TOCSIN_VERSION"], "x"),
    }
    config = load(PAGER % "${TOCSIN_PAGER}", environ)
    assert ([each.text.split()[0] for each in warnings(config)], mistakes(config)) == (["TOCSIN_VERSION"], [])


def test_every_variable_in_the_docs_is_known_and_every_known_one_is_in_the_docs():
    docs = " ".join(path.read_text() for path in (ROOT / "docs").rglob("*.md"))
    named = set(re.findall(r"\bTOCSIN_[A-Z_]*[A-Z]\b", docs)) - {"TOCSIN_CA", "TOCSIN_DB_URL"}
    assert list(unknown_variables(dict.fromkeys(named, "x"), ())) == []
    assert named >= {f"TOCSIN_{name}" for name in OF_THE_SERVICE}


def test_the_file_may_end_in_yml(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tocsin.yml").write_text("routes: [{name: mine, to: []}]")
    assert LiveConfig(Settings({})).current.rules.routes[0].name == "mine"
