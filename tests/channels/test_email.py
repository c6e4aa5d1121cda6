import pytest

from tests.channels.notices import FAILURE, acknowledgement, end, notice, receiver, reminder, update
from tests.fakes.smtp import FakeSmtp
from tocsin.channels.channel import LastingFault, PassingFault
from tocsin.channels.notice import Labelled, Link

LOGIN = ("tocsin", "correct horse")


@pytest.fixture
def mailer(smtp):
    return receiver(smtp.settings)


@pytest.fixture
def to_two(smtp):
    return receiver(smtp.settings, to="ada@example.com, bob@example.com")


def test_a_mail_says_it_all_in_text_and_in_html(smtp, mailer):
    mailer.send(notice())

    [mail] = smtp.mails
    assert (mail.sender, mail.recipients) == ("tocsin@example.com", ["data@example.com"])
    assert mail.subject == f"[Critical] {FAILURE.summary}"
    assert mail["Auto-Submitted"] == "auto-generated"
    for part in (FAILURE.title, FAILURE.errors[0].text, FAILURE.diagnosis, FAILURE.links[-1].url, "finance"):
        assert part in mail.text
        assert part in mail.html


def test_the_first_message_notifications_and_the_end_make_one_thread(smtp, mailer):
    receipt = mailer.send(notice())
    receipt = mailer.send(reminder(receipt=receipt, summary="It has changed"))
    mailer.send(end(receipt=receipt))

    first, again, last = smtp.mails
    assert first.subject == again.subject == last.subject
    assert first["In-Reply-To"] is None
    assert again["In-Reply-To"] == last["In-Reply-To"] == last["References"] == first["Message-ID"]
    # Amazon SES replaces each `Message-ID`, which leaves only this in common.
    assert first["References"] == again["References"] == last["References"]
    assert len({mail["Message-ID"] for mail in smtp.mails}) == 3
    assert "Still failing" in again.text
    assert last.text.startswith("[Resolved] nightly_orders.load failed\n\nSucceeded on attempt 4.")


def test_the_ends_of_two_threads_of_one_incident_are_not_taken_for_duplicates(smtp, mailer):
    for receipt in (mailer.send(notice()), mailer.send(reminder(receipt={}))):
        mailer.send(end(receipt=receipt))
    assert len({mail["Message-ID"] for mail in smtp.mails}) == 4


def test_an_update_is_no_mail(mailer):
    assert all(map(mailer.wants, [notice(), reminder(), end(), end(heard_state=None)]))
    assert not any(map(mailer.wants, [update(), acknowledgement(), end(heard_state="resolved")]))


def test_a_resend_repeats_its_id(smtp, mailer):
    smtp.drop_after_accepting(times=1)
    with pytest.raises(PassingFault):
        mailer.send(notice())
    mailer.send(notice())

    assert smtp.mails[0]["Message-ID"] == smtp.mails[1]["Message-ID"]


def test_a_failed_goodbye_is_no_error(smtp, mailer):
    smtp.drops_at_quit = True

    assert mailer.send(notice())["subject"] == smtp.mails[0].subject


@pytest.mark.parametrize(
    "text", ["a\r\nBcc: x", "a\u2028Bcc: x\n", "=?utf-8?q?a=0ABcc:_x?=", "=\0?utf-8?q?=0ABcc:_x?="]
)
def test_text_from_a_dag_adds_no_header(smtp, mailer, text):
    mailer.send(notice())
    mailer.send(notice(summary=text))

    clean, mail = smtp.mails
    assert mail.parsed.keys() == clean.parsed.keys()
    assert "\n" not in mail.subject


def test_text_from_a_dag_adds_no_html(smtp, mailer):
    text = '"><img src=x>'
    pair = (Labelled(text, text),)
    links = (Link(text, f"https://example.com/{text}"),)
    mailer.send(
        reminder(title=text, news=text, diagnosis=text, details=(text,), errors=pair, facts=pair, links=links)
    )

    assert "<img" not in smtp.mails[0].html
    assert text in smtp.mails[0].text


def test_names_and_text_beyond_ascii_arrive_over_a_seven_bit_line(smtp):
    names = {"from": "Tocsin Zürich <tocsin@example.com>", "to": '"Müller, Jo" <jo@example.com>'}
    receiver(smtp.settings, **names).send(notice(title="注文 failed", summary="注文 failed"))

    [mail] = smtp.mails
    assert mail.raw.isascii()
    assert (mail["From"], mail["To"], mail.recipients) == (names["from"], names["to"], ["jo@example.com"])
    assert mail.subject == "[Critical] 注文 failed"


