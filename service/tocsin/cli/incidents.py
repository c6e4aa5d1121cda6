"""`tocsin incident`."""

from collections.abc import Sequence
from datetime import UTC, datetime

import click

from tocsin.channels.compose import diagnosis_of, status_of
from tocsin.channels.dependencies import impact_lines, link_line, waited_for
from tocsin.channels.evidence import change_of, labelled_errors
from tocsin.cli.arguments import author_option, checked, existing_database, existing_node
from tocsin.cli.terminal import json_option, print_table, printable, printed_as_json, say, say_if_pending
from tocsin.config.rules_file.live_config import base_url
from tocsin.core.model.events import Acknowledged, Resolved, Seen, Unacknowledged
from tocsin.delivery.resends import send_again
from tocsin.engine.actions import NewNote, Request, Snooze, act_on
from tocsin.history.filters import IncidentFilter
from tocsin.history.incident_lists import list_incidents
from tocsin.history.incidents import find_incident, incident_detail
from tocsin.history.reports import summary_of
from tocsin.history.views.base import Page
from tocsin.history.views.incidents import IncidentSummary
from tocsin.sources.reruns.confirmation import confirm_rerun, preview_rerun
from tocsin.sources.reruns.views import Confirmation, left_line, preview_lines
from tocsin.store.database import Database

_ID = click.IntRange(min=0)
_id_argument = click.argument("incident_id", metavar="ID", type=_ID)
_ids_argument = click.argument("ids", nargs=-1, required=True, type=_ID, metavar="ID...")


@click.group()
def incident() -> None:
    """Look at incidents, and act on them."""


@incident.command("list")
@click.option("--state", metavar="open|acknowledged|resolved")
@click.option("--dag", "dag_id")
@click.option("--task", "task_id")
@click.option("--team")
@click.option("--limit", default=50, show_default=True)
@click.option("--cursor", help="Go on from where an earlier listing ended.")
@json_option
def list_command(**asked: object) -> None:
    """List incidents, newest first."""
    wanted = checked(IncidentFilter, asked)
    with existing_database().read() as connection:
        _print_list(list_incidents(connection, wanted, base_url()))


@incident.command()
@_id_argument
@json_option
def show(incident_id: int) -> None:
    """Show an incident's diagnosis, timeline and deliveries."""
    with existing_database().read() as connection:
        found = incident_detail(connection, find_incident(connection, incident_id), base_url())
    if printed_as_json(found):
        return
    say(f"#{found.id} {found.headline} ({found.severity}, {found.state})")
    say(*filter(None, (status_of(found), change_of(found), diagnosis_of(found))))
    say(*(f"{error.label}: {error.text}" for error in labelled_errors(found)))
    say(
        *filter(None, [waited_for(found)]), *impact_lines(found), *map(link_line, found.linked), found.url, ""
    )
    timeline = [[f"{each.at:%Y-%m-%d %H:%M:%S}", each.in_full] for each in found.timeline]
    print_table(["When (UTC)", "What"], timeline)
    if found.timeline_left_out:
        say(f"{found.timeline_left_out:,} earlier entries are left out. See {found.url}/timeline")
    say("")
    deliveries = [
        [each.id, each.receiver, each.state, each.notification and each.notification.text, each.fault]
        for each in found.deliveries
    ]
    print_table(["Delivery", "To", "State", "Notification", "Error"], deliveries)
    for earlier in found.earlier:
        say(f"Earlier: #{earlier.id}. {status_of(earlier)}")
        say(*(f"  {note.author}: {note.text}" for note in earlier.notes))


@incident.command()
@_ids_argument
@author_option
@json_option
def ack(ids: tuple[int, ...], author: str) -> None:
    """Acknowledge incidents."""
    _act(ids, Acknowledged, author)


@incident.command()
@_ids_argument
@author_option
@json_option
def unack(ids: tuple[int, ...], author: str) -> None:
    """Take acknowledgements or snoozes back, so that the incidents notify again."""
    _act(ids, Unacknowledged, author)


@incident.command()
@_ids_argument
@click.option("--for", "length", default="1h", show_default=True, metavar="DURATION")
@author_option
@json_option
def snooze(ids: tuple[int, ...], length: str, author: str) -> None:
    """Acknowledge incidents for a time, after which they notify again."""
    _act(ids, checked(Snooze, {"for": length}), author)


@incident.command()
@_ids_argument
@author_option
@json_option
def resolve(ids: tuple[int, ...], author: str) -> None:
    """Resolve incidents."""
    _act(ids, Resolved, author)


@incident.command()
@_id_argument
@click.argument("text")
@author_option
@json_option
def note(incident_id: int, text: str, author: str) -> None:
    """Add a note, which later incidents with the same cause show too."""
    _act((incident_id,), checked(NewNote, {"text": text}), author)


@incident.command()
@click.argument("delivery_id", metavar="DELIVERY", type=_ID)
@author_option
@json_option
def resend(delivery_id: int, author: str) -> None:
    """Send a delivery again. `show` gives its number."""
    node = existing_node()
    _print_chosen(node.database, [send_again(node, delivery_id, author)[0].incident_id])


@incident.command()
@_id_argument
@click.option("--confirm", "confirmation", metavar="CODE", help="The confirmation that --json gave.")
@click.option("--with-blocked", is_flag=True, help="Also clear the sensors that the incident has blocked.")
@author_option
@json_option
def rerun(incident_id: int, confirmation: str | None, with_blocked: bool, author: str) -> None:
    """Preview what Airflow would clear and, once you agree, clear and rerun it."""
    if confirmation and with_blocked:
        raise click.UsageError("A code says what is cleared. Give --confirm the `confirmation_with_blocked`.")
    node = existing_node()
    if confirmation is None:
        preview = preview_rerun(node, incident_id)
        if printed_as_json(preview):
            return
        say(*preview_lines(preview), preview.text)
        confirmation = preview.confirmation
        if with_blocked and preview.confirmation_with_blocked:
            confirmation = preview.confirmation_with_blocked
        elif preview.blocked:
            say("To clear those too, add --with-blocked.")
        if confirmation is None:
            raise SystemExit(1)
        click.confirm(f"Clear and rerun{' them all' if with_blocked else ''}?", abort=True)
    given = checked(Confirmation, {"confirmation": confirmation})
    result = confirm_rerun(node, incident_id, given.confirmation, author)
    if not printed_as_json(result):
        say(*map(left_line, result.left), result.text)
    if not result.complete:
        raise SystemExit(1)


def _act(ids: Sequence[int], request: Request, author: str) -> None:
    database, now = existing_database(), datetime.now(UTC)
    # To take an incident from somebody, name it alone.
    seen = Seen(until=now) if len(set(ids)) > 1 else None
    result = act_on(database, dict.fromkeys(ids, seen), request, author, now).result
    say_if_pending(not result.pending)
    for each in result.skipped:
        click.echo(printable(f"Skipped #{each.incident_id}: {each.why}"), err=True)
    _print_chosen(database, ids)


def _print_chosen(database: Database, ids: Sequence[int]) -> None:
    url = base_url()
    with database.read() as connection:
        items = [summary_of(find_incident(connection, each), url) for each in ids]
    _print_list(Page[IncidentSummary](items=items, next=None))


def _print_list(page: Page[IncidentSummary]) -> None:
    if printed_as_json(page):
        return
    rows = [[each.id, each.state, each.severity, each.opened_at, each.title] for each in page.items]
    print_table(["#", "State", "Severity", "Opened (UTC)", "Incident"], rows)
    if page.next:
        click.echo(f"\nFor older incidents, add --cursor {page.next}")
