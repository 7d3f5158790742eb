"""Projects, batches and their results."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from reviewapp.access import get_batch, visible_batches, visible_projects
from reviewapp.api import auth
from reviewapp.api.gating import await_gate, gate_status
from reviewapp.api.paging import Page, Paging, page_of
from reviewapp.inputs import NotFound
from reviewapp.projects.batches import change_batch, find_batch, open_batch
from reviewapp.projects.models import Batch, Project, Ruled
from reviewapp.projects.projects import find_project
from reviewapp.projects.sealing import dismiss_file, seal_batch
from reviewapp.remote.messages import GateStatus, Remark
from reviewapp.reports.cards import batch_record, current_card, find_run, scorecard_of
from reviewapp.rubrics.contracts import find_version
from reviewapp.web.requests import Request, download
from scoring.base import Frozen, InputError
from scoring.bundle import bundle_files, zip_bundle
from scoring.jsonfile import scorecard_json
from scoring.policy import Policy
from scoring.scorecard import Scorecard

router = Router(tags=["batches"])

_ZIP = {"responses": {200: {"description": "The bundle.", "content": {"application/zip": {}}}}}


class ProjectOut(BaseModel):
    id: int
    name: str
    rubric: str = Field(description="NAME@VERSION.")
    policy: Policy
    archived: bool
    created_at: datetime


class BatchOut(ProjectOut):
    project: str
    sealed: bool
    commit: str
    ci_url: str
    tally: dict[str, int] = Field(description="Runs by verdict, or else by state.")
    decided: int
    to_decide: int = Field(description="Every run that the result needs, decided or not.")
    failed_file_count: int


class Rules(Frozen):
    rubric: str | None = Field(None, description="NAME or NAME@VERSION. Needs the administer scope.")
    policy: dict[str, Any] = Field({}, description="The fields to change. Needs the administer scope.")


class NewBatch(Rules):
    name: str
    project: str | None = Field(None, description="By default a CI token's own, else `default`.")
    commit: str = ""
    ci_url: str = ""


class RuleChange(Rules):
    reason: str = Field("", description="Needed once grading has begun.")


class Dismissal(Frozen):
    file: str
    reason: str


class BatchQuery(Paging):
    project: str | None = None


def _ruled(row: Ruled) -> dict[str, Any]:
    rubric = f"{row.contract.rubric.name}@{row.contract.number}"
    return {"id": row.pk, "rubric": rubric} | {n: getattr(row, n) for n in ("name", "policy", "archived", "created_at")}


def _project(project: Project) -> ProjectOut:
    return ProjectOut(**_ruled(project))


def _batch(batch: Batch) -> BatchOut:
    failed = batch.failed_files.count()
    return BatchOut(
        **_ruled(batch),
        project=batch.project.name,
        sealed=batch.sealed_at is not None and not failed,
        commit=batch.commit,
        ci_url=batch.ci_url,
        tally=batch.tally,
        decided=batch.decided,
        to_decide=batch.to_decide,
        failed_file_count=failed,
    )


@router.get("/projects", response=Page[ProjectOut], auth=auth.VIEW)
def list_projects(request: Request, paging: Query[Paging]) -> Any:
    return page_of(visible_projects(request.actor), paging, lambda rows: map(_project, rows))


@router.get("/batches", response=Page[BatchOut], auth=auth.VIEW)
def list_batches(request: Request, query: Query[BatchQuery]) -> Any:
    batches = visible_batches(request.actor).prefetch_related("failed_files")
    if query.project is not None:
        batches = batches.filter(project__name=query.project)
    return page_of(batches, query, lambda rows: map(_batch, rows))


@router.post("/batches", response=BatchOut, auth=auth.UPLOAD)
def create_batch(request: Request, new: NewBatch) -> BatchOut:
    """If the project has a batch of that name, it is returned unchanged."""
    batch = open_batch(
        actor=request.actor,
        project=find_project(request.actor, new.project),
        name=new.name,
        version=find_version(new.rubric) if new.rubric else None,
        policy_changes=new.policy,
        commit=new.commit,
        ci_url=new.ci_url,
    )
    return _batch(batch)


@router.get("/batches/lookup", response=BatchOut, auth=auth.VIEW)
def look_up_batch(request: Request, name: str, project: str | None = None) -> BatchOut:
    try:
        return _batch(find_batch(request.actor, name, project))
    except InputError as error:
        raise NotFound(error.problems) from None


@router.get("/batches/{int:batch_id}", response=BatchOut, auth=auth.VIEW)
def read_batch(request: Request, batch_id: int) -> BatchOut:
    return _batch(get_batch(request.actor, batch_id))


@router.patch("/batches/{int:batch_id}", response=BatchOut, auth=auth.ADMINISTER)
def change_rules(request: Request, batch_id: int, change: RuleChange) -> BatchOut:
    batch = change_batch(
        actor=request.actor,
        batch=get_batch(request.actor, batch_id),
        version=find_version(change.rubric) if change.rubric else None,
        policy_changes=change.policy,
        reason=change.reason,
    )
    return _batch(batch)


@router.post("/batches/{int:batch_id}/seal", response=BatchOut, auth=auth.UPLOAD)
def seal(request: Request, batch_id: int) -> BatchOut:
    return _batch(seal_batch(actor=request.actor, batch=get_batch(request.actor, batch_id)))


@router.get("/batches/{int:batch_id}/failed-files", response=Page[Remark], auth=auth.UPLOAD)
def list_failed_files(request: Request, batch_id: int, paging: Query[Paging]) -> Any:
    failed = get_batch(request.actor, batch_id).failed_files.all()
    return page_of(failed, paging, lambda rows: (Remark(source=row.name, message=row.message) for row in rows))


@router.post("/batches/{int:batch_id}/dismissals", response=BatchOut, auth=auth.ADMINISTER)
def dismiss(request: Request, batch_id: int, dismissal: Dismissal) -> BatchOut:
    batch = get_batch(request.actor, batch_id)
    return _batch(dismiss_file(actor=request.actor, batch=batch, name=dismissal.file, reason=dismissal.reason))


@router.get("/batches/{int:batch_id}/gate", response=GateStatus, auth=auth.VIEW)
def read_gate(request: Request, batch_id: int) -> GateStatus:
    return gate_status(get_batch(request.actor, batch_id))


@router.post("/batches/{int:batch_id}/gate", response=GateStatus, auth=auth.VIEW)
def ask_gate(request: Request, batch_id: int) -> GateStatus:
    """As GET, and a batch that waits for people moves to the front of their queues."""
    return await_gate(actor=request.actor, batch=get_batch(request.actor, batch_id))


@router.get("/batches/{int:batch_id}/scorecard", response=Scorecard, auth=auth.VIEW)
def read_scorecard(request: Request, batch_id: int, run: str | None = None) -> HttpResponse:
    """With `run`, the scorecard of the run with that key."""
    batch = get_batch(request.actor, batch_id)
    card = current_card(batch) if run is None else scorecard_of(batch, find_run(batch, run))
    return HttpResponse(scorecard_json(card), "application/json")


@router.get("/batches/{int:batch_id}/bundle", auth=auth.VIEW, openapi_extra=_ZIP)
def read_bundle(request: Request, batch_id: int, run: str | None = None) -> HttpResponse:
    batch = get_batch(request.actor, batch_id)
    files = bundle_files(batch_record(batch, None if run is None else find_run(batch, run)))
    return download(zip_bundle(files), "bundle.zip", "application/zip")
