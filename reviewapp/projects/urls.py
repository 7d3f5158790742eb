from django.urls import path

from reviewapp.projects import pages

urlpatterns = [
    path("projects/", pages.project_list, name="projects"),
    path("projects/<int:pk>/", pages.project_page, name="project"),
    path("projects/<int:pk>/patterns/", pages.patterns, name="project-patterns"),
    path("batches/<int:pk>/settings/", pages.batch_settings, name="batch-settings"),
    path("batches/<int:pk>/seal/", pages.seal, name="batch-seal"),
    path("batches/<int:pk>/dismiss/", pages.dismiss, name="batch-dismiss"),
    path("runs/<int:pk>/supersede/", pages.supersede, name="run-supersede"),
]
