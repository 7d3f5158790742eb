"""Which run a grader gets next. Claims are made under the batch's lock, so no slot is given twice."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from reviewapp.access import Ability, Actor, require, still_grades, visible_batches
from reviewapp.accounts.models import User
from reviewapp.projects.batches import lock_batch
from reviewapp.projects.models import Batch
from reviewapp.reviews.models import Claim, Recusal, Review
from reviewapp.runs.models import Run
from scoring.wording import counted


def _unexpired() -> QuerySet[Claim]:
    return Claim.objects.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


def live_claims() -> QuerySet[Claim]:
    """A claim ends with its holder's right to grade, or an assignment to someone who has left would block its slot."""
    return _unexpired().filter(still_grades("reviewer", "run__batch__project"))


def _claims_ahead_of(reviewer: User) -> QuerySet[Claim]:
    """A review from outside the queue can leave more holders than slots. The earliest then keep theirs."""
    own_earlier = _unexpired().filter(run=OuterRef("run"), reviewer=reviewer, pk__lte=OuterRef("pk"))
    return live_claims().filter(~Exists(own_earlier))


def skips_of(actor: Actor, batch: Batch | None = None) -> QuerySet[Recusal]:
    """The skips that keep a run out of this person's queue, and that they can take back."""
    filled = Review.objects.filter(run=OuterRef("run"), reviewer=actor.person, fills_slot=True)
    skips = Recusal.objects.filter(~Exists(filled), reviewer=actor.person, cause=Recusal.Cause.SKIPPED)
    return skips.filter(run__queued=True, run__batch__in=[batch] if batch else active_batches(actor))


def active_batches(actor: Actor) -> QuerySet[Batch]:
    return visible_batches(actor).filter(archived=False, project__archived=False)


def queue_batches(actor: Actor) -> list[Batch]:
    """Batches with runs to grade: those that CI waits for, longest first, then the oldest, then any demo."""
    waiting = active_batches(actor).filter(Q(tally__has_key="pending") | Q(tally__has_key="disputed"))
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
    ahead = _claims_ahead_of(reviewer).filter(run=OuterRef("pk"))
    held = Subquery(ahead.values("run").annotate(count=Count("pk")).values("count"))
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
    free = free_to(reviewer, Run.objects.all()).order_by("pk")
    # One's own expired claims count here too, so that a half-graded run comes back first if it is still free.
    own = Claim.objects.filter(reviewer=reviewer).values("run")
    run = free.filter(batch=batch, pk__in=own).first() if own.exists() else None
    if run := run or free.filter(batch=batch).first():
        _hold(run, reviewer)
        run.batch = batch
    return run


def is_held_by_others(run: Run, reviewer: User) -> bool:
    return run.queued and _claims_ahead_of(reviewer).filter(run=run).count() >= run.open_slots


def hold_slot(run: Run, reviewer: User) -> None:
    """Working on a run claims a free slot, or renews the claim. The batch must be locked.

    Not after a skip, or the save that a closing page sends would take the slot again.
    """
    if run.queued and free_to(reviewer, Run.objects.filter(pk=run.pk)).exists():
        _hold(run, reviewer)


def _hold(run: Run, reviewer: User) -> None:
    if not Claim.objects.filter(run=run, reviewer=reviewer, expires_at__isnull=False).update(expires_at=_expiry()):
        # The conflict is an assignment, which stays one.
        Claim.objects.bulk_create([Claim(run=run, reviewer=reviewer, expires_at=_expiry())], ignore_conflicts=True)


def explain_empty(actor: Actor, batch: Batch | None = None) -> str:
    """Why `claim_next` found nothing."""
    me, batches = actor.person, [batch] if batch else list(active_batches(actor))
    if not any(b.tally for b in batches):
        return "There is nothing to grade, because no runs have been imported."
    ready = [b for b in batches if not b.awaits_sample]
    waiting = Run.objects.filter(batch__in=ready, queued=True)
    reviewed = Exists(Review.objects.filter(run=OuterRef("pk"), reviewer=me, fills_slot=True))
    recusals = Recusal.objects.filter(run=OuterRef("pk"), reviewer=me)
    looked = Exists(recusals.filter(cause=Recusal.Cause.UNBLINDED))
    lapse = f"a claim lapses after {settings.CLAIM_MINUTES} idle minutes; an assignment does not"
    causes = [
        (open_to(me, waiting).count(), f"held by other graders ({lapse})"),
        (waiting.filter(~reviewed, ~looked, Exists(recusals)).count(), "that you skipped"),
        (waiting.filter(~reviewed, looked).count(), "whose answers you looked at"),
        (waiting.filter(reviewed).count(), "waiting for another reviewer"),
        (sum(b.count("disputed") for b in ready), "waiting for an adjudicator"),
        (sum(b.count("pending") for b in batches if b.awaits_sample), "waiting for the batch to be sealed and sampled"),
    ]
    parts = [f"{counted(count, 'run')} {cause}" for count, cause in causes if count]
    return f"Nothing is left for you. Still open: {'; '.join(parts)}." if parts else "Every run is graded."


def _expiry() -> datetime:
    return timezone.now() + timedelta(minutes=settings.CLAIM_MINUTES)