def test_one_unknown_recipient_is_a_warning_and_the_rest_get_the_mail(smtp, to_two):
    smtp.refused_recipients["bob@example.com"] = "550 No such user"
    receipt = to_two.send(notice())

    assert smtp.mails[0].recipients == ["ada@example.com"]
    assert "bob@example.com (550 No such user)" in receipt["warning"]

    smtp.refused_recipients.clear()
    assert "warning" not in to_two.send(end(receipt=receipt))


def test_a_deferred_recipient_gets_the_mail_later_and_the_rest_get_it_once(smtp, to_two):
    smtp.refused_recipients["bob@example.com"] = "450 Greylisted"
    with pytest.raises(PassingFault, match="Greylisted") as first:
        to_two.send(notice())
    with pytest.raises(PassingFault) as second:
        to_two.send(notice(receipt=first.value.receipt))

    smtp.refused_recipients.clear()
    to_two.send(end(receipt=to_two.send(notice(receipt=second.value.receipt))))

    ada, bob = "ada@example.com", "bob@example.com"
    assert [mail.recipients for mail in smtp.mails] == [[ada], [bob], [ada, bob]]


def test_a_server_that_leaves_midway_has_reached_nobody(smtp, to_two):
    smtp.refused_recipients["bob@example.com"] = "421 Shutting down"
    with pytest.raises(PassingFault) as fault:
        to_two.send(notice())

    assert not fault.value.receipt
    assert smtp.mails == []


@pytest.mark.parametrize(("answer", "kind"), [("550 No", LastingFault), ("452 Full", PassingFault)])
def test_with_every_recipient_refused_one_deferral_is_worth_a_retry(smtp, to_two, answer, kind):
    smtp.refused_recipients.update({"ada@example.com": "550 No", "bob@example.com": answer})
    with pytest.raises(kind, match=answer):
        to_two.send(notice())


@pytest.mark.parametrize(("code", "kind"), [(451, PassingFault), (554, LastingFault)])
def test_4xx_is_transient_and_5xx_permanent(smtp, mailer, code, kind):
    smtp.refuse(code, "Not this one")
    with pytest.raises(kind, match=f"{code} Not this one"):
        mailer.send(notice())


def test_an_answer_that_is_not_smtp_is_named(smtp, mailer):
    smtp.refuse("HTTP/1.1", "400 Bad Request")
    with pytest.raises(PassingFault, match="`host` and `port`"):
        mailer.send(notice())


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
@pytest.mark.parametrize("login", [LOGIN, ("tocsin", "pässwörd")])
def test_mail_goes_encrypted_and_signed_in(tls, login):
    with FakeSmtp(tls=tls, login=login) as smtp:
        receiver(smtp.settings).send(notice())

    assert smtp.mails[0].encrypted


def test_a_private_ca_may_come_from_the_environment(monkeypatch):
    with FakeSmtp(tls="starttls") as smtp:
        monkeypatch.setenv("SSL_CERT_FILE", smtp.ca_file)
        receiver(smtp.settings, ca_file=None, tls=None).send(notice())

    assert smtp.mails[0].encrypted


@pytest.mark.parametrize(
    ("server", "mistake", "explanation"),
    [
        ({"tls": "starttls"}, {"ca_file": None}, "not trusted"),
        ({"tls": "implicit"}, {"ca_file": None}, "not trusted"),
        ({"tls": "starttls", "certified_name": "other.example.com"}, {}, "mismatch"),
        ({"tls": "starttls"}, {"ca_file": "no-such.pem"}, "readable PEM"),
        ({}, {"tls": None}, "does not offer STARTTLS"),
        ({}, {"tls": "implicit"}, "does not speak TLS"),
        ({"tls": "starttls"}, {"tls": "none"}, "wants TLS"),
        ({"login": LOGIN}, {"password": "wrong"}, "535.*`password`"),
        ({"login": LOGIN}, {"password": "wröng"}, "535.*`password`"),
        ({"login": LOGIN}, {"username": None, "password": None}, "sign-in first"),
        ({}, {"username": "tocsin", "password": "unwanted"}, "offers no sign-in"),
    ],
)
def test_a_wrong_setting_is_explained_and_sends_nothing(server, mistake, explanation):
    with FakeSmtp(**server) as smtp, pytest.raises(LastingFault, match=explanation):
        receiver(smtp.settings, **mistake).send(notice())

    assert smtp.mails == []
