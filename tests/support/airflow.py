"""A throwaway Airflow on loopback with Carl's DAGs, for `make airflow`, the tests and the benchmarks."""

import base64
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil

from carl.core.bundled import bundled
from tests.support.services import free_port, listening, wait_until

AIRFLOW = Path(sys.executable).with_name("airflow")
DAGS = ("carl_sync", "carl_assortment", "carl_train", "carl_campaign", "carl_feedback", "carl_report")
USER = "admin"


@cache
def midday():
    """Settings for a shop where it is about noon, so that neither midnight nor the campaign's hour is near."""
    return {"CARL_SHOP__TIMEZONE": f"Etc/GMT{datetime.now(UTC).hour - 12:+}", "CARL_CAMPAIGN_HOUR": "0"}


def environment(home, database_url, port, variables):
    """Nothing of a developer's own Airflow or Carl gets in."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "CARL_"))}
    own = {
        "PATH": f"{AIRFLOW.parent}{os.pathsep}{os.environ['PATH']}",
        "CARL_HOME": home,
        "AIRFLOW_HOME": home,
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database_url.replace("postgresql:", "postgresql+psycopg2:"),
        "AIRFLOW__CORE__DAGS_FOLDER": bundled("dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": False,
        "AIRFLOW__CORE__PARALLELISM": 2,  # The local executor forks this many workers at once.
        "AIRFLOW__CORE__FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": port,
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 300,
    }
    return inherited | {name: str(value) for name, value in (own | variables).items()}


class Airflow:
    """Use it in a `with` block, which starts once the DAGs are there. They start paused."""

    def __init__(self, home, database_url, variables, port=None):
        self.home, self.port, self.password = home, port or free_port(), secrets.token_urlsafe(12)
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = environment(home, database_url, self.port, variables)
        self.processes = []

    def __enter__(self):
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / "simple_auth_manager_passwords.json.generated").write_text(json.dumps({USER: self.password}))
        with ExitStack() as self._stack:
            self._stack.callback(lambda: stop(self.processes))
            if self.start("migrate", "db", "migrate").wait():
                raise RuntimeError(f"Airflow could not set up its database; see {self.home / 'migrate.log'}")
            self.processes.clear()
            self.start("api-server", "api-server")
            self.start("dag-processor", "dag-processor")
            self.start("scheduler", "scheduler", "--skip-serve-logs")  # The log server binds every interface.
            self.wait(lambda: listening(self.port))
            self._client = self._stack.enter_context(httpx.Client(base_url=self.url, timeout=120, trust_env=False))
            token = self._client.post("/auth/token", json={"username": USER, "password": self.password})
            self._client.headers["Authorization"] = f"Bearer {token.json()['access_token']}"
            self.wait(lambda: self.call("GET", "dags")["total_entries"] >= len(DAGS))
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start(self, name, *words, **variables):
        with (self.home / f"{name}.log").open("w") as log:
            process = psutil.Popen(
                [AIRFLOW, *words],
                env=self.environment | variables,
                cwd=self.home,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C reaches only us, and we stop them in order.
            )
        self.processes.append(process)
        return process

    def check(self):
        if any(process.poll() is not None for process in self.processes):
            raise RuntimeError(f"A part of Airflow has ended; see the logs in {self.home}")

    def wait(self, condition, seconds=600):
        def ask():
            self.check()
            return condition() or time.sleep(0.5)  # Asking more often takes the cores from Airflow.

        return wait_until(ask, seconds)

    def call(self, method, path, **body):
        response = self._client.request(method, f"/api/v2/{path}", json=body or None)
        if response.is_error:
            raise RuntimeError(f"{method} {path}: {response.status_code} {response.text}")
        return response.json() if response.content else None

    def unpause(self, *dags):
        for dag in dags:
            self.call("PATCH", f"dags/{dag}", is_paused=False)

    def trigger(self, dag, run_after=None, logical_date=None, **conf):
        """Gives the run's path in the API."""
        run = self.call("POST", f"dags/{dag}/dagRuns", logical_date=logical_date, run_after=run_after, conf=conf)
        return _path(run)

    def runs(self, dag, run_type):
        return [_path(run) for run in self.call("GET", f"dags/{dag}/dagRuns?run_type={run_type}")["dag_runs"]]

    def tasks(self, run):
        return self.call("GET", f"{run}/taskInstances")["task_instances"]

    def finish(self, run):
        """Wait for the run to end, and give the states of each task."""
        self.wait(lambda: self.call("GET", run)["state"] in ("success", "failed"))
        tasks = self.tasks(run)
        return {task["task_id"]: {t["state"] for t in tasks if t["task_id"] == task["task_id"]} for task in tasks}


def _path(run):
    return f"dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'])}"


def family(process):
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def stop(processes):
    """End them, last started first, and whatever they started: tasks run in sessions of their own."""
    for process in reversed(processes):
        members = family(process)
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            process.terminate()
            process.wait(20)
        kill(members)
        process.wait()
