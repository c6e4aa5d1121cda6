"""Hands one mail to an SMTP server, bounded in time and memory."""

import io
import re
import smtplib
import socket
import ssl
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tocsin.channels.channel import DeliveryFault, LastingFault, PassingFault
from tocsin.channels.email.oauth import PERMISSION, OAuthApp, has_consent, tokens_of
from tocsin.channels.network.certificates import tls_context
from tocsin.channels.network.errors import connection_fault, quoted
from tocsin.channels.network.time_limit import TimeLimit

Tls = Literal["starttls", "implicit", "none"]

_LARGEST_CONVERSATION = 1024 * 1024
_GO_ON, _SIGNED_IN, _SIGN_IN_FIRST = 334, 235, 530
_MAILBOX_RIGHTS = "Check New-ServicePrincipal, and Add-MailboxPermission for the mailbox."
_CONSENT = "Add that application permission of Office 365 Exchange Online, and grant admin consent."
# Microsoft 365 gives one code, 5.7.139, for several of these.
_ADVICE_BY_WORDS = {
    "SmtpClientAuthentication is disabled": (
        "SMTP AUTH is off. For the mailbox, run Set-CASMailbox -SmtpClientAuthenticationDisabled $false."
    ),
    "basic authentication is (disabled|not supported)": (
        "It takes no password, nor an app password. Use `oauth`."
    ),
    "security defaults": "The tenant's security defaults block this sign-in. Ask its admin.",
    "did not meet the criteria": "A policy of the tenant, such as Conditional Access, blocks this sign-in.",
    "SubmissionQuotaExceeded": "The mailbox has sent all that Microsoft 365 allows it for now.",
    "address is not verified": "Verify `from` in this region of SES. In its sandbox, verify `to` too.",
    r"SendAsDenied|5\.7\.60 ": "Make `from` the mailbox's own address, or grant SendAs for it.",
    "mailbox logon failure": f"If that lasts, the app has no permission for the mailbox. {_MAILBOX_RIGHTS}",
}


class _SignInRefused(LastingFault):
    pass


class SmtpRefusal(Struct, frozen=True):
    code: int
    words: str

    @property
    def is_transient(self) -> bool:
        return not 500 <= self.code < 600

    def __str__(self) -> str:
        return f"{self.code} {self.words}"


