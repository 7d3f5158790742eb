"""The pages that sign people in and out."""

from typing import Any

from django import forms
from django.contrib.auth import login, password_validation
from django.contrib.auth import views as auth_views
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpResponse
from django.shortcuts import redirect, render

from reviewapp.access import PUBLIC, allow
from reviewapp.accounts.links import find_link, has_admin, use_link
from reviewapp.web.requests import Request
from scoring.base import InputError

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "That name and password do not match."}


class SignIn(auth_views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs, has_admin=has_admin())


sign_in = allow(PUBLIC)(SignIn.as_view())
sign_out = allow(PUBLIC)(auth_views.LogoutView.as_view(next_page="sign-in"))


class PasswordForm(forms.Form):
    password = forms.CharField(
        strip=False,
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        validators=[password_validation.validate_password],
    )


class FirstAdminForm(PasswordForm):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autofocus": True, "autocomplete": "username"}))
    field_order = ["username", "password"]


@allow(PUBLIC)
def welcome(request: Request, token: str) -> HttpResponse:
    link = find_link(token)
    if link is None:
        return render(request, "accounts/link_spent.html", status=410)
    form = (PasswordForm if link.user else FirstAdminForm)(request.POST or None)
    if form.is_valid():
        try:
            user = use_link(token=token, **form.cleaned_data)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            login(request, user, backend=PASSWORD_BACKEND)
            return redirect("home")
    return render(request, "accounts/welcome.html", {"form": form, "invited": link.user})
