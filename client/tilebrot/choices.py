"""What a request leaves to the service: by the words `auto`, `fit` and `equalize`, or by naming no value."""

from collections.abc import Mapping

from tilebrot.parts import Request

COLOR_FIELDS = ("colorPeriod", "colorCurve")


def open_fields(request: Request) -> Request:
    """Each such field, and its word."""
    given = {"maxIterations": "auto"} | request
    words = {name: word_in(given, name) for name in ("maxIterations", *COLOR_FIELDS)}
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


def word_in(fields: Request, name: str) -> str | None:
    return str(fields[name]).strip().lower() if name in fields else None


def asks_for(request: Request) -> str:
    """The request's `value`, or the service's default for it."""
    if value := word_in(request, "value"):
        return "color" if value == "colour" else value
    if data_type := word_in(request.get("descriptor", {}), "dataType"):
        return "color" if data_type == "rgba8" else "count"
    return "count" if word_in(request, "format") in ("npy", "raw") else "color"
