import sys
from pathlib import Path

import click

from scoring.verify import check_bundle


@click.command()
@click.argument("source", metavar="DIR", type=click.Path(exists=True, readable=False, path_type=Path))
def command(source: Path) -> None:
    """Check a bundle, given as a folder or a zip, with no database.

    Checks the digests, then recomputes the scorecard from the reviews in the bundle. Exits 0 if all of it holds,
    whatever its gate says, and 1 if not.
    """
    result = check_bundle(source)
    name = click.format_filename(source)
    if result.problems:
        click.echo(f"NOT VERIFIED: {name}")
        for problem in result.problems:
            click.echo(f"- {problem}")
        sys.exit(1)
    click.echo(f"Verified: {name}. Its scorecard follows from its reviews, and its gate is: {result.verdict}.")
    if not result.wording_checked:
        click.echo(
            "Warning: another build of reviewapp wrote this bundle, so its messages were not compared, "
            "and its reports only by their verdict. Rely on scorecard.json.",
            err=True,
        )
