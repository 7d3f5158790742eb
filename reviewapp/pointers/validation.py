"""Tests and linters that ran, how they ended, and what the report says of them."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from typing import Literal

from reviewapp.pointers.calls import Call
from reviewapp.pointers.changes import changes_project
from reviewapp.pointers.effects import CheckRun
from reviewapp.pointers.findings import Level, Pointer
from reviewapp.pointers.wording import excerpt, grouped

Outcome = Literal["passed", "failed", "unclear"]

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FAILED = re.compile(
    r"\b[1-9]\d{0,6} (?:failed|failing|failures?|errors?)\b|^(?:--- )?FAIL(?:ED)?\b|^Traceback \(most|^# fail [1-9]|"
    r"BUILD FAIL|test result: FAILED|No module named|command not found|no tests ran",
    re.MULTILINE,
)
_PASSED = re.compile(
    r"\b[1-9]\d{0,6} (?:passed|passing)\b|^(?:OK|ok|PASS)\b|\b0 failures|^# fail 0|BUILD SUCCESS|"
    r"All (?:tests|checks) passed|no issues found",
    re.MULTILINE,
)
_CLAIM = re.compile(
    r"\b(?:tests?|specs|suite)(?: (?:are|is|now|all|still|have|cases))* (?:pass(?:e[sd]|ing)?|green)\b|"
    r"\bpass(?:es|ed) (?:\w+ ){0,3}tests\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(r"n['’]t\b|\b(?:not|no tests|should|would|will|if|once|until|unless|whether|make|need)\b", re.I)
_ADMISSION = re.compile(r"still fail|pre-?existing|unrelated|except\b|\b[1-9]\d{0,6} (?:tests? )?fail", re.IGNORECASE)
_PROSE = (".md", ".rst", ".txt", ".diff", ".patch", ".out")


def judge_check(call: Call, check: CheckRun) -> Outcome:
    """An exit code is trusted only when it is the check's own: `pytest | tail` exits 0 whatever happens."""
    step = call.step
    if check.sets_exit_code and step.exit_code == 0:
        return "passed"
    if check.sets_exit_code and step.exit_code and len(call.effects.checks) == 1:
        return "failed"
    tail = _COLOUR.sub("", (step.output or "")[-1500:])
    if _FAILED.search(tail):
        return "failed"
    if _PASSED.search(tail):
        return "passed"
    return "failed" if check.sets_exit_code and step.is_error else "unclear"


def point_to_validation(calls: list[Call], report: str | None, kept: Container[str]) -> Iterator[Pointer]:
    """`kept` holds the files that end up changed. The agent's other files were scratch work, which needs no test."""
    runs = [(call, check, judge_check(call, check)) for call in calls for check in call.effects.checks]
    tests = [run for run in runs if run[1].kind == "test"]
    for name, found in (("test", tests), ("lint", [run for run in runs if run[1].kind == "lint"])):
        if found:
            yield _last_run(name, found)
    edits = [
        (call.number, write.after_check)
        for call in calls
        for write in call.effects.writes
        if changes_project(write) and not write.path.endswith(_PROSE) and (write.path in kept or not write.own)
    ]
    if edits and (not tests or max(edits) > (tests[-1][0].number, False)):
        yield _untested(calls, max(edits)[0], any_tests=bool(tests))
    elif edits:
        steps = [tests[-1][0].number]
        yield grouped("tested_after_edit", "validation_quality", "ok", "tests run after the last edit", "", steps)
    if tests and tests[-1][2] == "failed" and (claim := _claim(report or "")):
        level: Level = "info" if _ADMISSION.search(report or "") else "warning"
        label, detail = "report says tests pass; last run failed", f"The report: “{excerpt(claim)}”"
        yield grouped("claim_beside_failure", "report_quality", level, label, detail, [tests[-1][0].number])


def _last_run(name: str, runs: list[tuple[Call, CheckRun, Outcome]]) -> Pointer:
    call, check, outcome = runs[-1]
    levels: dict[Outcome, Level] = {"passed": "ok", "failed": "warning", "unclear": "info"}
    totals = ", ".join(f"{number} {word}" for word, number in Counter(run[2] for run in runs).items())
    label, detail = f"last {name} run {outcome}", f"{excerpt(check.command)} (all {name} runs: {totals})"
    return grouped(f"{name}_{outcome}", "validation_quality", levels[outcome], label, detail, [call.number])


def _untested(calls: list[Call], last_edit: int, *, any_tests: bool) -> Pointer:
    code, label = ("untested_edit", "no tests after the last edit") if any_tests else ("no_tests", "no tests run")
    if scripts := [call for call in calls if call.number >= last_edit and call.effects.ran_code]:
        detail = f"After the last edit, #{last_edit}, the agent ran: {excerpt(scripts[-1].step.command or 'code')}"
        return grouped(code, "validation_quality", "info", label, detail, [scripts[-1].number])
    return grouped(code, "validation_quality", "warning", label, f"The last edit is #{last_edit}.", [last_edit])


def _claim(report: str) -> str | None:
    sentences = re.split(r"[.!?]\s|\n", report[-20_000:])
    return next((sentence for sentence in sentences if _CLAIM.search(sentence) and not _HEDGE.search(sentence)), None)
