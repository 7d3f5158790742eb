"""Post the messages that are due. An attempt is claimed in the database first, so only one process makes it."""

import hmac
from datetime import timedelta

import urllib3
from django.utils import timezone

from reviewapp import __version__
from reviewapp.remote.transport import cause_of, pool_for
from reviewapp.webhooks.models import Delivery

RETRY_SECONDS = (10, 60, 300, 1800, 7200, 21_600, 43_200)
TIMEOUT_SECONDS = 10
_LEASE = timedelta(minutes=1)


def sign(secret: str, timestamp: str, body: bytes) -> str:
    return "sha256=" + hmac.new(secret.encode(), timestamp.encode() + b"." + body, "sha256").hexdigest()


def send_due() -> None:
    """A receiver that fails is left until the next round, so that it cannot keep the others waiting."""
    failing: list[int] = []
    while True:
        due = Delivery.objects.filter(due_at__lte=timezone.now()).exclude(webhook__in=failing)
        delivery = due.select_related("webhook").order_by("due_at", "pk").first()
        if delivery is None:
            return
        if not _attempt(delivery):
            failing.append(delivery.webhook_id)


def _attempt(delivery: Delivery) -> bool:
    made, row = delivery.attempts, Delivery.objects.filter(pk=delivery.pk)
    unclaimed = row.filter(attempts=made, due_at=delivery.due_at)
    if not unclaimed.update(attempts=made + 1, due_at=timezone.now() + _LEASE):
        return False
    delivered, outcome = _post(delivery)
    ended = delivered or delivery.topic == "test" or made >= len(RETRY_SECONDS)
    due_at = None if ended else timezone.now() + timedelta(seconds=RETRY_SECONDS[made])
    row.filter(delivered=False).update(delivered=delivered, outcome=outcome[:200], due_at=due_at)
    return delivered


def _post(delivery: Delivery) -> tuple[bool, str]:
    """It follows no redirect and never reads the reply's body, so a webhook cannot be used to read another server."""
    hook, body, timestamp = delivery.webhook, delivery.body.encode(), str(int(timezone.now().timestamp()))
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"reviewapp/{__version__}",
        "Reviewapp-Event": delivery.topic,
        "Reviewapp-Delivery": str(delivery.key),
        "Reviewapp-Timestamp": timestamp,
        "Reviewapp-Signature": sign(hook.secret, timestamp, body),
    }
    try:
        with pool_for(hook.url) as pool:
            reply = pool.urlopen(
                "POST",
                hook.url,
                body=body,
                headers=headers,
                timeout=urllib3.Timeout(total=TIMEOUT_SECONDS),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            reply.close()
    except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
        return False, cause_of(error)
    return 200 <= reply.status < 300, f"HTTP {reply.status}"
