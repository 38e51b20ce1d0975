"""The whole demo, from an empty folder to the console."""

import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from carl.console.app import create_console
from carl.core import progress
from carl.core.templating import environment
from carl.demo import marketing, site
from carl.demo.home import claim, without_carl_variables
from carl.demo.inbox import LOOPBACK, Inbox, open_inbox
from carl.demo.pictures import draw_pictures
from carl.demo.season import play
from carl.demo.shop import make_shop
from carl.jobs.operations import accounts, snapshots
from carl.jobs.workspace import Workspace, init, open_workspace
from carl.settings import SETTINGS_FILE
from carl.web.server import serve, serving


@dataclass(frozen=True)
class Tour:
    home: Path
    port: int
    weeks: int
    products: pd.DataFrame
    sent_before: int
    sent_today: int
    headline: str
    report: Path
    mails: Path


@without_carl_variables()
def run_demo(home: Path, port: int, customers: int, weeks: int, seed: int) -> Tour:
    # Held meanwhile, because every mail's links name this port.
    with socket.create_server((LOOPBACK, port)) as reserved:
        port = reserved.getsockname()[1]
        _set_up(home, url := f"http://{LOOPBACK}:{port}")
        with _with_a_relay(home, weeks) as (workspace, inbox):
            progress.step("Making up a shop")
            shop = make_shop(workspace.today(), customers, seed, url, pictures := f"{url}/{site.PICTURES}")
            draw_pictures(shop["products"], home / site.PICTURES)
            letters = play(workspace := marketing.before_the_season(workspace), shop, inbox, weeks, seed)
            marketing.after_todays_run(workspace)
            found = snapshots.take(workspace.refreshed(), snapshots.REPORT).content
            (report := home / site.REPORT).write_text(found["html"], encoding="utf-8")
            today = sum(letter.sent_at.date() == workspace.today() for letter in letters)
            mails = site.write_samples(workspace, letters, pictures)
    return Tour(home, port, weeks, shop["products"], len(letters) - today, today, found["headline"], report, mails)


@without_carl_variables()
def serve_demo(tour: Tour, announce: Callable[[str], None]) -> None:
    """Serve the console, and the mails' links beside it. `announce` is given a link that logs in."""
    with (
        _with_a_relay(tour.home, tour.weeks) as (workspace, _),
        serving(site.create_site(workspace, tour.products), LOOPBACK, tour.port),
    ):
        with socket.create_server((LOOPBACK, 0)) as probe:
            port = probe.getsockname()[1]
        accounts.add(workspace, marketing.ACCOUNT, secrets.token_urlsafe())
        announce(accounts.login_link(workspace, marketing.ACCOUNT, f"http://{LOOPBACK}:{port}"))
        serve(create_console(workspace), LOOPBACK, port, "the console")


@contextmanager
def _with_a_relay(home: Path, weeks: int) -> Iterator[tuple[Workspace, Inbox]]:
    with open_inbox() as inbox:
        # Never saved: once the demo ends, another program may take the relay's port.
        relay = {"url": inbox.url, "rate": 0, "max_data_age_days": 7 * weeks + 8}
        with open_workspace(home, {"mail": relay}) as workspace:
            yield workspace, inbox


def _set_up(home: Path, url: str) -> None:
    claim(home)
    settings = environment(home).get_template(f"demo/{SETTINGS_FILE}").render(url=url)
    (home / SETTINGS_FILE).write_text(settings, encoding="utf-8")
    init(home)
