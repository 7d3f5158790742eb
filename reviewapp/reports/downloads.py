"""A batch's result as files. Each is computed afresh."""

from django.http import Http404, HttpResponse
from django.views.decorators.http import require_safe

from reviewapp.access import Ability, allow, get_batch
from reviewapp.reports.pairing import read_pairing
from reviewapp.web.requests import Request, download
from scoring.base import canonical_json


@require_safe
@allow(Ability.VIEW)
def drift_json(request: Request, pk: int) -> HttpResponse:
    comparison = read_pairing(request.actor, get_batch(request.actor, pk), request.GET).compare()
    if comparison is None:
        raise Http404("Nothing is compared.")
    return download(canonical_json(comparison), "drift.json", "application/json")
