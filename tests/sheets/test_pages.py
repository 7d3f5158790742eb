from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.projects.models import Batch
from reviewapp.reviews.models import Review
from tests.builders import make_batch, run_of
from tests.sheets.samples import HEADER, bring, small_version


def upload(rows):
    return SimpleUploadedFile("march.csv", f"{HEADER}\n{rows}\n".encode())


def confirmation(preview):
    form = preview.context["form"]
    return {name: form[name].value() for name in ("held", "held_name")} | {"confirm": preview.context["seen"]}


def test_an_upload_imports_only_what_was_previewed(admin, client_of):
    batch, lead = make_batch(version=small_version()), client_of(admin)
    address = f"/batches/{batch.pk}/sheets/"
    preview = lead.post(address, {"file": upload("run-1,<i>visitor</i>,0,3")})
    assert "1 new review, 1 new reviewer" in preview.text and "<i>" not in preview.text
    lead.post(address, confirmation(preview) | {"judge": "on"})
    lead.post(address, confirmation(preview) | {"file": upload("run-1,visitor,3,3")})
    assert not Review.objects.exists()
    assert lead.post(address, confirmation(preview)).status_code == 302
    assert run_of(batch).verdict == "FAIL"


def test_a_new_batch_is_made_only_from_an_accepted_sheet(admin, client_of):
    lead, options = client_of(admin), {"project": "default", "rubric": small_version().pk}
    refusal = lead.post("/sheets/new/", options | {"file": upload("a,visitor,7,2.5")}).text
    assert "row 2, column safety" in refusal and "row 2, column style" in refusal
    assert "Choose a score sheet" in lead.post("/sheets/new/", options).text
    assert "is empty" in lead.post("/sheets/new/", options | {"file": SimpleUploadedFile("a.csv", b"")}).text
    preview = lead.post("/sheets/new/", options | {"file": upload("a,visitor,3,2")})
    assert not Batch.objects.exists()
    lead.post("/sheets/new/", options | confirmation(preview))
    batch = Batch.objects.get()
    assert (batch.name, batch.tally, bool(batch.sealed_at)) == ("march", {"pass": 1}, True)


def test_a_viewer_exports_but_cannot_upload(viewer, client_of, client):
    batch, reader = make_batch(version=small_version()), client_of(viewer)
    bring(batch, "run-1,visitor,3,2\nrun-2,visitor,3,")
    address = f"/batches/{batch.pk}/sheets/"
    page = reader.get(address).text
    assert "left out for 1 run with an open slot" in page and "Import grades" not in page
    exported = reader.get(f"{address}export/?layout=wide").text.replace('"', "")
    assert exported.splitlines()[1:] == ["run-1,,visitor,3,2,,", "run-2,,,,,,"]
    assert reader.post(address, {"file": upload("run-2,visitor,3,3")}).status_code == 403
    assert client.get(f"{address}export/").status_code == 302
