"""Stored rubric versions."""
