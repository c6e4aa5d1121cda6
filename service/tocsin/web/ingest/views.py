"""Taking events in: validate, commit, and only then say so."""

import json
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import NoReturn
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, request
from werkzeug import Request
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

from tocsin.access.ingest_tokens import ForeignEvent
from tocsin.store.events import event_log
from tocsin.web.ingest.posted_event import BadEvent, parse_event
from tocsin.web.sign_in.authorization import bearer_token, missing_token
from tocsin.web.site import Site

PATH = "/api/v1/events"
LARGEST_BODY = 5 * 1024 * 1024
MOST_EVENTS = 1_000
MOST_VALUES = 300_000
_BATCH = 10
_SECONDS_BEHIND_OTHERS = 0.2

_turn = threading.Lock()
_JSON_TEXT = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def register(app: Flask, here: Site) -> None:
    """Events are taken ahead of Flask, whose routing and contexts cost more than an event does."""
    flask = app.wsgi_app

    def events_first(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] != PATH or environ["REQUEST_METHOD"] != "POST":
            return flask(environ, start_response)
        try:
            status, receipt = _take_events(here, Request(environ, populate_request=False))
        except Exception as error:
            return flask(environ | {"tocsin.error": error}, start_response)
        start_response(status, [("Content-Type", "application/json"), ("Content-Length", str(len(receipt)))])
        return [receipt]

    @app.post(PATH)
    def refuse_events() -> NoReturn:
        """Gives the error to the handlers that answer every other one."""
        raise request.environ.pop("tocsin.error")

    app.wsgi_app = events_first  # type: ignore[method-assign]


def _take_events(here: Site, asked: Request) -> tuple[str, bytes]:
    token = here.ingest_tokens.find(bearer_token(asked), here.node.clock())
    if token is None:
        raise missing_token("an ingest token")
    posted = _posted(asked)
    now = here.node.clock()
    events, rejected, has_foreign = [], [], False
    with _in_turn() if len(posted) >= _BATCH else nullcontext():
        for index, each in enumerate(posted):
            try:
                events.append(token.claim(parse_event(each, now)))
            except (BadEvent, ForeignEvent) as error:
                rejected.append({"index": index, "error": str(error)})
                has_foreign |= isinstance(error, ForeignEvent)
        rows = [event_log.row_of(event) for event in events]
    token.admit(events, now)
    all_rejected = bool(rejected) and not events
    del posted, events  # They can be far larger than the rows, and the commit takes a while.
    fresh = [] if all_rejected else here.appender.append(rows)
    body = {"accepted": sum(fresh), "duplicates": len(fresh) - sum(fresh), "rejected": rejected}
    # A client drops what a 202 or a 422 rejects. After a 403 it keeps it, for when its settings are fixed.
    status = (
        "403 Forbidden" if has_foreign else "422 Unprocessable Entity" if all_rejected else "202 Accepted"
    )
    return status, json.dumps(body).encode()


@contextmanager
def _in_turn() -> Iterator[None]:
    """Batches that are read side by side keep the interpreter from the thread that holds the write lock."""
    has_turn = _turn.acquire(timeout=_SECONDS_BEHIND_OTHERS)
    try:
        yield
    finally:
        if has_turn:
            _turn.release()


def _posted(asked: Request) -> list[object]:
    # Werkzeug cuts a body of unknown length short at the limit, so one byte more shows that it was longer.
    asked.max_content_length = LARGEST_BODY + 1
    try:
        body = asked.get_data(cache=False)
    except RequestEntityTooLarge:
        body = None
    if body is None or len(body) > LARGEST_BODY:
        raise RequestEntityTooLarge("A request can hold 5 MB at most.")
    # Once parsed, 5 MB of empty objects would fill 130 MB.
    if _has_too_many_values(body) and _has_too_many_values(_JSON_TEXT.sub(b"", body)):
        raise RequestEntityTooLarge(f"A request can hold {MOST_VALUES:,} JSON values at most.")
    try:
        posted = json.loads(body.decode("utf-8-sig", errors="replace"), strict=False)
    except ValueError as error:
        raise BadRequest(f"The body is not JSON: {error}") from None
    except RecursionError:
        raise BadRequest("The body is nested too deeply.") from None
    if not isinstance(posted, list):
        return [posted]
    if len(posted) > MOST_EVENTS:
        raise RequestEntityTooLarge(f"A request can hold {MOST_EVENTS:,} events at most.")
    return posted


def _has_too_many_values(body: bytes) -> bool:
    """It counts too many if the body's texts hold these signs too."""
    return len(body) > MOST_VALUES and sum(map(body.count, (b",", b"[", b"{"))) > MOST_VALUES
