"""Results: scorecards of stored batches, and the pages that show them."""
