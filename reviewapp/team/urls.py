from django.urls import path

from reviewapp.team import adjudication, disputes, progress, run_actions, run_list

urlpatterns = [
    path("batches/<int:pk>/runs/", run_list.run_list, name="batch-runs"),
    path("batches/<int:pk>/assign/", run_list.assign, name="assign"),
    path("batches/<int:pk>/progress/", progress.progress, name="batch-progress"),
    path("batches/<int:pk>/hand-over/", progress.hand_over, name="hand-over"),
    path("disputes/", disputes.disputes, name="disputes"),
    path("skips/", run_actions.skips, name="skips"),
    path("skips/take-back/", run_actions.take_back, name="take-back-skips"),
    path("runs/<int:pk>/skip/", run_actions.skip, name="skip"),
    path("runs/<int:pk>/flag/", run_actions.flag, name="flag"),
    path("runs/<int:pk>/flags/<int:number>/close/", run_actions.close, name="close-flag"),
    path("runs/<int:pk>/look/", run_actions.look, name="look"),
    path("runs/<int:pk>/pick/", run_actions.pick, name="pick"),
    path("runs/<int:pk>/adjudicate/", adjudication.adjudicate, name="adjudicate"),
    path("runs/<int:pk>/adjudicate/preview/", adjudication.preview, name="adjudicate-preview"),
]
