"""The rules for what a pixel holds: its value and type, the iteration limit that fits those, and the fillings."""

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Auto, Border, DataType, Record, Value
from tilebrot_service.formats import COLOR_FORMATS
from tilebrot_service.schemas.border import BorderFields
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.elements import largest_exact_integer, numpy_type, pack_element
from tilebrot_service.schemas.limits import Limits
from tilebrot_service.schemas.render import Format, RenderFields

DEFAULT_TYPES: dict[str, DataType] = {"count": "int32", "smooth": "float64", "distance": "float32", "color": "rgba8"}
MOST_SMOOTH_IN_FLOAT16 = 65_000
_DEFAULT_INSIDE = {"smooth": "inf", "distance": "0", "color": "000000"}


def value_and_type(
    fields: RenderFields, descriptor: Descriptor, format: Format
) -> tuple[Value | Record, DataType | Record]:
    if format == "exr":
        if fields.value or descriptor.data_type:
            field = "value" if fields.value else "descriptor.dataType"
            raise RefusedError(field, "exr always holds the count, its fraction and the distance; leave this out")
        return "record", "record"
    value = fields.value or ("color" if format in COLOR_FORMATS or descriptor.data_type == "rgba8" else "count")
    data_type = descriptor.data_type or DEFAULT_TYPES[value]
    if format in COLOR_FORMATS and value != "color":
        raise RefusedError("value", f"{format} holds only color; for {value}, use the format raw or npy")
    if value == "color" and data_type != "rgba8":
        raise RefusedError("descriptor.dataType", f"color is rgba8; {data_type} is for numbers, as raw or npy")
    if value != "color" and data_type == "rgba8":
        raise RefusedError("descriptor.dataType", f"rgba8 holds only color; for {value}, use {DEFAULT_TYPES[value]}")
    if value in ("smooth", "distance") and not data_type.startswith("float"):
        raise RefusedError("descriptor.dataType", f"{data_type} cannot hold {value}; use float16, float32 or float64")
    return value, data_type


def iteration_limit(
    fields: RenderFields, value: Value | Record, data_type: DataType | Record, limits: Limits, tile: bool
) -> int | Auto:
    capacity = limits.max_iterations
    if value == "count":
        capacity = min(capacity, largest_exact_integer(numpy_type(data_type)))
    elif value == "smooth" and data_type == "float16":
        capacity = min(capacity, MOST_SMOOTH_IN_FLOAT16)
    if fields.max_iterations == "auto":
        return Auto(capacity, every_pixel=tile)
    if fields.max_iterations > limits.max_iterations:
        raise RefusedError("maxIterations", f"must be auto, or at most {limits.max_iterations}")
    if fields.max_iterations > capacity:
        raise RefusedError(
            "descriptor.dataType",
            f"{data_type} holds {value} only up to {capacity}, but maxIterations is {fields.max_iterations}; "
            f"lower that, or use {DEFAULT_TYPES[value]}",
        )
    return fields.max_iterations


def fillings(
    fields: RenderFields, border: BorderFields | None, value: str, data_type: DataType | Record, limit: int | Auto
) -> tuple[bytes, bytes | None, Border]:
    """What stands for a point that is inside, for one that is undecided, and round the picture."""
    dtype = numpy_type(data_type)
    if data_type == "record":
        if border and border.mode == "constant":
            raise RefusedError("border.mode", "exr has no constant for a border; use extend or replicate")
        return b"", None, border.for_elements(dtype) if border else Border()
    inside, undecided = fields.inside_value, fields.undecided_value
    if inside is None and value == "count":
        inside = str(largest_exact_integer(dtype) if isinstance(limit, Auto) else limit)
    return (
        pack_element(_DEFAULT_INSIDE[value] if inside is None else inside, dtype, "insideValue"),
        None if undecided is None else pack_element(undecided, dtype, "undecidedValue"),
        border.for_elements(dtype) if border else Border(),
    )
