class ApiError(ConnectionError):
    """A request that failed. `status` is 0 when no answer came."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_race(self) -> bool:
        """Whether somebody else only wrote first. The retry is a moment away, and status need not flap for it."""
        return self.status == 409 and "is being deleted" not in str(self)


class Contested(ApiError):
    """Something else keeps undoing our writes to an object."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(423, message)
        self.seconds = seconds
        """Until it may be written again."""


class NotConfigured(Exception):
    """There is no usable kubeconfig and no in-cluster identity."""
