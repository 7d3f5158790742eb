import sys
from pathlib import Path

import click

from reviewapp.cli import EXIT_BAD_INPUT
from reviewapp.cli.database import batch_option, database, project_option, rubric_option


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@batch_option
@project_option
@rubric_option
@click.option("--keep-open", is_flag=True, help="Do not seal the batch: more runs will follow.")
@click.option("--commit", default="", help="The commit under test, for a new batch's scorecard.")
@click.option("--ci-url", default="", help="A link to the CI job, for a new batch's scorecard.")
def command(
    paths: tuple[Path, ...],
    batch_name: str,
    project_name: str | None,
    rubric_name: str | None,
    keep_open: bool,
    commit: str,
    ci_url: str,
) -> None:
    """Import runs from files, folders and archives. Runs that are already in the batch are skipped."""
    with database() as actor:
        from reviewapp.projects.batches import open_batch
        from reviewapp.projects.projects import find_project
        from reviewapp.rubrics.contracts import find_version
        from reviewapp.runs.importing import Importer

        batch = open_batch(
            actor=actor,
            project=find_project(actor, project_name),
            name=batch_name,
            version=find_version(rubric_name) if rubric_name else None,
            commit=commit,
            ci_url=ci_url,
        )
        importer, shown = Importer(actor=actor, batch=batch), 0
        for report in importer.run(paths, keep_open=keep_open):
            if (done := report.added + report.skipped) >= shown + 500:
                shown = done
                click.echo(f"{done:,} runs so far…", err=True)
    report = importer.report
    for notice in report.warnings:
        click.echo(f"Warning: {notice.source}: {notice.message}", err=True)
    for failure in report.failures:
        click.echo(f"Error: {failure.source}: {failure.message}", err=True)
    click.echo(f"{report.summary}. Batch {batch.name} is {'sealed' if report.sealed else 'open'}.")
    if report.failures:
        sys.exit(EXIT_BAD_INPUT)
