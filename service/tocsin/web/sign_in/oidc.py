"""Signing in through an OpenID Connect provider. Authlib sees to state, nonce, PKCE and the ID token."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import NoReturn

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import InvalidIDTokenError, MismatchingIssuerError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, abort, make_response, request, session, url_for
from flask.typing import ResponseReturnValue
from requests import HTTPError

from tocsin.access.claims import (
    Claims,
    combined,
    groups_of,
    name_of,
    role_of,
    spellings_of,
    teams_of,
    vouched_name,
)
from tocsin.access.refusals import is_left_out, why_no_role
from tocsin.access.roles import User
from tocsin.channels.channel import DeliveryFault
from tocsin.channels.network import entra
from tocsin.config.settings import OidcSettings
from tocsin.web.proxy import public_url
from tocsin.web.sign_in.authorization import sign_in
from tocsin.web.sign_in.oidc_client import Client, limited
from tocsin.web.sign_in.return_path import own_path, return_to
from tocsin.web.sign_in.views import sign_in_page

# Groups are read at the sign-in, so this is how long a role outlives its group.
SESSION_LENGTH = timedelta(hours=12)
MOST_WAITING = 8
_MOST_LOGGED = 30
_WRONG_ISSUER = (
    "TOCSIN_OIDC_ISSUER is not what the provider calls itself. For Entra it is "
    "https://login.microsoftonline.com/TENANT_ID/v2.0, "
    "with the tenant's ID and not its domain, common or organizations."
)

log = logging.getLogger(__name__)


def register(app: Flask, settings: OidcSettings) -> None:
    """The provider is first asked at the first sign-in, so Tocsin starts without it."""
    provider = _Provider(app, settings)
    blueprint = Blueprint("oidc", __name__, url_prefix="/sign-in/oidc")
    blueprint.add_url_rule("", view_func=provider.begin)
    blueprint.add_url_rule("/callback", view_func=provider.finish)
    app.register_blueprint(blueprint)


class _Provider:
    def __init__(self, app: Flask, settings: OidcSettings) -> None:
        self._settings = settings
        self._waiting = threading.BoundedSemaphore(MOST_WAITING)
        self._client = OAuth(app).register(
            "provider",
            client_id=settings.client_id,
            client_secret=settings.client_secret,
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_cls=Client,
            client_kwargs={"scope": settings.scopes, "code_challenge_method": "S256"},
        )

    def begin(self) -> ResponseReturnValue:
        session["next"] = own_path(request.args.get("next"))
        with self._asking():
            return make_response(self._client.authorize_redirect(public_url(url_for(".finish"))))

    def finish(self) -> ResponseReturnValue:
        with self._asking():
            claims = self._claims()
        name, role = name_of(claims, self._settings), role_of(claims, self._settings)
        if role is None:
            refusal = f"You are {name}, but {why_no_role(claims, self._settings)}"
            groups = sorted(groups_of(claims, self._settings))
            log.warning(
                '%s has no role, and was told: "%s" Their groups are %s, and the claims %s.',
                *(name, refusal, _in_short(groups), _in_short(sorted(claims))),
            )
            _fail(403, refusal)
        wanted = session.get("next")  # Signing in clears the session.
        sign_in(User(name, role, teams=teams_of(claims, self._settings)), SESSION_LENGTH)
        return return_to(wanted)

    def _claims(self) -> Claims:
        metadata = self._client.load_server_metadata()
        checks = {
            "iss": {"essential": True, "values": spellings_of(metadata["issuer"])},
            "aud": {"essential": True, "values": [self._settings.client_id]},
        }
        token = self._client.authorize_access_token(claims_options=checks)
        if "id_token" not in token:
            raise AuthlibBaseError("no_id_token")
        claims: Claims = token["userinfo"]
        has_role = role_of(claims, self._settings) is not None
        # Entra's userinfo has no groups, and an error there would hide the cause of the refusal.
        is_all = vouched_name(claims, self._settings) if has_role else is_left_out(claims, self._settings)
        if is_all or "userinfo_endpoint" not in metadata:
            return claims
        more = self._client.userinfo(token=token)
        if more.get("sub") != claims["sub"]:
            raise AuthlibBaseError("userinfo_of_another_subject")
        return combined(claims, more)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """Ends the request with the sign-in page, if the provider fails or refuses."""
        # A provider that hangs must not get to hold the threads that ingest needs.
        if not self._waiting.acquire(blocking=False):
            _fail(503, "Your provider is slow to answer. Try again.")
        try:
            with limited():
                yield
        except MismatchingIssuerError as error:
            log.error("%s %.300r", _WRONG_ISSUER, error.description.partition(" If the provider")[0])
            _fail(502, _WRONG_ISSUER)
        except AuthlibBaseError as error:
            # No provider's description: it can quote what was sent, and anyone can put one in the address.
            advice = entra.advice_on(str(error.description))
            why = f"{error.description!r:.200}" if isinstance(error, InvalidIDTokenError) else advice
            log.warning("A sign-in through OpenID Connect was refused: %.60r. %s", error.error, why)
            if error.error == "mismatching_state":
                _fail(400, "This sign-in is too old, or began at another address. Try again.")
            cause = advice or "Tocsin's log says why."
            _fail(403, f"The sign-in through your provider was refused. {cause}")
        except Exception as error:  # Authlib passes on whatever a connection or a strange answer raises.
            log.error("Cannot use the provider at %s: %s", self._settings.issuer, _in_words(error))
            _fail(
                502, f"Tocsin gets no usable answer from {self._settings.issuer}. Try again, or use a token."
            )
        finally:
            self._waiting.release()


def _in_short(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LOGGED} more" if names[_MOST_LOGGED:] else ""
    return f"{[name[:100] for name in names[:_MOST_LOGGED]]}{more}"


def _in_words(error: Exception) -> str:
    if isinstance(error, HTTPError) and error.response is not None:
        return f"{error.response.url.partition('?')[0]} answered {error.response.status_code}."
    return str(error) if isinstance(error, DeliveryFault) else type(error).__name__


def _fail(status: int, problem: str) -> NoReturn:
    abort(make_response(sign_in_page(session.get("next"), problem), status))
