"""The Tocsin tab on a DAG's page, from Airflow 3.1 on.

An external view would be a frame, which Tocsin's pages refuse, and whose sandbox lets no link out of it. So
the tab is a React component with a plain link. It asks for the address each time, so a new connection counts
without a restart.
"""

from __future__ import annotations

from importlib.resources import files
from urllib.parse import urlencode, urlsplit

from airflow.api_fastapi.core_api.security import requires_authenticated
from fastapi import Depends, FastAPI, HTTPException, Response  # type: ignore[import-not-found]

from tocsin_airflow import provider, settings
from tocsin_airflow.compat import runtime
from tocsin_airflow.exceptions import DeliveryError

_PREFIX = "/tocsin"


def react_app() -> dict[str, object]:
    return {
        "name": provider.NAME,
        "destination": "dag",
        "url_route": "tocsin",
        "bundle_url": f"{urlsplit(runtime.base_url()).path}{_PREFIX}/dag_link.js",
    }


def fastapi_app() -> dict[str, object]:
    app = FastAPI(openapi_url=None)
    app.add_api_route("/dag_link.js", _script)
    app.add_api_route("/dag_link", _link, dependencies=[Depends(requires_authenticated())])
    return {"name": provider.NAME, "app": app, "url_prefix": _PREFIX}


def _script() -> Response:
    script = (files(__package__) / "dag_link.js").read_bytes()
    return Response(script, media_type="text/javascript", headers={"Cache-Control": "no-cache"})


def _link(dag_id: str) -> dict[str, str]:
    try:
        url, deployment = settings.public_url(), settings.deployment()
    except DeliveryError as error:
        raise HTTPException(503, str(error)) from None
    query = urlencode({"dag_id": dag_id, "deployment": deployment})
    return {"href": f"{url}/dag?{query}", "deployment": deployment}
