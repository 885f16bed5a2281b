"""Open connections to one service, through a proxy if the environment names one."""

import contextlib
import socket
import urllib.request
import weakref
from typing import Any
from urllib.parse import unquote

import urllib3

from tilebrot.errors import refusal

_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 900  # far past a service's deadline, so only a lost connection takes this long
_LOOPBACK = {"localhost", "127.0.0.1", "[::1]"}


class Connections:
    def __init__(self, url: str, key: str, most: int, *, patient: bool = False) -> None:
        """`patient` connections wait for ever for an answer."""
        address, key = _parsed(url), key.strip()
        if not (key.isascii() and key.isprintable()):
            raise refusal("key", "has a character that no header can hold")
        self.url = address._replace(auth=None, query=None, fragment=None).url.rstrip("/")
        self._headers = urllib3.make_headers(basic_auth=address.auth and unquote(address.auth))
        if key and not address.auth:
            self._headers["authorization"] = f"Bearer {key}"
        self._timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=None if patient else _SILENCE_SECONDS)
        if proxy := _proxy_for(address):
            login = urllib3.make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth))
            self._pool: urllib3.PoolManager = urllib3.ProxyManager(proxy.url, proxy_headers=login, maxsize=most)
        else:
            self._pool = urllib3.PoolManager(maxsize=most)
        self._made = _watch(self._pool.connection_from_url(self.url))

    def exchange(self, path: str, body: bytes | None, media_type: str) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        method, headers = ("GET", {}) if body is None else ("POST", {"content-type": media_type})
        response = self._pool.urlopen(
            method,
            self.url + path,
            body=body,
            headers=self._headers | headers,
            timeout=self._timeout,
            retries=False,
            redirect=False,
            preload_content=False,  # a response lives until the collector finds it, so it must not hold megabytes
        )
        return response, response.read()

    def close(self) -> None:
        """Also ends the requests that are out, and so the service's work on them."""
        for connection in self._made.valuerefs():
            with contextlib.suppress(AttributeError, OSError):  # it has gone, or is not connected
                connection().sock.shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]
        self._pool.clear()


def _watch(pool: urllib3.HTTPConnectionPool) -> "weakref.WeakValueDictionary[int, Any]":
    """The connections that a pool makes from now on. The pool itself knows only the idle ones."""
    made: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
    kind = pool.ConnectionCls

    def connect(*arguments: Any, **options: Any) -> Any:
        connection = kind(*arguments, **options)
        made[id(connection)] = connection
        return connection

    pool.ConnectionCls = connect  # type: ignore[assignment]
    return made


def _parsed(url: str) -> urllib3.util.Url:
    try:
        address = urllib3.util.parse_url(url.strip() if "://" in url else f"http://{url.strip()}")
    except urllib3.exceptions.LocationParseError:
        address = urllib3.util.Url()
    if address.scheme not in ("http", "https") or not address.host:
        raise refusal("url", "must be the address of a service, such as http://127.0.0.1:8000")
    return address


def _proxy_for(address: urllib3.util.Url) -> urllib3.util.Url | None:
    if address.host in _LOOPBACK or urllib.request.proxy_bypass(address.netloc or ""):
        return None  # no proxy can reach this machine's own addresses
    proxies = urllib.request.getproxies()
    proxy = proxies.get(address.scheme or "") or proxies.get("all")
    return _parsed(proxy) if proxy else None
