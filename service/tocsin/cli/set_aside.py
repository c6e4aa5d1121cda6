"""`tocsin run-again`."""

import click

from tocsin.cli.arguments import existing_node
from tocsin.cli.terminal import json_option, printed_as_json, say
from tocsin.engine import set_aside
from tocsin.history.filters import LARGEST_ID
from tocsin.store.events.set_aside import waiting_events


@click.command("run-again")
@click.argument("seqs", nargs=-1, type=click.IntRange(0, LARGEST_ID), metavar="[EVENT]...")
@click.option("--all", "every", is_flag=True, help="Each that has not been run again yet.")
@json_option
def run_again(seqs: tuple[int, ...], every: bool) -> None:
    """Have events that were set aside decided again."""
    if bool(seqs) == every:
        raise click.UsageError("Give the events' numbers, or --all.")
    node = existing_node()
    with node.database.read() as connection:
        chosen = waiting_events(connection) if every else seqs
    done = set_aside.run_again(node.database, chosen, node.clock())
    if not printed_as_json(done):
        say(
            *[f"Event {each.seq} is run again as event {each.copy_seq}." for each in done]
            or ["None is set aside."]
        )
