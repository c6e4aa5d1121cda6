"""Access tokens for Microsoft 365, by OAuth's client credentials. They are kept in memory only."""

import re
import threading
import time
from base64 import urlsafe_b64decode
from functools import lru_cache
from typing import Annotated
from urllib.parse import quote_plus, urlencode, urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from tocsin.channels.channel import DeliveryFault, LastingFault, PassingFault
from tocsin.channels.network import entra
from tocsin.channels.network.http import host_of, is_loopback
from tocsin.channels.network.time_limit import TimeLimit
from tocsin.channels.posting import Answer, json_object, post_json
from tocsin.channels.settings import BaseUrl, Text, Token

PERMISSION = "SMTP.SendAsApp"
_RENEW_EARLY_SECONDS = 300
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class OAuthApp(BaseModel):
    """An app that is registered in Microsoft Entra ID."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    tenant_id: Text
    client_id: Text
    client_secret: Token
    login_url: BaseUrl = "https://login.microsoftonline.com/"
    scope: Text = "https://outlook.office365.com/.default"

    @field_validator("tenant_id")
    @classmethod
    def _is_one_tenant(cls, tenant: str) -> str:
        is_shared = tenant.lower() in ("common", "organizations", "consumers")
        if is_shared or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", tenant):
            raise ValueError(
                "must be the Directory (tenant) ID from the app's Overview, or the tenant's domain"
            )
        return tenant

    @field_validator("login_url")
    @classmethod
    def _is_a_safe_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
            raise ValueError("would get the client secret unencrypted: it must start with https://")
        if parts.username is not None or parts.query or parts.fragment or "/oauth2/" in parts.path:
            raise ValueError("must be only the address, such as https://login.microsoftonline.us")
        return url


class _Grant(BaseModel):
    access_token: Annotated[str, Field(pattern="^[!-~]+$", repr=False)]
    expires_in: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0


class Tokens:
    """One app's token, for all the threads and receivers of a process."""

    def __init__(self, app: OAuthApp) -> None:
        self._app = app
        self._asking = threading.Lock()
        self._token = ""
        self._renew_at = self._ends_at = 0.0

    def get(self) -> tuple[str, bool]:
        """A token, and whether it was issued just now. Raises a `DeliveryFault`."""
        if not self._asking.acquire(timeout=TimeLimit().seconds):
            raise PassingFault(f"{host_of(self._app.login_url)} is slow to give a token for the mail server.")
        try:
            is_due = time.time() >= self._renew_at
            is_new = is_due and self._renew()
            return self._token, is_new
        finally:
            self._asking.release()

    def discard(self, token: str) -> None:
        """The server refused it. A permission that is granted later is only in a later token."""
        if token == self._token:
            self._renew_at = self._ends_at = 0

    def _renew(self) -> bool:
        asked_at = time.time()  # Not the monotonic clock, which stands still while a machine is suspended.
        try:
            grant = _ask(self._app)
        except DeliveryFault:
            if time.time() >= self._ends_at:
                raise
            self._renew_at = self._ends_at  # The old one still works, and no further mail need wait.
            return False
        self._token, self._ends_at = grant.access_token, asked_at + grant.expires_in
        self._renew_at = self._ends_at - min(_RENEW_EARLY_SECONDS, grant.expires_in / 2)
        return True


_finding = threading.Lock()
# By all of an app's settings, so that only whoever has the secret gets its token.
_tokens_by_app = lru_cache(maxsize=1_000)(Tokens)


def tokens_of(app: OAuthApp) -> Tokens:
    with _finding:
        return _tokens_by_app(app)


def has_consent(token: str) -> bool | None:
    """Entra gives a token without it too. None if that cannot be read, since Microsoft promises no form."""
    try:
        claims = json_object(urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return None
    roles = claims.get("roles")
    return (isinstance(roles, list) and PERMISSION in roles) if claims else None


def _ask(app: OAuthApp) -> _Grant:
    secret = app.client_secret.get_secret_value()
    form = {
        "grant_type": "client_credentials",
        "client_id": app.client_id,
        "client_secret": secret,
        "scope": app.scope,
    }
    url = f"{app.login_url}{app.tenant_id}/oauth2/v2.0/token"
    try:
        answer = post_json(url, urlencode(form).encode(), _FORM, [secret, quote_plus(secret)])
    except DeliveryFault as fault:
        raise type(fault)(f"Asking for a token for the app under `oauth` failed. {fault}") from None
    if not answer.accepted:
        raise _refusal(answer, host_of(url))
    try:
        return _Grant.model_validate_json(answer.body)
    except ValidationError:  # Its text may hold a token.
        raise PassingFault(
            f"The answer of {host_of(url)} was cut short, or has no token. Check `login_url` and any proxy."
        ) from None


def _refusal(answer: Answer, host: str) -> DeliveryFault:
    result = json_object(answer.body)
    description = str(result.get("error_description"))
    if entra.is_transient(description) or result.get("error") in ("temporarily_unavailable", "server_error"):
        return PassingFault(
            f"{host} can give no token just now, which should be transient.", answer.retry_after
        )
    fault = answer.fault(host, "Check the settings under `oauth`, and any proxy on the way.")
    if isinstance(fault, LastingFault) and (advice := entra.advice_on(description)):
        return LastingFault(f"{host} gave no token for the app under `oauth`. {advice}")
    return fault
