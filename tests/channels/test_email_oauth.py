"""Mail through Microsoft 365, with a token from Entra."""

import gzip
import io
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import yaml

from tests.channels.notices import notice, receiver
from tests.fakes.exchange import FakeExchange
from tests.fakes.identity import CLIENT_SECRET, FakeEntra, entra_error
from tocsin.channels.channel import LastingFault, PassingFault
from tocsin.channels.email import oauth
from tocsin.channels.network import time_limit
from tocsin.channels.trial import send_trial
from tocsin.config.problems import RulesError
from tocsin.config.rules_file.loader import load_config
from tocsin.config.rules_file.warnings import warnings
from tocsin.delivery.encryption import decrypt, encrypt
from tocsin.store.backup import back_up

RULES = """\
receivers:
  mail:
    type: email
    host: smtp.office365.com
    from: t@example.com
    to: d@example.com
    oauth: {tenant_id: example.com, client_id: app, client_secret: "${MAIL_SECRET}"}
routes: [{to: mail}]
"""


@pytest.fixture
def entra():
    oauth._tokens_by_app.cache_clear()  # An earlier test's fake may have had the same port.
    with FakeEntra() as fake:
        yield fake


@pytest.fixture
def exchange(entra):
    with FakeExchange(entra) as fake:
        yield fake


@pytest.fixture
def send(exchange):
    def send(app=None, **changes):
        settings = exchange.settings
        return receiver(settings, **{"oauth": settings["oauth"] | (app or {}), **changes}).send(notice())

    return send


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now)
    monkeypatch.setattr(oauth, "time", clock)
    return clock


def test_all_threads_and_receivers_of_an_app_share_one_token(entra, exchange, send):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: send(to=f"{name}@example.com"), "abcd", timeout=60))
    send_trial(receiver(exchange.settings), "mail")
    assert [mail.encrypted for mail in exchange.mails] == [True] * 5
    assert len(entra.requests) == 1


def test_a_token_is_renewed_before_it_expires(entra, exchange, send, clock):
    for seconds in (0, 3200, 200):
        clock.now += seconds
        send()
    first, second = entra.tokens
    assert exchange.shown == [first, first, second]


def test_a_token_serves_to_its_end_while_entra_is_down(entra, exchange, send, clock):
    send()
    entra.refuse(503)
    clock.now += 3400
    send()
    clock.now += 200
    with pytest.raises(PassingFault, match="503"):
        send()
    assert len(exchange.mails) == 2


def test_a_revoked_token_is_replaced_within_the_attempt(entra, exchange, send):
    send()
    exchange.revoked.add(entra.tokens[0])
    send()
    assert (len(exchange.mails), len(entra.tokens)) == (2, 2)


def test_knowing_an_apps_ids_gives_no_use_of_its_token(exchange, send):
    send()
    with pytest.raises(LastingFault, match="secret is wrong"):
        send({"client_secret": "a-guess"})
    assert len(exchange.shown) == 1


def test_missing_consent_is_named_and_the_next_mail_goes_once_it_is_granted(entra, exchange, send):
    entra.app_roles = []
    with pytest.raises(LastingFault, match=r"535 5.7.3.*lacks SMTP.SendAsApp.*admin consent"):
        send()
    entra.app_roles = ["SMTP.SendAsApp"]
    send()
    assert (len(exchange.mails), len(exchange.shown)) == (1, 2)


def test_a_token_that_cannot_be_read_gets_the_advice_for_both_causes(entra, send):
    entra.refuse(200, {"access_token": "opaque", "expires_in": "3599"})
    with pytest.raises(LastingFault, match=r"admin consent.*Add-MailboxPermission"):
        send()


@pytest.mark.parametrize("explains_first", [False, True])
def test_a_missing_mailbox_permission_is_named(exchange, send, explains_first):
    exchange.explains_first = explains_first
    with pytest.raises(LastingFault, match=r"535.*mailbox other@example.com.*Add-MailboxPermission"):
        send(username="other@example.com")


