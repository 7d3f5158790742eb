"""Import a score sheet into a batch: all of it, or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction

from reviewapp.access import Ability, Actor, require
from reviewapp.accounts.records import add_user
from reviewapp.audit import trail
from reviewapp.formats import shape
from reviewapp.inputs import Conflict, clean_name
from reviewapp.projects.batches import lock_batch, open_batch
from reviewapp.projects.models import Batch, FailedFile, Project
from reviewapp.projects.sealing import seal_batch
from reviewapp.reviews.ledger import NewRevision, add_revisions
from reviewapp.reviews.models import Claim
from reviewapp.reviews.records import slices
from reviewapp.rubrics.models import RubricVersion
from reviewapp.runs.models import Run
from reviewapp.runs.storing import prepare_run, store_runs
from reviewapp.sheets.planning import SHEET_FORMAT, Planned, SheetPlan, plan_import
from scoring.base import InputError
from scoring.sheets import Sheet


@dataclass(frozen=True)
class SheetReport:
    batch: Batch
    plan: SheetPlan

    @property
    def summary(self) -> str:
        return f"{self.plan.summary}. Batch {self.batch.name} is {'sealed' if self.batch.sealed_at else 'open'}."


def batch_for_sheet(*, actor: Actor, project: Project, name: str, version: RubricVersion | None = None) -> Batch:
    """The batch of that name, or an unsaved one that `import_sheet` creates if it accepts the sheet."""
    require(actor, Ability.ADMINISTER, project)
    name = clean_name(name, "batch")
    if Batch.objects.filter(project=project, name=name).exists():
        return open_batch(actor=actor, project=project, name=name, version=version)
    version = version or project.rubric_version
    return Batch(project=project, name=name, rubric_version=version, policy_data=project.policy_data)


@transaction.atomic
def import_sheet(
    *,
    actor: Actor,
    batch: Batch,
    sheet: Sheet,
    create_runs: bool = False,
    judge: bool = False,
    reviewer: str = "",
    keep_open: bool = False,
) -> SheetReport:
    """`sheet` was read under the batch's rubric. `reviewer` names the author of a sheet that names nobody."""
    require(actor, Ability.ADMINISTER, batch.project)
    read_under = batch.rubric_version_id
    if batch.pk is None:
        batch = open_batch(actor=actor, project=batch.project, name=batch.name, version=batch.rubric_version)
    batch = lock_batch(batch)
    if batch.rubric_version_id != read_under:
        raise Conflict(f"Batch {batch.name!r} has just moved to {batch.contract}. Import the sheet again.")
    plan = plan_import(actor=actor, batch=batch, sheet=sheet, create_runs=create_runs, judge=judge, reviewer=reviewer)
    _release_claims(batch, plan.writes)
    if plan.new_runs:
        _create_runs(actor, batch, plan.new_runs, sheet.name)
        # Before the reviews, so that those of runs outside a sample count as picked by hand.
        if not keep_open and not FailedFile.objects.filter(batch=batch).exists():
            seal_batch(actor=actor, batch=batch)
        batch = lock_batch(batch)
    for user in plan.new_reviewers:
        user.pk = add_user(actor, user.username, kind=user.kind).pk
    if writes := plan.writes:
        for chunk in slices(writes):
            _add_reviews(actor, batch, chunk)
        after = {"file": sheet.name, "new": plan.added, "changed": plan.changed}
        trail.append(actor, trail.Event("sheet.imported", batch, after=after))
    return SheetReport(batch, plan)


def _create_runs(actor: Actor, batch: Batch, rows: list[Run], source: str) -> None:
    for chunk in slices(rows):
        runs = (shape.Run(id=r.key, task_id=r.task_id or None, format=SHEET_FORMAT) for r in chunk)
        prepared = [prepare_run(shape.FoundRun(source, run, "", b"")) for run in runs]
        if refused := store_runs(actor=actor, batch=batch, runs=prepared).refused:
            raise InputError(f"{failure.source}: {failure.message}" for failure in refused)


def _add_reviews(actor: Actor, batch: Batch, writes: Sequence[Planned]) -> None:
    runs = {run.key: run for run in Run.objects.filter(batch=batch, key__in={p.run.key for p in writes})}
    changes = [
        NewRevision(
            runs[p.run.key],
            p.reviewer,
            p.review.answers,
            p.review.invalid or "",
            p.review.note,
            reason="Changed by a later sheet." if p.effect == "changed" else "",
            imported=True,
        )
        for p in writes
    ]
    add_revisions(actor, batch, changes)


def _release_claims(batch: Batch, writes: Sequence[Planned]) -> None:
    """A claim of someone whose review is now complete would keep the run's other slot from everyone else.

    Before the trail is locked: deactivating a grader takes their claims first, and then waits for the trail.
    """
    done = {(p.run.pk, p.reviewer.pk) for p in writes if p.verdict}
    claims = Claim.objects.filter(run__batch=batch)
    claims.filter(pk__in=[claim.pk for claim in claims if (claim.run_id, claim.reviewer_id) in done]).delete()
