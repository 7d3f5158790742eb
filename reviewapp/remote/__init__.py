"""The client of the API, for commands that run away from the database. It imports nothing of Django."""
