"""Failures of an outside service. Their messages never hold a key."""

from reviewkit.domain.errors import ReviewkitError


class ServiceError(ReviewkitError):
    """One request failed; another may well work. `detail` is the service's own words, if safe."""

    def __init__(self, message: str, *, code: str = "", detail: str = "") -> None:
        super().__init__(message)
        self.code, self.detail = code, detail


class Blocked(ServiceError):
    """No request will work until someone puts something right."""


class Busy(ServiceError):
    """The service is throttling requests, or is down for a while."""