class MailServer(Struct, frozen=True):
    host: str
    port: int
    tls: Tls
    ca_file: str | None
    username: str | None
    password: str
    """With `oauth`, the token takes its place."""
    oauth: OAuthApp | None = None

    def __repr__(self) -> str:
        """Without the password."""
        return f"{self.host}:{self.port}"

    def submit(self, mail: bytes, sender: str, recipients: Sequence[str]) -> Mapping[str, SmtpRefusal]:
        """Returns who was refused, and raises a `DeliveryFault` if the mail itself was."""
        if self.oauth is None:
            return self._submit(mail, sender, recipients)
        tokens = tokens_of(self.oauth)
        token, is_new = tokens.get()
        try:
            return replace(self, password=token)._submit(mail, sender, recipients)
        except _SignInRefused:
            tokens.discard(token)
            if is_new:
                raise
        # A token can be revoked before its time.
        return replace(self, password=tokens.get()[0])._submit(mail, sender, recipients)

    def _submit(self, mail: bytes, sender: str, recipients: Sequence[str]) -> Mapping[str, SmtpRefusal]:
        implicit_tls = self._trust() if self.tls == "implicit" else None
        # A mail takes many round trips, and some servers pause before their greeting on purpose.
        with TimeLimit(timeouts=2) as limit:
            try:
                with closing(_Session(self.host, self.port, limit, implicit_tls)) as session:
                    self._sign_in(session)
                    refused = session.sendmail(sender, recipients, mail)
                    with suppress(OSError):  # The mail has gone, so a failed goodbye must not resend it.
                        session.quit()
            except smtplib.SMTPRecipientsRefused as error:
                # A server that hangs up midway has taken the mail for nobody, whomever it had accepted.
                last_answer = list(error.recipients.values())[-1]
                refused = {name: error.recipients.get(name, last_answer) for name in recipients}
            except (OSError, UnicodeError) as error:
                # Half an answer, cut off at the time limit, also reads as a refusal.
                if isinstance(error, smtplib.SMTPResponseException) and not limit.has_passed:
                    raise self._fault(error) from None
                raise connection_fault(error, str(self), limit, self._secrets) from None
        return {name: self._refusal(*answer) for name, answer in refused.items()}

    def _trust(self) -> ssl.SSLContext:
        # Left to itself, smtplib verifies no certificate.
        if self.ca_file is None:
            return tls_context("smtp")
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError:
            raise LastingFault(f"`ca_file` must be a readable PEM file, and {self.ca_file} is not.") from None

    def _sign_in(self, session: smtplib.SMTP) -> None:
        session.ehlo_or_helo_if_needed()
        if self.tls == "starttls":
            if not session.has_extn("starttls"):
                raise LastingFault(
                    f"{self} does not offer STARTTLS. Check `port`, or set `tls: none` for a relay you trust."
                )
            session.starttls(context=self._trust())
            session.ehlo()
        if self.username is None:
            return
        offered = set(session.esmtp_features.get("auth", "").upper().split())
        if self.oauth:
            if "XOAUTH2" not in offered:
                raise LastingFault(f"{self} offers no sign-in by OAuth. Check `host`, `port` and `tls`.")
            self._show_token(session)
            return
        if not {"PLAIN", "LOGIN", "CRAM-MD5"} & offered:
            fix = "Use `oauth`." if "XOAUTH2" in offered else "Check `port` and `tls`, or remove `username`."
            raise LastingFault(f"{self} offers no sign-in by password. {fix}")
        if (self.username + self.password).isascii():
            session.login(self.username, self.password)
            return
        # smtplib's own sign-in cannot encode anything but ASCII.
        code, words = session.docmd("AUTH", f"PLAIN {self._plain_login}")
        if code != _SIGNED_IN:
            raise smtplib.SMTPAuthenticationError(code, words)

    def _show_token(self, session: smtplib.SMTP) -> None:
        # On a line of its own, since a token is longer than a command may be.
        code, words = session.docmd("AUTH", "XOAUTH2")
        if code == _GO_ON:
            code, words = session.docmd(self._bearer_login)
        if code == _GO_ON:  # The details of a refusal, which itself follows an empty line.
            code, words = session.docmd("")
        if code != _SIGNED_IN:
            raise smtplib.SMTPAuthenticationError(code, words)

    def _fault(self, error: smtplib.SMTPResponseException) -> DeliveryFault:
        refusal = self._refusal(error.smtp_code, error.smtp_error)
        if refusal.code < 400:
            return PassingFault(f"{self} does not answer as a mail server does. Check `host` and `port`.")
        # By the whole answer: the one that is quoted may have lost its middle.
        known = (
            fix for words, fix in _ADVICE_BY_WORDS.items() if re.search(words, str(error), re.IGNORECASE)
        )
        advice = next(known, None)
        if refusal.is_transient:
            return PassingFault(f"{self} answered {refusal}. {advice or 'It asks to be tried again later.'}")
        kind = _SignInRefused if isinstance(error, smtplib.SMTPAuthenticationError) else LastingFault
        return kind(f"{self} answered {refusal}. {advice or self._advice_on(error)}")

    def _advice_on(self, error: smtplib.SMTPResponseException) -> str:
        if isinstance(error, smtplib.SMTPAuthenticationError):
            if not self.oauth:
                return (
                    "Check `username` and `password`. Gmail wants an app password, and Microsoft 365 `oauth`."
                )
            return {
                False: f"The app lacks {PERMISSION}. {_CONSENT}",
                True: f"The app has no permission for the mailbox {self.username}. {_MAILBOX_RIGHTS}",
                None: f"The app lacks {PERMISSION}, or the mailbox. {_CONSENT} {_MAILBOX_RIGHTS}",
            }[has_consent(self.password)]
        if error.smtp_code == _SIGN_IN_FIRST:
            return "It wants TLS or a sign-in first: check `tls`, and `username` and `password` or `oauth`."
        if isinstance(error, smtplib.SMTPSenderRefused):
            return "Check that this account may send as `from`."
        return "Ask whoever runs that server to let Tocsin's mail through."

    def _refusal(self, code: int, words: bytes | str) -> SmtpRefusal:
        text = words.decode(errors="replace") if isinstance(words, bytes) else words
        return SmtpRefusal(code, quoted(text, self._secrets).rstrip("."))

    @property
    def _plain_login(self) -> str:
        return b64encode(f"\0{self.username}\0{self.password}".encode()).decode()

    @property
    def _bearer_login(self) -> str:
        return b64encode(f"user={self.username}\1auth=Bearer {self.password}\1\1".encode()).decode()

    @property
    def _secrets(self) -> list[str]:
        encoded = b64encode(self.password.encode()).decode()
        return [self.password, encoded, self._plain_login, self._bearer_login]


class _Session(smtplib.SMTP):
    def __init__(self, host: str, port: int, limit: TimeLimit, tls: ssl.SSLContext | None) -> None:
        self._limit = limit
        self._implicit_tls = tls
        super().__init__(host, port)

    def connect(self, host: str = "", port: int = 0, source_address: object = None) -> tuple[int, bytes]:
        self.sock = socket.create_connection((host, port), self._limit.seconds_to_connect)
        self._limit.cover(self.sock)
        if self._implicit_tls:
            self.sock = self._implicit_tls.wrap_socket(self.sock, server_hostname=host)
        return self.getreply()

    def getreply(self) -> tuple[int, bytes]:
        if self.file is None and self.sock is not None:
            self.file = _RationedReader(self.sock.makefile("rb", buffering=0))
        return super().getreply()


class _RationedReader(io.BufferedReader):
    """smtplib keeps every line of an answer, however many there are."""

    _bytes_read = 0

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(size)
        self._bytes_read += len(line)
        if self._bytes_read > _LARGEST_CONVERSATION:
            raise OSError("its answer has no end")
        return line
