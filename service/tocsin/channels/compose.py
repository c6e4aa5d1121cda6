"""An incident in words for someone just woken: what failed, the error, the diagnosis, then the links."""

from dataclasses import replace
from functools import partial

from tocsin.channels.dependencies import dependency_lines, roots_of, shown_links, waited_for
from tocsin.channels.evidence import change_of, labelled_errors, last_success_of
from tocsin.channels.notice import Label, Labelled, Link, Message
from tocsin.core.incidents.ending import HOW_IT_ENDED
from tocsin.core.instants import instant, written_out
from tocsin.core.model.alerts import Ending
from tocsin.core.model.decisions import Reason
from tocsin.core.model.incidents import IncidentState
from tocsin.core.model.subject import Kind
from tocsin.core.wording import counted, is_web_url, listed, span
from tocsin.history.reports import MOST_NAMED
from tocsin.history.views.diagnoses import AttemptView, DiagnosisView
from tocsin.history.views.incidents import AlertView, IncidentReport, IncidentSummary

MOST_LOG_LINKS = 10
_OPEN_LABELS: dict[Kind, Label] = {
    Kind.RETRYING: "Retrying",
    Kind.BLOCKED: "Blocked",
    Kind.AT_RISK: "At risk",
}
_ENDING_LABELS: dict[Ending | None, Label] = {
    Ending.EXPIRED: "Expired",
    Ending.FAILED_FOR_GOOD: "Failed",
    Ending.MISSED: "Late",
}
_ENDING_WORDS = {
    None: "open",
    Ending.EXPIRED: "expired",
    Ending.BY_HAND: "resolved",
    Ending.FAILED_FOR_GOOD: "failed",
    Ending.RETRY_WORKED: "succeeded",
    Ending.RUN_ENDED: "ended",
    Ending.REMOVED: "removed",
    Ending.WITHDRAWN: "no longer expected",
    Ending.ALL_ENDED: "ended",
    Ending.UNPAUSED: "unpaused",
    Ending.UNBLOCKED: "no longer blocked",
    Ending.CAUGHT_UP: "back on time",
    Ending.MISSED: "late",
}


def compose(report: IncidentReport) -> Message:
    message, write = _with_instants(report), partial(written_out, now=report.changed_at)
    return replace(
        message,
        title=write(message.title),
        summary=write(message.summary),
        status=write(message.status),
        news=write(message.news),
        diagnosis=write(message.diagnosis),
        details=tuple(map(write, message.details)),
    )


def _with_instants(report: IncidentReport) -> Message:
    message = Message(
        title=report.headline,
        state=report.state.value,
        severity=report.severity,
        source=report.deployment,
        summary=report.title,
        label=_label(report),
        status=" ".join(filter(None, (status_of(report), _left_failed(report)))),
        news=report.news if report.pings > 1 else "",
        diagnosis=" ".join(filter(None, (change_of(report), diagnosis_of(report), waited_for(report)))),
    )
    if report.diagnosis is None:
        return _as_list(message, report)
    diagnosis = report.diagnosis
    return replace(
        message,
        title=f"{diagnosis.cause}: {report.headline}" if diagnosis.named else report.headline,
        summary=_summary(report, diagnosis),
        errors=labelled_errors(report),
        details=_details(report),
        facts=_facts(report, diagnosis),
        links=_links(report, diagnosis),
    )


def _label(report: IncidentReport) -> Label | None:
    if report.kind is Kind.DIGEST:
        return "Digest"
    if report.state is IncidentState.OPEN:
        return _OPEN_LABELS.get(report.kind)
    return _ENDING_LABELS.get(report.ending)


def _as_list(message: Message, report: IncidentReport) -> Message:
    """A storm or a digest."""
    lines = [f"#{each.id} {each.title}{' (ended)' if each.ending else ''}" for each in report.members]
    if (more := report.alert_count - len(report.members)) > 0:
        lines.append(f"and {more:,} more")
    links = [Link(f"#{each.id}", each.url) for each in report.members]
    if report.kind is Kind.STORM:
        links.append(Link("All of them", report.url))
    if report.members:
        such_as = "such as " if report.alert_count > 1 else "namely "
        message = replace(message, summary=f"{report.title}, {such_as}{report.members[0].title}")
    return replace(message, details=(*lines, *report.lines), links=tuple(links))


def status_of(incident: IncidentSummary) -> str:
    if incident.state is IncidentState.ACKNOWLEDGED:
        if incident.snoozed_until:
            return (
                f"Snoozed by {incident.acknowledged_by} until {instant(incident.snoozed_until, dated=True)}."
            )
        return f"Acknowledged by {incident.acknowledged_by}."
    if incident.resolved_at is None or incident.ending is None:
        return ""
    lasted = span(incident.resolved_at - incident.opened_at)
    if incident.ending is Ending.BY_HAND:
        return f"Resolved by {incident.resolved_by} after {lasted}."
    if incident.ending is Ending.EXPIRED:
        return "Expired: no success was reported in the 30 days since its last failure."
    several = "some or all of them" if incident.ending is Ending.FAILED_FOR_GOOD else "the last of them"
    how = f"{'it' if incident.alert_count == 1 else several} {HOW_IT_ENDED.get(incident.ending, 'has ended')}"
    if incident.kind is Kind.RETRYING or incident.ending is Ending.MISSED:
        return f"After {lasted} more, {how}."
    if incident.resolved_at == incident.opened_at and not incident.pings:
        return f"Resolved before Tocsin learned of it: {how}."
    return f"Resolved after {lasted}: {how}."


