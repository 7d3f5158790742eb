"""The rules that turn answers into verdicts and gates. No Django, no clock and no randomness without a seed."""

__version__ = "0.1.0"
