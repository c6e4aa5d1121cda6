"""What a DAG's author says about their alerts: team, destination, severity and the rest."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

SEVERITIES = ("info", "warning", "error", "critical")
DEFAULT_OWNER = "airflow"
DESTINATION = "destination"
"""The label, and the tag, that picks one of the team's destinations."""


def team_and_severity(tags: Iterable[str], owners: Iterable[str]) -> tuple[str | None, str | None]:
    """What tags such as `team:finance` and `severity:critical` say. With no such tag, an owner is the team.

    Airflow keeps neither in order, so of several the first team by name counts, and the highest severity.
    """
    pairs = [_name_and_value(tag) for tag in tags]
    teams = [value for name, value in pairs if name == "team" and value]
    people = [owner for owner in map(str.strip, owners) if owner and owner.lower() != DEFAULT_OWNER]
    severities = {value.lower() for name, value in pairs if name == "severity"} & set(SEVERITIES)
    return min(teams or people, default=None), max(severities, key=SEVERITIES.index, default=None)


def with_destination(labels: Mapping[str, str], tags: Iterable[str]) -> dict[str, str]:
    """A tag such as `destination:billing` stands in for the label. It goes first, so it is never cut."""
    named = [value for name, value in labels.items() if name.lower() == DESTINATION and value]
    tagged = sorted(value for name, value in map(_name_and_value, tags) if name == DESTINATION and value)
    others = {name: value for name, value in labels.items() if name.lower() != DESTINATION}
    return {DESTINATION: (named or tagged)[0], **others} if named or tagged else dict(labels)


def is_opted_out(tags: Iterable[str]) -> bool:
    """Whether a DAG has the tag `tocsin:off`."""
    return ("tocsin", "off") in (_name_and_value(tag.lower()) for tag in tags)


def _name_and_value(tag: str) -> tuple[str, str]:
    name, _, value = tag.partition(":")
    return name.strip().lower(), value.strip()


class Options:
    """Holds plain data only, so that Airflow can copy and pickle it.

    A bad argument is left out and noted in `mistakes`. Raising would stop the whole DAG file from importing.
    """

    def __init__(
        self,
        team: object = None,
        severity: object = None,
        runbook: object = None,
        labels: object = None,
        expect: object = None,
        destination: object = None,
        **unknown: object,
    ) -> None:
        known = "team, severity, runbook, labels, expect, destination"
        self.mistakes = [f"{name}= is not one of {known}" for name in unknown]
        self.team = self._text("team", team)
        self.severity = self._severity(severity)
        self.runbook = self._text("runbook", runbook)
        self.labels = with_destination(self._labels(labels), ())
        if picked := self._text(DESTINATION, destination):
            self.labels[DESTINATION] = picked
        self.expect = self._expect(expect)

    def over(self, defaults: Options) -> Options:
        """These options, with whatever they do not name taken from `defaults`."""
        if self is NO_OPTIONS or defaults is NO_OPTIONS:
            return defaults if self is NO_OPTIONS else self
        merged = Options(
            self.team or defaults.team,
            self.severity or defaults.severity,
            self.runbook or defaults.runbook,
            {**defaults.labels, **self.labels},
        )
        merged.expect = self.expect or defaults.expect
        merged.mistakes = list(dict.fromkeys(self.mistakes + defaults.mistakes))
        return merged

    def arguments(self) -> dict[str, object]:
        """Those that each event carries."""
        return {"team": self.team, "severity": self.severity, "runbook": self.runbook, "labels": self.labels}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Options) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return ", ".join(
            f"{name}={value!r}" for name, value in vars(self).items() if value and name != "mistakes"
        )

    def _text(self, name: str, value: object) -> str:
        if value is None:
            return ""
        try:
            return str(getattr(value, "value", value)).strip()  # An enum stands for its value.
        except Exception:
            self.mistakes.append(f"{name} cannot be written as text")
            return ""

    def _severity(self, value: object) -> str:
        severity = self._text("severity", value).lower()
        if severity and severity not in SEVERITIES:
            self.mistakes.append(f'severity "{severity}" is not one of {", ".join(SEVERITIES)}')
            return ""
        return severity

    def _labels(self, labels: object) -> dict[str, str]:
        if labels is None:
            return {}
        if not hasattr(labels, "items"):
            self.mistakes.append(f"labels is a {type(labels).__name__}, not a dict")
            return {}
        texts = {self._text("a label's name", name): self._text("a label", v) for name, v in labels.items()}
        return {name: value for name, value in texts.items() if name}

    def _expect(self, expect: object) -> list[dict[str, object]]:
        if expect is None:
            return []
        from .expectations import written

        try:
            return written(expect)
        except Exception:
            self.mistakes.append("expect cannot be written as text")
            return []


NO_OPTIONS = Options()
"""Those of most tasks. The policy asks for them many times in each parse."""
