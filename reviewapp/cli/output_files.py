"""Write a command's one result to a file, or to standard output."""

from collections.abc import Sequence
from pathlib import Path

import click

from scoring.base import InputError


def format_for(chosen: str | None, out: Path | None, formats: Sequence[str]) -> str:
    """The chosen format, else the one that the file's name ends in, else the first."""
    suffix = out.suffix.lower().removeprefix(".") if out else ""
    return chosen or (suffix if suffix in formats else formats[0])


def write_output(data: bytes, out: Path | None) -> None:
    if out is None:
        click.echo(data, nl=False)
        return
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(data)
    except OSError as error:
        raise InputError(f"{out}: cannot write it: {error.strerror}. Choose another --out.") from None
    click.echo(f"Wrote {out}.", err=True)
