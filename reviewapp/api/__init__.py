"""The HTTP API at /api/v1, and the tokens that open it."""
