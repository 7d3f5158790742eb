from django.urls import path

from reviewapp.sheets import pages

urlpatterns = [
    path("batches/<int:pk>/sheets/", pages.batch_sheets, name="batch-sheets"),
    path("batches/<int:pk>/sheets/export/", pages.export, name="batch-sheet-export"),
    path("sheets/new/", pages.new_batch, name="sheet-new"),
]
