"""The real settings, in a throw-away data folder. DATABASE_URL runs the suite on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

_folder = os.environ["REVIEWAPP_DATA_DIR"] = tempfile.mkdtemp(prefix="reviewapp-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
for _name in ("REVIEWAPP_URL", "REVIEWAPP_TOKEN", "REVIEWAPP_PUBLIC_URL"):
    os.environ.pop(_name, None)

from reviewapp.settings import *  # noqa: E402, F403
from reviewapp.settings import DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
_database = DATABASES["default"]
_database["CONN_MAX_AGE"] = 0
if _database["ENGINE"].endswith("sqlite"):
    # A file, as in production: threads cannot share an in-memory database properly.
    _database["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
    _database["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
else:
    _database["TEST"] = {"NAME": f"test_reviewapp_{os.getpid()}"}
