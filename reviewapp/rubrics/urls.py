from django.urls import include, path

from reviewapp.rubrics import editor, pages

version = [
    path("", pages.version_page, name="rubric"),
    path("form/", pages.grader_form, name="rubric-form"),
    path("rubric.yaml", pages.export, {"format": "yaml"}, name="rubric-yaml"),
    path("rubric.json", pages.export, {"format": "json"}, name="rubric-json"),
    path("edit/", pages.revise, name="rubric-revise"),
    path("retire/", pages.retire, name="rubric-retire"),
]

draft = [
    path("", editor.edit, name="draft"),
    path("table/", editor.table, name="draft-table"),
    path("form/", editor.grader_form, name="draft-form"),
    path("publish/", editor.publish, name="draft-publish"),
    path("discard/", editor.discard, name="draft-discard"),
    path("category/<int:pk>/move/", editor.move, {"kind": "category"}, name="draft-move"),
    path("category/<int:pk>/remove/", editor.remove, {"kind": "category"}, name="draft-remove"),
    path("metric/<int:pk>/move/", editor.move, {"kind": "metric"}, name="draft-move"),
    path("metric/<int:pk>/remove/", editor.remove, {"kind": "metric"}, name="draft-remove"),
]

urlpatterns = [
    path("rubrics/", pages.rubric_list, name="rubrics"),
    path("rubrics/<str:name>/", pages.latest, name="rubric-latest"),
    path("rubrics/<str:name>/<int:number>/", include(version)),
    path("rubrics/<str:name>/draft/", include(draft)),
    path("batches/<int:pk>/rubric/", pages.move_batch, name="batch-rubric"),
    path("schemas/<str:name>.json", pages.schema, name="schema"),
]
