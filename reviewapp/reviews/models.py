from typing import Any

from django.db import models
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.rubrics.contracts import Contract, contract_of
from reviewapp.rubrics.models import RubricVersion
from reviewapp.runs.models import Run
from scoring.answers import Answer, Answers, load_answer


def dump_answers(answers: Answers) -> dict[str, Any]:
    return {key: answer.model_dump(mode="json", exclude_defaults=True) for key, answer in answers.items()}


class Answered(models.Model):
    """Answers, and the rubric version that they were given under."""

    rubric_version = models.ForeignKey(RubricVersion, on_delete=models.PROTECT, related_name="+", db_index=False)
    answers_data = models.JSONField(default=dict)
    invalid = models.CharField(max_length=30, blank=True)
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    rubric_version_id: Any

    class Meta:
        abstract = True

    @property
    def contract(self) -> Contract:
        return contract_of(self.rubric_version_id)

    @property
    def answers(self) -> dict[str, Answer]:
        return {key: load_answer(data) for key, data in self.answers_data.items()}

    def answers_under(self, contract: Contract) -> dict[str, Answer]:
        return contract.carry(self.answers, self.contract)


class Review(models.Model):
    """One reviewer's say on one run. Its content is in its revisions; the other fields here are caches."""

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="reviews", db_index=False)
    reviewer = models.ForeignKey(User, on_delete=models.PROTECT, related_name="reviews")
    latest = models.PositiveIntegerField(default=1, help_text="The number of its latest revision.")
    fills_slot = models.BooleanField(default=False)

    run_id: int
    reviewer_id: int

    class Meta:
        constraints = [models.UniqueConstraint(name="one_review_per_reviewer", fields=["run", "reviewer"])]

    def __str__(self) -> str:
        return f"{self.reviewer} on {self.run}"


class Revision(Answered):
    """Never changed, except that a purge erases its text."""

    review = models.ForeignKey(Review, on_delete=models.PROTECT, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    sequence = models.BigIntegerField(unique=True, help_text="Its audit event, which also orders a run's history.")
    withdrawn = models.BooleanField(default=False)
    note = models.TextField(blank=True)
    imported_by = models.CharField(max_length=200, blank=True)
    seconds = models.PositiveIntegerField(null=True, help_text="Active grading time, where it was measured.")

    review_id: int

    class Meta:
        constraints = [models.UniqueConstraint(name="one_revision_per_number", fields=["review", "number"])]

    def __str__(self) -> str:
        return f"{self.review}, revision {self.number}"


class Decision(Answered):
    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="decisions")
    adjudicator = models.ForeignKey(User, on_delete=models.PROTECT, related_name="decisions")
    sequence = models.BigIntegerField(unique=True, help_text="Its audit event, which also orders a run's history.")

    run_id: int

    def __str__(self) -> str:
        return f"{self.adjudicator} on {self.run}"


class Draft(Answered):
    """Unsubmitted work. Only its author sees it, and it counts for nothing."""

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="drafts", db_index=False)
    reviewer = models.ForeignKey(User, on_delete=models.PROTECT, related_name="drafts")
    note = models.TextField(blank=True)
    seconds = models.PositiveIntegerField(default=0)
    tab = models.CharField(max_length=40, help_text="The browser tab that saved last.")
    saves = models.PositiveIntegerField(default=0, help_text="That tab's count of its own saves.")
    updated_at = models.DateTimeField(default=timezone.now)

    run_id: int

    class Meta:
        constraints = [models.UniqueConstraint(name="one_draft_per_reviewer", fields=["run", "reviewer"])]

    def __str__(self) -> str:
        return f"Draft by {self.reviewer} on {self.run}"

    @property
    def stamp(self) -> str:
        return f"{self.tab}:{self.saves}"


class Claim(models.Model):
    """Holds one of a run's open slots for a reviewer."""

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="claims", db_index=False)
    reviewer = models.ForeignKey(User, on_delete=models.PROTECT, related_name="claims")
    expires_at = models.DateTimeField(null=True, help_text="Null for an assignment, which holds until it is moved.")
    created_at = models.DateTimeField(default=timezone.now)

    run_id: int
    reviewer_id: int

    class Meta:
        constraints = [models.UniqueConstraint(name="one_claim_per_reviewer", fields=["run", "reviewer"])]

    def __str__(self) -> str:
        return f"{self.reviewer} holds {self.run}"


class Recusal(models.Model):
    """Keeps a run out of one person's queue."""

    class Cause(models.TextChoices):
        SKIPPED = "skipped"
        UNBLINDED = "unblinded"

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="recusals", db_index=False)
    reviewer = models.ForeignKey(User, on_delete=models.PROTECT, related_name="recusals")
    cause = models.CharField(max_length=10, choices=Cause)
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    run_id: int

    class Meta:
        constraints = [models.UniqueConstraint(name="one_recusal_per_cause", fields=["run", "reviewer", "cause"])]

    def __str__(self) -> str:
        return f"{self.reviewer} {self.cause} {self.run}"


class Flag(models.Model):
    """A request that an adjudicator look at a run. It moves no verdict."""

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="flags")
    raised_by = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    run_id: int

    def __str__(self) -> str:
        return f"Flag on {self.run}"
