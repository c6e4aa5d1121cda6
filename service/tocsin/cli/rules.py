"""`tocsin check`, `rules`, `schema` and `test-receiver`."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from tocsin.channels.channel import LastingFault
from tocsin.channels.network.certificates import check_authorities
from tocsin.cli.arguments import author_option, existing_database, has_database, rules_option
from tocsin.cli.dry_runs import warn_of_refused_teams
from tocsin.cli.terminal import json_option, print_table, printable, printed_as_json, say
from tocsin.config.problems import Problem, RulesError, report
from tocsin.config.rules_file.assembly import Config
from tocsin.config.rules_file.json_schema import json_schema
from tocsin.config.rules_file.live_config import read_config
from tocsin.config.rules_file.one_team import load_one_team, main_file_of, seems_a_teams
from tocsin.config.rules_file.review import mistakes, mistakes_of_teams
from tocsin.config.rules_file.rule_sets import RuleSet
from tocsin.config.rules_file.warnings import warnings
from tocsin.config.settings import Settings
from tocsin.core.model.expectations import Expectation
from tocsin.core.model.record import replace
from tocsin.core.routing.routes import Route
from tocsin.core.routing.teams import team_key
from tocsin.core.wording import counted
from tocsin.delivery.receiver_tests import record_test, try_receiver
from tocsin.errors import ExplainedError
from tocsin.health.outline import TeamView, route_view, team_views
from tocsin.logs import start_logging
from tocsin.on_call.status import full_status
from tocsin.store.database import DatabaseUnavailable, checked_url

_OF_A_TEAM = ["Team", "File", "Routes", "Own receivers", "Destinations"]


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--no-secrets", is_flag=True, help="Let variables be unset, as in CI.")
@click.option(
    "--rules", "main_file", type=click.Path(path_type=Path), help="The main file, if FILE is a team's."
)
def check(file: Path | None, no_secrets: bool, main_file: Path | None) -> None:
    """Validate a rules file or a team's file, run its tests and print its routes."""
    if file and (main_file := main_file or main_file_of(file)) and main_file.resolve() != file.resolve():
        _check_team(load_one_team(main_file, file, need_secrets=not no_secrets), file)
        return
    file = file or main_file or Settings().rules_file
    try:
        config = read_config(file, need_secrets=not no_secrets)
    except RulesError as error:
        if not seems_a_teams(file):
            raise
        fix = f"If this is a team's file, run: tocsin check {shlex.quote(str(file))} --rules MAIN_FILE"
        raise ExplainedError(f"{error}\n{fix}") from None
    for wrong in dict.fromkeys(map(str, _wrong_settings(Settings()))):
        click.echo(printable(f"warning: {wrong} A server that uses this will not start."), err=True)
    _judge(config, warnings(config), mistakes(config))
    _print_routes(config.rules.routes)
    if teams := team_views(config):
        click.echo()
        print_table(_OF_A_TEAM, map(_in_short, teams))
    _print_expectations(config.rules.expectations)
    with_teams = f", {counted(len(teams), 'team')}" if teams else ""
    click.echo(f"\nOK: {counted(len(config.rules.routes), 'route')}{with_teams}{_passed(config.rule_sets)}.")


def _check_team(config: Config, file: Path) -> None:
    """What is wrong with the main file alone is not the team's to fix."""
    _judge(config, (each for each in warnings(config) if each.team), mistakes_of_teams(config))
    team = config.teams[key := team_key(file.stem)]
    _print_routes(config.rules.teams[key].routes.routes)
    _print_expectations(team.expectations)
    click.echo(printable(f"\nOK: team {team.team}, with {config.main.path}{_passed([team])}."))


def _wrong_settings(settings: Settings) -> Iterator[Exception]:
    """As far as they can be told without making a file or a connection."""
    yield from settings.errors
    checks: tuple[Callable[[], object], ...] = (
        lambda: settings.oidc,
        lambda: settings.retention_periods,
        lambda: checked_url(settings.database_url),
        lambda: None if any(map(settings.token_file, ("admin", "ingest"))) else settings.check_tokens(),
        check_authorities,
    )
    for check_one in checks:
        try:
            check_one()
        except (ExplainedError, LastingFault) as error:
            yield error


