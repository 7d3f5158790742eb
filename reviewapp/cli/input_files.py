"""Read a file that a command was given."""

from pathlib import Path

from scoring.base import InputError


def read_input(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}. Check the path.") from None
