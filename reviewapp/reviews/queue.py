"""Which run a grader gets next. Claims are made under the batch's lock, so no slot is given twice."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from reviewapp.access import Ability, Actor, require, visible_batches
from reviewapp.accounts.models import User
from reviewapp.projects.batches import lock_batch
from reviewapp.projects.models import Batch
from reviewapp.reviews.models import Claim, Recusal, Review
from reviewapp.runs.models import Run


def live_claims() -> QuerySet[Claim]:
    return Claim.objects.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


def queue_batches(actor: Actor) -> list[Batch]:
    """Batches with runs to grade: those that CI waits for, longest first, then the oldest, then any demo."""
    batches = visible_batches(actor).filter(archived=False, project__archived=False)
    waiting = batches.filter(Q(tally__has_key="pending") | Q(tally__has_key="disputed"))
    ordered = waiting.order_by(F("awaited_at").asc(nulls_last=True), "project__made_up", "pk")
    return [batch for batch in ordered if not batch.awaits_sample]


def open_to(reviewer: User, runs: QuerySet[Run]) -> QuerySet[Run]:
    """The runs with an open slot that this person could fill, whoever holds it now."""
    mine = {"run": OuterRef("pk"), "reviewer": reviewer}
    return runs.filter(
        ~Exists(Review.objects.filter(fills_slot=True, **mine)), ~Exists(Recusal.objects.filter(**mine)), queued=True
    )


def free_to(reviewer: User, runs: QuerySet[Run]) -> QuerySet[Run]:
    """Those of them with a slot that nobody else holds."""
    others = live_claims().filter(run=OuterRef("pk")).exclude(reviewer=reviewer)
    held = Subquery(others.values("run").annotate(count=Count("pk")).values("count"))
    return open_to(reviewer, runs).filter(open_slots__gt=Coalesce(held, 0))


def claim_next(*, actor: Actor, batch: Batch | None = None) -> Run | None:
    """A run that the grader already holds, else the first free one, in one batch or across all."""
    require(actor, Ability.GRADE, batch.project if batch else None)
    for candidate in [batch] if batch else queue_batches(actor):
        if run := _claim_in(candidate, actor.person):
            return run
    return None


@transaction.atomic
def _claim_in(batch: Batch, reviewer: User) -> Run | None:
    batch = lock_batch(batch)
    if batch.awaits_sample:
        return None
    run = None
    # One's own expired claims count here too, so that a half-graded run comes back first if it is still free.
    if own := dict(
        Claim.objects.filter(reviewer=reviewer, run__batch=batch, run__queued=True).values_list("run", "expires_at")
    ):
        run = free_to(reviewer, Run.objects.filter(pk__in=list(own))).order_by("pk").first()
    run = run or free_to(reviewer, Run.objects.filter(batch=batch)).order_by("pk").first()
    if run is None:
        return None
    if run.pk not in own:
        Claim.objects.create(run=run, reviewer=reviewer, expires_at=_expiry())
    elif own[run.pk] is not None:
        Claim.objects.filter(run=run, reviewer=reviewer).update(expires_at=_expiry())
    run.batch = batch
    return run


def is_held_by_others(run: Run, reviewer: User) -> bool:
    return run.queued and live_claims().filter(run=run).exclude(reviewer=reviewer).count() >= run.open_slots


def hold_slot(run: Run, reviewer: User) -> None:
    """Working on a run claims a free slot, or renews the claim. The batch must be locked."""
    if run.queued and not is_held_by_others(run, reviewer):
        claim, created = Claim.objects.get_or_create(run=run, reviewer=reviewer, defaults={"expires_at": _expiry()})
        if not created and claim.expires_at is not None:
            claim.expires_at = _expiry()
            claim.save(update_fields=["expires_at"])


def explain_empty(actor: Actor, batch: Batch | None = None) -> str:
    """Why `claim_next` found nothing."""
    batches = [batch] if batch else list(visible_batches(actor).filter(archived=False, project__archived=False))
    if not any(b.tally for b in batches):
        return "There is nothing to grade, because no runs have been imported."
    ready = [b for b in batches if not b.awaits_sample]
    waiting = Run.objects.filter(batch__in=ready, queued=True)
    held = open_to(actor.person, waiting).count()
    recused = waiting.filter(recusals__reviewer=actor.person).distinct().count()
    causes = [
        (held, f"held by other graders (a claim lapses after {settings.CLAIM_MINUTES} idle minutes)"),
        (recused, "that you skipped or looked at"),
        (waiting.count() - held - recused, "waiting for another reviewer"),
        (sum(b.count("disputed") for b in ready), "waiting for an adjudicator"),
        (sum(b.count("pending") for b in batches if b.awaits_sample), "waiting for the batch to be sealed and sampled"),
    ]
    parts = [f"{count:,} run{'' if count == 1 else 's'} {cause}" for count, cause in causes if count > 0]
    return f"Nothing is left for you. Still open: {'; '.join(parts)}." if parts else "Every run is graded."


def _expiry() -> datetime:
    return timezone.now() + timedelta(minutes=settings.CLAIM_MINUTES)
