"""What the client raises."""

from collections.abc import Iterable
from http import HTTPStatus


class Error(Exception):
    """A refusal or a failure. `status` is HTTP's, or None if no service answered, and `detail` says why."""

    def __init__(
        self, detail: str, status: int | None = None, *, errors: Iterable[tuple[str, str]] = (), source: str = ""
    ) -> None:
        super().__init__(f"{source} answered {status}: {detail}" if source else detail)
        self.detail = detail
        self.status = status
        self.errors = list(errors)  # each refused field, and what is wrong with it


class TooSlowError(Error):
    """The service's deadline passed, and would pass again."""


def refusal(field: str, detail: str) -> Error:
    """The client's own refusal of a field, in the form that the service gives its own."""
    return Error(f"{field}: {detail}", HTTPStatus.UNPROCESSABLE_ENTITY.value, errors=[(field, detail)])
