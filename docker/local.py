"""Run the made-up shop under Airflow and Postgres on this machine, without Docker, until Ctrl-C."""

import shutil
import signal
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from carl.core.errors import CarlError
from carl.core.templating import environment
from carl.demo import site
from carl.demo.home import claim, without_carl_variables
from carl.demo.inbox import LOOPBACK, Inbox, open_inbox
from carl.demo.pictures import draw_pictures
from carl.demo.shop import CUSTOMERS, make_shop
from carl.jobs.workspace import Workspace, init, open_workspace
from carl.settings import SETTINGS_FILE
from carl.web.server import serve
from tests.support import postgres
from tests.support.airflow import DAGS, USER, Airflow
from tests.support.services import free_port

FOLDER = Path(__file__).resolve().parents[1] / "build" / "airflow"
DROP = "drop"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def open_shop(workspace: Workspace, port: int) -> None:
    """Leave the shop's exports for carl_sync to find, and serve its pictures and its mails' links."""
    url = f"http://{LOOPBACK}:{port}"
    shop = make_shop(workspace.today(), CUSTOMERS, 1, url, f"{url}/{site.PICTURES}")
    (workspace.home / DROP).mkdir()
    for kind, table in shop.items():
        table.to_csv(workspace.home / DROP / f"{kind}.csv", index=False)
    draw_pictures(shop["products"], workspace.home / site.PICTURES)
    site.write_mails(workspace, [], url)
    app = site.create_site(workspace, shop["products"])
    threading.Thread(target=serve, args=(app, LOOPBACK, port), daemon=True).start()


def show_mails(workspace: Workspace, inbox: Inbox, airflow: Airflow) -> None:
    """Keep the list of mails up to date for as long as Airflow runs."""
    letters = []
    while True:
        airflow.check()
        if arrived := inbox.collect():
            letters += arrived
            shutil.rmtree(workspace.home / site.MAILS)
            site.write_mails(workspace, letters, f"{workspace.settings.links.base_url}/{site.PICTURES}")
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
    open_shop(workspace, port)
    variables = {"CARL_HOME": FOLDER, "CARL_MAIL__URL": inbox.url, "CARL_MAIL__RATE": 0}
    airflow = stack.enter_context(Airflow(FOLDER / "airflow", metadata, variables))
    airflow.unpause(*DAGS)
    airflow.trigger("carl_sync")
    airflow.trigger("carl_campaign")
    print(
        f"Airflow:  {airflow.url}  (user {USER}, password {airflow.password})",
        f"Mails:    {url}/{site.MAILS}/  (the first campaign has started, and takes a minute or two)",
        f"Commands: CARL_HOME={FOLDER} .venv/bin/carl status",
        "Stop with Ctrl-C.",
        sep="\n",
        flush=True,
    )
    stack.callback(print, "\nStopping; running tasks get a moment to finish.", flush=True)
    show_mails(workspace, inbox, airflow)


def stop(*_: object) -> None:
    for number in STOP_SIGNALS:  # A second Ctrl-C must not cut the tidying short.
        signal.signal(number, signal.SIG_IGN)
    raise SystemExit


def main() -> None:
    if not postgres.binaries():
        raise SystemExit(f"This needs Postgres: {postgres.HOW_TO_GET}.")
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    print("Starting Postgres and Airflow, which takes about a minute.", flush=True)
    try:
        with ExitStack() as stack:
            run(stack)
    except (CarlError, RuntimeError, TimeoutError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
