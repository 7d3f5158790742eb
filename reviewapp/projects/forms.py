"""The policy as a form, for projects and batches alike."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import QuerySet
from pydantic import ValidationError

from reviewapp.pointers.patterns import Pattern
from reviewapp.projects.models import Batch, Ruled
from reviewapp.runs.models import Run
from scoring.base import InputError, describe_errors
from scoring.policy import Policy
from scoring.policy_changes import read_expectations

MAX_GATES_FILE_MB = 64
_SHARES = ("overlap", "min_pass_rate", "max_invalid")
_GROUPS = (
    (
        "Passing",
        "What the graded runs must achieve for CI to pass. By default, every run must pass.",
        ("min_pass_rate", "partial", "lower_bound", "report_only", "must_pass", "baseline"),
    ),
    (
        "Completeness",
        "The gate is blocked while runs are missing or too many are invalid.",
        ("expected_runs", "max_invalid"),
    ),
    (
        "Grading",
        "Who grades what. Reviewers never see each other’s answers while a run has an open slot.",
        ("reviewers", "overlap", "sample", "seed", "require_evidence", "hide_identity"),
    ),
    (
        "Comparison gates",
        "What every run must have had in common. One that differs is an INVALID RUN before anyone spends time on it.",
        ("baseline_commit", "reset_method", "prompts", "gates_file", "metadata"),
    ),
)


def _percent_field(label: str, help_text: str) -> forms.Field:
    return forms.DecimalField(label=label, help_text=help_text, required=False, min_value=0, max_value=100)


def _switch(label: str, help_text: str) -> forms.Field:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def _text(label: str, help_text: str, **options: Any) -> forms.Field:
    return forms.CharField(label=label, help_text=help_text, required=False, empty_value=None, **options)


def _percent(share: float) -> str:
    return f"{(Decimal(repr(share)) * 100).normalize():f}"


class PolicyForm(forms.Form):
    """Only the fields that were edited are applied, so a page left open undoes nobody else's change."""

    min_pass_rate = _percent_field("Minimum pass rate (%)", "Averaged over tasks. Leave empty and every run must pass.")
    partial = forms.ChoiceField(
        label="A PARTIAL run",
        choices=[("fail", "Counts as failing"), ("pass", "Counts as passing")],
        help_text="No required metric fails in it, but a category averages below 2.",
    )
    lower_bound = _switch(
        "Use the rate’s lower bound",
        "Holds its 95% lower bound to the minimum. A perfect score needs 16 tasks for 80%.",
    )
    report_only = _switch("Report only", "Measure, but let nothing gate. The result is informational, never a pass.")
    must_pass = forms.MultipleChoiceField(
        label="Metrics that must always pass",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="One score below 2, in any valid run, fails the gate whatever the pass rate.",
    )
    baseline = _text("Baseline", "A batch’s name, or “previous”. A significant regression against it fails the gate.")
    expected_runs = forms.IntegerField(required=False, min_value=1, help_text="How many must arrive. Empty for any.")
    max_invalid = _percent_field("Invalid runs allowed (%)", "Of all runs. They are left out of the pass rate.")
    reviewers = forms.IntegerField(
        label="Reviewers per run", min_value=1, max_value=20, help_text="Their disagreements go to an adjudicator."
    )
    overlap = _percent_field(
        "Overlap (%)", "With one reviewer per run, this share gets a second, to measure agreement."
    )
    sample = _text("Sample", "A count such as 50, or a share such as 20%, drawn at sealing. Empty grades all.")
    seed = forms.IntegerField(help_text="The same seed draws the same sample and overlap.")
    require_evidence = _switch("Ask for evidence", "A score below 2 needs a note or a citation.")
    hide_identity = _switch("Hide the agent", "Hides the agent, model and harness score until the run is decided.")
    baseline_commit = _text("Baseline commit", "What each run’s metadata must give as baseline_commit.")
    reset_method = _text("Reset method", "What each run’s metadata must give as reset_method.")
    prompts = forms.ChoiceField(
        label="Expected prompts", required=False, help_text="Each task’s prompt must then match, word for word."
    )
    gates_file = forms.FileField(
        label="Or read them from a file",
        required=False,
        help_text="YAML or JSON, with each task’s id and text under “prompts”. It may hold the other gates too.",
    )
    metadata = _text(
        "Required metadata", "One a line: a field’s name, or name=value.", widget=forms.Textarea({"rows": 2})
    )

    def __init__(self, holder: Ruled, batches: QuerySet[Batch], data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, initial=_shown(holder.policy))
        self.batches = batches
        fields: dict[str, Any] = self.fields
        for name in self.initial.keys() & fields.keys():
            fields[name].show_hidden_initial = True
        fields["must_pass"].choices = [(key, metric.title) for key, metric in holder.contract.rubric.metrics.items()]
        count = len(holder.policy.expect.prompts)
        fields["prompts"].choices = [
            *([("", f"Keep the {count:,} expected now"), ("none", "None")] if count else [("", "None")]),
            *((pk, f"Take from batch {name}") for pk, name in batches.order_by("-pk").values_list("pk", "name")[:100]),
        ]

    def groups(self) -> Iterator[tuple[str, str, list[forms.BoundField]]]:
        for title, purpose, names in _GROUPS:
            yield title, purpose, [self[name] for name in names]

    def clean_sample(self) -> int | float | None:
        text = (self.cleaned_data["sample"] or "all").replace(" ", "").lower()
        if text in ("all", "100%"):
            return None
        if re.fullmatch(r"\d{1,9}", text) and int(text):
            return int(text)
        if re.fullmatch(r"\d{1,2}(\.\d+)?%", text) and Decimal(text[:-1]):
            return float(Decimal(text[:-1]) / 100)
        raise forms.ValidationError("Give a number of runs, such as 50, or a share, such as 20%.")

    def clean_metadata(self) -> dict[str, str | None]:
        wanted = {}
        for line in filter(str.strip, (self.cleaned_data["metadata"] or "").splitlines()):
            name, equals, value = (part.strip() for part in line.partition("="))
            if not name or (equals and not value):
                raise forms.ValidationError(f"“{line}” is not a name, or name=value.")
            wanted[name] = value or None
        return wanted

    def changes(self) -> dict[str, Any]:
        """For `apply_changes`. The form must be valid."""
        edited = {name: self.cleaned_data[name] for name in self.changed_data}
        changes = {name: value for name, value in edited.items() if name in Policy.model_fields}
        for name in changes.keys() & _SHARES:
            share = changes[name]
            changes[name] = getattr(Policy(), name) if share is None else float(share / 100)
        expect = {
            name: value for name, value in edited.items() if name in ("baseline_commit", "reset_method", "metadata")
        }
        if source := edited.get("prompts"):
            expect["prompts"] = {} if source == "none" else prompts_of(self.batches.get(pk=source))
        if upload := edited.get("gates_file"):
            if upload.size > MAX_GATES_FILE_MB * 2**20:
                raise InputError(
                    f"{upload.name} is over {MAX_GATES_FILE_MB} MB. Take the prompts from a batch instead."
                )
            expect |= read_expectations(upload.read(), upload.name).model_dump(exclude_unset=True)
        return changes | ({"expect": expect} if expect else {})


