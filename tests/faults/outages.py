"""Installations whose disk can be filled, or whose database can be stopped. Each is the test's own."""

import errno
import os
import resource
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.processes import POSTGRES_URL, Install, free_port


@contextmanager
def on_small_disk(folder):
    """Yields an installation on SQLite, and a context within which its disk is full."""
    install, disk = Install(folder), folder / "data"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]
    mounted = shutil.which("mount") and subprocess.run(mount, capture_output=True).returncode == 0
    if not mounted and not hasattr(resource, "prlimit"):
        pytest.skip("needs to mount a tmpfs, or to limit a process's file size")
    try:
        yield install, lambda: _filled(disk) if mounted else _files_limited(install)
    finally:
        install.kill()
        if mounted:
            subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def _filled(disk):
    with (disk / "filler").open("wb", buffering=0) as filler, pytest.raises(OSError) as raised:
        for _ in range(64):
            filler.write(bytes(2**20))
    assert raised.value.errno == errno.ENOSPC
    yield
    (disk / "filler").unlink()


@contextmanager
def _files_limited(install):
    """Without the right to mount: the server's workers may not write past a file's first byte."""
    pid = install.process.pid
    workers = [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for worker in workers:
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (1, usual[1]))
    yield
    for worker in workers:
        resource.prlimit(worker, resource.RLIMIT_FSIZE, usual)


@contextmanager
def on_own_postgres(folder):
    """Yields an installation, and a context within which its database has crashed."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not programs:
        pytest.skip("needs PostgreSQL's server programs")
    user, port = "postgres" if os.getuid() == 0 else None, free_port()  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="reviewapp-cluster-") as home:
        if user:
            shutil.chown(home, user)

        def run(program, *args, check=True):
            command = [programs[-1] / program, "-D", f"{home}/data", *args]
            subprocess.run(command, user=user, cwd=home, check=check, stdout=subprocess.DEVNULL)

        def start():
            run("pg_ctl", "-w", "-l", f"{home}/log", "-o", f"-p {port} -k {home} -h 127.0.0.1", "start")

        @contextmanager
        def crashed():
            run("pg_ctl", "-m", "immediate", "stop")
            yield
            start()

        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        install = Install(folder, f"postgres://postgres@127.0.0.1:{port}/postgres")
        try:
            start()
            yield install, crashed
        finally:
            install.kill()
            run("pg_ctl", "-m", "immediate", "stop", check=False)


# Each pass of the suite tries the outage of its own database.
OUTAGES = pytest.mark.parametrize("outage", [on_own_postgres if POSTGRES_URL else on_small_disk])
