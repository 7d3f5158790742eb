import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.access import SYSTEM
from reviewapp.audit.models import AuditEvent
from reviewapp.projects.batches import change_batch
from reviewapp.projects.forms import PolicyForm
from reviewapp.projects.models import Batch, FailedFile, Project
from scoring.policy import Policy, digest_prompt
from tests.builders import grade, make_batch, run_data, run_of


@pytest.fixture
def client(admin, client_of):
    return client_of(admin)


def as_shown(client, address):
    """What a browser would send back from that page's policy form, untouched."""
    data = {}
    for field in client.get(address).context["form"]:
        if field.value() is not None:
            data[field.html_initial_name] = field.value()
            if field.value() is not False:
                data[field.name] = field.value()
    return data


def test_the_form_has_every_policy():
    assert Policy.model_fields.keys() - PolicyForm.base_fields.keys() == {"expect"}


def test_only_admins_get_in(client, adjudicator, client_of):
    batch = make_batch()
    project, run = f"/projects/{batch.project_id}/", f"/runs/{run_of(batch).pk}/supersede/"
    pages = ["/import/", "/audit/", "/projects/", project, f"/batches/{batch.pk}/settings/", run]
    assert {client.get(address).status_code for address in pages} == {200}
    pages += [f"{project}patterns/", f"/batches/{batch.pk}/seal/", f"/batches/{batch.pk}/dismiss/"]
    other = client_of(adjudicator)
    assert {send(address).status_code for address in pages for send in (other.get, other.post)} == {403}


def test_a_project_is_created_once_and_takes_its_rules_from_the_form(client):
    address = client.post("/projects/", {"name": "ci"}).url
    assert "already a project" in client.post("/projects/", {"name": " ci "}).text
    edits = {"min_pass_rate": "57.1", "sample": "7%", "lower_bound": "on", "metadata": "mode=full\r\nimage"}
    client.post(address, as_shown(client, address) | edits | {"rubric": "agent-run-detailed@1"})
    project = Project.objects.get(name="ci")
    expect = {"metadata": {"mode": "full", "image": None}}
    assert project.policy == Policy(min_pass_rate=0.571, sample=0.07, lower_bound=True, expect=expect)
    assert str(project.contract) == "agent-run-detailed v1"
    assert "Nothing was changed" in client.post(address, as_shown(client, address), follow=True).text


def test_a_page_left_open_undoes_no_other_change(client):
    batch = make_batch()
    address = f"/batches/{batch.pk}/settings/"
    stale = as_shown(client, address)
    change_batch(actor=SYSTEM, batch=batch, policy_changes={"reviewers": 2, "must_pass": ["safety"]})
    client.post(address, stale | {"partial": "pass"})
    assert Batch.objects.get().policy == Policy(reviewers=2, must_pass=["safety"], partial="pass")


def test_a_refused_policy_keeps_what_was_typed(client, grader):
    batch = make_batch()
    grade(grader, run_of(batch))
    address = f"/batches/{batch.pk}/settings/"
    page = client.post(address, as_shown(client, address) | {"expected_runs": "77"}).text
    assert "Give a reason" in page and 'value="77"' in page and Batch.objects.get().policy == Policy()


def test_expected_prompts_come_from_a_batch_or_a_file(client):
    source = make_batch("first", [run_data("a", task_id="t", task="Fix it.")])
    batch = make_batch("second", [run_data("a", task_id="t", task="Fix it, please.")])
    address = f"/batches/{batch.pk}/settings/"
    client.post(address, as_shown(client, address) | {"prompts": source.pk})
    assert run_of(batch, "a").verdict == "INVALID RUN"
    gates = SimpleUploadedFile("gates.yaml", b"prompts:\n  t: Fix it, please.\n")
    client.post(address, as_shown(client, address) | {"gates_file": gates})
    run = run_of(batch, "a")
    assert (run.state, run.batch.policy.expect.prompts) == ("pending", {"t": digest_prompt("Fix it, please.")})


def test_a_pattern_is_checked_audited_and_used(client):
    address = f"/projects/{Project.objects.get().pk}/patterns/"
    pattern = {"label": "quiet tests", "regex": "pytest -q", "where": "command", "category": "safety"}
    assert "cannot be used" in client.post(address, pattern | {"regex": "("}).text
    client.post(address, pattern)
    assert "|pattern|" in run_of(make_batch()).pointer_codes
    client.post(address, {"remove": "quiet tests"})
    assert not Project.objects.get().patterns
    assert AuditEvent.objects.filter(action="project.patterns_changed").count() == 2


def test_dismissing_sealing_and_superseding(client, grader):
    batch = make_batch(keep_open=True)
    FailedFile.objects.create(batch=batch, name="<b>.json", message="is cut off.")
    assert "&lt;b&gt;.json" in client.get(f"/batches/{batch.pk}/settings/").text
    client.post(f"/batches/{batch.pk}/dismiss/", {"name": "<b>.json", "reason": "Junk."})
    client.post(f"/batches/{batch.pk}/seal/")
    run = grade(grader, run_of(batch), invalid="setup_drifted")
    client.post(f"/runs/{run.pk}/supersede/", {"rerun": "run-2", "reason": "Run again."})
    assert run_of(batch).superseded_by.key == "run-2" and run_of(batch).batch.sealed_at