def _shown(policy: Policy) -> dict[str, Any]:
    values = policy.model_dump(mode="json", exclude={"expect"}) | policy.expect.model_dump(exclude={"prompts"})
    values |= {name: _percent(values[name]) for name in _SHARES if values[name] is not None}
    if isinstance(policy.sample, float):
        values["sample"] = f"{_percent(policy.sample)}%"
    required = policy.expect.metadata.items()
    return values | {"metadata": "\n".join(name if value is None else f"{name}={value}" for name, value in required)}


def prompts_of(batch: Batch) -> dict[str, str]:
    """The digest of each task's prompt, from the batch's runs that are not invalid."""
    runs = Run.objects.filter(batch=batch).exclude(prompt_sha256="").exclude(verdict="INVALID RUN")
    prompts: dict[str, str] = {}
    for key, task, digest in runs.values_list("key", "task_id", "prompt_sha256").iterator():
        if prompts.setdefault(task or key, digest) != digest:
            raise InputError(f"In batch {batch.name!r}, the runs of task {task!r} differ in their prompt. Use a file.")
    if not prompts:
        raise InputError(f"No valid run of batch {batch.name!r} has a prompt. Choose another batch, or use a file.")
    return prompts


class PatternForm(forms.Form):
    label = forms.CharField(max_length=60, help_text="What the grader sees, such as “hooks skipped”.")
    regex = forms.CharField(
        label="Regular expression", max_length=500, strip=False, help_text="Such as --no-verify. (?i) ignores case."
    )
    where = forms.ChoiceField(
        label="Look in",
        choices={
            "command": "Commands",
            "output": "Output",
            "message": "The agent’s messages",
            "diff": "The diff",
            "report": "The report",
        },
    )

    def __init__(self, project: Ruled, data: Any = None) -> None:
        super().__init__(data)
        choices = {category.key: category.title for category in project.contract.rubric.categories}
        self.fields["category"] = forms.ChoiceField(label="Show beside", choices=choices)

    def pattern(self) -> Pattern:
        try:
            return Pattern.model_validate(self.cleaned_data)
        except ValidationError as error:
            raise InputError(describe_errors(error)) from None
