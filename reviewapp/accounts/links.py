"""One-time links, which create the first admin, invite people and reset passwords without a mail server."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from reviewapp.access import Actor
from reviewapp.accounts.models import Role, SignInLink, User
from reviewapp.accounts.records import add_user
from reviewapp.audit import trail
from scoring.base import InputError, digest_text

LINK_LIFE = timedelta(days=7)


def has_admin() -> bool:
    return User.objects.filter(role=Role.ADMIN, is_active=True).exists()


def make_link(user: User | None) -> str:
    """The link's path. It ends that user's earlier links; those for the first admin end when there is one."""
    token = secrets.token_urlsafe(24)
    if user:
        SignInLink.objects.filter(user=user).delete()
    SignInLink.objects.create(token_sha256=digest_text(token), user=user, expires_at=timezone.now() + LINK_LIFE)
    return reverse("welcome", args=[token])


def find_link(token: str) -> SignInLink | None:
    links = SignInLink.objects.filter(token_sha256=digest_text(token), expires_at__gt=timezone.now())
    link = links.select_related("user").first()
    return link if link and (link.user.is_active if link.user else not has_admin()) else None


@transaction.atomic
def use_link(*, token: str, password: str, username: str = "") -> User:
    """Set the password of the link's user, or create the first admin as `username`."""
    trail.lock()
    link = find_link(token)
    if link is None:
        raise InputError("This link has been used or has expired. Ask an admin for a new one.")
    SignInLink.objects.filter(user=link.user).delete()
    user = link.user or add_user(Actor(username.strip(), frozenset()), username, role=Role.ADMIN)
    user.set_password(password)
    user.save(update_fields=["password"])
    trail.append(Actor.of(user), trail.Event("account.password_set", user.username))
    return user
