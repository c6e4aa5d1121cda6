"""What several commands take: their options, and the database that they act on."""

import getpass
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
from pydantic import BaseModel, TypeAdapter, ValidationError

from tocsin.config.settings import Settings
from tocsin.config.unknown_variables import unknown_variables
from tocsin.config.values.times import MinutesOrMonths, parse_duration
from tocsin.history.filters import Time
from tocsin.store.database import Database
from tocsin.store.schema import refuse_other_schema

if TYPE_CHECKING:
    from tocsin.node import Node

M = TypeVar("M", bound=BaseModel)

author_option = click.option("--author", default=getpass.getuser, help="Default: your user name.")
rules_option = click.option(
    "--config", "file", type=click.Path(path_type=Path), help="The rules file. Default: the one in force."
)


def time(typed: str) -> datetime:
    """A type for Click, as is `time_or_age`."""
    try:
        return TypeAdapter[datetime](Time).validate_python(typed)
    except ValidationError:
        raise ValueError("write a time such as 2026-03-09T02:00Z. With no zone it is UTC.") from None


def time_or_age(typed: str) -> datetime:
    try:
        return datetime.now(UTC) - parse_duration(typed)
    except MinutesOrMonths:
        raise
    except ValueError:
        return time(typed)


def checked(model: type[M], given: Mapping[str, object]) -> M:
    try:
        return model.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        from tocsin.web.ingest.posted_event import explain  # Slow to import, and seldom needed.

        raise click.UsageError(explain(error)) from None


def has_database(settings: Settings) -> bool:
    return settings.sqlite_file is None or settings.sqlite_file.exists()


def settings_of_a_database() -> Settings:
    settings = Settings()
    for variable in unknown_variables(settings.environ, ()):
        # Or the command would act on another database, unnoticed.
        if variable.meant in ("TOCSIN_DATABASE_URL", "TOCSIN_DATA_DIR"):
            click.echo(variable, err=True)
    if not has_database(settings):
        raise click.ClickException(
            f"There is no database at {settings.sqlite_file}. Run this where `tocsin serve` runs, "
            "or set TOCSIN_DATA_DIR or TOCSIN_DATABASE_URL."
        )
    return settings


def existing_database() -> Database:
    database = Database(settings_of_a_database().database_url)
    refuse_other_schema(database)
    return database


def existing_node() -> "Node":
    from tocsin.node import Node  # Slow to import, and few commands need the rules.

    node = Node.open(settings_of_a_database())
    refuse_other_schema(node.database)
    return node
