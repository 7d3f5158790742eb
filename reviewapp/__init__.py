"""Reviewapp: grade AI-agent benchmark runs on a rubric, and gate CI on the result."""

from scoring import __version__

__all__ = ["__version__"]
