"""Actions that store runs and attachments."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction

from reviewapp.access import Ability, Actor, require
from reviewapp.audit import trail
from reviewapp.formats import shape
from reviewapp.formats.titles import title_of
from reviewapp.pointers.find import find_pointers
from reviewapp.pointers.patterns import Pattern
from reviewapp.projects.batches import lock_batch
from reviewapp.projects.models import Batch
from reviewapp.projects.sealing import reopen
from reviewapp.reviews.records import run_record
from reviewapp.reviews.standing import adjust_tally, standing_fields
from reviewapp.runs.evidence import Packed, pack, pack_attachment
from reviewapp.runs.models import Attachment, EvidencePart, Run, join_tags
from scoring.base import InputError, in_bulk
from scoring.policy import digest_prompt
from scoring.settlement import settle

_PROVENANCE = ("invocation", "started_at", "finished_at", "platform", "target")


@dataclass
class Prepared:
    """A run made ready outside any transaction, so that graders never wait for parsing."""

    source: str
    row: Run
    evidence: Packed
    attachments: list[Attachment]

    @property
    def size(self) -> int:
        return self.evidence.size + sum(len(a.body) + len(a.image or b"") for a in self.attachments)


@dataclass
class Stored:
    added: list[Run] = field(default_factory=list)
    skipped: list[Run] = field(default_factory=list)
    refused: list[shape.Failure] = field(default_factory=list)


@in_bulk()
def prepare_run(found: shape.FoundRun, patterns: Sequence[Pattern] = ()) -> Prepared:
    run = found.run
    findings = find_pointers(run, patterns)
    packed = pack(run, findings, found.original_name, found.original)
    row = Run(
        key=run.id,
        title=title_of(run.task or ""),
        provenance={name: value for name in _PROVENANCE if (value := getattr(run, name))},
        metadata=run.metadata,
        step_count=len(run.steps),
        pointer_codes=join_tags({pointer.code for pointer in findings.pointers if pointer.level == "warning"}),
        prompt_sha256=digest_prompt(run.task) if run.task else "",
        evidence_sha256=packed.sha256,
        original_sha256=hashlib.sha256(found.original).hexdigest() if found.original else "",
        **{name: (getattr(run, name) or "")[:255] for name in ("task_id", "agent", "agent_version", "model")},
    )
    return Prepared(found.source, row, packed, [pack_attachment(a) for a in run.attachments])


@transaction.atomic
def store_runs(*, actor: Actor, batch: Batch, runs: Sequence[Prepared]) -> Stored:
    """Add the new runs. One already here is skipped if its content is the same, and refused if not."""
    require(actor, Ability.UPLOAD, batch.project)
    batch = lock_batch(batch)
    known = {run.key: run for run in Run.objects.filter(batch=batch, key__in=[p.row.key for p in runs])}
    result, fresh, events, attachments = Stored(), [], [], []
    for prepared in runs:
        row, twin = prepared.row, known.get(prepared.row.key)
        try:
            if twin is None:
                events += reopen(batch)
                known[row.key] = twin = row
                fresh.append(prepared)
            else:
                _check_same(row, twin)
                result.skipped.append(twin)
        except InputError as error:
            result.refused.append(shape.Failure(prepared.source, str(error)))
        else:
            attachments += [(twin, attachment) for attachment in prepared.attachments]

    rubric, policy = batch.contract.rubric, batch.policy
    result.added = [prepared.row for prepared in fresh]
    for row in result.added:
        row.batch = batch
        vars(row).update(standing_fields(settle(rubric, policy, run_record(row, [], rubric, policy))))
    Run.objects.bulk_create(result.added)
    EvidencePart.objects.bulk_create(
        EvidencePart(run=prepared.row, name=name, data=data)
        for prepared in fresh
        for name, data in prepared.evidence.parts.items()
    )
    adjust_tally(batch, Counter(row.bucket for row in result.added))
    events += [_imported(prepared) for prepared in fresh]
    trail.append(actor, *events, *_add_attachments(attachments))
    return result


def _check_same(row: Run, twin: Run) -> None:
    # The original's digest still matches after an upgrade whose reader gets more out of the same file.
    same_file = row.original_sha256 and row.original_sha256 == twin.original_sha256
    if row.evidence_sha256 != twin.evidence_sha256 and not same_file:
        raise InputError(
            f"run {row.key!r} is already in this batch with other content. "
            "Give the new run its own id, or import it into another batch."
        )


def _imported(prepared: Prepared) -> trail.Event:
    row = prepared.row
    after = {"file": prepared.source, "evidence_sha256": row.evidence_sha256, "original_sha256": row.original_sha256}
    return trail.Event("run.imported", row, after=after, verdict=("none", row.verdict or row.state))


def _add_attachments(pairs: Sequence[tuple[Run, Attachment]]) -> list[trail.Event]:
    events = []
    for run, attachment in pairs:
        # Importing again must not bring back what a purge removed.
        if not run.purged and not Attachment.objects.filter(run=run, sha256=attachment.sha256).exists():
            attachment.run = run
            attachment.save()
            events.append(
                trail.Event("run.attached", run, after={"file": attachment.name, "sha256": attachment.sha256})
            )
    return events


@transaction.atomic
def attach(*, actor: Actor, run: Run, attachment: shape.Attachment) -> bool:
    """Whether the attachment was new to the run."""
    require(actor, Ability.UPLOAD, run.batch.project)
    lock_batch(run.batch)
    run = Run.objects.get(pk=run.pk)
    return bool(trail.append(actor, *_add_attachments([(run, pack_attachment(attachment))])))
