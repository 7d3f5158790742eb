"""Imported runs and their evidence."""
