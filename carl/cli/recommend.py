"""Every customer's new products."""

import typer

from carl.cli.shell import AsOf, Format, FormatOption, Top, show_frames
from carl.core.sections import PLACES

app = typer.Typer()


@app.command()
def recommend(as_of: AsOf = None, top: Top = PLACES, form: FormatOption = Format.TABLE) -> None:
    """List every customer's new products, best first."""
    from carl.jobs.models import recommend as job
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        show_frames(job.recommend(workspace, as_of, top), form)
