"""The one exception that is meant for users."""


class AgentwakeError(Exception):
    """A failure that the user can act on. Its message names the cause; no traceback is shown."""
