"""Pages for grading as a team: the run list, progress, skips, flags and adjudication."""
