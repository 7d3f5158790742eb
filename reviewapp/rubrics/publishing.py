"""Publish a rubric as the next version of its name."""

from collections.abc import Collection

from django.db import transaction

from reviewapp.access import Ability, Actor, require
from reviewapp.audit import trail
from reviewapp.inputs import clean_text
from reviewapp.rubrics.contracts import contract_of, last_version, refuse_unstorable, write_rows
from reviewapp.rubrics.models import RubricVersion
from scoring.base import InputError
from scoring.rubric import Rubric
from scoring.typed_text import hint


def next_meanings(rubric: Rubric, last: RubricVersion | None, cosmetic: Collection[str] = ()) -> dict[str, str]:
    """A metric keeps its meaning, and so its answers, if it reads as before or its rewording is declared cosmetic."""
    meanings = {key: metric.wording for key, metric in rubric.metrics.items()}
    if last:
        before = contract_of(last.id)
        for key, metric in before.rubric.metrics.items():
            if key in meanings and (key in cosmetic or metric.wording == meanings[key]):
                meanings[key] = before.meanings[key]
    return meanings


@transaction.atomic
def publish_rubric(*, actor: Actor, rubric: Rubric, cosmetic: Collection[str] = (), reason: str = "") -> RubricVersion:
    """Returns the last version instead when it is published and says the same."""
    require(actor, Ability.ADMINISTER)
    if strays := [key for key in cosmetic if key not in rubric.metrics]:
        raise InputError(f"cosmetic: {rubric.name} has no metric {strays[0]!r}. {hint(strays[0], rubric.metrics)}")
    refuse_unstorable(rubric)
    reason = clean_text(reason, "The reason")
    trail.lock()
    last = last_version(rubric.name)
    if last and last.sha256 == rubric.sha256 and last.status == RubricVersion.Status.PUBLISHED:
        return last
    number = (last.number or 0) + 1 if last else 1
    # The triggers take rows only into a version with no digest yet, so the digest is written last.
    version = RubricVersion.objects.create(
        name=rubric.name,
        number=number,
        status=RubricVersion.Status.PUBLISHED,
        title=rubric.title,
        description=rubric.description,
        author=actor.name,
    )
    write_rows(version, rubric, next_meanings(rubric, last, cosmetic))
    version.sha256 = rubric.sha256
    version.save(update_fields=["sha256"])
    before = {"version": last.number, "sha256": last.sha256} if last else None
    after = {"version": number, "sha256": rubric.sha256, "cosmetic": sorted(cosmetic)}
    trail.append(actor, trail.Event("rubric.published", rubric.name, before=before, after=after, reason=reason))
    return version
