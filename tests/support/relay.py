"""Stands between a client and a real server, so that a test can count, fail or hold back its renders."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.server import PATIENCE

DROP = "drop the connection"


class Relay(ThreadingHTTPServer):
    """`fault(number, body)` may give DROP, or a status, a problem and any headers to answer with."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = server.client
        self.requests = []
        self.fault = lambda number, body: None
        self.released = threading.Event()
        self.lock = threading.Lock()

    def hold_after(self, count):
        """Later requests get no answer until `released` is set."""
        self.fault = lambda number, body: None if number < count else self.released.wait(PATIENCE) and None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content, fault = self.rfile.read(int(self.headers.get("content-length", 0))), None
        if self.path == "/v1/render":
            with self.server.lock:
                number = len(self.server.requests)
                self.server.requests.append(body := json.loads(content))
            fault = self.server.fault(number, body)
        if fault == DROP:
            return
        if fault:
            status, headers, content = fault[0], dict(*fault[2:]), json.dumps(fault[1]).encode()
        else:
            response = self.server.upstream.request(self.command, self.path, content=content)
            status, headers, content = response.status_code, response.headers, response.content
        with contextlib.suppress(ConnectionError):  # a test may have killed the client
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass
