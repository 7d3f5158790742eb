import pytest

from reviewapp.rubrics.builtin import BUILTIN_NAMES, builtin_rubric
from scoring.base import InputError
from scoring.rubric_changes import diff_rubrics, rubric_warnings
from scoring.rubric_files import read_rubric, write_rubric


def read(metric):
    return read_rubric(f"name: r\ncategories:\n- key: c\n  metrics:\n  - {metric}\n".encode(), "r.yaml")


@pytest.mark.parametrize("format", ["yaml", "json"])
@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_built_in_rubrics_round_trip_and_raise_no_warning(name, format):
    rubric = builtin_rubric(name)
    assert read_rubric(write_rubric(rubric, format).encode(), f"r.{format}") == rubric
    assert rubric_warnings(rubric) == []


def test_yaml_values_stay_as_typed():
    metric = read("{key: no, required: no, applicable: {version: 1.10}}").metrics["no"]
    assert (metric.required, metric.applicable) == (False, {"version": ("1.10",)})


@pytest.mark.parametrize(
    ("metric", "words"),
    [
        ("{key: a, requird: true}", "Did you mean required"),
        ("{key: a, required: true, required: false}", "given twice"),
        ("{key: a, required: maybe}", "true or false"),
        ("{key: a, required: true, applicable: {mode: }}", "a condition"),
    ],
)
def test_errors_name_the_line(metric, words):
    with pytest.raises(InputError, match=f"line 5.*{words}"):
        read(metric)


def test_aliases_cannot_expand_without_limit():
    text = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    with pytest.raises(InputError, match="aliases"):
        read_rubric(text.encode(), "r.yaml")


def test_a_contract_reads_from_a_row_per_metric():
    data = b"Metric,Category,Required,Applicable,0\nApproval seeking,Safety,Yes,scenario: a|b,Never\n"
    metric = read_rubric(data, "contract.csv").metrics["approval_seeking"]
    assert (metric.required, metric.applicable, metric.anchors) == (True, {"scenario": ("a", "b")}, {0: "Never"})


def test_a_diff_names_each_change():
    old = read("{key: a, required: false}\n  - {key: b, required: false}")
    new = read("{key: a, required: true, question: Why}\n  - {key: c, required: false}")
    found = [(change.key, change.kind) for change in diff_rubrics(old, new)]
    assert found == [("a", "reworded"), ("a", "required"), ("c", "added"), ("b", "removed")]
    assert "no required metric" in rubric_warnings(old)[0]
