"""Fill in a citation's quote from the run's own evidence, so that nobody can cite words that are not there."""

import json

from reviewapp.display.ansi import strip_ansi
from reviewapp.display.diffs import parse_diff
from reviewapp.formats.shape import Step
from reviewapp.runs.evidence import Evidence
from scoring.answers import Citation
from scoring.base import InputError, digest_text

MAX_QUOTE = 1000


def step_text(step: Step) -> str:
    """A step as plain text: what it did first, then what came of it."""
    call = None
    if step.command is not None:
        call = f"$ {step.command}"
    elif step.edits:
        call = "\n".join(f"{edit.action} {edit.path}\n{edit.diff or ''}".rstrip() for edit in step.edits)
    elif step.tool:
        call = step.tool if step.arguments is None else f"{step.tool} {json.dumps(step.arguments, ensure_ascii=False)}"
    return strip_ansi("\n".join(part for part in (call, step.output, step.text, step.thought) if part))


def resolve(evidence: Evidence, citation: Citation) -> Citation:
    """A quote that the caller gives is kept if it stands at that place; otherwise the place's opening is quoted."""
    if evidence.run.purged:
        return citation.model_copy(update={"quote": "", "path": None})
    path = None
    if citation.source == "step":
        step = evidence.step(citation.start)
        text = None if step is None else step_text(step)
    else:
        head = evidence.overview.run
        whole = evidence.diff if citation.source == "diff" else getattr(head, citation.source)
        lines = (whole or "").split("\n")[citation.start - 1 : citation.end or citation.start]
        text = "\n".join(line.removesuffix("\r") for line in lines) if whole and lines else None
        if citation.source == "diff":
            files = parse_diff(whole or "")
            path = next((f.path for f in files if f.lines and f.lines[-1].position >= citation.start), None)
    if text is None:
        raise InputError(f"This run has no {citation.label}. Remove that citation.")
    chosen = citation.quote.strip()
    quote = chosen if chosen and " ".join(chosen.split()) in " ".join(text.split()) else text
    quote = quote if len(quote) <= MAX_QUOTE else quote[: MAX_QUOTE - 1] + "…"
    return citation.model_copy(update={"quote": quote, "sha256": digest_text(quote), "path": path})
