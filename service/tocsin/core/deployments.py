"""Telling two Airflows apart by the base URL of their links."""

import re

from tocsin.core.keys import key_of
from tocsin.core.records import Fact
from tocsin.core.turn import Turn

SHARED_NAME = "TOCSIN_DEPLOYMENT"
"""The mistake of two Airflows that report under one name."""
_UNCONFIGURED = "localhost:8080"
_BASE = re.compile(r"https?://(?:[^/@]*@)?([^?#]*?)/+(?:dags/|log\?|get_logs_with_metadata\?)", re.IGNORECASE)


def base_url_of(log_url: str | None) -> str | None:
    """Without its scheme. None for a link that is not Airflow's, or one that Airflow gives by default."""
    found = _BASE.match(log_url) if log_url else None
    return found[1].lower() if found and found[1] != _UNCONFIGURED else None


def is_from_another_airflow(turn: Turn, deployment: str, one: Fact, other: Fact) -> bool:
    """Only while two are known to share a name: an Airflow that has merely moved is still the same."""
    known = turn.state.deployments.get(key_of(deployment))
    if known is None or SHARED_NAME not in known.mistakes or one.read or other.read:
        return False
    bases = {base_url_of(one.log_url), base_url_of(other.log_url)}
    return len(bases) == 2 and None not in bases
