"""The response headers that describe a render, as the pairs of bytes that ASGI takes."""

import json
import time

from tilebrot_gpu.job import Strides, Summary
from tilebrot_service.schemas.colors import curve_text
from tilebrot_service.schemas.descriptor import Descriptor

Header = tuple[bytes, bytes]
Headers = list[Header]

_TIMING = b"queue;dur=%.3f, orbit;dur=%.3f, kernel;dur=%.3f, encode;dur=%.3f, total;dur=%s"
_NO_WORK = b"queue;dur=0, orbit;dur=0, kernel;dur=0, encode;dur=0, total;dur="


def descriptor_header(descriptor: Descriptor, matrices: int, data_type: str, strides: Strides) -> Header:
    shape = {"rows": descriptor.rows, "columns": descriptor.columns, "matrices": matrices, "dataType": data_type}
    layout = {"rowBytes": strides.row_bytes, "matrixBytes": strides.matrix_bytes}
    return b"x-descriptor", json.dumps(shape | layout).encode()


def valid_area_header(start_x: int, start_y: int, width: int, height: int) -> Header:
    area = {"startX": start_x, "startY": start_y, "width": width, "height": height}
    return b"x-valid-area", json.dumps(area).encode()


def device_headers(summary: Summary) -> Headers:
    return [(b"x-device", summary.device.encode()), (b"x-local-size", b"%dx%d" % summary.local_size)]


def render_headers(summary: Summary) -> Headers:
    headers = device_headers(summary)
    headers.append((b"x-max-iterations", b"%d" % summary.max_iterations))
    headers.append((b"x-undecided-pixels", b"%d" % summary.undecided_pixels))
    if summary.color_period is not None:
        headers.append((b"x-color-period", b"%r" % float(summary.color_period)))
    if summary.color_curve:
        headers.append((b"x-color-curve", curve_text(summary.color_curve).encode()))
    return headers


def timing_headers(started: float, work: Summary | None) -> Headers:
    elapsed = b"%.3f" % (1000 * (time.perf_counter() - started))
    if work is None:
        return [(b"x-elapsed-ms", elapsed), (b"x-kernel-ms", b"0"), (b"server-timing", _NO_WORK + elapsed)]
    queue, orbit = 1000 * work.queue_seconds, 1000 * work.orbit_seconds
    kernel, encode = 1000 * work.kernel_seconds, 1000 * work.encode_seconds
    timing = _TIMING % (queue, orbit, kernel, encode, elapsed)
    return [(b"x-elapsed-ms", elapsed), (b"x-kernel-ms", b"%.3f" % kernel), (b"server-timing", timing)]
