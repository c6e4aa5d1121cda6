"""Reading stored causes again after the fingerprint has changed, so that a better one pages nobody."""

from collections.abc import Sequence

from tocsin.core.causes import FINGERPRINT_VERSION
from tocsin.core.context import Context
from tocsin.core.incidents.grouping import gather_at
from tocsin.core.incidents.repeats import read_again
from tocsin.core.model.record import LAST_INCIDENT, Counter, Key, replace
from tocsin.core.model.severity import Severity
from tocsin.core.model.timers import Regroup
from tocsin.core.slices import in_slices
from tocsin.shared.limits import MAX_MESSAGE
from tocsin.shared.masking import masked

MOST_RESOLVED = 10_000
_FINGERPRINT = "fingerprint version"


def regroup_all(context: Context) -> None:
    """Once for each new fingerprint: have incidents found by their causes as it reads them.

    The open ones come first. The latest resolved ones follow, for their notes.
    """
    known = context.counters.get(_FINGERPRINT)
    if known is None or known.value < FINGERPRINT_VERSION:
        context.counters.put(Counter(key=_FINGERPRINT, value=FINGERPRINT_VERSION))
        newest_first = context.incidents.keys("urgency", *(each.rank for each in Severity))[::-1]
        last = count.value if (count := context.counters.get(LAST_INCIDENT)) else 0
        resolved = {*range(max(last - MOST_RESOLVED, 0) + 1, last + 1)}.difference(newest_first)
        in_slices(context, regroup, Regroup(), [*newest_first, *sorted(resolved, reverse=True)])


def regroup(context: Context, job: Regroup, keys: Sequence[Key]) -> None:
    for incident in context.incidents.each(keys):
        lead, route = context.alerts.get(incident.lead), context.rules.by_name.get(incident.route)
        if lead and route and lead.fingerprint_version != FINGERPRINT_VERSION:
            pending, cause = read_again(context, lead, route)
            context.alerts.put(replace(lead, title=masked(lead.title, MAX_MESSAGE)))
            title = masked(incident.cause, MAX_MESSAGE)
            renamed = replace(incident, cause=title, cause_key=pending.group_key(cause))
            if not context.incidents.put(renamed).resolved:
                gather_at(context, pending, cause, route, renamed)
