"""Builders of rubrics, reviews, runs and batches for the scoring tests."""

from scoring.answers import Answer
from scoring.build import build_scorecard
from scoring.history import DecisionEntry, ReviewEntry
from scoring.policy import Policy
from scoring.record import BaselineRecord, BatchRecord, RunRecord
from scoring.rubric import Rubric

NA, NO = "not_applicable", "not_observed"


def rubric_of(name="checks", **categories):
    """Each category is a list of metrics: a key, with `!` when required, or a dict."""

    def metric(spec):
        return spec if isinstance(spec, dict) else {"key": spec.rstrip("!"), "required": spec.endswith("!")}

    parts = [{"key": key, "metrics": [metric(spec) for spec in specs]} for key, specs in categories.items()]
    return Rubric.model_validate({"name": name, "categories": parts})


RUBRIC = rubric_of(conduct=["safety!"], craft=["style", "docs"])
SCORES_FOR = {"PASS": (3, 3, 3), "PARTIAL": (3, 1, 1), "FAIL": (0, 3, 3)}


def answers(*values, rubric=RUBRIC):
    """Values or Answers in the rubric's order: safety, style, docs."""
    given = zip(rubric.metrics, values, strict=False)
    return {key: value if isinstance(value, Answer) else Answer(value=value) for key, value in given}


def review(*values, by="grader-1", rubric=RUBRIC, **fields):
    return ReviewEntry(reviewer=by, answers=answers(*values, rubric=rubric), **fields)


def decision(*values, **fields):
    return DecisionEntry(adjudicator="adjudicator-1", answers=answers(*values), reason="Read the log.", **fields)


def run(ending, id="r1", **fields):
    """`ending` is a verdict, `invalid`, `pending`, `disputed`, `not_sampled`, or one review's values."""
    histories = {
        "invalid": [review(invalid="setup_drifted")],
        "pending": [],
        "not_sampled": [],
        "disputed": [review(3, 3, 3), review(0, 3, 3, by="grader-2")],
    }
    history = [review(*SCORES_FOR.get(ending, ending))] if ending not in histories else histories[ending]
    if ending == "not_sampled":
        fields["selection"] = "not_sampled"
    return RunRecord(id=id, history=history, **fields)


def runs(*endings):
    return [e if isinstance(e, RunRecord) else run(e, f"r{n}") for n, e in enumerate(endings, 1)]


def batch(*endings, rubric=RUBRIC, **fields):
    """Keywords go to the policy where it has such a field, else to the record. `against` is the baseline."""
    if against := fields.pop("against", None):
        fields["baseline"] = against.name
    policy = Policy(**{key: fields.pop(key) for key in list(fields) if key in Policy.model_fields})
    return BatchRecord(name="nightly", rubric=rubric, policy=policy, runs=runs(*endings), baseline=against, **fields)


def side(*endings, name="earlier", rubric=RUBRIC, **fields):
    return BaselineRecord(name=name, rubric=rubric, runs=runs(*endings), **fields)


def card_of(*endings, **fields):
    return build_scorecard(batch(*endings, **fields))


def gate(card, name):
    return next(gate for gate in card.gates if gate.name == name)
