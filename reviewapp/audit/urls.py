from django.urls import path

from reviewapp.audit import pages

urlpatterns = [path("audit/", pages.log, name="audit-log")]
