from django.urls import path

from reviewapp.reports import home, run_page

urlpatterns = [
    path("", home.home, name="home"),
    path("runs/<int:pk>/", run_page.run_page, name="run"),
    path("runs/<int:pk>/scorecard.json", run_page.run_scorecard, name="run-scorecard"),
    path("runs/<int:pk>/withdraw/", run_page.withdraw, name="withdraw"),
]
