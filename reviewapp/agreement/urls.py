from django.urls import path

from reviewapp.agreement import pages

urlpatterns = [
    path("batches/<int:pk>/agreement/", pages.agreement_page, name="agreement"),
    path("batches/<int:pk>/agreement/runs/", pages.cell_page, name="agreement-runs"),
]
