"""Celery's worker, in this process, on a real Redis."""

import logging
import threading
from contextlib import contextmanager
from itertools import count
from queue import SimpleQueue

import pytest

from tests.servers.redis import Redis
from tests.servers.waiting import eventually, free_port
from tocsin.delivery.broker import QUEUE
from tocsin.delivery.tasks import DeliveryTasks
from tocsin.errors import ExplainedError


@contextmanager
def consuming(url):
    delivered, numbers = SimpleQueue(), count(100)
    tasks = DeliveryTasks(delivered.put, url)
    tasks.consume()

    def goes_through(server):
        polls, pushes = server.calls_of("brpop"), server.calls_of("lpush")
        eventually(lambda: server.calls_of("brpop") > polls, 60)

        def is_published():
            tasks.start(number := next(numbers), was_lost=False)
            while delivered.get(timeout=30) != number:
                pass
            return server.calls_of("lpush") == pushes + 1

        return eventually(is_published, 30)

    try:
        yield tasks, goes_through
    finally:
        tasks.finish()


@pytest.mark.parametrize("restarts", [False, True])
def test_a_worker_that_has_finished_leaves_new_messages_to_the_others(redis, restarts):
    before = set(threading.enumerate())
    with consuming(redis.url) as (tasks, goes_through):
        [consumer] = [
            each for each in set(threading.enumerate()) - before if each.name == "consumer of Redis"
        ]
        if restarts:
            eventually(lambda: redis.calls_of("brpop"))
            redis.stop()
            redis.start()
        assert goes_through(redis)
    eventually(lambda: not consumer.is_alive())
    tasks.start(2, was_lost=False)
    assert redis.run("LLEN", QUEUE) == 1


def test_the_consumer_follows_the_master_there_and_back(redis, caplog):
    with Redis() as other, consuming(f"{redis.url};{other.url}") as (_, goes_through):
        assert goes_through(redis)
        other.follow(redis)
        redis.run("REPLICAOF", "127.0.0.1", other.port)
        eventually(lambda: "is a replica" in caplog.text)
        other.run("REPLICAOF", "NO", "ONE")
        assert goes_through(other)

        redis.run("REPLICAOF", "NO", "ONE")
        other.run("REPLICAOF", "127.0.0.1", redis.port)
        assert goes_through(redis)
    assert [each.message for each in caplog.records if each.levelno > logging.WARNING] == []


@pytest.mark.parametrize("denied", ["-@blocking", "resetkeys ~tocsin*"])
def test_a_redis_that_refuses_the_consumer_is_reported_once_and_gets_no_message(redis, caplog, denied):
    caplog.set_level(logging.INFO, "tocsin")
    redis.run("ACL", "SETUSER", "narrow", "on", ">hush", "~*", "&*", "+@all", *denied.split())
    with consuming(redis.url.replace("//", "//narrow:hush@")) as (tasks, goes_through):
        eventually(lambda: "out of reach" in caplog.text)
        probes = redis.calls_of("rpoplpush")
        eventually(lambda: redis.calls_of("rpoplpush") >= probes + 2)
        assert [caplog.text.count(each) for each in ("out of reach", "go through Redis")] == [1, 1]
        assert "permissions" in caplog.text
        tasks.start(1, was_lost=False)
        assert redis.calls_of("lpush") == 0
        redis.run("ACL", "SETUSER", "narrow", "resetkeys", "~*", "+@all")
        assert goes_through(redis)


@pytest.mark.slow
@pytest.mark.parametrize(("has_slots", "number"), [(False, 0), (True, 0), (True, 3)])
def test_cluster_mode_stops_the_start(has_slots, number):
    with Redis("--cluster-enabled", "yes", "--cluster-port", str(free_port())) as node:
        if has_slots:
            node.run("CLUSTER", "ADDSLOTS", *range(16_384))
        with pytest.raises(ExplainedError, match="TOCSIN_BROKER_URL names a Redis in cluster mode"):
            DeliveryTasks(print, f"redis://127.0.0.1:{node.port}/{number}").consume()
