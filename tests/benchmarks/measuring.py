"""Clocks and summaries that both products are measured with."""

import os
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path


def note(*words):
    print(*words, file=sys.stderr, flush=True)


def in_turns(measurements):
    """Run generators a step each in turn, and give what each returns, under its name.

    A shared machine's speed drifts within minutes, so figures that are compared must be taken close together.
    """
    results, running = {}, dict(measurements)
    try:
        while running:
            for name, measurement in list(running.items()):
                try:
                    next(measurement)
                except StopIteration as end:
                    results[name] = end.value
                    del running[name]
    finally:
        for measurement in running.values():
            measurement.close()
    return results


def group_cpu(leader):
    """CPU seconds used so far by the live processes of a process group. Linux only."""
    total = 0.0
    for entry in Path("/proc").iterdir():
        with suppress(ValueError, OSError):
            pid = int(entry.name)
            if os.getpgid(pid) == leader:
                total += time.clock_gettime((~pid << 3) | 2)  # What clock_getcpuclockid(pid) gives.
    return total


def wait_until_quiet(seconds=60):
    """Until what came before, such as a browser's start or a request that timed out, has left the processors idle."""

    def busy_ticks():
        user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
        return user + nice + system

    for _ in range(seconds * 2):
        before = busy_ticks()
        time.sleep(0.5)
        if busy_ticks() - before < 0.05 * os.sysconf("SC_CLK_TCK"):
            return


def installed_mib(venv):
    site = next(Path(venv).glob("lib/python*/site-packages"))
    return sum(path.stat().st_size for path in site.rglob("*") if path.is_file() and path.suffix != ".pyc") / 2**20


def multipart(fields, name, filename, data):
    """A form with one file, as (body, headers)."""
    edge = uuid.uuid4().hex
    head = "".join(f'--{edge}\r\nContent-Disposition: form-data; name="{k}"\r\n\r\n{v}\r\n' for k, v in fields.items())
    head += f'--{edge}\r\nContent-Disposition: form-data; name="{name}"; filename="{filename}"\r\n\r\n'
    return head.encode() + data + f"\r\n--{edge}--\r\n".encode(), {
        "Content-Type": f"multipart/form-data; boundary={edge}"
    }
