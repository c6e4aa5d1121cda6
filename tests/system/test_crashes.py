"""Nothing that got its 202 is lost, whatever dies. tests/faults has several nodes, and all faults at once."""

import http.client
import itertools
import json
import os
import random
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.servers.postgres import Postgres
from tests.servers.tocsin import Tocsin
from tests.servers.waiting import eventually
from tests.system.events import failure, success


@pytest.fixture
def rules(pagerduty):
    return {"receivers": {"pager": pagerduty.settings}, "routes": [{"to": ["pager"], "storm_limit": "off"}]}


def paged(pagerduty):
    return {page["payload"]["summary"].partition(".")[0] for page in list(pagerduty.pages)}


def web_process(serve):
    children = psutil.Process(serve.processes["serve"].pid).children()
    return next(child for child in children if "--multiprocessing-fork" in child.cmdline())


@contextmanager
def steady_failures(tocsin):
    """Gives the DAGs whose failure was accepted."""
    accepted, done = [], threading.Event()

    def post():
        for number in itertools.takewhile(lambda _: not done.wait(0.03), range(2_000)):
            with suppress(OSError, http.client.HTTPException):
                if tocsin.post(failure(f"dag_{number}")).status == 202:
                    accepted.append(f"dag_{number}")

    thread = threading.Thread(target=post)
    thread.start()
    try:
        yield accepted
    finally:
        done.set()
        thread.join()


def test_killing_the_server_at_any_moment_loses_no_alert(serve, pagerduty):
    moments = random.Random(7)
    with steady_failures(serve) as accepted:
        for _ in range(4):
            before = len(pagerduty.pages)
            eventually(lambda before=before: len(pagerduty.pages) > before + 3)
            time.sleep(moments.random() / 2)
            serve.kill("serve")
            serve.start()
    eventually(lambda: paged(pagerduty) >= set(accepted), 30)
    assert len(pagerduty.pages) == len(paged(pagerduty))

    serve.post(*map(success, paged(pagerduty)))
    serve.kill("serve")
    serve.start()
    eventually(lambda: not pagerduty.open_keys, 45)


def test_a_send_cut_off_by_a_kill_is_made_again_within_30_seconds(serve, pagerduty):
    pagerduty.hang(times=1)
    serve.post(failure())
    eventually(lambda: pagerduty.requests)
    serve.kill("serve")
    serve.start()
    assert eventually(lambda: paged(pagerduty), 30) == {"orders"}


def test_sigterm_finishes_a_slow_send_even_if_it_comes_during_a_freeze(tocsin, pagerduty):
    """On waking, any thread may take the signal."""
    pagerduty.seconds_to_answer = 2
    tocsin.post(failure())
    eventually(lambda: pagerduty.requests)
    for process in tocsin.processes.values():
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.terminate()
        process.send_signal(signal.SIGCONT)
    assert [process.wait(30) for process in tocsin.processes.values()] == [0] * len(tocsin.roles)
    [delivery] = json.loads(tocsin.run("incident", "show", "1", "--json").stdout)["deliveries"]
    assert [attempt["outcome"] for attempt in delivery["attempts"]] == ["sent"]


def test_a_failure_that_two_webs_get_at_once_is_one_message(split, tmp_path, rules, redis, pagerduty):
    """With one id, as from a client that resends, and with two, as from a callback and a listener."""
    dags = [f"dag_{number}" for number in range(20)]
    with (
        Tocsin(tmp_path / "second", rules, split.environ["TOCSIN_DATABASE_URL"], redis.url) as second,
        ThreadPoolExecutor(2) as both,
    ):
        for number, dag in enumerate(dags):
            copies = [failure(dag, id=dag), failure(dag, id=dag + "-again" * (number % 2))]
            answers = both.map(Tocsin.post, (split, second), copies)
            assert sum(answer.json["accepted"] for answer in answers) == 1 + number % 2
        split.settle()
    assert (len(pagerduty.requests), paged(pagerduty)) == (len(dags), set(dags))


def test_the_servers_child_process_is_replaced(serve, pagerduty):
    child = web_process(serve)
    with steady_failures(serve) as accepted:
        eventually(lambda: accepted)
        child.kill()
        before = len(accepted)
        eventually(lambda: len(accepted) > before + 5)
    eventually(lambda: paged(pagerduty) >= set(accepted), 30)
    assert serve.log.count("The process that takes requests has died") == 1


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_alerts_go_on_while_redis_is_dead_or_frozen(split, redis, pagerduty, fate):
    with steady_failures(split) as accepted:
        eventually(lambda: pagerduty.pages)
        redis.process.send_signal(fate)
        before = len(accepted)
        eventually(lambda: len(accepted) > before + 20)
    eventually(lambda: paged(pagerduty) >= set(accepted), 30)

    redis.stop()
    redis.start()
    eventually(lambda: redis.calls_of("brpop"), 60)


def test_a_lost_database_gives_503_and_its_return_needs_no_restart(tmp_path, rules, redis, pagerduty):
    with Postgres() as postgres, Tocsin(tmp_path, rules, postgres.new_database(), redis.url) as tocsin:
        tocsin.post(failure("first"))
        eventually(lambda: pagerduty.pages)
        assert tocsin.post(failure("before")).status == 202
        postgres.stop()
        answer = tocsin.post(failure("during"))
        assert (answer.status, answer.headers["Retry-After"]) == (503, "2")
        assert [tocsin.request("GET", path).status for path in ("/healthz", "/readyz")] == [200, 503]
        postgres.start()
        assert tocsin.post(failure("after")).status == 202
        eventually(lambda: paged(pagerduty) == {"first", "before", "after"}, 45)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="only Linux can limit a running process")
def test_a_full_disk_gives_503_and_loses_nothing_that_was_accepted(serve, pagerduty):
    processes = [web_process(serve), psutil.Process(serve.processes["serve"].pid)]
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (1_000_000, resource.RLIM_INFINITY))
    bulky = {"message": "boom", "traceback": "x" * 15_000}
    statuses = {
        f"dag_{number}": serve.post(failure(f"dag_{number}", error=bulky)).status for number in range(60)
    }
    assert set(statuses.values()) == {202, 503}

    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    statuses["afterwards"] = serve.post(failure("afterwards")).status
    assert statuses["afterwards"] == 202
    accepted = {dag for dag, status in statuses.items() if status == 202}
    eventually(lambda: paged(pagerduty) == accepted, 45)
    assert {event["dag_id"] for event in serve.events()} == accepted
