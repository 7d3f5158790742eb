from django.urls import path

from reviewapp.accounts import signing_in

urlpatterns = [
    path("sign-in/", signing_in.sign_in, name="sign-in"),
    path("sign-out/", signing_in.sign_out, name="sign-out"),
    path("welcome/<str:token>/", signing_in.welcome, name="welcome"),
]
