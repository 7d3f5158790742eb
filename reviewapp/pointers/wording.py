"""Short phrases for pointers, and the grouping of repeats."""

from collections.abc import Iterable

from reviewapp.pointers.findings import Level, Pointer


def excerpt(text: str, limit: int = 120) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def listing(names: Iterable[str], limit: int = 4) -> str:
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(excerpt(name) for name in distinct[:limit])
    return f"{shown} and {len(distinct) - limit} more" if len(distinct) > limit else shown


def grouped(code: str, category: str, level: Level, label: str, detail: str, steps: Iterable[int | None]) -> Pointer:
    """One pointer for several steps. It leads to the first."""
    numbers = sorted({step for step in steps if step})
    first = numbers[0] if numbers else None
    return Pointer(code=code, category=category, level=level, label=label, detail=detail, step=first, steps=numbers)
