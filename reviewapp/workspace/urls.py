from django.urls import include, path

from reviewapp.workspace import grading, panes

evidence = [
    path("steps/", panes.steps, name="steps"),
    path("steps/<int:number>/", panes.step, name="step"),
    path("diff/", panes.diff, name="diff"),
    path("task/", panes.text, {"source": "task"}, name="task"),
    path("report/", panes.text, {"source": "report"}, name="report"),
    path("checks/", panes.checks, name="checks"),
    path("checks/<int:number>/", panes.attachment, name="attachment"),
    path("images/<int:number>", panes.image, name="image"),
    path("search/", panes.find, name="search"),
]

urlpatterns = [
    path("next/", grading.grade_next, name="grade-next"),
    path("runs/<int:pk>/grade/", grading.grade, name="grade"),
    path("runs/<int:pk>/draft/", grading.autosave, name="autosave"),
    path("runs/<int:pk>/draft/discard/", grading.discard, name="discard-draft"),
    path("runs/<int:pk>/submit/", grading.submit, name="submit"),
    path("runs/<int:pk>/read/", panes.read, name="read"),
    path("runs/<int:pk>/original", panes.original, name="original"),
    path("runs/<int:pk>/evidence/", include((evidence, "evidence"))),
]
