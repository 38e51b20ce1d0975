"""Look at a customer's mail."""

from typing import Annotated

import typer

from carl.cli.shell import AsOf, say

app = typer.Typer()


@app.command()
def preview(
    customer: Annotated[str | None, typer.Argument(help="Without one, a sample mail.")] = None,
    to: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Send it to this test address.")] = None,
    as_of: AsOf = None,
) -> None:
    """Write one customer's mail to outbox/. It does not count as a mail, and cannot unsubscribe them."""
    from carl.jobs.campaign import preview as job
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        if to is None:
            return say(*map(str, job.preview(workspace, customer, as_of)))
        job.send_preview(workspace, customer, to, as_of)
        return say(f"Sent to {to}.")