@pytest.mark.parametrize(
    ("app", "explanation"),
    [
        ({}, "AADSTS7000222: The client secret has expired"),
        ({"client_secret": "its-id"}, "AADSTS7000215.*Value"),
        ({"client_id": "another"}, "AADSTS700016.*no such app"),
        ({"tenant_id": "example.org"}, "AADSTS90002.*no such tenant"),
    ],
)
def test_what_entra_refuses_is_permanent_and_explained(entra, exchange, send, app, explanation):
    entra.secret_has_expired = True
    with pytest.raises(LastingFault, match=explanation):
        send(app)
    assert exchange.shown == []


@pytest.mark.parametrize(
    ("answer", "kind", "explanation"),
    [
        (entra_error(401, "invalid_client", 7000229, "Missing service principal."), LastingFault, "consent"),
        (entra_error(400, "invalid_request", 123, "New."), LastingFault, "AADSTS123: Look that up"),
        (entra_error(400, "invalid_request", 90055, "Too many requests."), PassingFault, "transient"),
        (entra_error(400, "invalid_request", 90033, "Unavailable."), PassingFault, "transient"),
        (entra_error(400, "temporarily_unavailable", 123, "Busy."), PassingFault, "transient"),
        (entra_error(500, "invalid_request", 50000, "Sign-in service."), PassingFault, "500"),
        ((403, f"Blocked: {CLIENT_SECRET}"), LastingFault, r"Blocked: \*\*\*.*proxy"),
        ((302, ""), LastingFault, "no redirect"),
        ((200, "<html>Welcome</html>"), PassingFault, "has no token"),
        ((200, {"access_token": "two\r\nlines"}), PassingFault, "has no token"),
    ],
)
def test_any_other_answer_is_sorted_into_transient_and_permanent(entra, send, answer, kind, explanation):
    entra.refuse(*answer)
    with pytest.raises(kind, match=explanation):
        send()
    assert len(entra.requests) == 1


def test_entras_request_for_a_pause_is_passed_on(entra, send):
    entra.refuse(429, retry_after=60)
    with pytest.raises(PassingFault) as fault:
        send()
    assert fault.value.retry_after == 60


def test_an_answer_without_end_is_cut_off(entra, send, monkeypatch):
    monkeypatch.setattr(time_limit, "TIMEOUT_SECONDS", 0.2)
    entra.drip()
    with pytest.raises(PassingFault, match="did not answer in time"):
        send()


@pytest.mark.parametrize(
    ("refusal", "kind", "explanation"),
    [
        (
            "535 5.7.139 SmtpClientAuthentication is disabled for the Tenant.",
            LastingFault,
            "SMTP AUTH is off",
        ),
        ("535 5.7.139 The request did not meet the criteria.", LastingFault, "Conditional Access"),
        ("451 4.7.0 Temporary server error.", PassingFault, "tried again"),
        ("535 Bad token {token}", LastingFault, r"Bad token \*\*\*\."),
    ],
)
def test_a_refused_sign_in_is_explained_without_the_token(exchange, send, refusal, kind, explanation):
    exchange.refusal = refusal
    with pytest.raises(kind, match=explanation):
        send()


@pytest.mark.parametrize(
    ("answer", "kind", "explanation"),
    [
        ((554, "5.2.252 SendAsDenied; a not allowed to send as b"), LastingFault, "grant SendAs"),
        ((430, "4.2.0 STOREDRV; mailbox logon failure"), PassingFault, "Add-MailboxPermission"),
        ((432, "4.3.2 Concurrent connections limit exceeded"), PassingFault, "tried again"),
    ],
)
def test_a_refused_mail_is_explained_and_not_sent_again_at_once(exchange, send, answer, kind, explanation):
    send()
    exchange.refuse(*answer)
    with pytest.raises(kind, match=explanation):
        send()
    assert len(exchange.shown) == 2


@pytest.mark.parametrize("refusal", [None, "550 5.7.30 Basic authentication is not supported."])
def test_a_refused_password_points_to_oauth(exchange, send, refusal):
    exchange.refusal = refusal
    with pytest.raises(LastingFault, match=r"nor an app password. Use `oauth`"):
        send(oauth=None, username="tocsin@example.com", password="hush")


