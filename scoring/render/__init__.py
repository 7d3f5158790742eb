"""Renderings of a scorecard. None of them decides anything."""

from collections.abc import Callable

from scoring.base import InputError
from scoring.render import ci, html, json, junit, markdown, terminal
from scoring.scorecard import Scorecard

_RENDERERS: dict[str, Callable[[Scorecard], str]] = {
    "terminal": terminal.render,
    "json": json.render,
    "markdown": markdown.render,
    "html": html.render,
    "ci": ci.render,
    "junit": junit.render,
}
FORMATS = tuple(_RENDERERS)


def render(card: Scorecard, format: str = "terminal") -> str:
    """The text ends with a newline."""
    if format not in _RENDERERS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    return _RENDERERS[format](card)


def exit_code(card: Scorecard) -> int:
    return 1 if card.verdict.ci_should_fail else 0
