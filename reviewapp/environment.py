"""Read the settings that come from the environment, and refuse malformed ones."""

import importlib.util
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import platformdirs
from django.core.exceptions import ImproperlyConfigured

SQLITE_FILE = "reviewapp.sqlite3"


def integer(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip()
    if text and not text.isdecimal():
        raise ImproperlyConfigured(f"{name} is {text!r}. Set it to a whole number, such as {default}.")
    return int(text) if text else default


def data_dir() -> Path:
    folder = Path(os.environ.get("REVIEWAPP_DATA_DIR") or platformdirs.user_data_dir("reviewapp"))
    folder = folder.expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from error
    return folder


def secret_key(folder: Path) -> str:
    if given := os.environ.get("REVIEWAPP_SECRET_KEY"):
        if len(given) < 50:
            raise ImproperlyConfigured("REVIEWAPP_SECRET_KEY is too short. Use at least 50 random characters.")
        return given
    path = folder / "secret.key"
    try:
        if not path.exists():
            # Linking a finished file lets the first of two simultaneous starts win, and neither read half a key.
            with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(48))
                draft.flush()
                os.fsync(draft.fileno())
                path.hardlink_to(draft.name)
        return path.read_text().strip()
    except OSError as error:
        raise _unwritable(folder, error) from error


def public_url() -> str:
    """The address that people open, without a final slash; empty when it is not set."""
    url = os.environ.get("REVIEWAPP_PUBLIC_URL", "").strip().rstrip("/")
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.path):
        raise ImproperlyConfigured(
            f"REVIEWAPP_PUBLIC_URL is {url!r}. Give a scheme and host with no path, such as https://review.example.com."
        )
    return url


def database(folder: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL", "").strip()
    if not url:
        # IMMEDIATE takes the write lock before a transaction reads; FULL makes an acknowledged commit durable.
        options = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        }
        name = folder / SQLITE_FILE
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "OPTIONS": options, "CONN_MAX_AGE": None}
    advice = "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/NAME. Unset it to use SQLite."
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(advice)
    if importlib.util.find_spec("psycopg") is None:
        raise ImproperlyConfigured("DATABASE_URL needs the PostgreSQL driver. Install Reviewapp's `postgres` extra.")
    try:
        config = dict(dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True))
    except ValueError:
        raise ImproperlyConfigured(advice) from None
    given = config.get("OPTIONS")
    return {**config, "OPTIONS": {"connect_timeout": 5, **(given if isinstance(given, dict) else {})}}


def _unwritable(folder: Path, error: OSError) -> ImproperlyConfigured:
    return ImproperlyConfigured(
        f"Cannot use the data folder {folder}: {error.strerror}. Set REVIEWAPP_DATA_DIR to a folder that you can write."
    )
