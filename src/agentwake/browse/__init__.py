"""Finding a session, and reading it."""
