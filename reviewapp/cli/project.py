from typing import TYPE_CHECKING, Any

import click

from reviewapp.cli.database import database, rubric_option
from reviewapp.cli.policy_options import policy_options
from scoring.policy import Policy
from scoring.policy_changes import describe_changes

if TYPE_CHECKING:
    from reviewapp.projects.models import Ruled


def describe_rules(holder: "Ruled") -> str:
    changes = describe_changes(Policy(), holder.policy)
    return f"{holder.contract}, default policy" + (f" except {changes}" if changes else "")


@click.group()
def command() -> None:
    """Create, change and list projects."""


@command.command("set")
@click.argument("name")
@rubric_option
@policy_options
@click.option("--reason", default="", help="Why, for the audit trail.")
def set_rules(name: str, rubric_name: str | None, policy_changes: dict[str, Any], reason: str) -> None:
    """Create or change a project. Its existing batches keep their own rules."""
    with database() as actor:
        from reviewapp.projects.projects import set_project
        from reviewapp.rubrics.contracts import find_version

        version = find_version(rubric_name) if rubric_name else None
        project = set_project(actor=actor, name=name, version=version, policy_changes=policy_changes, reason=reason)
        click.echo(f"Project {project.name}: {describe_rules(project)}.")


@command.command("list")
def list_projects() -> None:
    """List the projects, with their rules."""
    with database() as actor:
        from reviewapp.access import visible_projects

        for project in visible_projects(actor):
            click.echo(f"{project.name}\t{'archived' if project.archived else 'active'}\t{describe_rules(project)}")