def _left_failed(report: IncidentReport) -> str:
    if not report.runs_left_failed:
        return ""
    return f"Still failed in Airflow: {listed(report.runs_left_failed, report.runs_left_failed_count)}."


def _summary(report: IncidentReport, diagnosis: DiagnosisView) -> str:
    if report.kind is Kind.BLOCKED:
        return report.title
    attempt = report.attempts[-1].attempt if report.alert_count == 1 else ""
    why = diagnosis.cause or diagnosis.text
    # A sensor's timeout does not name its target.
    if diagnosis.waits_for and not (diagnosis.named or roots_of(report)):
        why = f"{waited_for(report)} {why}"
    return f"{report.headline}{f' ({attempt})' if attempt else ''}{f': {why}' if why else ''}"


def diagnosis_of(report: IncidentReport) -> str:
    diagnosis = report.diagnosis
    if diagnosis is None:
        still_open = f"{report.open_alerts:,} still open. Each is kept, and none notifies by itself."
        return report.cause or still_open
    if report.kind in (Kind.LATE, Kind.BLOCKED, Kind.AT_RISK):
        return f"{diagnosis.name}: {diagnosis.text}" if report.alert_count > 1 else diagnosis.text
    if report.kind is Kind.BROKEN:
        return ""
    if report.kind is Kind.RETRYING:
        attempt = report.attempts[-1].attempt or "again"
        return f"{diagnosis.name} has failed {attempt}. This is an early warning."
    is_one_of_many = report.alert_count > 1 or any(alert.map_index_count for alert in report.alerts)
    text = f"{diagnosis.name}: {diagnosis.text}" if is_one_of_many and diagnosis.text else diagnosis.text
    if report.dag_count > 1 and report.alert_count > 1 and not roots_of(report):
        text = f"{report.dag_count:,} DAGs fail together, so look first at what they share. {text}"
    # A message lists a few with their states. Of more, it would not show that some are over.
    if report.alert_count > MOST_NAMED and 0 < report.open_alerts < report.alert_count:
        return f"Still open: {report.open_alerts:,} of its {report.alert_count:,} alerts. {text}"
    return text


def _details(report: IncidentReport) -> tuple[str, ...]:
    all_over = report.state is IncidentState.RESOLVED and report.kind is not Kind.RETRYING
    lines = [
        ": ".join(filter(None, (alert.name, reach, alert.other_cause)))
        for alert in report.alerts
        if (reach := reach_of(alert, all_over)) or report.alert_count > 1
    ]
    if (more := report.alert_count - len(report.alerts)) > 0:
        lines.append(f"and {counted(more, 'more task' if report.kind is Kind.FAILED else 'more alert')}")
    lines += [f"Also in {each}" for each in (report.diagnosis.other_reasons if report.diagnosis else ())]
    if report.flapping and report.state is not IncidentState.RESOLVED:
        lines.append("It keeps failing and recovering, so this stays open until the failures stop.")
    return (*lines, *dependency_lines(report))


def reach_of(alert: AlertView, all_over: bool = False) -> str:
    parts = []
    if alert.map_index_count:
        indexes = listed([str(index) for index in alert.map_indexes], alert.map_index_count)
        parts.append(f"{counted(alert.map_index_count, 'map index', 'map indexes')} ({indexes})")
    if alert.run_count > 1:
        parts.append(counted(alert.run_count, "run"))
    if all_over:
        return ", ".join(parts)
    if alert.ending:
        parts.append(ending_word(alert.ending))
    elif not alert.open_failures:
        parts.append("succeeding for now")
    elif alert.open_failures < alert.failures:
        parts.append(f"{alert.open_failures:,} of {alert.failures:,} still failed")
    if alert.held_by and alert.held_by is not Reason.BLOCKED:
        parts.append("depends on another" if alert.held_by is Reason.INHIBITED else "kept quiet")
    return ", ".join(parts)


def ending_word(ending: Ending | None) -> str:
    return _ENDING_WORDS.get(ending, "recovered")


def _facts(report: IncidentReport, diagnosis: DiagnosisView) -> tuple[Labelled, ...]:
    due = f"due {diagnosis.run_at:%Y-%m-%d %H:%M} UTC" if diagnosis.run_at else None
    facts = {
        "Code": diagnosis.place,
        "Last success": last_success_of(report),
        "Run": diagnosis.run_id or due,
        "Team": listed(sorted({alert.team for alert in report.alerts if alert.team})),
        # Airflow's default owner is nobody in particular.
        "Owner": None if diagnosis.owner == "airflow" else diagnosis.owner,
    }
    return tuple(Labelled(label, text) for label, text in facts.items() if text)


def _links(report: IncidentReport, diagnosis: DiagnosisView) -> tuple[Link, ...]:
    attempts = [*report.attempts[:1], *report.attempts[1:][1 - MOST_LOG_LINKS :]]
    links = [(_log_label(attempt), attempt.log_url) for attempt in attempts]
    links += [(f"Waits for incident {each.id}", each.url) for each in diagnosis.related]
    linked = (each for each in shown_links(report) if each.url not in {url for _, url in links})
    links += [(f"#{each.incident_id}", each.url) for each in linked]
    links += [("Code change", change.url)] if (change := diagnosis.code_change) else []
    links += [("Runbook", diagnosis.runbook), (f"Incident {report.id}", report.url)]
    return tuple(Link(label, url) for label, url in links if url and is_web_url(url))


def _log_label(attempt: AttemptView) -> str:
    if attempt.try_number is not None and not attempt.from_run:
        return f"Log of attempt {attempt.try_number}"
    return "Log" if attempt.task_id and attempt.run_id and not attempt.from_run else "Open in Airflow"
