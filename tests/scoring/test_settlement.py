from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from scoring.policy import Policy
from scoring.record import RunRecord
from scoring.rubric import Rubric
from scoring.settlement import settle
from scoring.verdict import judge
from tests.scoring.records import NA, NO, RUBRIC, answers, decision, review

VALUES = st.tuples(*[st.sampled_from([0, 1, 2, 3, NA, NO])] * 3)
RANK = ["FAIL", "PARTIAL", "PASS"].index


def verdict(*values):
    return judge(RUBRIC, answers(*values), {}).verdict


def settled(*history, reviewers=2):
    return settle(RUBRIC, Policy(reviewers=reviewers), RunRecord(id="r1", history=history))


def test_the_worked_example_passes():
    rubric = Rubric.model_validate(
        yaml.safe_load((Path(__file__).parents[2] / "fixtures/rubrics/agent-run.yaml").read_bytes())
    )
    assert judge(rubric, answers(3, 3, 2, 3, 2, 3, 3, 3, rubric=rubric), {}).verdict == "PASS"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((2, 1, 3), "PASS"),
        ((2, 1, 2), "PARTIAL"),
        ((1, 3, 3), "FAIL"),
        ((NO, 3, 3), "FAIL"),
        ((3, NO, 3), "PARTIAL"),
        ((3, NA, 2), "PASS"),
        ((NA, NA, NA), "INVALID RUN"),
    ],
)
def test_the_first_rule_that_fits_is_the_verdict(values, expected):
    assert verdict(*values) == expected


@given(st.lists(st.integers(0, 3), min_size=3, max_size=3), st.integers(0, 2))
def test_raising_a_score_never_worsens_a_verdict(scores, place):
    raised = [min(3, score + (n == place)) for n, score in enumerate(scores)]
    assert RANK(verdict(*raised)) >= RANK(verdict(*scores))


@given(VALUES, st.integers(0, 2))
def test_a_blank_never_passes(values, place):
    blanked = [None if n == place else value for n, value in enumerate(values)]
    assert verdict(*blanked) is None
    assert settled(review(*blanked), reviewers=1).state == "pending"


@given(st.lists(VALUES, min_size=2, max_size=3), st.data())
def test_the_order_of_reviews_never_matters(panel, data):
    reviews = [review(*values, by=f"grader-{n}") for n, values in enumerate(panel)]
    one, other = settled(*reviews), settled(*data.draw(st.permutations(reviews)))
    assert (one.state, one.verdict, one.answers) == (other.state, other.verdict, other.answers)


@given(st.lists(st.tuples(VALUES, st.sampled_from(["grader-1", "grader-2"]), st.booleans()), min_size=1, max_size=4))
def test_amending_or_withdrawing_never_ends_a_dispute(changes):
    later = [review(*values, by=by, withdrawn=withdrawn) for values, by, withdrawn in changes]
    assert settled(review(3, 3, 3), review(0, 3, 3, by="grader-2"), *later).state == "disputed"


@pytest.mark.parametrize(
    ("second", "code"),
    [
        (review(by="grader-2", invalid="setup_drifted"), "invalid_split"),
        (review(3, NA, 3, by="grader-2"), "applicability_split"),
        (review(1, by="grader-2", imported=True), "required_split"),
        (review(3, 3, 1, by="grader-2"), "verdict_split"),
    ],
)
def test_disagreement_is_a_dispute(second, code):
    assert [reason.code for reason in settled(review(3, 1, 3), second).disputes] == [code]


def test_a_decision_closes_a_dispute_until_a_review_changes():
    history = [review(3, 3, 3), review(0, 3, 3, by="grader-2"), decision(2)]
    assert settled(*history).verdict == "PASS"
    assert settled(*history, review(2, 3, 3, revision=2)).state == "disputed"


def test_overruling_invalid_opens_that_slot_again():
    history = [review(3, 3, 3), review(by="grader-2", invalid="setup_drifted"), decision()]
    assert (settled(*history).state, settled(*history).open_slots) == ("pending", 1)
    assert settled(*history, review(2, 3, 3, by="grader-3")).verdict == "PASS"


@pytest.mark.parametrize(
    ("complete", "code"),
    [(review(NA, 3, 3), "applicability_split"), (review(invalid="setup_drifted"), "invalid_split")],
)
def test_an_incomplete_review_is_not_buried_by_an_answer_that_counts_for_nothing(complete, code):
    def disputes(*values, **fields):
        return [r.code for r in settled(complete, review(*values, by="grader-2", **fields), reviewers=1).disputes]

    assert disputes(0, imported=True) == [code]
    assert disputes(3, imported=True) == []
    assert disputes(3) == [code], "a rubric move made it incomplete"
