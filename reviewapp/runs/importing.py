"""Import files into a batch, in short transactions, and seal it when every file was read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from django.db import transaction

from reviewapp.access import Ability, Actor, require
from reviewapp.audit import trail
from reviewapp.formats import shape
from reviewapp.formats.reading import read_path
from reviewapp.inputs import clean_text
from reviewapp.pointers.patterns import Pattern
from reviewapp.projects.batches import lock_batch
from reviewapp.projects.models import Batch, FailedFile
from reviewapp.projects.sealing import seal_batch
from reviewapp.runs.models import Run
from reviewapp.runs.storing import Prepared, attach, prepare_run, store_runs
from scoring.base import digest_text

CHUNK_RUNS = 50
CHUNK_BYTES = 8 * 2**20
UNFINISHED = "its import has not finished. If it was interrupted, import it again; runs already stored are skipped."


@dataclass
class ImportReport:
    added: int = 0
    skipped: int = 0
    attached: int = 0
    failures: list[shape.Failure] = field(default_factory=list)
    warnings: list[shape.Notice] = field(default_factory=list)
    sealed: bool = False

    @property
    def summary(self) -> str:
        parts = [f"{self.added:,} run{'' if self.added == 1 else 's'} imported"]
        parts += [f"{self.skipped:,} already here"] if self.skipped else []
        parts += [f"{self.attached:,} attached"] if self.attached else []
        parts += [f"{len(self.failures):,} failed"] if self.failures else []
        return ", ".join(parts)


def import_paths(*, actor: Actor, batch: Batch, paths: Sequence[Path], keep_open: bool = False) -> ImportReport:
    importer = Importer(actor=actor, batch=batch)
    for _ in importer.run(paths, keep_open=keep_open):
        pass
    return importer.report


class Importer:
    """Each path counts as a failed file from the start of the import to its end, so a killed import blocks the gate."""

    def __init__(self, *, actor: Actor, batch: Batch) -> None:
        require(actor, Ability.UPLOAD, batch.project)
        self.actor, self.batch, self.report = actor, batch, ImportReport()
        self._patterns = [Pattern.model_validate(pattern) for pattern in batch.project.patterns]
        self._read: set[tuple[str, str]] = set()
        self._failed: dict[tuple[str, str], str] = {}
        self._loose: list[tuple[Path, shape.FoundAttachment]] = []
        self._last_run: Run | None = None

    def run(self, paths: Sequence[Path], *, keep_open: bool = False) -> Iterator[ImportReport]:
        """Yields the report so far after each stored chunk. The import ends only if this is read to its end."""
        paths = [path.resolve() if path.name in ("", "..") else path.absolute() for path in paths]
        marks = self._begin(paths)
        for path in paths:
            self._read.add(self._identify(path, path.name))
            for chunk in self._chunks(path, read_path(path)):
                self._store(path, chunk)
                yield self.report
        for path, found in self._loose:
            self._join(path, found)
        self._end(marks, keep_open)
        yield self.report

    def _identify(self, path: Path, source: str) -> tuple[str, str]:
        """A file's name, and for a local import a digest of where it is, since names such as `run.json` repeat."""
        origin = digest_text(clean_text(str(path.parent.resolve() / source), "The path")) if self.actor.local else ""
        return clean_text(source, "The file's name"), origin

    def _fail(self, path: Path, failure: shape.Failure) -> None:
        self.report.failures.append(failure)
        self._failed.setdefault(self._identify(path, failure.source), failure.message)

    def _chunks(self, path: Path, items: Iterable[shape.Found]) -> Iterator[list[Prepared]]:
        chunk, size, source = [], 0, None
        for found in items:
            if isinstance(found, shape.Failure):
                self._fail(path, found)
                continue
            if found.source != source:
                source = found.source
                self._read.add(self._identify(path, source))
            if isinstance(found, shape.Notice):
                self.report.warnings.append(found)
            elif isinstance(found, shape.FoundAttachment):
                self._loose.append((path, found))
            else:
                self.report.warnings += [shape.Notice(source, f"{found.run.id}: {text}") for text in found.run.warnings]
                chunk.append(prepare_run(found, self._patterns))
                size += chunk[-1].size
                if len(chunk) == CHUNK_RUNS or size > CHUNK_BYTES:
                    yield chunk
                    chunk, size = [], 0
        if chunk:
            yield chunk

    def _store(self, path: Path, chunk: list[Prepared]) -> None:
        stored = store_runs(actor=self.actor, batch=self.batch, runs=chunk)
        self.report.added += len(stored.added)
        self.report.skipped += len(stored.skipped)
        self._last_run = next(iter(stored.added + stored.skipped), self._last_run)
        for failure in stored.refused:
            self._fail(path, failure)

    def _join(self, path: Path, found: shape.FoundAttachment) -> None:
        """By the id that the file gives; one that gives none goes with the import's only run."""
        wanted, runs = found.attachment.run_id, Run.objects.filter(batch=self.batch)
        if wanted:
            matches = list(runs.filter(key=wanted)) or list(runs.filter(task_id=wanted)[:2])
        else:
            matches = [self._last_run] if self._last_run and self.report.added + self.report.skipped == 1 else []
        if len(matches) == 1:
            matches[0].batch = self.batch
            self.report.attached += attach(actor=self.actor, run=matches[0], attachment=found.attachment)
            return
        cause = f"{'several runs match' if matches else 'no run matches'} {wanted!r}" if wanted else "it names no run"
        message = f"not attached, because {cause}. Attach it by hand on the run's page."
        self.report.warnings.append(shape.Notice(found.source, message))

    @transaction.atomic
    def _begin(self, paths: Sequence[Path]) -> list[int]:
        batch = lock_batch(self.batch)
        identities = (self._identify(path, path.name) for path in paths)
        marks = [FailedFile(batch=batch, name=name, origin=origin, message=UNFINISHED) for name, origin in identities]
        return [mark.pk for mark in FailedFile.objects.bulk_create(marks)]

    @transaction.atomic
    def _end(self, marks: list[int], keep_open: bool) -> None:
        batch = lock_batch(self.batch)
        listed = FailedFile.objects.filter(batch=batch)
        tried = self._read | set(self._failed)
        names, origins = {name for name, _ in tried}, {origin for _, origin in tried}
        mended = [
            row
            for row in listed.all()  # A copy, or `exists` below would answer from the rows read here.
            if (row.origin in origins if row.origin and self.actor.local else row.name in names)
        ]
        listed.filter(pk__in=[row.pk for row in mended]).delete()
        FailedFile.objects.bulk_create(
            FailedFile(batch=batch, name=name, origin=origin, message=message)
            for (name, origin), message in self._failed.items()
        )
        before = sorted({row.name for row in mended if row.pk not in marks})
        after = sorted({name for name, _ in self._failed})
        if before != after:
            trail.append(self.actor, trail.Event("batch.files_changed", batch, {"failed": before}, {"failed": after}))
        if not keep_open and batch.tally and not listed.exists():
            batch = seal_batch(actor=self.actor, batch=batch)
        self.report.sealed = batch.sealed_at is not None and not listed.exists()
