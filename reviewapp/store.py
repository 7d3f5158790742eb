"""Make the database ready: migrated, guarded, and holding the built-in rubrics and the default project."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from reviewapp.access import SYSTEM
from reviewapp.guards import install_guards
from reviewapp.projects.models import DEFAULT_PROJECT, Project
from reviewapp.projects.projects import set_project
from reviewapp.rubrics.builtin import BUILTIN_NAMES, builtin_rubric
from reviewapp.rubrics.publishing import publish_rubric
from scoring.base import InputError

_SETUP_LOCK = 0x52564C30


def prepare_store() -> None:
    with setup_lock():
        migrate()
        seed()


def migrate() -> None:
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA journal_mode=WAL")
    executor = MigrationExecutor(connection)
    loader = executor.loader
    refuse_newer(loader)
    if executor.migration_plan(loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, interactive=False)
    install_guards()


def refuse_newer(loader: MigrationLoader) -> None:
    if any(key not in loader.graph.nodes and key[0] in loader.migrated_apps for key in loader.applied_migrations):
        raise InputError("This database was written by a newer Reviewapp. Upgrade this copy before using it.")


def seed() -> None:
    if Project.objects.filter(name=DEFAULT_PROJECT).exists():
        return
    with transaction.atomic():
        for name in BUILTIN_NAMES:
            publish_rubric(actor=SYSTEM, rubric=builtin_rubric(name))
        set_project(actor=SYSTEM, name=DEFAULT_PROJECT)


@contextmanager
def setup_lock() -> Iterator[None]:
    """Two servers or commands that start together must not both migrate."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_SETUP_LOCK])
        try:
            yield
        finally:
            connection.cursor().execute("SELECT pg_advisory_unlock(%s)", [_SETUP_LOCK])
    else:
        with (settings.DATA_DIR / "setup.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
