"""Signed messages about batches, derived from the audit trail and sent in the background."""
