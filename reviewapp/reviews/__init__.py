"""Grading: drafts, reviews, claims and decisions."""
