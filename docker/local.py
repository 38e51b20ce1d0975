"""Run the made-up shop under Airflow and Postgres on this machine, without Docker, until Ctrl-C."""

import signal
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import psutil

from carl.core.errors import CarlError
from carl.core.templating import environment
from carl.demo import site
from carl.demo.home import claim, without_carl_variables
from carl.demo.inbox import LOOPBACK, Inbox, open_inbox
from carl.demo.pictures import draw_pictures
from carl.demo.shop import CUSTOMERS, make_shop
from carl.jobs.operations import accounts
from carl.jobs.workspace import Workspace, init, open_workspace
from carl.settings import SETTINGS_FILE
from carl.web.server import serving
from tests.support import postgres
from tests.support.airflow import DAGS, USER, Airflow, stop
from tests.support.services import free_port, listening

FOLDER = Path(__file__).resolve().parents[1] / "build" / "airflow"
DROP, INBOX = "drop", "inbox"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def open_shop(stack: ExitStack, workspace: Workspace, port: int) -> None:
    """Leave the shop's exports for carl_sync to find, and serve its pictures and its mails' links."""
    url = f"http://{LOOPBACK}:{port}"
    shop = make_shop(workspace.today(), CUSTOMERS, 1, url, f"{url}/{site.PICTURES}")
    (workspace.home / DROP).mkdir()
    for kind, table in shop.items():
        table.to_csv(workspace.home / DROP / f"{kind}.csv", index=False)
    draw_pictures(shop["products"], workspace.home / site.PICTURES)
    stack.enter_context(serving(site.create_site(workspace, shop["products"]), LOOPBACK, port))


def open_console(stack: ExitStack, workspace: Workspace, airflow: Airflow) -> str:
    """With the tasks' settings and Airflow's login. Gives a link that logs in."""
    accounts.add(workspace, USER, airflow.password)
    port, log = free_port(), stack.enter_context((FOLDER / "console.log").open("w"))
    command = [sys.executable, "-m", "carl", "console", "--port", str(port)]
    process = psutil.Popen(command, env=airflow.environment, stdout=log, stderr=log, start_new_session=True)
    stack.callback(stop, [process])
    airflow.wait(lambda: listening(port), seconds=120)
    return accounts.login_link(workspace, USER, f"http://{LOOPBACK}:{port}")


def keep_mails(inbox: Inbox, airflow: Airflow) -> None:
    """Save what the relay takes, for as long as Airflow runs."""
    (FOLDER / INBOX).mkdir()
    while True:
        airflow.check()
        for letter in inbox.collect():
            (FOLDER / INBOX / f"{letter.key}.eml").write_bytes(letter.data)
        time.sleep(2)


@without_carl_variables()
def run(stack: ExitStack) -> None:
    claim(FOLDER)
    server, inbox = stack.enter_context(postgres.server()), stack.enter_context(open_inbox())
    database_url, metadata = (stack.enter_context(postgres.database(server)) for _ in range(2))
    url = f"http://{LOOPBACK}:{(port := free_port())}"
    settings = environment(FOLDER).get_template(f"demo/{SETTINGS_FILE}").render(url=url)
    # In the file, so that the commands find the same shop.
    (FOLDER / SETTINGS_FILE).write_text(
        f'database_url = "{database_url}"\n{settings}\n[sync]\nfolder = "{DROP}"\n', encoding="utf-8"
    )
    workspace = stack.enter_context(open_workspace(init(FOLDER)))
    open_shop(stack, workspace, port)
    # The next scheduled campaign is 16 hours off, and the last is too late to run. So the first is the user's.
    hour = (datetime.now(UTC).hour - 8) % 24
    variables = {"CARL_HOME": FOLDER, "CARL_MAIL__URL": inbox.url, "CARL_MAIL__RATE": 0, "CARL_CAMPAIGN_HOUR": hour}
    airflow = stack.enter_context(Airflow(FOLDER / "airflow", metadata, variables))
    airflow.unpause(*DAGS)
    print("Loading the made-up shop.", flush=True)
    airflow.finish(airflow.trigger("carl_sync"))
    print(
        f"Airflow:  {airflow.url}/dags/carl_campaign  (user {USER}, password {airflow.password})",
        f"Console:  {open_console(stack, workspace, airflow)}  (the same login)",
        f"Commands: CARL_HOME={FOLDER} .venv/bin/carl status",
        "No mail has been sent. Trigger carl_campaign with Rehearse on, and then with it off.",
        f"Rehearsed mails go to {FOLDER / 'outbox'}, and sent ones to {FOLDER / INBOX}.",
        "Stop with Ctrl-C.",
        sep="\n",
        flush=True,
    )
    stack.callback(print, "\nStopping; running tasks get a moment to finish.", flush=True)
    keep_mails(inbox, airflow)


def interrupt(*_: object) -> None:
    for number in STOP_SIGNALS:  # A second Ctrl-C must not cut the tidying short.
        signal.signal(number, signal.SIG_IGN)
    raise SystemExit


def main() -> None:
    if not postgres.binaries():
        raise SystemExit(f"This needs Postgres: {postgres.HOW_TO_GET}.")
    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    print("Starting Postgres and Airflow, which takes about a minute.", flush=True)
    try:
        with ExitStack() as stack:
            run(stack)
    except (CarlError, RuntimeError, TimeoutError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
