from django.urls import path

from reviewapp.practice import pages

urlpatterns = [
    path("practice/", pages.practice_page, name="practice"),
    path("practice/<int:pk>/", pages.attempt, name="practice-case"),
    path("practice/<int:pk>/attempts/<int:number>/", pages.feedback, name="practice-feedback"),
    path("practice/<int:pk>/reference/", pages.reference, name="practice-reference"),
    path("practice/<int:pk>/retire/", pages.retire, name="practice-retire"),
    path("runs/<int:pk>/practice/", pages.add, name="practice-add"),
]
