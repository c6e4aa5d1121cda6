"""The `TOCSIN_*` variables, and what follows from them."""

import os
import secrets
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from pydantic import Field, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from tocsin.config import variable_types as types
from tocsin.config.secret_files import SecretError, secret_in
from tocsin.config.variable_types import FOR_GOOD, Groups, Secret
from tocsin.errors import ExplainedError

DEFAULT_RULES_FILES = (Path("tocsin.yaml"), Path("tocsin.yml"))
_PERIOD = "a duration from 1d to 3650d, or off"
SECRET_ENDINGS = ("_TOKEN", "_SECRET", "_URL")
"""Of the variables that can also come from a file. A URL may hold a password."""


class SettingsError(ExplainedError):
    pass


class Periods(Struct, frozen=True):
    successes: timedelta
    rest: timedelta


class OidcSettings(Struct, frozen=True):
    issuer: str
    client_id: str
    client_secret: str | None
    scopes: str
    name_claim: str | None
    groups_claim: str
    groups: Mapping[str, frozenset[str]]
    """By the name of the role that they give."""
    team_groups: frozenset[tuple[str, str]] = frozenset()
    """Each a group, and a team for which its members are responders."""

    def __repr__(self) -> str:
        return f"OidcSettings({self.issuer})"  # Not the secret.


class _Variables(EnvSettingsSource):
    """Reads the `environ` that was given, and `NAME_FILE` for a secret. A blank variable is unset."""

    def get_field_value(self, field: FieldInfo, field_name: str) -> tuple[object, str, bool]:
        environ, name = self.current_state["environ"], str(field.alias)
        try:
            typed = secret_in(environ, name) if name.endswith(SECRET_ENDINGS) else environ.get(name, "")
        except SecretError as error:
            return error, name, False
        return typed.strip() or None, name, False


