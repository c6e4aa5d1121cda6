"""Flask as an ASGI application, in such a way that no other request can starve the events.

Bodies are read on the event loop, so no thread ever waits for a client.
"""

import asyncio
import io
import json
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from tocsin.web.ingest.views import LARGEST_BODY
from tocsin.web.server import wsgi
from tocsin.web.server.pool import Overloaded, Pool

SMALL_BODY = 64 * 1024
BODY_SECONDS = 10
EVENT_THREADS = 32
OTHER_THREADS = 12
MOST_OTHERS = 40

_Asgi = dict[str, Any]
_Receive = Callable[[], Awaitable[_Asgi]]


class _BodyNeeded(BaseException):
    """Not an `Exception`, so that Flask lets it through."""


class _UnreadBody:
    def read(self, _: int) -> bytes:
        raise _BodyNeeded


class Gateway:
    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._events = Pool(EVENT_THREADS, most_requests=sys.maxsize)
        self._others = Pool(OTHER_THREADS, most_requests=MOST_OTHERS)

    async def __call__(self, scope: _Asgi, receive: _Receive, send: Callable[[_Asgi], Any]) -> None:
        pool = self._events if _is_for_events(scope) else self._others
        try:
            reply = await self._reply(wsgi.environ_of(scope), receive, pool)
        except (TimeoutError, ConnectionError):
            reply = _refusal(408, "The body came too slowly.")
        except Overloaded as error:
            reply = _refusal(503, str(error))
        headers = [(name.encode(), value.encode("latin-1")) for name, value in reply.headers]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        if isinstance(reply.body, bytes):
            await send({"type": "http.response.body", "body": reply.body})
            return
        disconnect = asyncio.create_task(_disconnect(receive))
        with pool.occupied():
            while not disconnect.done() and (piece := await pool.run(partial(next, reply.body, b""))):
                await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})
        disconnect.cancel()

    async def _reply(self, environ: WSGIEnvironment, receive: _Receive, pool: Pool) -> wsgi.Reply:
        def reply() -> Awaitable[wsgi.Reply]:
            body.seek(0)
            return pool.admit(partial(wsgi.call, self._application, environ, body))

        length, body = int(environ.get("CONTENT_LENGTH", 0)), io.BytesIO()
        if length > SMALL_BODY or "HTTP_TRANSFER_ENCODING" in environ:
            # Flask first sees a long request without its body, and may refuse its token or its length.
            if refusal := await pool.admit(partial(self._without_body, environ)):
                return refusal
            if length or not await _read(receive, body, SMALL_BODY):
                async with pool.room_for(length or LARGEST_BODY):
                    await _read(receive, body, length or LARGEST_BODY + 1)
                    return await reply()
        elif length:
            await _read(receive, body, length)
        return await reply()

    def _without_body(self, environ: WSGIEnvironment) -> wsgi.Reply | None:
        with suppress(_BodyNeeded):
            return wsgi.call(self._application, environ, _UnreadBody())
        return None


async def _read(receive: _Receive, body: io.BytesIO, enough: int) -> bool:
    """Adds to the body until it has ended or is long enough. Gives whether it has ended."""
    async with asyncio.timeout(BODY_SECONDS):
        while body.tell() < enough:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ConnectionError
            body.write(message["body"])
            if not message.get("more_body"):
                return True
    return False


async def _disconnect(receive: _Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _refusal(status: int, error: str) -> wsgi.Reply:
    headers = [("Content-Type", "application/json"), ("Connection", "close"), ("Retry-After", "2")]
    return wsgi.Reply(status, headers, json.dumps({"error": error}).encode())


def _is_for_events(scope: _Asgi) -> bool:
    """Probes count too: busy pages must not get a node taken out of service."""
    path: str = scope["path"]  # A proxy's prefix may stand before it.
    return path.endswith("/api/v1/events" if scope["method"] == "POST" else ("/healthz", "/readyz"))
