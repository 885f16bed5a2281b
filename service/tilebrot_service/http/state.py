"""What one HTTP process has for its routes to use."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from starlette.requests import Request

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.host.pool import Pool
from tilebrot_service.formats.base import Parts
from tilebrot_service.http.access import Access
from tilebrot_service.monitoring.metrics import Metrics
from tilebrot_service.monitoring.shared_counters import Gauge
from tilebrot_service.render.admission import Admission
from tilebrot_service.render.cache import Cache
from tilebrot_service.render.headers import Headers
from tilebrot_service.render.renderer import Renderer
from tilebrot_service.render.shared import Shared
from tilebrot_service.settings import Settings


class Tile(NamedTuple):
    parts: Parts
    headers: Headers

    def size(self) -> int:
        return sum(map(len, self.parts))


class Service:
    def __init__(
        self,
        settings: Settings,
        devices: Sequence[Device],
        routes: Iterable[str],
        shared: Shared,
        process: int,
    ) -> None:
        counters, self._outcomes, seat = shared
        self.settings = settings
        self.metrics = Metrics(counters, process, routes, [device.key for device in devices])
        options = settings.gpu_options(counters.processes)._replace(outcomes=self._outcomes)
        self.pool = Pool(devices, options, self.metrics, seat)
        self.admission = Admission(settings, counters, process)
        self.renderer = Renderer(self.pool, self.admission, settings.deadline_seconds)
        self.tiles: Cache[Tile] = Cache(settings.cache_bytes // counters.processes, Tile.size)
        self.access = Access(settings)
        self._counters = counters
        self._row = counters.row(process)

    @property
    def devices(self) -> Sequence[Device]:
        """Those that serve, the best first."""
        return self.pool.roster.devices

    def tick(self) -> None:
        """Called ten times a second, and before gauges are read."""
        self.renderer.end_overdue()
        self._row[Gauge.HEALTHY] = self.pool.healthy
        self._row[Gauge.RENDERS] = self.renderer.running
        self._row[Gauge.WAITING] = self.pool.waiting
        # Tiles have whatever of the cache's budget the kept outcomes have not taken.
        outcomes = self._outcomes.size // self._counters.processes
        self.tiles.resize(max(self.settings.cache_bytes // self._counters.processes - outcomes, 0))
        self._row[Gauge.CACHE_BYTES] = self.tiles.size + outcomes

    @property
    def healthy(self) -> bool:
        """Whether a worker of any process can render."""
        self.tick()
        return self._counters.total(Gauge.HEALTHY) > 0


def service_of(request: Request) -> Service:
    service: Service = request.scope["service"]
    return service


def hold_bytes(request: Request, size: int) -> None:
    """Charges the budget for `size` bytes in all until the answer has been sent, or raises the 503."""
    claims = request.scope["claims"]
    if (more := size - request.scope.get("held", 0)) > 0:
        claims.append(service_of(request).admission.claim_budget(0, more))
        request.scope["held"] = size
