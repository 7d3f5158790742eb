"""Projects, their batches and their policies."""
