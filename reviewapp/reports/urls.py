from django.urls import path

from reviewapp.reports import comparing, dashboard

urlpatterns = [
    path("batches/<int:pk>/", dashboard.batch_page, name="batch"),
    path("batches/<int:pk>/answers/", dashboard.answers_page, name="batch-answers"),
    path("batches/<int:pk>/compare/", comparing.compare_page, name="batch-compare"),
]
