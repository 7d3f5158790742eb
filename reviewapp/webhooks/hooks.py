"""Actions on webhooks. The trail gets the host alone: never the secret, nor the rest of the address."""

import secrets
from collections.abc import Collection

from django.db import transaction

from reviewapp.access import Ability, Actor, require
from reviewapp.audit import trail
from reviewapp.projects.models import Project
from reviewapp.remote.transport import is_web_address
from reviewapp.webhooks.models import Topic, Webhook
from reviewapp.webhooks.payloads import trial_message
from scoring.base import InputError

MAX_WEBHOOKS = 10


@transaction.atomic
def add_webhook(*, actor: Actor, project: Project, url: str, topics: Collection[str], site: str) -> Webhook:
    """It is told of what happens from now on."""
    require(actor, Ability.ADMINISTER, project)
    url = url.strip()
    if len(url) > 2000 or not is_web_address(url):
        raise InputError("Give an address that begins with https:// or http://, with no user name or password in it.")
    if not (chosen := [topic for topic in Topic.values if topic in topics]):
        raise InputError("Choose at least one event to send.")
    trail.lock()
    if project.webhooks.filter(url=url).exists():
        raise InputError("This project already sends to that address. Remove that webhook to change it.")
    if project.webhooks.count() >= MAX_WEBHOOKS:
        raise InputError(f"A project has at most {MAX_WEBHOOKS} webhooks. Remove one first.")
    hook = Webhook(project=project, url=url, topics=chosen, site=site, secret=secrets.token_hex(32))
    after = {"webhook": hook.host, "events": chosen}
    hook.cursor = trail.append(actor, trail.Event("project.webhook_added", project.name, after=after))[0].sequence
    hook.save()
    return hook


@transaction.atomic
def remove_webhook(*, actor: Actor, hook: Webhook) -> None:
    require(actor, Ability.ADMINISTER, hook.project)
    if locked := Webhook.objects.select_for_update().filter(pk=hook.pk).first():
        locked.delete()
        trail.append(actor, trail.Event("project.webhook_removed", hook.project.name, after={"webhook": hook.host}))


@transaction.atomic
def send_trial(*, actor: Actor, hook: Webhook) -> None:
    require(actor, Ability.ADMINISTER, hook.project)
    # The row before the trail, as a removal takes them.
    if not Webhook.objects.select_for_update(no_key=True).filter(pk=hook.pk).first():
        raise InputError("That webhook has just been removed.")
    trial_message(hook).save()
    trail.append(actor, trail.Event("project.webhook_tested", hook.project.name, after={"webhook": hook.host}))
