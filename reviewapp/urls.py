from django.urls import include, path

from reviewapp.web import assets, errors

urlpatterns = [
    path("", include("reviewapp.workspace.urls")),  # First, since most requests are graders'.
    path("healthz", errors.healthz, name="healthz"),
    path("assets/<str:name>", assets.joined_asset, name="joined-asset"),
    path("", include("reviewapp.accounts.urls")),
    path("", include("reviewapp.agreement.urls")),
    path("", include("reviewapp.api.urls")),
    path("", include("reviewapp.audit.urls")),
    path("", include("reviewapp.operations.urls")),
    path("", include("reviewapp.practice.urls")),
    path("", include("reviewapp.projects.urls")),
    path("", include("reviewapp.reports.urls")),
    path("", include("reviewapp.rubrics.urls")),
    path("", include("reviewapp.runs.urls")),
    path("", include("reviewapp.sheets.urls")),
    path("", include("reviewapp.team.urls")),
    path("", include("reviewapp.webhooks.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
