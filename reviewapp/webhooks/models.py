import uuid
from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone

from reviewapp.projects.models import Batch, Project


class Topic(models.TextChoices):
    WAITING = "batch.waiting", "A batch waits for graders"
    DISPUTED = "run.disputed", "A run is disputed"
    SETTLED = "gate.settled", "A gate is settled"


class Webhook(models.Model):
    project = models.ForeignKey(Project, on_delete=models.PROTECT, related_name="webhooks")
    url = models.CharField(max_length=2000, help_text="Its path is often a credential, so only `host` is ever shown.")
    secret = models.CharField(max_length=100, help_text="Kept as it is, since signing needs it.")
    topics = models.JSONField()
    site = models.CharField(max_length=300, help_text="Begins the links in messages, unless a public URL is set.")
    cursor = models.BigIntegerField(help_text="The last audit event that has been turned into messages.")
    busy_until = models.DateTimeField(default=timezone.now, help_text="No other process reads its events until then.")

    project_id: int

    def __str__(self) -> str:
        return self.host

    @property
    def host(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}"

    @property
    def topic_labels(self) -> list[str]:
        return [Topic(topic).label for topic in self.topics]


class Told(models.Model):
    """How a batch stood when a webhook last looked, so that only a change is announced."""

    webhook = models.ForeignKey(Webhook, on_delete=models.CASCADE, related_name="told", db_index=False)
    batch = models.ForeignKey(Batch, on_delete=models.PROTECT, related_name="+")
    standing = models.CharField(max_length=20, blank=True, help_text="`waiting`, a settled gate's verdict, or empty.")
    watched = models.BooleanField(default=False, help_text="It can settle without an event of its own.")

    batch_id: int

    class Meta:
        constraints = [models.UniqueConstraint(name="one_standing_per_batch", fields=["webhook", "batch"])]

    def __str__(self) -> str:
        return self.standing


class Delivery(models.Model):
    webhook = models.ForeignKey(Webhook, on_delete=models.CASCADE, related_name="deliveries")
    key = models.UUIDField(default=uuid.uuid4, help_text="The same on every attempt.")
    topic = models.CharField(max_length=20)
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True, help_text="Null once it has ended.")
    attempts = models.PositiveSmallIntegerField(default=0)
    delivered = models.BooleanField(default=False)
    outcome = models.CharField(max_length=200, blank=True)

    webhook_id: int

    def __str__(self) -> str:
        return f"{self.topic} to {self.webhook}"
