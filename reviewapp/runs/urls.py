from django.urls import path

from reviewapp.runs import import_pages

urlpatterns = [
    path("import/", import_pages.import_page, name="import"),
    path("runs/<int:pk>/attach/", import_pages.attach_file, name="run-attach"),
]
