"""Putting the Flask application together."""

import hashlib
import logging

from flask import Flask, Request, Response, jsonify, make_response, render_template, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from werkzeug.exceptions import (
    BadRequest,
    Conflict,
    Forbidden,
    HTTPException,
    NotFound,
    ServiceUnavailable,
    TooManyRequests,
)

from tocsin.access.ingest_tokens import IngestTokens
from tocsin.access.rate_limit import RateLimited
from tocsin.access.sessions import LONGEST_SESSION
from tocsin.engine.team_limits import OutsideTeams
from tocsin.errors import ExplainedError, NotThere
from tocsin.loop import Watch
from tocsin.node import Node
from tocsin.sources.reruns.confirmation import CannotRerun
from tocsin.store import outage_log
from tocsin.store.database import DatabaseUnavailable
from tocsin.store.events.appender import Appender
from tocsin.web import api, headers, hooks, monitoring, pages, proxy
from tocsin.web.ingest import views as ingest
from tocsin.web.sign_in import views as sign_in
from tocsin.web.site import Site

_FOR_PROGRAMS = ("/api/", "/hooks/", "/healthz", "/readyz", "/metrics")

log = logging.getLogger(__name__)


class _Cookie(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        is_needless = request.path.startswith((*_FOR_PROGRAMS, "/static/"))
        return None if is_needless else super().open_session(app, request)

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"

    def get_cookie_secure(self, app: Flask) -> bool:
        return proxy.came_by_https()


def create_app(node: Node) -> Flask:
    app = Flask(__name__)
    appender = Appender(node.database, lambda: Watch("commit of events"))
    app.extensions["tocsin"] = here = Site(node, appender, IngestTokens(node))
    # Derived, so that every web node agrees on it and a new admin token signs everyone out.
    # Slowly, because anyone with a cookie can try guesses of that token against its signature.
    app.secret_key = hashlib.scrypt(node.settings.admin_token.encode(), salt=b"tocsin", n=2**14, r=8, p=1)
    app.session_interface = _Cookie()
    app.config.update(
        MAX_CONTENT_LENGTH=64 * 1024,
        PERMANENT_SESSION_LIFETIME=LONGEST_SESSION,
        SESSION_COOKIE_NAME="tocsin",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for module in (api, monitoring, hooks, sign_in):
        app.register_blueprint(module.blueprint)
    pages.register(app, node)
    if node.settings.oidc:
        from tocsin.web.sign_in import oidc  # Only then is Authlib worth its memory.

        oidc.register(app, node.settings.oidc)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(DatabaseUnavailable, _outage)
    app.register_error_handler(NotThere, lambda error: _refusal(NotFound(str(error))))
    app.register_error_handler(CannotRerun, lambda error: _refusal(Conflict(str(error))))
    app.register_error_handler(OutsideTeams, lambda error: _refusal(Forbidden(str(error))))
    app.register_error_handler(ExplainedError, lambda error: _refusal(BadRequest(str(error))))
    app.register_error_handler(RateLimited, _over_limit)
    headers.register(app)
    ingest.register(app, here)
    proxy.register(app, node)
    return app


def _refusal(error: HTTPException) -> Response:
    if request.path.startswith(_FOR_PROGRAMS):
        response = jsonify(error=error.description)
    else:
        response = make_response(render_template("refusal.html", error=error))
    response.status_code = error.code or 500
    response.headers.update([header for header in error.get_headers() if header[0] != "Content-Type"])
    return response


def _over_limit(error: RateLimited) -> Response:
    return _refusal(TooManyRequests(str(error), retry_after=error.retry_after))


def _outage(error: DatabaseUnavailable) -> Response:
    outage_log.note_error(error)
    return _refusal(ServiceUnavailable("Tocsin cannot use its database. Try again.", retry_after=2))
