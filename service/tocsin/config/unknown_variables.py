"""Variables that look like Tocsin's, and that nothing reads."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches

from msgspec import Struct

from tocsin.config.settings import SECRET_ENDINGS, VARIABLES, Settings, SettingsError

_PREFIX = "TOCSIN_"
OF_THE_SERVICE = tuple(name.removeprefix(_PREFIX) for name in VARIABLES)
_OF_THE_CLIENT = ("URL", "PUBLIC_URL", "TOKEN", "DEPLOYMENT", "SPOOL_DIR", "ALL_DAGS", "LOG_TAIL")
_KNOWN = (*OF_THE_SERVICE, *_OF_THE_CLIENT)
_AS_FILES = tuple(f"{name}_FILE" for name in _KNOWN if f"_{name}".endswith(SECRET_ENDINGS))
_READ = {_PREFIX + name for name in (*_KNOWN, *_AS_FILES)}
_OTHER_WORDS = {
    "DATABASE_URL": r"(DB|DATABASE|POSTGRES(QL)?|PG|SQL\w*)(_(URL|URI|DSN|CONN\w*))?|DSN",
    "BROKER_URL": r"(BROKER|REDIS|CELERY\w*)(_(URL|URI))?",
    "CONFIG": r"(RULES|CONF(IG)?)(_(FILE|PATH))?",
    "BIND": "HOST|PORT|LISTEN|ADDR(ESS)?",
}
# For each Service whose name starts with "tocsin", Kubernetes sets these in every pod of its namespace.
_OF_KUBERNETES = re.compile(r"(\w+_)?(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_\w+)?)")


class UnknownVariable(Struct, frozen=True):
    name: str
    meant: str | None
    """The setting that it was surely meant for, if that is unset."""

    def __str__(self) -> str:
        fix = f"Did you mean {self.meant}?" if self.meant else "Check its spelling, or unset it."
        return f"{self.name} is set, but Tocsin has no such setting. {fix}"


def unknown_variables(environ: Mapping[str, str], of_the_rules: Collection[str]) -> Iterator[UnknownVariable]:
    for name, value in sorted(environ.items()):
        prefix, _, rest = name.upper().partition("_")
        if (
            name in _READ
            or not value.strip()
            or not get_close_matches(prefix, ["TOCSIN"], cutoff=0.8)
            or {name, name.removesuffix("_FILE")} & set(of_the_rules)
            or _OF_KUBERNETES.fullmatch(rest)
            or (rest.endswith("PORT") and value.startswith(("tcp://", "udp://", "sctp://")))
        ):
            continue
        setting = _meant(rest.strip("_"), value)
        meant = _PREFIX + setting if setting and not _is_set(_PREFIX + setting, environ) else None
        if meant and rest.endswith("_FILE") and f"{meant}_FILE" in _READ:
            meant += "_FILE"
        if meant or prefix == "TOCSIN":
            yield UnknownVariable(name, meant)


def check_that_sqlite_is_meant(settings: Settings, unknown: Iterable[UnknownVariable]) -> None:
    """Once its file exists it holds open incidents, so Tocsin goes on with it, and alerts."""
    if settings.sqlite_file and not settings.sqlite_file.exists():
        for variable in unknown:
            if variable.meant in ("TOCSIN_DATABASE_URL", "TOCSIN_DATABASE_URL_FILE"):
                raise SettingsError(f"{variable} To use SQLite, unset it.")


def _is_set(setting: str, environ: Mapping[str, str]) -> bool:
    return any(environ.get(name, "").strip() for name in {setting, f"{setting}_FILE"} & _READ)


def _meant(name: str, value: str) -> str | None:
    stem = name.removesuffix("_FILE")
    for setting, words in _OTHER_WORDS.items():
        if re.fullmatch(words, stem):
            return setting
    if value.startswith(("postgres://", "postgresql://", "postgresql+")):
        return "DATABASE_URL"
    close = get_close_matches(stem, _KNOWN, 1, 0.8) or get_close_matches(name, _KNOWN, 1, 0.8)
    return close[0] if close and close[0] in OF_THE_SERVICE else None
