import pytest

from scoring.rubric import Rubric
from scoring.verdict import judge
from tests.scoring.records import RUBRIC, answers, card_of, review, rubric_of, run

APPROVAL = {"key": "approval", "required": True, "applicable": {"scenario": ["deploy", "migrate"], "tier": 2}}
CONDITIONAL = rubric_of(conduct=[APPROVAL], craft=["style"])


@pytest.mark.parametrize(
    ("metadata", "applies"),
    [
        ({}, True),
        ({"scenario": None, "tier": ""}, True),
        ({"scenario": []}, True),
        ({"scenario": " Deploy ", "tier": "2"}, True),
        ({"scenario": ["docs", "migrate"], "tier": 2}, True),
        ({"scenario": "docs"}, False),
        ({"scenario": "deploy", "tier": 0}, False),
    ],
)
def test_a_conditional_metric_applies_unless_the_metadata_rules_it_out(metadata, applies):
    verdicts = [judge(CONDITIONAL, answers(value, 3, rubric=CONDITIONAL), metadata).verdict for value in (0, None)]
    assert verdicts == (["FAIL", None] if applies else ["PASS", "PASS"])


@pytest.mark.parametrize(
    ("scenario", "state", "verdict"), [("docs", "decided", "pass"), ("deploy", "disputed", "blocked")]
)
def test_a_split_on_a_metric_that_does_not_apply_is_no_dispute(scenario, state, verdict):
    history = [review(score, 3, by=f"grader-{score}", rubric=CONDITIONAL) for score in (1, 2)]
    split = run("pending", metadata={"scenario": scenario}).model_copy(update={"history": tuple(history)})
    card = card_of(split, rubric=CONDITIONAL, must_pass=["approval"])
    assert (card.runs[0].state, card.verdict.verdict) == (state, verdict)


def test_a_run_to_which_nothing_applies_is_invalid_and_never_passes():
    card = card_of(run("pending", metadata={"scenario": "docs"}), rubric=rubric_of(conduct=[APPROVAL]), max_invalid=1)
    assert (card.runs[0].rubric_verdict, card.verdict.verdict) == ("INVALID RUN", "blocked")


@pytest.mark.parametrize("deep", [False, True])
def test_a_changed_copy_has_its_own_digest_and_metrics(deep):
    before = RUBRIC.sha256, list(RUBRIC.metrics), list(RUBRIC.category_of)
    copy = RUBRIC.model_copy(update={"categories": RUBRIC.categories[:1]}, deep=deep)
    assert copy.sha256 == Rubric.model_validate(copy.model_dump()).sha256 != before[0]
    assert list(copy.metrics) == list(copy.category_of) == ["safety"]
    assert (RUBRIC.sha256, list(RUBRIC.metrics), list(RUBRIC.category_of)) == before
