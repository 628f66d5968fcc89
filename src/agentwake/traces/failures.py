"""The ways in which a delivery fails."""

from agentwake.errors import AgentwakeError


class DeliveryError(AgentwakeError):
    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        #: The seconds for which the backend asked to be left alone.
        self.retry_after = retry_after


class TooLargeError(DeliveryError):
    """A smaller request may be accepted."""
