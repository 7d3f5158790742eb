from django.urls import path

from reviewapp.reports import comparing, dashboard, downloads, home, insights, run_page, task_page

urlpatterns = [
    path("", home.home, name="home"),
    path("runs/<int:pk>/", run_page.run_page, name="run"),
    path("runs/<int:pk>/scorecard.json", run_page.run_scorecard, name="run-scorecard"),
    path("runs/<int:pk>/withdraw/", run_page.withdraw, name="withdraw"),
    path("batches/<int:pk>/", dashboard.batch_page, name="batch"),
    path("batches/<int:pk>/answers/", dashboard.answers_page, name="batch-answers"),
    path("batches/<int:pk>/scorecard.json", downloads.scorecard, name="batch-scorecard"),
    path("batches/<int:pk>/report.html", downloads.report, name="batch-report"),
    path("batches/<int:pk>/bundle.zip", downloads.bundle, name="batch-bundle"),
    path("batches/<int:pk>/compare/", comparing.compare_page, name="batch-compare"),
    path("batches/<int:pk>/compare/task/", task_page.task_page, name="batch-task"),
    path("batches/<int:pk>/compare/drift.json", downloads.drift, name="batch-drift"),
    path("insights/", insights.insights_page, name="insights"),
]
