class ApiError(ConnectionError):
    """A request that failed. `status` is 0 when no answer came."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class NotConfigured(Exception):
    """There is no usable kubeconfig and no in-cluster identity."""
