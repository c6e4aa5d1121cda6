"""The threads that keep a process deciding and delivering."""

import time
from collections.abc import Iterable

from tocsin.delivery.dispatch import take_due
from tocsin.delivery.encryption import reencrypt
from tocsin.delivery.leases import Lease
from tocsin.delivery.resends import retry_parked, retry_with_own_settings
from tocsin.delivery.retries import call_in_fallbacks
from tocsin.delivery.sender import Sender
from tocsin.delivery.tasks import DeliveryTasks
from tocsin.engine.batch import Engine
from tocsin.engine.reloading import RulesFollower
from tocsin.health.heartbeat import Heartbeat
from tocsin.loop import Loop
from tocsin.node import RELOAD_SECONDS, Node
from tocsin.on_call.feeds import FeedFollower
from tocsin.on_call.slack_ids import SlackIdFinder
from tocsin.store import outage_log
from tocsin.store.database import DatabaseUnavailable

POLL_SECONDS = 0.1
UPKEEP_SECONDS = 3
FEEDS_SECONDS = 1
SLACK_IDS_SECONDS = 15
_LONGEST_BREATH_SECONDS = 0.1


class Worker:
    def __init__(self, node: Node, broker_url: str | None) -> None:
        self._node = node
        self._engine = Engine(node)
        self._sender = Sender(node)
        self._rules = RulesFollower(node)
        self._tasks = DeliveryTasks(self._deliver, broker_url)
        self._reloader = Loop("reloader", self._rules.follow, RELOAD_SECONDS)
        self._deciding = Loop("engine", self._decide, POLL_SECONDS)
        self._dispatching = Loop("outbox", self._dispatch, POLL_SECONDS)
        self._heartbeat = Heartbeat(node, self._deciding, self._dispatching)
        self._upkeep = Loop("upkeep", self._keep_up, UPKEEP_SECONDS)
        self._slack_ids = Loop("finder of Slack ids", SlackIdFinder(node).find_next, SLACK_IDS_SECONDS)
        self._feeds = Loop("reader of feeds", FeedFollower(node, self._slack_ids.wake).follow, FEEDS_SECONDS)
        self._expects_work = False
        node.database.keeps_plans = True
        node.database.wake_engine = self.wake

    def start(self) -> None:
        self._tasks.consume()
        for loop in (
            self._reloader,
            self._deciding,
            self._dispatching,
            self._upkeep,
            self._feeds,
            self._slack_ids,
        ):
            loop.start()
        self._heartbeat.start()

    def stop(self) -> None:
        """Take nothing new, and finish the sends that are under way."""
        self._heartbeat.stop()
        for loop in (self._reloader, self._deciding, self._dispatching):
            loop.stop()
        self._tasks.finish()
        for loop in (self._upkeep, self._feeds, self._slack_ids):
            loop.stop()

    def wake(self) -> None:
        """Events have just been committed."""
        self._expects_work = True
        self._deciding.wake()

    def reload_rules(self) -> None:
        """Safe as a signal handler: it takes no lock."""
        self._rules.must_reload = True

    def _decide(self) -> bool:
        began = time.monotonic()
        expects_work, self._expects_work = self._expects_work, False
        try:
            handled = self._engine.run_once(expects_work)
        finally:
            self._start(leases := self._engine.hand_over_leases())
        # A lone notification has the interpreter to itself, and the end of its send wakes the outbox.
        is_lone = handled == 1 and leases and not self._engine.has_left_work
        if is_lone or not handled:
            return False
        self._dispatching.wake()
        if handled > 1 and not self._engine.has_left_work:
            # Under load, letting events gather makes for fewer and fuller transactions.
            time.sleep(min(3 * (time.monotonic() - began), _LONGEST_BREATH_SECONDS))
        return True

    def _dispatch(self) -> bool:
        self._start(leases := take_due(self._node))
        return bool(leases)

    def _start(self, leases: Iterable[Lease]) -> None:
        for lease in leases:
            self._tasks.start(lease.attempt_id, lease.follows_a_lost_one)

    def _deliver(self, attempt_id: int) -> None:
        try:
            self._sender.deliver(attempt_id)
        except DatabaseUnavailable as error:
            outage_log.note_error(error)
        self._dispatching.wake()

    def _keep_up(self) -> None:
        self._sender.renew_leases()
        call_in_fallbacks(self._node)
        retry_parked(self._node)
        retry_with_own_settings(self._node)
        reencrypt(self._node)
