"""`tocsin serve`, `tocsin web` and `tocsin worker`."""

import json
import logging
import signal
import threading
import time
from importlib.metadata import version

import click

from tocsin.access.sign_in_links import LINK_MINUTES, new_sign_in_link
from tocsin.config.problems import report
from tocsin.config.rules_file.review import mistakes
from tocsin.config.rules_file.warnings import warnings
from tocsin.config.settings import Settings
from tocsin.core.wording import counted
from tocsin.engine.retention import Retention
from tocsin.engine.worker import Worker
from tocsin.health.process import look_after_this_process
from tocsin.health.statsd import StatsD
from tocsin.incoming.streams import Streams
from tocsin.logs import start_logging
from tocsin.loop import Loop
from tocsin.node import Node
from tocsin.sources.readers import Readers
from tocsin.store.migrating import migrate_in_a_child
from tocsin.web.server.process import WebServer

_LISTEN_AGAIN_SECONDS = 5
_STOPPED = "Tocsin has stopped, as it was told to."
_HOW_TO_SIGN_IN = "For a one-time link that signs you in as admin, run: tocsin sign-in-link"

log = logging.getLogger(__name__)


@click.command()
def serve() -> None:
    """Run web, engine and delivery in one. Needs nothing beside it."""
    start_logging()
    settings = Settings()
    server = WebServer(*settings.bind)
    node = _open(settings)
    look_after_this_process(node)
    retention = Retention(node)
    running = Worker(node, None)
    _announce(settings)
    _start_statsd(node)
    _offer_sign_in(node)
    running.start()
    try:
        with Readers(node), Streams(node), retention:
            server.run(on_commit=running.wake, on_hangup=running.reload_rules)
    finally:
        running.stop()
    log.info(_STOPPED)


@click.command()
def web() -> None:
    """Take events and serve the API and the pages. Run `tocsin worker` beside it."""
    start_logging()
    settings = Settings()
    server = WebServer(*settings.bind)
    _open(settings).database.close()
    _announce(settings)
    log.info(_HOW_TO_SIGN_IN)
    server.run()
    log.info(_STOPPED)


@click.command()
def worker() -> None:
    """Decide events and deliver incidents. Run `tocsin web` beside it."""
    start_logging()
    settings = Settings()
    broker_url = settings.broker_url
    node = _open(settings)
    look_after_this_process(node)
    retention = Retention(node)
    running = Worker(node, broker_url)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    signal.signal(signal.SIGHUP, lambda *_: running.reload_rules())
    _start_statsd(node)
    running.start()
    Loop("listener for events", node.database.listen_for_events, _LISTEN_AGAIN_SECONDS).start()
    log.info("The worker is running%s.", "" if broker_url else ", with no broker")
    with Readers(node), Streams(node), retention:
        # Only the main thread runs handlers, and a signal may not wake it from a lock.
        while not stopping.is_set():
            time.sleep(0.1)
    running.stop()
    log.info(_STOPPED)


def _open(settings: Settings) -> Node:
    node = Node.open(settings)
    log.info("This is Tocsin %s.", version("tocsin"))
    migrate_in_a_child(node.database)
    node.recall_team_files()
    if node.config.has_file:
        routes = counted(len(node.config.current.rules.routes), "route")
        teams = node.config.current.teams
        log.info(
            "Rules: %s, %s%s.", settings.rules_file, routes, f", {counted(len(teams), 'team')}" * bool(teams)
        )
    else:
        log.info("Rules: there is no %s, so every alert goes to this log.", settings.rules_file)
    for team, why in node.config.current.refused_teams.items():
        for line in (f"Team {team}'s file is not in force.", *why.splitlines()):
            log.error("%s", line)
    for level, find in ((logging.ERROR, mistakes), (logging.WARNING, warnings)):
        for line in report(str(settings.rules_file), find(node.config.current)).splitlines():
            log.log(level, "%s", line)
    log.info("Database: %s", node.database.description)
    node.database.warn_of_absent_standbys()
    return node


def _start_statsd(node: Node) -> None:
    """It is never stopped: the next worker pushes whatever this one has not."""
    if address := node.settings.statsd:
        StatsD(node, *address).start()
        log.info("Metrics go to StatsD at %s:%d.", *address)


def _announce(settings: Settings) -> None:
    settings.check_tokens()
    for role, use in (("ingest", "Airflow's TOCSIN_TOKEN"), ("admin", "the sign-in")):
        if path := settings.token_file(role):
            log.info("The %s token, for %s, is in %s", role, use, path)
            if not settings.sqlite_file:
                log.warning(
                    "Another machine would make another. Give each the same TOCSIN_%s_TOKEN.", role.upper()
                )
    # Read here, so that a wrong one stops the command and not the server's child, again and again.
    if settings.oidc:
        log.info("People sign in through %s", settings.oidc.issuer)
    if settings.proxies:
        log.info("X-Forwarded headers are trusted, from %d in front.", settings.proxies)
    log.info("Tocsin is at %s", settings.local_url)


def _offer_sign_in(node: Node) -> None:
    settings, as_json = node.settings, node.settings.log_format == "json"
    if not settings.prints_sign_in_link:
        log.info(_HOW_TO_SIGN_IN)
        return
    link = new_sign_in_link(node.database, settings.local_url, node.clock())
    offer = f"Sign in, once and within {LINK_MINUTES} minutes: {link}"
    # On standard output, apart from the log.
    click.echo(json.dumps({"message": offer}) if as_json else offer)
