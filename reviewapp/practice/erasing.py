"""What a purge of a run does to its practice copies."""

from reviewapp.practice.models import Attempt, Case
from reviewapp.projects.batches import lock_batch
from reviewapp.reviews.models import dump_answers
from reviewapp.runs.models import Attachment, EvidencePart, Run
from scoring.answers import Answer


def erase_practice(run: Run) -> int:
    """Erase the evidence, notes and quotes of the run's cases, retire them, and return how many there are.

    Call it in the purge's transaction, with the run's batch locked and before the trail is.
    """
    cases = Case.objects.filter(source=run)
    copies = list(Run.objects.filter(case__source=run).select_related("batch__project").order_by("batch_id"))
    for copy in copies:
        lock_batch(copy.batch, even_archived=True)
    EvidencePart.objects.filter(run__in=copies).delete()
    Attachment.objects.filter(run__in=copies).delete()
    Run.objects.filter(case__source=run).update(purged=True, title="", metadata={})
    cases.update(retired=True)
    rows: list[Case | Attempt] = [*cases, *Attempt.objects.filter(case__source=run)]
    for row in rows:
        row.answers_data = dump_answers({key: Answer(value=answer.value) for key, answer in row.answers.items()})
        row.save(update_fields=["answers_data"])
    return len(copies)
