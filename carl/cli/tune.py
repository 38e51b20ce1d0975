"""Find the settings that suit this shop."""

from typing import Annotated

import typer

from carl.cli.shell import AsOf, Format, FormatOption, show

app = typer.Typer()


@app.command()
def tune(
    apply: Annotated[bool, typer.Option("--apply", help="Save the confirmed settings in carl.toml.")] = False,
    as_of: AsOf = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Search the shop's history for better settings, and check them on a later period."""
    from carl.jobs.models import tune as job
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        show(job.tune(workspace, as_of, apply), form, job.COLUMNS)
