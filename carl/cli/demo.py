"""Try Carl on a made-up shop."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from carl.cli.shell import say
from carl.core import progress

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[Path, typer.Option(help="The demo's own workspace, replaced each time.")] = Path("build/demo"),
    customers: Annotated[int, typer.Option(min=100, max=20_000, help="Made-up clubs.")] = 4000,
    weeks: Annotated[int, typer.Option(min=0, max=52, help="The length of the past season.")] = 16,
    seed: Annotated[int, typer.Option(min=0, help="Another seed makes up another shop.")] = 1,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the mails' links; 0 takes a free one.")] = 0,
) -> None:
    """Play a season and today's job on a made-up shop. No CARL_ variable is read, and no mail leaves this machine."""
    progress.step("Starting")
    from carl.demo.tour import run_demo, serve_demo

    tour = run_demo(folder.expanduser().resolve(), port, customers, weeks, seed)
    say(
        f"Carl sent {tour.sent_before:,} mails over the past {weeks} weeks, and {tour.sent_today:,} today, "
        "to an SMTP server on this machine.",
        f"The shop and its customers' responses are made up. On them, the report says: {tour.headline}.",
        "",
        f"The report: {tour.report.as_uri()}",
        f"Some mails: {tour.mails.as_uri()}",
    )
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        with suppress(KeyboardInterrupt):
            serve_demo(tour, lambda link: say("", f"Open the console: {link}", "The link logs you in once.", ""))
