from django.urls import path

from reviewapp.webhooks import pages

urlpatterns = [
    path("projects/<int:pk>/webhooks/", pages.webhooks_page, name="webhooks"),
    path("projects/<int:pk>/webhooks/<int:hook_pk>/test/", pages.try_out, name="webhook-test"),
    path("projects/<int:pk>/webhooks/<int:hook_pk>/remove/", pages.remove, name="webhook-remove"),
]
