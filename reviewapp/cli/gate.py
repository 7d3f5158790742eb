"""`reviewapp gate`: print a stored batch's scorecard, and exit by its gate."""

from pathlib import Path

import click

from reviewapp.cli.database import batch_option, project_option
from reviewapp.cli.export import stored_record
from reviewapp.cli.output import finish_record, output_options


@click.command("gate")
@batch_option
@project_option
@output_options
def command(batch_name: str, project_name: str | None, format: str, out: Path | None) -> None:
    """Print a batch's scorecard. Exit 0 for pass or informational, and 1 for fail or blocked."""
    finish_record(stored_record(batch_name, project_name), format, out)
