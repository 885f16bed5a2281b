"""The fields that a request may leave to the service, with the words `auto`, `fit` and `equalize`."""

from collections.abc import Mapping

from tilebrot.parts import Request

COLOR_FIELDS = ("colorPeriod", "colorCurve")


def open_fields(request: Request) -> Request:
    """Each such field, and its word."""
    given = {"maxIterations": "auto"} | request
    words = {name: str(given.get(name)).strip().lower() for name in ("maxIterations", *COLOR_FIELDS)}
    return {name: word for name, word in words.items() if word in ("auto", "fit", "equalize")}


def choices_in(headers: Mapping[str, str], request: Request) -> Request:
    """What the request's open fields came to, by the headers of its answer. None is for a field to be left out."""
    unsettled = open_fields(request)
    choices: Request = dict.fromkeys(unsettled)
    if "maxIterations" in unsettled:
        choices["maxIterations"] = int(headers["x-max-iterations"])
    if "x-color-period" in headers:
        choices["colorPeriod"] = float(headers["x-color-period"])
    if "x-color-curve" in headers:
        choices["colorCurve"] = headers["x-color-curve"]
    return choices


def with_choices(request: Request, choices: Request) -> Request:
    return {name: value for name, value in (request | choices).items() if value is not None}
