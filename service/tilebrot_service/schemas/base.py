"""What all schemas share: camelCase names, no unknown fields, and the limits in force."""

import contextlib
import difflib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import InitErrorDetails, PydanticCustomError

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.schemas.limits import DEFAULT_LIMITS, Limits

MOST_ERRORS = 10


@dataclass
class Reading:
    """What validators know of the request that they are reading."""

    limits: Limits = DEFAULT_LIMITS
    digits: int = 0  # in its coordinates so far

    @classmethod
    def of(cls, info: ValidationInfo) -> Self:
        return info.context or cls()


class Model(BaseModel):
    """Part of a request."""

    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="forbid", frozen=True)

    @classmethod
    def read(cls, data: object, limits: Limits = DEFAULT_LIMITS) -> Self:
        return cls.model_validate(data, context=Reading(limits))

    def as_json(self) -> dict[str, Any]:
        """The fields that were given, in a form that `read` takes back."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = field_names(cls)
            if unknown := [name for name in data if name not in known][:MOST_ERRORS]:
                raise ValidationError.from_exception_data(cls.__name__, [_unknown(name, known) for name in unknown])
        return data


class Reply(BaseModel):
    """Part of a response."""

    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, validate_by_name=True)


@functools.cache
def field_names(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _unknown(name: str, known: list[str]) -> InitErrorDetails:
    name = printable(name)
    if close := difflib.get_close_matches(name, known, 1):
        advice = f"did you mean {close[0]}?"
    else:
        advice = f"the known ones are {', '.join(known)}" if known else "none is taken here"
    error = PydanticCustomError("unknown", "is not a known field; {advice}", {"advice": advice})
    return {"type": error, "loc": (name,), "input": None}


def printable(value: object, most: int = 40) -> str:
    """A caller's value, cut short and with nothing that cannot be encoded, to stand in a message."""
    text = str(value)
    return text[:most].encode(errors="replace").decode() + ("…" if len(text) > most else "")


def is_word(value: object, word: str) -> bool:
    return isinstance(value, str) and value.strip().lower() == word


def any_case(**synonyms: str) -> BeforeValidator:
    """Lets a word from a fixed list be typed in any letter case, with outer spaces, or as one of its synonyms."""

    def tidy(value: object) -> object:
        if not isinstance(value, str):
            return value
        word = printable(value.strip().lower())
        return synonyms.get(word, word)

    return BeforeValidator(tidy)


@contextlib.contextmanager
def query_spelling() -> Iterator[None]:
    """Names a refused field as a query spells it: `descriptor.rowBytes` is `rowBytes`, `border.value` `borderValue`."""
    try:
        yield
    except RefusedError as error:
        raise RefusedError(to_camel(error.field.removeprefix("descriptor.").replace(".", "_")), error.detail) from None
