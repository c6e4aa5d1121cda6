"""Plays a night again through the real engine, outbox and channels, to check the stand-in for the outbox."""

import re

from tests.engine.rig import Rig
from tests.fakes.pagerduty import FakePagerDuty
from tests.fakes.slack import FakeSlack
from tests.simulator.model import CHATS, MINUTE, PAGERS, START


def calls_by_real_engine(record, folder):
    """Gives them as `Receivers.calls` does."""
    rig = Rig(folder, f"sqlite:///{folder / 'tocsin.db'}")
    with FakeSlack([f"#{name}" for name in CHATS]) as slack, FakePagerDuty() as one, FakePagerDuty() as other:
        pagers = dict(zip(PAGERS, (one, other), strict=True))
        receivers = {name: slack.settings | {"channel": f"#{name}"} for name in CHATS}
        receivers |= {name: pager.settings for name, pager in pagers.items()}
        sections = dict(record.night.rules)
        rig.follow(sections.pop("routes"), sections, **receivers)
        events = {event.arrived_at: event for event in record.events}
        # An engine that skips over two minutes takes that for an outage.
        minutes = {START + n * MINUTE for n in range((record.night.end - START) // MINUTE)}
        first_seen = {}
        for time in sorted({*events, *minutes, *record.reasons}):
            rig.go_to(time)
            if time in events:
                rig.send(events[time])
            for name, call in [*_slack_calls(slack), *_pager_calls(pagers)]:
                first_seen.setdefault(name, (time, *call))
    rig.database.close()
    return list(first_seen.values())


def _slack_calls(slack):
    # A message links to its own incident last.
    incidents = {post.ts: int(re.findall(r"/incidents/(\d+)", post.shown)[-1]) for post in slack.posts}
    for message in slack.posts + slack.replies:
        call = "resolve" if message.thread_ts and not message.broadcast else "notify"
        yield message.ts, (message.channel[1:], incidents[message.thread_ts or message.ts], call)


def _pager_calls(pagers):
    for name, pager in pagers.items():
        for event in pager.events:
            is_page = any(event is page for page in pager.pages)
            if is_page or event["event_action"] != "trigger":
                incident = int(event["dedup_key"].split("-")[1])
                yield id(event), (name, incident, "page" if is_page else event["event_action"])
