"""Every failure as a problem document (RFC 9457), from one table."""

import json
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from tilebrot_gpu.errors import BusyError, DeviceError, RefusedError
from tilebrot_service.schemas.base import MOST_ERRORS, Reply, printable

MEDIA_TYPE = "application/problem+json"


class FieldError(Reply):
    field: str = Field(description="The field or parameter, such as descriptor.rows")
    detail: str


class ProblemDocument(Reply):
    type: str
    title: str
    status: int
    detail: str = Field(description="The field, the cause and what would work")
    errors: list[FieldError] = Field(description="The same, by field")
    progress: float | None = Field(None, description="On a 504: how much of the reference orbit is done, from 0 to 1")


class ProblemError(Exception):
    """Raise this for any status. For a 422 about one field, `RefusedError(field, detail)` is enough."""

    def __init__(
        self,
        status: int,
        detail: str,
        *,
        errors: Iterable[tuple[str, str]] = (),
        headers: Mapping[str, str] | None = None,
        **members: object,
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.errors = list(errors)
        self.headers = dict(headers or {})
        self.members = members

    def response(self) -> Response:
        document = {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "detail": self.detail,
            "errors": [{"field": field, "detail": detail} for field, detail in self.errors],
            **self.members,
        }
        return Response(json.dumps(document), self.status, self.headers | {"cache-control": "no-store"}, MEDIA_TYPE)


def about_fields(status: int, *errors: tuple[str, str]) -> ProblemError:
    """A problem whose detail is made of what is wrong with each field."""
    return ProblemError(status, "; ".join(f"{field}: {detail}" for field, detail in errors), errors=errors)


def _field_error(error: Mapping[str, Any], skip: int) -> tuple[str, str]:
    names = [name for name in error["loc"][skip:] if not str(name).startswith("<")]
    field = "".join(f"[{name}]" if isinstance(name, int) else f".{name}" for name in names).lstrip(".") or "body"
    match error["type"]:
        case "missing":
            return field, "is required"
        case "model_type" | "model_attributes_type":
            return field, "must be a JSON object"
        case "too_short" if error["input"] == []:
            return field, "is an empty list; give one item or more"
        case _ if error["msg"].startswith("Input should"):
            return field, f"{error['msg'].replace('Input should', 'must')}, not {printable(error['input'])}"
        case _:
            return field, error["msg"].removeprefix("Value error, ")


def _invalid(error: ValidationError | RequestValidationError) -> ProblemError:
    skip = int(isinstance(error, RequestValidationError))  # FastAPI starts with "query" or "body"
    return about_fields(422, *(_field_error(each, skip) for each in error.errors()[:MOST_ERRORS]))


def _unrouted(error: HTTPException) -> ProblemError:
    details = {404: "Nothing is served at this path; /docs lists the routes", 405: "Use a method in the Allow header"}
    return ProblemError(error.status_code, details.get(error.status_code, error.detail), headers=error.headers)


def _unexpected(error: Exception) -> ProblemError:
    return ProblemError(500, "The service failed. Its log has the cause, under this response's X-Request-Id")


def overloaded(cause: str, seconds: int) -> ProblemError:
    detail = f"The service is overloaded: {cause}. Send the request again in {seconds} s"
    return ProblemError(503, detail, headers={"retry-after": str(seconds)})


PROBLEMS: dict[type[Exception], Callable[[Any], ProblemError]] = {
    ProblemError: lambda error: error,
    RefusedError: lambda error: about_fields(422, (error.field, error.detail)),
    ValidationError: _invalid,
    RequestValidationError: _invalid,
    HTTPException: _unrouted,
    BusyError: lambda error: overloaded(str(error), 2),
    DeviceError: lambda error: ProblemError(500, f"The device could not do this work: {error}"),
    Exception: _unexpected,
}


def as_problem(error: Exception) -> ProblemError:
    return next(PROBLEMS[kind] for kind in type(error).__mro__ if kind in PROBLEMS)(error)