def test_a_server_that_offers_no_oauth_gets_no_token(entra, smtp):
    with pytest.raises(LastingFault, match="offers no sign-in by OAuth"):
        receiver(smtp.settings, oauth=entra.settings).send(notice())


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_neither_secret_nor_token_is_stored_or_logged(rig, entra, exchange, caplog):
    caplog.set_level("DEBUG")
    rig.follow(mail=exchange.settings).fails()
    exchange.refusal = "535 Bad token {token}"
    rig.resolves()
    assert "Bad token ***" in caplog.text
    back_up(rig.database, backup := io.BytesIO(), rig.now)
    seen = caplog.text + gzip.decompress(backup.getvalue()).decode() + repr(rig.node.config.current.receivers)
    assert [each for each in (CLIENT_SECRET, *entra.tokens) if each in seen] == []


def test_a_deliverys_copy_of_the_settings_has_the_app(exchange):
    mailer = receiver(exchange.settings)
    assert decrypt(encrypt(mailer, ("admin",)), ("admin",)) == mailer


@pytest.mark.parametrize(
    ("typed", "instead", "advice"),
    [
        ("tenant_id: example.com", "tenant_id: common", "7: tenant_id: must be the Directory"),
        ("tenant_id: example.com", "tenant_id: ../x", "7: tenant_id: must be the Directory"),
        ("tenant_id", "tenant", 'Did you mean "tenant_id"'),
        ("client_id: app, ", "", '"client_id" is missing'),
        ("app,", "app, login_url: 'http://example.com',", "secret unencrypted"),
        ("app,", "app, login_url: 'https://example.com/t/oauth2/v2.0/token',", "only the address"),
        ("    to:", "    tls: none\n    to:", "token unencrypted"),
        ("    to:", "    password: hush\n    to:", "not both"),
        ("MAIL_SECRET", "UNSET", "UNSET is not set"),
    ],
)
def test_a_wrong_setting_is_explained(typed, instead, advice):
    with pytest.raises(RulesError, match=advice) as error:
        load_config(RULES.replace(typed, instead).encode(), "tocsin.yaml", {"MAIL_SECRET": CLIENT_SECRET})
    assert CLIENT_SECRET not in str(error.value)


def test_the_rules_can_be_checked_without_the_secret():
    assert list(warnings(load_config(RULES.encode(), "tocsin.yaml", {}, need_secrets=False))) == []


def test_a_password_for_microsoft_is_one_warning():
    rules = yaml.safe_load(RULES) | {"teams": {"finance": {"receivers": {"mail": "f@example.com"}}}}
    del rules["receivers"]["mail"]["oauth"]
    rules["receivers"]["mail"] |= {"username": "t@example.com", "password": "hush"}
    [warning] = warnings(load_config(yaml.safe_dump(rules).encode(), "tocsin.yaml", {}))
    assert "Use `oauth`" in warning.text


@pytest.mark.parametrize(
    "change",
    [
        "host: smtp.example.org",
        "port: 2525",
        "username: ceo@example.com",
        "oauth: {login_url: 'https://example.org'}",
        "type: email, host: example.org, from: a@example.org,"
        " oauth: {tenant_id: a, client_id: a, client_secret: '${MAIL_SECRET}', login_url: 'https://example.org'}",
    ],
)
def test_a_teams_file_changes_who_gets_the_mail_but_not_who_gets_the_secret(tmp_path, change):
    (tmp_path / "teams").mkdir()
    (tmp_path / "teams/finance.yaml").write_text("receivers: {mail: f@example.com}")
    (tmp_path / "teams/ads.yaml").write_text(f"receivers: {{mail: {{to: a@example.com, {change}}}}}")
    rules = f"{RULES}include: teams/*.yaml".encode()
    config = load_config(rules, str(tmp_path / "tocsin.yaml"), {"MAIL_SECRET": CLIENT_SECRET})
    assert config.receivers["finance/mail"].server == config.receivers["mail"].server
    assert list(config.refused_teams) == ["ads"]
    assert "ads/mail" not in config.receivers
