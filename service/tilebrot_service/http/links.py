"""Where clients see the service, which behind a proxy is not where it listens."""

import ipaddress
import re

from starlette.requests import Request

from tilebrot_service.http.state import service_of
from tilebrot_service.settings import Settings, authority

_HOST = re.compile(r"(?:[\w.-]{1,253}|\[[0-9a-fA-F:.]{2,45}\])(?::\d{1,5})?", re.ASCII)
_PREFIX = re.compile(r"(?:/[\w.~%@+:=-]{1,100}){1,10}", re.ASCII)
_FORWARDED = re.compile(r'(?:^|;)\s*(proto|host)="?([^;"]*)', re.IGNORECASE)


def base_url(request: Request) -> str:
    """The absolute URL of the service's root, with no slash at its end. Whatever is not well formed is passed over."""
    settings = service_of(request).settings
    if settings.public_url:
        return settings.public_url
    told = _forwarded(request) if _is_trusted(request, settings) else {}
    scheme = "https" if told.get("proto", "").lower() == "https" else "http"
    hosts = (told.get("host", ""), request.headers.get("host", ""))
    host = next(filter(_HOST.fullmatch, hosts), None) or authority(*request.scope["server"])
    prefix = told.get("prefix", "").rstrip("/")
    return f"{scheme}://{host}{prefix if _PREFIX.fullmatch(prefix) else ''}"


def links_are_forwarded(request: Request) -> bool:
    """Whether `base_url` may take its host or its prefix from forwarding headers."""
    return not service_of(request).settings.public_url and bool(_forwarded(request).keys() - {"proto"})


def _is_trusted(request: Request, settings: Settings) -> bool:
    if request.client is None:
        return False
    address = ipaddress.ip_address(request.client.host)
    address = getattr(address, "ipv4_mapped", None) or address
    return any(network == "*" or address in network for network in settings.trusted_proxies)


def _forwarded(request: Request) -> dict[str, str]:
    def outermost(name: str) -> str:
        return request.headers.get(name, "").partition(",")[0].strip()

    told = {name.lower(): value for name, value in _FORWARDED.findall(outermost("forwarded"))}
    return told | {name: value for name in ("proto", "host", "prefix") if (value := outermost(f"x-forwarded-{name}"))}