def _judge(config: Config, doubts: Iterable[Problem], found: Iterable[Problem]) -> None:
    for each in doubts:
        click.echo(
            printable(report(config.main.path, [replace(each, text=f"warning: {each.text}")])), err=True
        )
    if wrong := [*config.refused_teams.values(), *filter(None, [report(config.main.path, found)])]:
        raise ExplainedError("\n".join(wrong))


def _print_routes(routes: Iterable[Route]) -> None:
    rows = [[each.name, each.takes, each.tells] for each in map(route_view, routes)]
    print_table(["Route", "Takes", "Notifies"], rows)


def _print_expectations(expectations: Sequence[Expectation]) -> None:
    if expectations:
        click.echo()
        print_table(["Expects that", "Next deadline"], map(_expected, expectations))


def _in_short(team: TeamView) -> list[object]:
    own = ", ".join(name for name, full in team.receivers.items() if full != name)
    return [team.name, team.file, len(team.routes), own, ", ".join(team.destinations)]


def _passed(rule_sets: Iterable[RuleSet]) -> str:
    tests = sum(len(each.tests) for each in rule_sets)
    return f", {counted(tests, 'test')} passed" if tests else ""


def _expected(expectation: Expectation) -> list[object]:
    if expectation.grace:
        return [expectation, "By the DAG's schedule"]
    due = expectation.next_deadline(datetime.now(UTC)) if expectation.cron else None
    return [expectation, due and f"{due:%a %Y-%m-%d %H:%M} UTC"]


@click.command()
@json_option
def rules() -> None:
    """Show how each receiver is doing, and whether the rules' last reload failed."""
    with existing_database().read() as connection:
        found = full_status(connection, read_config(None, need_secrets=False), None, datetime.now(UTC))
    if printed_as_json(found):
        return
    rows = [
        [each.name, each.destination, each.last_sent_at, each.waiting, each.fault] for each in found.receivers
    ]
    print_table(["Receiver", "Goes to", "Last sent (UTC)", "Waiting", "Error"], rows)
    if found.windows:
        click.echo()
        times = [[each.name, "now" if each.open else each.begins_at, each.ends_at] for each in found.windows]
        print_table(["Window", "Opens (UTC)", "Closes (UTC)"], times)
    if found.teams:
        click.echo()
        teams = [[*_in_short(each), each.on_call and each.on_call.names] for each in found.teams]
        print_table([*_OF_A_TEAM, "On call"], teams)
    if found.on_call:
        say(f"On call: {found.on_call.names or 'nobody'}")
    for each in found.unlisted_teams:
        say(f"Team {each.name} is not listed." + (f' Did you mean "{each.likely}"?' if each.likely else ""))
    errors = (found.reload_error, *(team.refusal for team in found.teams))
    say(*found.unmet, *found.warnings, *(line for each in errors if each for line in each.splitlines()))


@click.command()
@click.option("--team", is_flag=True, help="That of a team's own file.")
def schema(team: bool) -> None:
    """Print the rules file's JSON Schema, for editors."""
    click.echo(json.dumps(json_schema(of_team=team), indent=2))


@click.command("test-receiver")
@click.argument("name")
@rules_option
@author_option
@json_option
def test_receiver(name: str, file: Path | None, author: str) -> None:
    """Send a marked test message. At PagerDuty it opens an incident and resolves it at once."""
    start_logging()
    config = read_config(file, need_secrets=True)
    warn_of_refused_teams(config)
    if found := mistakes(config):
        click.echo(report(str(file or Settings().rules_file), found), err=True)
    result = try_receiver(config, name)
    # Another file's receiver of that name may be another receiver.
    if file is None and has_database(Settings()):
        try:
            record_test(existing_database(), name, result, author, datetime.now(UTC))
        except (DatabaseUnavailable, ExplainedError) as error:
            click.echo(printable(f"warning: the result is not on record. {error}"), err=True)
    if not printed_as_json(result):
        click.echo(printable(result.text), err=not result.sent)
    sys.exit(0 if result.sent else 1)
