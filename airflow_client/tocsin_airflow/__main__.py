"""`python -m tocsin_airflow test`, `doctor` and `flush`, for use inside a worker."""

from __future__ import annotations

import argparse
import sys
import time

from tocsin_airflow import doctor as checks
from tocsin_airflow import settings
from tocsin_airflow.compat import runtime
from tocsin_airflow.delivery import transport
from tocsin_airflow.delivery.flush import Flush
from tocsin_airflow.delivery.spool import Spool
from tocsin_airflow.exceptions import DeliveryError


def test(timeout: float) -> list[str]:
    """Prove the URL, the token and the spool, without raising an alert."""
    problems = []
    try:
        destination = settings.destination()
        transport.post(destination, [], timeout)
        print(f'Tocsin at {destination.url} takes events from here, as deployment "{settings.deployment()}".')
    except DeliveryError as error:
        problems.append(str(error))
    return problems + _show_spool()


def doctor(timeout: float) -> list[str]:
    """Name all that is set up wrongly, here and in the DAG files, and how to fix it."""
    # Airflow first: it holds the connection and the option for all DAGs.
    problems = checks.of_airflow() + test(timeout) + checks.of_this_machine(timeout)
    print(f"Things to fix: {len(problems)}." if problems else "Nothing to fix.", flush=True)
    return problems


def flush(timeout: float) -> list[str]:
    """Send the events that wait in the spool."""
    attempt = Flush([], until=time.monotonic() + timeout)
    attempt.run()
    print(f'Events sent for deployment "{settings.deployment()}": {attempt.sent}.')
    return attempt.problems() + _show_spool()


def _show_spool() -> list[str]:
    try:
        spool = Spool.open()
        print(f"Events waiting in {spool.folder}: {len(spool.entries())}.")
    except OSError as error:
        return [f"The spool cannot be used: {error}. Set TOCSIN_SPOOL_DIR to a writable folder."]
    return []


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tocsin_airflow")
    commands = parser.add_subparsers(required=True, dest="command")
    for command in (test, doctor, flush):
        options = commands.add_parser(command.__name__, help=command.__doc__, description=command.__doc__)
        options.add_argument("--timeout", type=float, default=30, metavar="SECONDS", help="default: 30")
        options.set_defaults(run=command)
    chosen = parser.parse_args(arguments)
    if not 0 < chosen.timeout <= 86_400:
        parser.error("--timeout must be above 0, and a day at most")
    problems = chosen.run(chosen.timeout)
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    runtime.is_command = True
    sys.exit(main())
