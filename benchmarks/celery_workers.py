"""Kill one of two Celery workers in mid-campaign, and compare the mails with those of a single process.

Run it with `python -m benchmarks.celery_workers`. It needs Postgres and redis-server.
"""

import json
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from datetime import timedelta
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.twins import Twin, twins
from carl.jobs.workspace import Workspace
from tests.support import postgres
from tests.support.airflow import Airflow, family, kill
from tests.support.feedback import add_sent
from tests.support.services import free_port, running, wait_until

CUSTOMERS = 10_000
CONNECTIONS = 4
EARLIER = "earlier"
RELAY_SECONDS = 0.5  # Slow enough that both workers are sending when one dies.

# The same recovery as by default, only sooner.
IMPATIENT = {
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": 45,
    "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": 5,
    "CARL_MAIL__LEASE_SECONDS": 30,
}


def campaign(twin: Twin, metadata: str, redis_port: int, kill_after: int) -> int:
    """Gives the number of tries that the killed worker's task took."""
    celery = {
        "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
        "AIRFLOW__CELERY__BROKER_URL": f"redis://127.0.0.1:{redis_port}/0",
        "CARL_MAIL__CONNECTIONS": CONNECTIONS,
    }
    twin.relay.delay = RELAY_SECONDS
    with Airflow(twin.workspace.home / "airflow", metadata, twin.variables | celery | IMPATIENT) as airflow:
        victim, _ = (start_worker(airflow, twin.workspace.home / name) for name in ("victim", "survivor"))
        airflow.unpause("carl_campaign")
        run = airflow.trigger("carl_campaign")
        wait_until(lambda: twin.relay.connections > CONNECTIONS and len(twin.relay.received) >= kill_after, 900)
        airflow.processes.remove(victim)
        kill(family(victim))
        victim.wait()
        print(f"Killed a worker after {len(twin.relay.received):,} mails.")
        states = airflow.finish(run)
        assert set().union(*states.values()) == {"success"}, states
        return max(task["try_number"] for task in airflow.tasks(run) if task["task_id"] == "send")


def start_worker(airflow: Airflow, home: Path) -> subprocess.Popen:
    """A worker with an empty folder of its own, as on another machine."""
    home.mkdir()
    options = ("--concurrency", "1", "--skip-serve-logs", "--celery-hostname", f"{home.name}@localhost")
    return airflow.start(home.name, "celery", "worker", *options, AIRFLOW_HOME=str(home), CARL_HOME=str(home))


def add_earlier_mails(workspace: Workspace) -> None:
    """Else this is a first run, whose backlog each shard spreads over the coming days in its own way."""
    long_ago = dict.fromkeys(["planned_on", "mailed_on"], workspace.today() - timedelta(days=365))
    add_sent(workspace, *({"customer_id": f"{EARLIER}{number}"} | long_ago for number in range(CUSTOMERS // 4)))


def compare(bench: Bench) -> None:
    port = free_port()
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--loglevel", "warning"]
    with (
        running(redis, port, cwd=bench.folder, stdout=subprocess.DEVNULL),
        twins(bench, CUSTOMERS) as (single, spread),
        postgres.database(bench.postgres) as metadata,
    ):
        for twin in (single, spread):
            add_earlier_mails(twin.workspace)
        single.carl("run")
        expected = single.mails()
        tries = campaign(spread, metadata, port, kill_after=len(expected) // 4)
        status = json.loads(spread.carl("status", "--format", "json"))
        arrived, twice = spread.mails(), sum(count > 1 for count in spread.relay.recipients.values())
    states = Counter(mail["state"] for mail in status if not mail["address"].startswith(EARLIER))
    unknown = {mail["address"] for mail in status if mail["state"] == "unknown"}
    lost = {to.lower() for to, *_ in expected - arrived} - unknown
    print(f"A single process sent {len(expected):,} mails, and two workers {len(arrived):,}: {dict(states)}.")
    print(f"Sent twice: {twice}. Different: {len(arrived - expected)}. Missing and not unknown: {len(lost)}.")
    assert tries > 1, "the kill hit no sending task"
    assert (twice, arrived - expected, lost) == (0, set(), set())
    assert set(states) <= {"sent", "unknown"}
    assert len(unknown) <= CONNECTIONS


if __name__ == "__main__":
    if not (postgres.binaries() and shutil.which("redis-server")):
        raise SystemExit("This needs Postgres and Redis: `apt-get install postgresql redis-server`.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    with tempfile.TemporaryDirectory() as folder, postgres.server() as server:
        compare(Bench(Path(folder), server))
