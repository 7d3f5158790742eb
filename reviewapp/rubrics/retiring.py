"""Retire a version: its batches keep it, and nothing new can take it."""

from django.db import transaction

from reviewapp.access import Ability, Actor, require
from reviewapp.audit import trail
from reviewapp.inputs import clean_text
from reviewapp.projects.models import Project
from reviewapp.rubrics.models import RubricVersion
from scoring.base import InputError


@transaction.atomic
def retire_version(*, actor: Actor, version: RubricVersion, reason: str = "") -> None:
    require(actor, Ability.ADMINISTER)
    trail.lock()
    if users := list(Project.objects.filter(rubric_version=version, archived=False).values_list("name", flat=True)):
        raise InputError(f"New batches of {', '.join(users)} still take {version}. Move each project to another first.")
    published = RubricVersion.objects.filter(pk=version.pk, status=RubricVersion.Status.PUBLISHED)
    if published.update(status=RubricVersion.Status.RETIRED):
        before, after = ({"version": version.number, "status": status} for status in ("published", "retired"))
        trail.append(
            actor, trail.Event("rubric.retired", version.name, before, after, clean_text(reason, "The reason"))
        )
