from django.urls import path

from reviewapp.accounts import oidc_pages, pages, signing_in

urlpatterns = [
    path("sign-in/", signing_in.sign_in, name="sign-in"),
    path("sign-out/", signing_in.sign_out, name="sign-out"),
    path("welcome/<str:token>/", signing_in.welcome, name="welcome"),
    path("oidc/start/", oidc_pages.start, name="oidc-start"),
    path("oidc/connect/", oidc_pages.connect, name="oidc-connect"),
    # django-allauth finds it by this name and argument.
    path("oidc/callback/", oidc_pages.callback, {"provider_id": "oidc"}, name="openid_connect_callback"),
    path("account/", pages.account_page, name="account"),
    path("people/", pages.people_page, name="people"),
    path("people/<int:pk>/link/", pages.person_link, name="person-link"),
    path("people/<int:pk>/role/", pages.person_role, name="person-role"),
    path("people/<int:pk>/activate/", pages.person_active, {"active": True}, name="person-activate"),
    path("people/<int:pk>/deactivate/", pages.person_active, {"active": False}, name="person-deactivate"),
    path("people/<int:pk>/unlock/", pages.person_unlock, name="person-unlock"),
    path("projects/<int:pk>/members/", pages.members_page, name="project-members"),
]
