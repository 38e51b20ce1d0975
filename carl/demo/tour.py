"""The whole demo, from an empty folder to a report and a list of mails."""

import socket
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from carl.core import progress
from carl.core.templating import environment
from carl.demo import site
from carl.demo.home import claim, without_carl_variables
from carl.demo.inbox import LOOPBACK, open_inbox
from carl.demo.pictures import draw_pictures
from carl.demo.season import play
from carl.demo.shop import make_shop
from carl.jobs.feedback.report import render
from carl.jobs.feedback.results import gather
from carl.jobs.workspace import init, open_workspace
from carl.report.wording import answer
from carl.settings import SETTINGS_FILE
from carl.web.server import serve


@dataclass(frozen=True)
class Tour:
    home: Path
    port: int
    products: pd.DataFrame
    sent_before: int
    sent_today: int
    headline: str
    report: Path
    mails: Path


@without_carl_variables()
def run_demo(home: Path, port: int, customers: int, weeks: int, seed: int) -> Tour:
    # Held meanwhile, because every mail's links name this port.
    with socket.create_server((LOOPBACK, port)) as reserved, open_inbox() as inbox:
        port = reserved.getsockname()[1]
        _set_up(home, url := f"http://{LOOPBACK}:{port}")
        # Never saved: once the demo ends, another program may take the relay's port.
        relay = {"url": inbox.url, "rate": 0, "max_data_age_days": 7 * weeks + 8}
        with open_workspace(home, {"mail": relay}) as workspace:
            progress.step("Making up a shop")
            shop = make_shop(workspace.today(), customers, seed, url, pictures := f"{url}/{site.PICTURES}")
            draw_pictures(shop["products"], home / site.PICTURES)
            letters = play(workspace, shop, inbox, weeks, seed)
            (report := home / site.REPORT).write_text(render(workspace, figures := gather(workspace)), encoding="utf-8")
            today = sum(letter.sent_at.date() == workspace.today() for letter in letters)
            mails = site.write_mails(workspace, letters, pictures)
    return Tour(home, port, shop["products"], len(letters) - today, today, answer(figures).headline, report, mails)


@without_carl_variables()
def serve_demo(tour: Tour) -> None:
    with open_workspace(tour.home) as workspace:
        serve(site.create_site(workspace, tour.products), LOOPBACK, tour.port)


def _set_up(home: Path, url: str) -> None:
    claim(home)
    settings = environment(home).get_template(f"demo/{SETTINGS_FILE}").render(url=url)
    (home / SETTINGS_FILE).write_text(settings, encoding="utf-8")
    init(home)