class Settings(BaseSettings):
    """A field `bind` is the variable `TOCSIN_BIND`. Its description says what to write there."""

    model_config = SettingsConfigDict(
        alias_generator=lambda name: f"TOCSIN_{name.upper()}",
        enable_decoding=False,
        extra="ignore",
        frozen=True,
        validate_default=False,
    )

    config: types.RulesPath | None = None
    data_dir: Path = Path(".tocsin")
    given_database_url: Secret = Field("", alias="TOCSIN_DATABASE_URL")
    ca_file: str = ""
    broker_url: types.BrokerUrl = None
    bind: types.BindAddress = Field(
        ("127.0.0.1", 8470), description="a host and a port, such as 127.0.0.1:8470"
    )
    proxies: int = Field(0, ge=0, le=9, description="how many proxies there are, such as 1")
    """With none, the X-Forwarded headers are anyone's words."""
    rate_limit: types.RateLimit = Field(
        600_000, description="how many events a minute, such as 60000, or off"
    )
    """For each ingest token."""
    retention: types.Period = Field(timedelta(days=90), description=_PERIOD)
    retention_successes: types.Period | None = Field(None, description=_PERIOD)
    statsd: types.StatsdAddress | None = Field(None, description="a host and a port, such as 127.0.0.1:8125")
    log_format: Literal["text", "json"] = Field("text", description="text or json")

    given_ingest_token: Secret = Field("", alias="TOCSIN_INGEST_TOKEN")
    given_admin_token: Secret = Field("", alias="TOCSIN_ADMIN_TOKEN")
    previous_ingest_token: Secret = ""
    previous_admin_token: Secret = ""
    sign_in_link: Literal["on", "off"] | None = Field(None, description="on or off")

    oidc_issuer: types.Issuer = ""
    oidc_client_id: str = ""
    oidc_client_secret: Secret = ""
    oidc_scopes: str = "email profile"
    oidc_name_claim: str | None = None
    oidc_groups_claim: str = "groups"
    oidc_viewer_groups: Groups = frozenset()
    oidc_responder_groups: Groups = frozenset()
    oidc_admin_groups: Groups = frozenset()
    oidc_team_groups: types.TeamGroups = Field(
        frozenset(), description="pairs of group=team, such as fin-oncall=finance,growth-eng=growth"
    )

    def __init__(self, environ: Mapping[str, str] = os.environ) -> None:
        super().__init__(environ=environ)
        self._environ = environ

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, **_: object
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, _Variables(settings_cls)

    @field_validator("*", mode="wrap")
    @classmethod
    def _keep_error(cls, typed: object, parse: Callable[[object], object], info: ValidationInfo) -> object:
        """A bad variable holds its error, so that it stops only the commands that use it."""
        field = cls.model_fields[str(info.field_name)]
        try:
            return typed if isinstance(typed, SecretError) else parse(typed)
        except ValidationError as error:
            if field.description:
                return SettingsError(f'{field.alias} is "{typed}". Write {field.description}.')
            return SettingsError(f"{field.alias} {error.errors()[0]['ctx']['error']}")

    if not TYPE_CHECKING:  # mypy would then allow any attribute.

        def __getattribute__(self, name):
            if isinstance(value := super().__getattribute__(name), ExplainedError):
                raise value.with_traceback(None)
            return value

    @property
    def errors(self) -> list[ExplainedError]:
        """Of each variable that would stop the commands which use it."""
        return [value for value in vars(self).values() if isinstance(value, ExplainedError)]

    @property
    def environ(self) -> Mapping[str, str]:
        """For the variables that the rules file names."""
        return self._environ

    @property
    def rules_file(self) -> Path:
        found = (path for path in DEFAULT_RULES_FILES if path.exists())
        return self.config or next(found, DEFAULT_RULES_FILES[0])

    @property
    def sqlite_file(self) -> Path | None:
        """Where the database is, unless a URL names another."""
        return None if self.given_database_url else self.data_dir / "tocsin.db"

    @property
    def database_url(self) -> str:
        return self.given_database_url or f"sqlite:///{self.sqlite_file}"

    @property
    def local_url(self) -> str:
        """Where this machine reaches the service."""
        host, port = self.bind
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    @property
    def retention_periods(self) -> Periods:
        rest, successes = self.retention, self.retention_successes
        if successes and rest < successes < FOR_GOOD:
            raise SettingsError(
                "TOCSIN_RETENTION_SUCCESSES is longer than TOCSIN_RETENTION, which holds for every event. "
                "Raise that too."
            )
        default = FOR_GOOD if rest == FOR_GOOD else timedelta(days=7)
        return Periods(min(successes or default, rest), rest)

    @property
    def prints_sign_in_link(self) -> bool:
        """Not unasked for a team, or for a collector of JSON: their logs have many readers."""
        if self.sign_in_link:
            return self.sign_in_link == "on"
        return not self.oidc and self.log_format == "text"

    @cached_property
    def oidc(self) -> OidcSettings | None:
        if not any(value.strip() for name, value in self.environ.items() if name.startswith("TOCSIN_OIDC_")):
            return None
        for name, value in (("ISSUER", self.oidc_issuer), ("CLIENT_ID", self.oidc_client_id)):
            if not value:
                raise SettingsError(f"OpenID Connect needs TOCSIN_OIDC_{name} too.")
        groups = {
            "viewer": self.oidc_viewer_groups,
            "responder": self.oidc_responder_groups,
            "admin": self.oidc_admin_groups,
        }
        if not (self.oidc_team_groups or any(groups.values())):
            raise SettingsError(
                "OpenID Connect would let nobody in. Set TOCSIN_OIDC_VIEWER_GROUPS, "
                "TOCSIN_OIDC_TEAM_GROUPS, TOCSIN_OIDC_RESPONDER_GROUPS or TOCSIN_OIDC_ADMIN_GROUPS."
            )
        return OidcSettings(
            issuer=self.oidc_issuer,
            client_id=self.oidc_client_id,
            client_secret=self.oidc_client_secret or None,
            scopes=" ".join(dict.fromkeys(["openid", *self.oidc_scopes.replace(",", " ").split()])),
            name_claim=self.oidc_name_claim,
            groups_claim=self.oidc_groups_claim,
            groups=groups,
            team_groups=self.oidc_team_groups,
        )

    @cached_property
    def admin_token(self) -> str:
        return self.given_admin_token or self._kept_token("admin")

    @cached_property
    def ingest_token(self) -> str:
        return self.given_ingest_token or self._kept_token("ingest")

    @cached_property
    def admin_tokens(self) -> tuple[str, ...]:
        """All that hold: the present one and, during a rotation, the previous one."""
        return _with_previous(self.admin_token, self.previous_admin_token)

    @cached_property
    def ingest_tokens(self) -> tuple[str, ...]:
        return _with_previous(self.ingest_token, self.previous_ingest_token)

    def check_tokens(self) -> None:
        names = ("TOCSIN_{}_TOKEN", "TOCSIN_PREVIOUS_{}_TOKEN")
        for ingest_name, token in zip(names, self.ingest_tokens, strict=False):
            if token in self.admin_tokens:
                admin_name = names[self.admin_tokens.index(token)].format("ADMIN")
                raise SettingsError(
                    f"{ingest_name.format('INGEST')} equals {admin_name}, which makes each DAG an admin."
                )

    def token_file(self, role: str) -> Path | None:
        """Where a token is kept, unless a variable gives it."""
        given = self.given_admin_token if role == "admin" else self.given_ingest_token
        return None if given else self.data_dir / f"{role}-token"

    def make_data_dir(self) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _kept_token(self, role: str) -> str:
        path = self.data_dir / f"{role}-token"
        if not path.exists():
            self.make_data_dir()
            # Linked into place whole, so that processes starting side by side agree on one.
            with tempfile.NamedTemporaryFile("w", dir=self.data_dir) as draft, suppress(FileExistsError):
                print(secrets.token_urlsafe(32), file=draft, flush=True)
                os.fsync(draft.fileno())
                path.hardlink_to(draft.name)
        if token := path.read_text().strip():
            return token
        raise SettingsError(f"{path} is empty. Delete it, and Tocsin makes a new token.")


def _with_previous(token: str, previous: str) -> tuple[str, ...]:
    return (token,) if previous in ("", token) else (token, previous)


VARIABLES = tuple(str(field.alias) for field in Settings.model_fields.values())
