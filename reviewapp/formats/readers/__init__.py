"""One small reader per format. `detection` chooses among them by content."""
