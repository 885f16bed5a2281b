"""The listening sockets."""

import socket
import sys

from tilebrot_service.settings import Settings


def listen(settings: Settings) -> socket.socket:
    """Fails if anything at all has the port, another Tilebrot included."""
    try:
        family, *_, address = min(socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM))
        return _bind(address, family, settings, shared=False)
    except OSError as error:
        raise SystemExit(
            f"tilebrot: cannot listen on {settings.host}, port {settings.port}: {error.strerror}. "
            "Choose another with --host or --port"
        ) from None


def one_each(listener: socket.socket, processes: int, settings: Settings) -> list[socket.socket]:
    """Linux deals connections evenly among sockets that share a port. With one socket, the idlest process gets most."""
    if sys.platform != "linux":
        return [listener] * processes
    address, family = listener.getsockname(), listener.family
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return [listener, *(_bind(address, family, settings, shared=True) for _ in range(processes - 1))]


def _bind(address: tuple[object, ...], family: int, settings: Settings, shared: bool) -> socket.socket:
    return socket.create_server(
        address, family=family, backlog=settings.max_connections, reuse_port=shared, dualstack_ipv6=address[0] == "::"
    )
