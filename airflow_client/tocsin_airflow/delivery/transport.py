"""One request to Tocsin's ingest API, and what its answer means."""

from __future__ import annotations

import email.utils
import http.client
import json
import os
import ssl
import time
import urllib.request
from collections.abc import Sequence
from contextlib import suppress

from tocsin_airflow.exceptions import Busy, PermanentError, TooLarge, TransientError
from tocsin_airflow.settings import Destination

MAX_ANSWER_BYTES = 1_000_000
# A proxy may ask for hours, and a success that waits that long can make a DAG look late.
LONGEST_ASKED_PAUSE = 60
UNNAMED_PAUSE = 0.3
_NO_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")  # OpenSSL's name for it differs by version.


class ForeignEvent(PermanentError):
    """Tocsin itself says that the token is for another deployment."""


def post(destination: Destination, events: Sequence[bytes], timeout: float) -> list[str]:
    """Hand over events for good, or raise a `DeliveryError`. Gives Tocsin's reason for each rejection."""
    url = destination.url
    status, answer, headers = _exchange(destination, b"[" + b",".join(events) + b"]", timeout)
    if status in (202, 422) and (rejections := _rejections(answer)) is not None:
        return rejections
    if status in (429, 503) and (seconds := _seconds_to_wait(headers.get("Retry-After", ""))) > 0:
        raise Busy(url, min(seconds, LONGEST_ASKED_PAUSE))
    if status == 429:
        raise Busy(url, UNNAMED_PAUSE)
    if status == 408 or status >= 500:
        raise TransientError(f"Tocsin at {url} is not available (HTTP {status}).")
    if status == 403 and (rejections := _rejections(answer)):
        raise ForeignEvent(f"Tocsin at {url} refused an event (HTTP 403): {rejections[0]}")
    if status == 401:
        raise PermanentError(
            f"Tocsin at {url} refused the token (HTTP {status}). "
            f"Check that {destination.token_setting} is its ingest token."
        )
    if status == 413:
        raise TooLarge(f"{url} refused an event as too large (HTTP 413). Let the proxy there take 1 MB.")
    if 300 <= status < 400:
        raise PermanentError(
            f"{url} redirects (HTTP {status}), and the token is not sent on. "
            f"Set {destination.url_setting} to Tocsin's final URL."
        )
    if status == 403:
        raise PermanentError(f"A proxy or a firewall in front of {url} refused the request (HTTP 403).")
    raise PermanentError(
        f"{url} does not answer as Tocsin does (HTTP {status}). Check {destination.url_setting}."
    )


def clock(destination: Destination, timeout: float) -> float | None:
    """The time at Tocsin, to the second, if its answer gives it."""
    _, _, headers = _exchange(destination, b"[]", timeout)
    return _moment(headers.get("Date", ""))


def _moment(date: str) -> float | None:
    try:
        parts = email.utils.parsedate_tz(date)
        return email.utils.mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None


def _seconds_to_wait(retry_after: str) -> float:
    """It is a number of seconds or a date."""
    try:
        return float(retry_after)
    except ValueError:
        return (_moment(retry_after) or 0) - time.time()


def _exchange(
    destination: Destination, body: bytes, timeout: float
) -> tuple[int, bytes, http.client.HTTPMessage]:
    try:
        with _open(destination, body, timeout) as response:
            return response.status, response.read(MAX_ANSWER_BYTES), response.headers
    except (OSError, http.client.HTTPException) as error:
        reason = error.reason if isinstance(error, urllib.error.URLError) else error
        if isinstance(reason, ssl.SSLCertVerificationError):
            raise PermanentError(
                f"The certificate of {destination.url} is not trusted ({reason.verify_message}). "
                f"Check {destination.url_setting}, or name your authority's certificate in SSL_CERT_FILE."
            ) from error
        if isinstance(reason, ssl.SSLError) and getattr(reason, "reason", None) in _NO_TLS:
            raise TransientError(
                f"{destination.url} does not speak TLS. "
                f"If Tocsin has none there, begin {destination.url_setting} with http://."
            ) from error
        detail = reason if isinstance(reason, (OSError, str)) else type(reason).__name__
        raise TransientError(f"Tocsin at {destination.url} cannot be reached ({detail}).") from error


def _open(destination: Destination, body: bytes, timeout: float) -> http.client.HTTPResponse:
    """Reading every authority from the system's bundle takes 30 ms. In its folder, OpenSSL looks up one."""
    if destination.url.startswith("https:") and (folder := _folder_of_authorities()):
        try:
            return _open_with(ssl.create_default_context(capath=folder), destination, body, timeout)
        except urllib.error.URLError as error:  # Nothing was sent yet, and the bundle may hold more.
            if not isinstance(error.reason, ssl.SSLCertVerificationError):
                raise
    return _open_with(None, destination, body, timeout)


def _folder_of_authorities() -> str | None:
    """None where it is likely to lack Tocsin's."""
    paths = ssl.get_default_verify_paths()
    if paths.capath and paths.openssl_cafile_env not in os.environ:
        with suppress(OSError), os.scandir(paths.capath) as files:
            return paths.capath if any(file.name.endswith(".0") for file in files) else None
    return None


def _open_with(
    context: ssl.SSLContext | None, destination: Destination, body: bytes, timeout: float
) -> http.client.HTTPResponse:
    """Unlike urllib's default, it follows no redirect and raises for no status."""
    request = urllib.request.Request(
        f"{destination.url}/api/v1/events",
        data=body,
        headers={
            "Authorization": f"Bearer {destination.token}",
            "Content-Type": "application/json",
            "User-Agent": "tocsin-airflow",
        },
    )
    opener = urllib.request.OpenerDirector()
    # Only the environment's proxies: asking macOS for its own can crash a forked process.
    proxies = urllib.request.getproxies_environment()
    opener.add_handler(urllib.request.ProxyHandler(proxies))
    opener.add_handler(urllib.request.HTTPHandler())
    # From Python 3.12 on, making this one reads the bundle.
    if request.type == "https" or proxies.get("http", "").startswith("https:"):
        opener.add_handler(urllib.request.HTTPSHandler(context=context))
    opener.add_handler(urllib.request.UnknownHandler())
    response: http.client.HTTPResponse = opener.open(request, timeout=timeout)
    return response


def _rejections(answer: bytes) -> list[str] | None:
    """None if the answer is not Tocsin's."""
    try:
        receipt = json.loads(answer)
        if not isinstance(receipt["accepted"], int):
            return None
        return [str(rejection["error"]) for rejection in receipt.get("rejected", ())]
    except (ValueError, LookupError, TypeError):
        return None
