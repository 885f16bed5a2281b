"""The devices, and the row stride that suits each."""

import math
from collections.abc import Sequence
from typing import Self

from fastapi import APIRouter, Request
from pydantic import Field

from tilebrot_gpu.devices.discovery import Device, device_by_key
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import element_bytes
from tilebrot_service.http.openapi import parameters
from tilebrot_service.http.requests import read_query
from tilebrot_service.http.state import service_of
from tilebrot_service.schemas.base import Model, Reply
from tilebrot_service.schemas.descriptor import AnyDataType, round_up
from tilebrot_service.schemas.numbers import Positive
from tilebrot_service.schemas.render import DeviceChoice

router = APIRouter(tags=["Devices"])


class DeviceEntry(Reply):
    key: str = Field(description="Safe in a URL, and the same after a restart")
    name: str
    type: str = Field(description="gpu, cpu or accelerator")
    platform: str
    vendor: str
    driver: str
    compute_units: int
    memory_bytes: int
    doubles: bool = Field(description="Whether it has 64-bit floats; pictures are as exact without them")
    local_size: tuple[int, int] = Field(description="The work-group shape that it uses unless a request names one")
    max_work_group_size: int = Field(description="The most that a local size's two numbers may multiply to")
    max_work_item_sizes: tuple[int, int] = Field(description="The most that each of them may be")
    row_alignment: int = Field(description="Rows suit it when their stride is a multiple of so many bytes")


class DeviceList(Reply):
    best: str
    devices: list[DeviceEntry]

    @classmethod
    def of(cls, devices: Sequence[Device]) -> Self:
        return cls(
            best=devices[0].key,
            devices=[DeviceEntry.model_validate(device, from_attributes=True) for device in devices],
        )


class RowQuery(Model):
    columns: Positive = Field(examples=[640])
    data_type: AnyDataType = "int32"
    device: DeviceChoice = None


class RowBytes(Reply):
    row_bytes: int


@router.get("/v1/devices", summary="List the devices, best first")
async def list_devices(request: Request) -> DeviceList:
    read_query(request, Model)
    return DeviceList.of(service_of(request).devices)


@router.get("/v1/row-bytes", summary="Recommend a row stride", openapi_extra=parameters(RowQuery))
async def recommend_row_bytes(request: Request) -> RowBytes:
    service = service_of(request)
    query = read_query(request, RowQuery)
    if query.columns > service.settings.max_side:
        raise RefusedError("columns", f"must be at most {service.settings.max_side}, not {query.columns}")
    device = device_by_key(service.devices, query.device) if query.device else service.devices[0]
    size = element_bytes(query.data_type)
    return RowBytes(row_bytes=round_up(query.columns * size, math.lcm(device.row_alignment, size)))
