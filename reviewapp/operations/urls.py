from django.urls import path

from reviewapp.operations import pages

urlpatterns = [
    path("runs/<int:pk>/purge/", pages.purge, name="purge"),
    path("batches/<int:pk>/archive/", pages.batch_archive, name="archive-batch"),
    path("projects/<int:pk>/archive/", pages.project_archive, name="archive-project"),
]
