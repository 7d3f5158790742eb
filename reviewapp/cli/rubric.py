"""`reviewapp rubric`: keep rubrics in files."""

from pathlib import Path

import click

from reviewapp.cli.database import database
from reviewapp.cli.input_files import read_input
from reviewapp.cli.output_files import format_for, write_output
from scoring.rubric_changes import diff_rubrics, rubric_warnings
from scoring.rubric_files import read_rubric, write_rubric
from scoring.wording import counted


@click.group()
def command() -> None:
    """Import, export, list and retire rubrics."""


@command.command("import")
@click.argument("file")
@click.option("--cosmetic", multiple=True, metavar="KEY", help="This metric's rewording keeps its answers. Repeatable.")
@click.option("--reason", default="", help="Kept in the audit trail.")
def import_rubric(file: str, cosmetic: tuple[str, ...], reason: str) -> None:
    """Publish a YAML, JSON or spreadsheet rubric as its next version, unless nothing changed."""
    rubric = read_rubric(read_input(file), file)
    with database() as actor:
        from reviewapp.rubrics.contracts import contract_of, last_version
        from reviewapp.rubrics.publishing import publish_rubric

        last = last_version(rubric.name)
        version = publish_rubric(actor=actor, rubric=rubric, cosmetic=cosmetic, reason=reason)
        changes = diff_rubrics(contract_of(last.id).rubric, rubric) if last else []
    for warning in rubric_warnings(rubric):
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"{version} is unchanged." if version == last else f"Published {version}.")
    for change in changes:
        effect = " Its answers carry over." if change.key in cosmetic else " It needs new answers."
        click.echo(f"  {change.message}{effect if change.kind == 'reworded' else ''}")
    if last and version != last:
        click.echo("Projects and batches keep their version until `project set` or `batch set` moves them.", err=True)


@command.command("export")
@click.argument("name", metavar="NAME[@N]")
@click.option("--format", type=click.Choice(["yaml", "json"]), help="By default, that of --out's name, else yaml.")
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="By default, standard output.")
def export_rubric(name: str, format: str | None, out: Path | None) -> None:
    """Write the latest published version, or version N."""
    with database():
        from reviewapp.rubrics.contracts import contract_of, find_version

        rubric = contract_of(find_version(name, even_retired=True).id).rubric
    as_json = format_for(format, out, ("yaml", "json")) == "json"
    write_output(write_rubric(rubric, "json" if as_json else "yaml").encode(), out)


@command.command("list")
def list_rubrics() -> None:
    """List every version, with its status and digest."""
    with database():
        from django.db.models import Count, F

        from reviewapp.rubrics.models import RubricVersion

        ordered = RubricVersion.objects.order_by("name", F("number").asc(nulls_last=True))
        versions = list(ordered.annotate(size=Count("metrics")))
    names = [f"{version.name}@{version.number}" if version.number else version.name for version in versions]
    for name, version in zip(names, versions, strict=True):
        size = counted(version.size, "metric")
        click.echo(f"{name:{max(map(len, names))}}  {version.status:9}  {size:11} {version.sha256[:12]}".rstrip())


@command.command("retire")
@click.argument("name", metavar="NAME[@N]")
@click.option("--reason", default="", help="Kept in the audit trail.")
def retire(name: str, reason: str) -> None:
    """Stop new projects and batches from taking a version. Batches that have it keep it."""
    with database() as actor:
        from reviewapp.rubrics.contracts import find_version
        from reviewapp.rubrics.retiring import retire_version

        version = find_version(name, even_retired=True)
        retire_version(actor=actor, version=version, reason=reason)
    click.echo(f"{version} is retired.")
