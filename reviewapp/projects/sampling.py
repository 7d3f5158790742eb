"""Store which runs a batch's seeded sample holds."""

from django.db.models import Exists, OuterRef

from reviewapp.accounts.models import User
from reviewapp.projects.models import Batch
from reviewapp.reviews.models import Review
from reviewapp.reviews.records import CHUNK
from reviewapp.runs.models import Run


def draw_sample(batch: Batch) -> None:
    """The batch must be locked, and its runs refreshed afterwards. A reviewed run outside the sample still counts."""
    runs = Run.objects.filter(batch=batch)
    drawn = sorted(batch.policy.draw_sample(runs.values_list("key", flat=True)))
    reviewed = Exists(Review.objects.filter(run=OuterRef("pk")).exclude(reviewer__kind=User.Kind.JUDGE))
    runs.filter(selection=Run.Selection.SAMPLED).update(selection=Run.Selection.NOT_SAMPLED)
    runs.filter(reviewed).update(selection=Run.Selection.HAND_PICKED)
    for start in range(0, len(drawn), CHUNK):
        runs.filter(key__in=drawn[start : start + CHUNK]).update(selection=Run.Selection.SAMPLED)
