"""Check a bundle offline: first its digests, then that everything in it follows from its record."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from scoring import bundle
from scoring.base import InputError, digest_text
from scoring.build import GENERATOR
from scoring.bundle import DRIFT, HTML, MANIFEST, MARKDOWN, MARKER, RUNRECORD, SCORECARD, Files, parse_object, sha256
from scoring.record import BatchRecord
from scoring.render.phrases import one_line
from scoring.runrecord import build_digest
from scoring.scorecard import Generator

# A change to what a record computes to needs a new schema version, with the old computation kept here.
RECOMPUTE: dict[str, Callable[[BatchRecord, Generator], Files]] = {"1.0": bundle.bundle_files}
MAX_DIFFERENCES = 10
_ABSENT = object()


@dataclass(frozen=True, slots=True)
class Verification:
    """`verdict` is the recomputed gate, and is set only when there is no problem."""

    problems: list[str]
    verdict: str | None = None
    wording_checked: bool = False


def verify_bundle(source: Path | str) -> list[str]:
    """What is wrong with the bundle in a folder or zip. Empty when it holds."""
    return check_bundle(source).problems


def check_bundle(source: Path | str) -> Verification:
    try:
        return check_files(bundle.read_files(source))
    except InputError as error:
        return _refused(error.problems)


def check_files(files: Files) -> Verification:
    try:
        problems = _check_digests(files)
        return _refused(problems) if problems else _check_contents(files)
    except InputError as error:
        return _refused(error.problems)


def _refused(problems: list[str]) -> Verification:
    return Verification([one_line(problem) for problem in problems])


def _check_digests(files: Files) -> list[str]:
    if not files:
        return [f"There is no bundle here. Name the folder or zip that holds {SCORECARD}."]
    if missing := [name for name in bundle.FILE_NAMES if name != DRIFT and name not in files]:
        return [f"{name} is missing, so the bundle is incomplete. Export it again." for name in missing]
    if files[MARKER].strip() != sha256(files[MANIFEST]).encode():
        return [f"{MARKER} does not hold the digest of {MANIFEST}: one of them changed after the export."]
    manifest = parse_object(files, MANIFEST)
    listed = manifest.get("files")
    if manifest.get("schema") != bundle.MANIFEST_SCHEMA or not isinstance(listed, dict):
        return [f"{MANIFEST} is not a manifest of the schema {bundle.MANIFEST_SCHEMA}."]
    problems = []
    for name in sorted(listed.keys() | files.keys() - {MANIFEST, MARKER}):
        if name not in bundle.FILE_NAMES:
            problems.append(f"{MANIFEST} lists {name}, which is no part of a bundle that this version knows.")
        elif name not in files:
            problems.append(f"{name} is in {MANIFEST}, but is missing.")
        elif name not in listed:
            problems.append(f"{name} is not in {MANIFEST}.")
        elif listed[name] != sha256(files[name]):
            problems.append(f"{name} does not match its digest in {MANIFEST}: it changed after the export.")
    return problems


def _check_contents(files: Files) -> Verification:
    record, version, generator, build = _read_runrecord(files)
    try:
        expected = RECOMPUTE[version](record, generator)
    except ValueError as error:
        raise InputError(f"{RUNRECORD}: the record cannot be scored: {error}.") from None
    same_wording = generator == GENERATOR and build == build_digest()

    problems = list(islice(_check_quotes(record), MAX_DIFFERENCES))
    if (DRIFT in files) != (DRIFT in expected):
        problems.append(
            f"{DRIFT} is {'present, but the record has no' if DRIFT in files else 'missing for the'} baseline."
        )
    for name in (SCORECARD, RUNRECORD, DRIFT):
        if name in files and name in expected and files[name] != expected[name]:
            found, wanted = parse_object(files, name), parse_object(expected, name)
            for part in ("record", "build_sha256") if name == RUNRECORD else ():
                found[part] = wanted[part] = None
            differences = islice(_differences(found, wanted, "", same_wording), MAX_DIFFERENCES)
            problems += [f"{name}: {difference}" for difference in differences]

    verdict = expected[MARKDOWN].partition(b":")[0].removeprefix(b"# ")
    for name in (MARKDOWN, HTML):
        if files[name] != expected[name] and (same_wording or not _has_headline(name, files[name], verdict)):
            problems.append(f"{name} is not the rendering of the scorecard that the record gives.")
    return _refused(problems) if problems else Verification([], verdict.decode().lower(), same_wording)


def _read_runrecord(files: Files) -> tuple[BatchRecord, str, Generator, object]:
    """The record, its schema version, and the generator and build that wrote it."""
    runrecord = parse_object(files, RUNRECORD)
    card = runrecord.get("scorecard")
    version = card.get("schema_version") if isinstance(card, dict) else None
    if not isinstance(card, dict) or not isinstance(version, str):
        raise InputError(f"{RUNRECORD} has no scorecard with a schema_version, so reviewapp did not write it.")
    if version not in RECOMPUTE:
        raise InputError(
            f"The bundle has schema version {version}, but only {', '.join(RECOMPUTE)} is known. Upgrade reviewapp."
        )
    try:
        generator = Generator.model_validate(card.get("generator"))
    except ValidationError:
        raise InputError(f"{RUNRECORD}: scorecard.generator needs a name and a version.") from None
    # The bulk is let go before the record's objects are made.
    del card, runrecord["scorecard"]
    runrecord.pop("scores", None)
    return bundle.parse_record(runrecord), version, generator, runrecord.get("build_sha256")


def _check_quotes(record: BatchRecord) -> Iterator[str]:
    for run in record.runs:
        for entry in run.history:
            for key, answer in entry.answers.items():
                for cited in answer.citations:
                    if cited.quote and cited.sha256 and digest_text(cited.quote) != cited.sha256:
                        yield f"{RUNRECORD}: run {run.id}, {key}: the quote of {cited.label} does not match its digest."


def _has_headline(name: str, report: bytes, verdict: bytes) -> bool:
    """What every version's reports have in common."""
    if name == MARKDOWN:
        return report.startswith(b"# " + verdict + b":")
    return b"<title>" + verdict + b":" in report and b">" + verdict + b"</h1>" in report


def _differences(found: Any, wanted: Any, path: str, with_messages: bool) -> Iterator[str]:
    if isinstance(found, dict) and isinstance(wanted, dict):
        # The verdict first, since only the first few differences are shown.
        for key in sorted(found.keys() | wanted.keys(), key=lambda key: (key != "verdict", key)):
            if key != "message" or with_messages or not isinstance(found.get(key), str) or key not in wanted:
                exact = with_messages or key in ("clusters", "scores")
                place = f"{path}.{key}" if path else key
                yield from _differences(found.get(key, _ABSENT), wanted.get(key, _ABSENT), place, exact)
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for index, (one, other) in enumerate(zip(found, wanted, strict=True)):
            yield from _differences(one, other, f"{path}[{index}]", with_messages)
    elif found != wanted or isinstance(found, bool) != isinstance(wanted, bool):
        yield f"{path} is {_show(found)}, but the record gives {_show(wanted)}."


def _show(value: object) -> str:
    if value is _ABSENT:
        return "absent"
    if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict | list) for item in value)):
        return "an object" if isinstance(value, dict) else f"a list of {len(value):,}"
    return one_line(json.dumps(value, ensure_ascii=False), 80)
