"""The oracle passes a plain night, and fails it when the service is broken on purpose."""

import pytest

from tests.simulator.adapter import Tocsin
from tests.simulator.model import HOUR, MINUTE, PAGERS, START, Action, Attempt, Instance, Night, Silence
from tests.simulator.night import night_of, play
from tests.simulator.oracle import judge
from tests.simulator.printing import timeline
from tests.simulator.reporting import report_of
from tests.simulator.shrinking import shrink

ORDERS, PAYMENTS, REFUNDS = (Instance(dag, "run0", "load") for dag in ("orders", "payments", "refunds"))
RULES = {
    "routes": [
        {"name": "all", "to": ["chat", "pager"], "escalate": [{"after": "35m", "to": ["lead-pager"]}]}
    ],
    "windows": {"quiet": {"from": "00:00", "to": "02:00", "timezone": "UTC"}},
}


def reported(minute, instance, state, try_number):
    error = None if state == "succeeded" else "KeyError: 'id'"
    at = START + minute * MINUTE
    attempt = Attempt(
        instance, state, at, "ml", "critical", started_at=at, try_number=try_number, error=error
    )
    return report_of(attempt)


NIGHT = Night(
    RULES,
    [
        reported(1, PAYMENTS, "retrying", 1),
        reported(2, PAYMENTS, "succeeded", 2),
        reported(3, ORDERS, "failed", 1),
        Action(START + 4 * MINUTE, "snooze", ORDERS, ("chat",), HOUR),
        Silence(START + 5 * MINUTE, "A", {"dag": REFUNDS.dag}, 0 * MINUTE, 20 * MINUTE),
        reported(6, REFUNDS, "failed", 1),
        reported(70, ORDERS, "succeeded", 2),
    ],
    end=START + 3 * HOUR,
)


def misreading(kind, instead):
    class Misreading(Tocsin):
        def post(self, at, posted):
            if posted["type"] != kind:
                super().post(at, posted)
            elif instead:
                super().post(at, posted | {"type": instead})

    return Misreading


class SilentForEver(Tocsin):
    def silence(self, at, match, start, end):
        return super().silence(at, match, start, end + 24 * HOUR)


class NeverWaking(Tocsin):
    def act(self, at, kind, incident, until):
        super().act(at, "acknowledge", incident, None)


class ResolvingInstead(Tocsin):
    def act(self, at, kind, incident, until):
        super().act(at, "resolve", incident, None)


class Deaf(Tocsin):
    def act(self, at, kind, incident, until):
        pass


def test_a_plain_night_has_no_findings():
    record = play(NIGHT)
    assert {message.receiver for message in record.messages} == {"chat", *PAGERS}
    assert judge(record) == []


@pytest.mark.parametrize(
    ("service", "number", "kind"),
    [
        (misreading("task.failed", None), 1, "never shown"),
        (SilentForEver, 1, "not escalated"),
        (NeverWaking, 1, "silent after a snooze"),
        (misreading("task.retrying", "task.failed"), 2, "shown, but has not failed"),
        (misreading("task.succeeded", None), 3, "open after recovery"),
        (ResolvingInstead, 3, "resolved while failing"),
        (Deaf, 4, "paged for what is acknowledged"),
        (Deaf, 4, "rings on after an acknowledgement"),
    ],
)
def test_a_broken_service_is_found_out(service, number, kind):
    assert (number, kind) in {finding[:2] for finding in judge(play(NIGHT, service))}


def test_a_finding_shrinks_to_the_steps_that_matter():
    broken = misreading("task.succeeded", None)
    record, finding = shrink(NIGHT, judge(play(NIGHT, broken))[0], broken)
    assert record.night.steps == [NIGHT.steps[2], NIGHT.steps[6]]
    assert record.night.rules["routes"] == [{"name": "all", "to": ["chat", "pager"]}]
    assert timeline(record, finding).splitlines()[-1] == (
        "01:10:00 !! property 3, open after recovery: incident 1 at chat still shows orders.load@run0"
    )


def test_a_seed_fixes_its_night():
    assert play(night_of(7)).calls == play(night_of(7)).calls != play(night_of(8)).calls
