"""The OpenAPI document, and how routes that read their own input describe it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, cast

from fastapi import APIRouter, FastAPI
from pydantic import BaseModel, WithJsonSchema
from pydantic.json_schema import models_json_schema

from tilebrot_gpu.version import VERSION
from tilebrot_service.errors import MEDIA_TYPE, ProblemDocument
from tilebrot_service.http.access import KEYED_PATHS

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/{model}"
_REFERENCE = "x-reference"  # stands for $ref, which pydantic allows only to schemas that it has made itself
_ANY_BYTES = "application/octet-stream"  # some generators of clients know no other binary type
_BINARY = {"schema": {"type": "string", "format": "binary"}}

_DESCRIPTION = """Renders the Mandelbrot set and its kin on OpenCL devices, exactly and at any depth.

A pixel's point is its centre. Row 0 is the top and the imaginary axis points up, in every format.
Coordinates are decimal strings or JSON numbers, and keep every digit either way."""

_PROBLEMS = {
    "401": "The service has keys, and the request has none of them",
    "413": "The body is too large",
    "422": "A field or parameter is invalid, unknown or past a limit",
    "429": "A proxy's limit for one client was passed; try again after Retry-After",
    "503": "The service is overloaded; try again after Retry-After",
    "504": "The deadline passed. If there is `progress`, the same request carries on from there",
    "4XX": "Another fault in the request",
    "5XX": "Another fault in the service",
}

DEVICE_HEADERS = {
    "X-Elapsed-Ms": "Time in the service",
    "X-Kernel-Ms": "Time on the device, by its own clock",
    "Server-Timing": "queue, orbit, kernel, encode and total",
    "X-Device": "The key of the device that did the work",
    "X-Local-Size": "The work-group shape that it used, such as 8x8",
    "X-Descriptor": "For raw: the full descriptor, as JSON",
    "X-Valid-Area": "With a border: startX, startY, width and height, as JSON",
}
RENDER_HEADERS = DEVICE_HEADERS | {
    "X-Max-Iterations": "The limit that was used; send it back as maxIterations to pin it",
    "X-Undecided-Pixels": "Pixels that reached the limit without being shown to be inside",
}

_models: list[type[BaseModel]] = [ProblemDocument]  # those that FastAPI does not see


def json_body(model: type[BaseModel], examples: Mapping[str, object]) -> Json:
    """`openapi_extra` for a route that calls `read_json`. The examples are by title."""
    _models.append(model)
    content = {
        "schema": {"$ref": _SCHEMAS.format(model=model.__name__)},
        "examples": {title: {"value": value} for title, value in examples.items()},
    }
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def shaped_like(model: type[BaseModel]) -> WithJsonSchema:
    """Annotates a reply's member that holds, as a dict, a body which `model` reads."""
    _models.append(model)
    return WithJsonSchema({_REFERENCE: _SCHEMAS.format(model=model.__name__)})


def binary_body() -> Json:
    """`openapi_extra` for a route that calls `read_body`."""
    return {"requestBody": {"required": True, "content": {_ANY_BYTES: _BINARY}}}


def parameters(query: type[BaseModel] | None = None, **path: Json) -> Json:
    """`openapi_extra` for a route that calls `read_query`, or reads its own path; `path` has a schema by name."""
    schema = query.model_json_schema() if query else {"properties": {}}
    return {
        "parameters": [_parameter(name, "path", field, True) for name, field in path.items()]
        + [
            _parameter(name, "query", field, name in schema.get("required", ()))
            for name, field in schema["properties"].items()
        ]
    }


def _parameter(name: str, place: str, schema: Json, required: bool) -> Json:
    schema = {key: value for key, value in schema.items() if value is not None and key != "title"}
    if choices := [choice for choice in schema.pop("anyOf", ()) if choice != {"type": "null"}]:  # a query has no null
        schema |= choices[0] if len(choices) == 1 else {"anyOf": choices}
    described = {"description": schema.pop("description")} if "description" in schema else {}
    return {"name": name, "in": place, "required": required, **described, "schema": schema}


def binary_responses(description: str, media_types: Iterable[str], headers: Mapping[str, str]) -> dict[int | str, Json]:
    documented = {name: {"description": meaning, "schema": {"type": "string"}} for name, meaning in headers.items()}
    content = dict.fromkeys([*media_types, _ANY_BYTES], _BINARY)
    return {200: {"description": description, "content": content, "headers": documented}}


def tile_responses(media_types: Iterable[str]) -> dict[int | str, Json]:
    """`responses` for a route that calls `serve_tile`."""
    headers = RENDER_HEADERS | {"ETag": "Weak", "Cache-Control": "How long to keep it", "X-Cache": "hit or miss"}
    return binary_responses("The tile", media_types, headers) | {304: {"description": "If-None-Match matches"}}


def document(routers: Iterable[APIRouter]) -> Json:
    api = FastAPI(
        title="Tilebrot",
        version=VERSION,
        description=_DESCRIPTION,
        license_info={"name": "MIT", "identifier": "MIT"},
        generate_unique_id_function=lambda route: route.name,
    )
    for router in routers:
        api.include_router(router)
    whole = api.openapi()

    _, ours = models_json_schema([(model, "validation") for model in _models], ref_template=_SCHEMAS)
    schemas = whole.get("components", {}).get("schemas", {}) | ours["$defs"]
    for field in (field for schema in ours["$defs"].values() for field in schema.get("properties", {}).values()):
        _suit_generators(field)
    problem = {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS.format(model=ProblemDocument.__name__)}}}
    whole["components"] = {
        "schemas": {name: schemas[name] for name in sorted(schemas) if not name.endswith("ValidationError")},
        "responses": {status: {"description": meaning, "content": problem} for status, meaning in _PROBLEMS.items()},
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
    for path, operations in whole["paths"].items():
        for operation in operations.values():
            statuses = ["4XX", "5XX"]
            if path.startswith(KEYED_PATHS):
                operation["security"] = [{}, {"key": []}]
                statuses += ["401"]
            if path.startswith("/v1/"):
                statuses += ["422", "429", "503", "504", *(["413"] if "requestBody" in operation else [])]
            responses = operation["responses"] | {each: {"$ref": f"#/components/responses/{each}"} for each in statuses}
            operation["responses"] = dict(sorted(responses.items()))
    return cast(Json, json.loads(json.dumps(whole).replace(f'"{_REFERENCE}"', '"$ref"')))


def _suit_generators(field: Json) -> None:
    """They make callers give a field that has a `default`, and refuse the other choices beside a `const`."""
    for choice in field.get("anyOf", ()):
        if isinstance(choice.get("const"), str):
            choice |= {"type": "string", "enum": [choice.pop("const")]}
    if (default := field.pop("default", None)) is not None:
        field["description"] = ". ".join(filter(None, (field.get("description"), f"By default {json.dumps(default)}")))
